/* Training doc2vec on one chunk of text.

       PV-DBOW   a document's row predicts each of its words
       PV-DM     the mean (or sum) of that row and a window's words predicts the window's centre

   Like CBOW, both read several parts of the chunk side by side, which share their noise words. */
#pragma once

#include "kernels/chunk.h"

/* A job's own copies of documents' rows lie where n-grams' would, since doc2vec has no n-grams. */
INLINE weight *document_row(const learner *l, const wk_documents_job *docs, int32_t row) {
    return weight_row(l, WK_NGRAMS, docs->documents, row);
}

typedef struct {
    wk_window at;
    const int64_t *tags; /* tags[0] .. tags[1] are the entries of tag_rows for this sentence */
    int64_t next_tag;    /* PV-DBOW takes them one at a time; -1 before the first word */
} document_lane;

static void start_lanes(document_lane *lanes, int n_lanes, const wk_sample *sample,
                        const int64_t *tags) {
    for (int k = 0; k < n_lanes; k++) {
        const wk_window part = windows_of_part(sample, k, n_lanes);
        lanes[k] = (document_lane){part, tags, -1};
        for (int32_t at = part.centre + 1; at < part.end; at++) tags += sample->words[at] < 0;
    }
}

/* Moves to the next word that belongs to any document. */
INLINE bool next_word(document_lane *lane, const int32_t *words) {
    while (++lane->at.centre < lane->at.end) {
        if (words[lane->at.centre] < 0) lane->tags++;
        else if (lane->tags[0] < lane->tags[1]) return true;
    }
    return false;
}

/* Sets the window around at->centre. Unlike next_window's, it may hold the centre alone: the
   document can still predict it. */
INLINE void place_window(const wk_sample *sample, wk_window *at) {
    const int32_t centre = at->centre;
    if (centre > at->sentence_last) {
        at->sentence_first = at->sentence_last = centre;
        while (sample->words[at->sentence_first - 1] >= 0) at->sentence_first--;
        while (sample->words[at->sentence_last + 1] >= 0) at->sentence_last++;
    }
    const uint64_t bits = random_bits_at(sample->seed, (uint64_t)centre);
    const int32_t radius =
        sample->kind == WK_SHRUNK ? 1 + random_below(bits, sample->window) : sample->window;
    at->first = centre - radius > at->sentence_first ? centre - radius : at->sentence_first;
    at->last = centre + radius < at->sentence_last ? centre + radius : at->sentence_last;
}

INLINE int32_t context_word(const wk_sample *sample, wk_window at, int n) {
    return sample->words[at.first + n + (at.first + n >= at.centre)];
}

/* Counts the uses of rows within a step, for limit_step. A counter starts from `zero`, which moves
   past all of them for the next step, so none needs clearing. Documents count as ~row. */
typedef struct {
    int64_t zero, of[ROW_COUNTERS];
} step_uses;

INLINE int64_t earlier_uses(step_uses *uses, int32_t row) {
    int64_t *counter = uses->of + (row & (ROW_COUNTERS - 1));
    const int64_t before = *counter > uses->zero ? *counter : uses->zero;
    *counter = before + 1;
    return before - uses->zero;
}

static void train_dbow(learner *l, const wk_chunk_job *job, const wk_documents_job *docs) {
    const int32_t *words = job->sample.words;
    const int n_lanes = l->how.share_noise && l->how.negative ? WK_MAX_INPUTS : 1;
    document_lane lanes[WK_MAX_INPUTS];
    step_uses uses = {0, {0}};
    start_lanes(lanes, n_lanes, &job->sample, docs->tag_starts);
    for (int32_t done = 0; !*l->how.stop; uses.zero += 2 * WK_MAX_INPUTS) {
        weight *inputs[WK_MAX_INPUTS];
        int32_t targets[WK_MAX_INPUTS], size = 0;
        int64_t repeats = 0;
        for (document_lane *lane = lanes; lane < lanes + n_lanes; lane++) {
            if (lane->at.centre >= lane->at.end) continue;
            if (lane->next_tag < 0 || lane->next_tag == lane->tags[1]) {
                if (!next_word(lane, words)) continue;
                lane->next_tag = lane->tags[0], done++;
                if (words[lane->at.centre + 1] >= 0) expect_target(l, words[lane->at.centre + 1]);
            }
            const int32_t row = docs->tag_rows[lane->next_tag++], word = words[lane->at.centre];
            inputs[size] = document_row(l, docs, row), targets[size++] = word;
            repeats += earlier_uses(&uses, ~row);
            repeats += earlier_uses(&uses, word);
        }
        if (!size) break;
        set_rate(l, job, done - 1);
        /* Sixteen inputs always make a step large enough for limit_step to look at, which is slow.
           A gain of 0 spares it the steps in which it could find nothing. */
        l->stepper.gain = l->stepper.is_limited || repeats > 2;
        learn_words(l, inputs, size, targets);
    }
}

/* Makes the hidden row of the lane's window and documents. Returns its gain, as for cbow_gain. */
INLINE float compose_dm(composite *hidden, const document_lane *lane, const learner *l,
                        const wk_chunk_job *job, const wk_documents_job *docs, step_uses *uses) {
    int64_t repeats = 0;
    int n = 0;
    for (; n < lane->at.last - lane->at.first; n++) {
        const int32_t word = context_word(&job->sample, lane->at, n);
        hidden->parts[n] = weight_row(l, WK_INPUTS, job->inputs, word);
        repeats += earlier_uses(uses, word);
    }
    for (int64_t tag = lane->tags[0]; tag < lane->tags[1]; tag++, n++) {
        const int32_t row = docs->tag_rows[tag];
        hidden->parts[n] = document_row(l, docs, row), repeats += earlier_uses(uses, ~row);
    }
    hidden->n_parts = n;
    const float scale = job->architecture == WK_CBOW_SUM ? 1 : 1 / (float)n;
    compose(hidden, scale, l->how.width);
    return (float)(n + 2 * repeats) * scale * (job->architecture == WK_CBOW_MEAN_EXACT ? scale : 1);
}

INLINE void spread_dm_change(const composite *hidden, wk_window at, const wk_chunk_job *job,
                             int width) {
    const float share = job->architecture == WK_CBOW_MEAN_EXACT ? 1 / (float)hidden->n_parts : 1;
    if (!job->input_rates) {
        spread_change(hidden, share, width);
        return;
    }
    for (int n = 0; n < hidden->n_parts; n++) {
        const bool is_word = n < at.last - at.first;
        const float rate = is_word ? job->input_rates[context_word(&job->sample, at, n)] : 1;
        add_change(hidden->parts[n], hidden->now, hidden->before, share * rate, width);
    }
}

static void train_dm(learner *l, const wk_chunk_job *job, const wk_documents_job *docs) {
    const wk_sample *sample = &job->sample;
    const int n_lanes = l->how.share_noise && l->how.negative ? WK_CBOW_LANES : 1;
    document_lane lanes[WK_CBOW_LANES];
    composite hidden[WK_CBOW_LANES];
    weight *inputs[WK_CBOW_LANES];
    step_uses uses = {0, {0}};
    start_lanes(lanes, n_lanes, sample, docs->tag_starts);
    for (int m = 0; m < n_lanes; m++) {
        weight *row = inputs[m] = row_in(l, job->scratch, 2 * m);
        hidden[m] = (composite){row, row_in(l, row, 1), (weight **)docs->parts + (size_t)m * docs->most_parts, 0};
    }
    for (int32_t done = 0; !*l->how.stop; uses.zero += (int64_t)n_lanes * docs->most_parts) {
        const document_lane *active[WK_CBOW_LANES];
        int32_t targets[WK_CBOW_LANES], size = 0;
        float gain = 0;
        for (document_lane *lane = lanes; lane < lanes + n_lanes; lane++) {
            if (!next_word(lane, sample->words)) continue;
            expect_position(l, job, lane->at.centre, 1);
            place_window(sample, &lane->at);
            const float own = compose_dm(hidden + size, lane, l, job, docs, &uses);
            gain = own > gain ? own : gain;
            active[size] = lane, targets[size++] = sample->words[lane->at.centre];
        }
        if (!size) break;
        set_rate(l, job, done);
        done += size, l->stepper.gain = gain;
        learn_words(l, inputs, size, targets);
        for (int m = 0; m < size && l->stepper.rate != 0; m++)
            spread_dm_change(hidden + m, active[m]->at, job, l->how.width);
    }
}

static void train_documents(const wk_learning *how, const wk_chunk_job *job,
                            const wk_documents_job *docs, wk_tally *tally) {
    unsigned denormals = flush_denormals();
    learner l;
    start_learner(&l, how, fmaxf(job->first_rate, job->last_rate), 1);
    if (job->architecture == WK_SKIPGRAM) train_dbow(&l, job, docs);
    else train_dm(&l, job, docs);
    *tally = tally_of(&l);
    restore_denormals(denormals);
}
