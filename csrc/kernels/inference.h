/* One pass over a new text, to fit its vector x to a doc2vec model that does not change:

       x += rate * weight * sign * sigmoid(-sign * h . y) y

   for each output row y that training would use, where the hidden row h is x itself (PV-DBOW) or x
   with a window's words (PV-DM). No y is written, so rows need no grouping into tiles: the questions
   of several words are listed, and then answered together. Threads share nothing that changes. */
#pragma once

#include "kernels/documents.h"

enum {
    WORDS_AT_ONCE = WK_CBOW_LANES,
    MOST_QUESTIONS = 64,
    /* Noise words for each word, weighted to stand for all `negative` of them. */
    MOST_NOISE_DRAWS = 3,
};

typedef struct {
    /* A weight has the sign of the right answer. Rows and weights start with the vector and 1. */
    _Alignas(64) float scores[MOST_QUESTIONS], weights[1 + MOST_QUESTIONS];
    float *hidden[MOST_QUESTIONS], *rows[1 + MOST_QUESTIONS];
    int count, width;
    float *vector;
} questions;

NOINLINE void answer_questions(questions *q) {
    float **rows = q->rows + 1, *weights = q->weights + 1;
    for (int n = q->count; n % 4; n++) q->hidden[n] = rows[n] = q->vector;
    for (int n = 0; n < q->count; n += 4) {
        vec sums[4];
        UNROLL for (int k = 0; k < 4; k++) sums[k] = vec_splat(0);
        for (int i = 0; i < q->width; i += VEC_WIDTH) {
            UNROLL for (int k = 0; k < 4; k++)
                sums[k] = vec_fma(vec_load(q->hidden[n + k] + i), vec_load(rows[n + k] + i), sums[k]);
        }
        vec_store_sums(q->scores + n, sums[0], sums[1], sums[2], sums[3]);
    }
    for (int n = 0; n < q->count; n += VEC_WIDTH) {
        const vec rate = vec_load(weights + n), z = vec_flip_sign(vec_load(q->scores + n), rate);
        vec_store(weights + n, vec_mul(rate, chance_of_error(z, sigmoid_lead(z))));
    }
    gather_rows(q->vector, NULL, (row_list){1 + q->count, q->rows, .factors = q->weights}, 1, q->width);
    q->count = 0;
}

INLINE void ask(questions *q, float *hidden, float *row, float importance) {
    for (int i = 0; i < q->width; i += LINE_FLOATS) prefetch_to_read(row + i);
    q->hidden[q->count] = hidden, q->rows[1 + q->count] = row, q->weights[1 + q->count] = importance;
    if (++q->count == MOST_QUESTIONS) answer_questions(q);
}

/* The job's sample is the text. `parts` has room for 2 * window + 1 rows. */
static void fit_document(const wk_learning *how, const wk_chunk_job *job, float *vector,
                         float **parts) {
    unsigned denormals = flush_denormals();
    const wk_sample *sample = &job->sample;
    const ptrdiff_t stride = how->stride;
    float *const inputs = job->inputs, *const outputs = how->outputs, *const nodes = how->nodes;
    const int draws = how->negative < MOST_NOISE_DRAWS ? how->negative : MOST_NOISE_DRAWS;
    const float noise_weight = draws ? -(float)how->negative / (float)draws : 0;
    uint64_t random = how->seed;
    int32_t noise[NOISE_BATCH], *next_noise = noise, *noise_end = noise;
    questions q = {{0}, {1}, {0}, {vector}, 0, how->width, vector};
    wk_window window = windows_of(sample);

    for (int32_t at = sample->begin, listed = 0; at < sample->end && !*how->stop; at++) {
        const int32_t word = sample->words[at];
        if (word < 0) continue;
        const float done = (float)(at - sample->begin) / (float)(sample->end - sample->begin);
        float rate = job->first_rate + done * (job->last_rate - job->first_rate), *hidden = vector;
        if (job->architecture != WK_SKIPGRAM) {
            window.centre = at;
            place_window(sample, &window);
            hidden = (float *)job->scratch + 2 * listed * stride;
            composite row = {hidden, hidden + stride, parts, 0};
            for (; row.n_parts < window.last - window.first; row.n_parts++)
                parts[row.n_parts] = inputs + context_word(sample, window, row.n_parts) * stride;
            parts[row.n_parts++] = vector;
            compose(&row, job->architecture == WK_CBOW_SUM ? 1 : 1 / (float)row.n_parts, how->width);
            if (job->architecture == WK_CBOW_MEAN_EXACT) rate /= (float)row.n_parts;
        }
        if (nodes)
            for (int64_t i = how->path_starts[word]; i < how->path_starts[word + 1]; i++)
                ask(&q, hidden, nodes + (how->paths[i] >> 1) * stride,
                    how->paths[i] & 1 ? -rate : rate);
        if (draws) {
            if (next_noise == noise_end) {
                const int32_t left = sample->end - at, room = NOISE_BATCH / draws;
                next_noise = noise, noise_end = noise + (left < room ? left : room) * draws;
                wk_draw_noise(how->noise, how->noise_size, &random, noise, noise_end - noise);
            }
            ask(&q, hidden, outputs + word * stride, rate);
            for (int n = 0; n < draws; n++, next_noise++)
                if (*next_noise != word)
                    ask(&q, hidden, outputs + *next_noise * stride, rate * noise_weight);
        }
        if (++listed == WORDS_AT_ONCE) answer_questions(&q), listed = 0;
    }
    answer_questions(&q);
    restore_denormals(denormals);
}
