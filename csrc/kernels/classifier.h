/* The text classifier. A text is the mean h of its n input rows x, and output row y scores it:

       p = softmax or sigmoid of h . y        g = rate * (truth - p)
       y += g h                               x += (its own rate / sqrt n) * sum of g y

   The gradient has 1 / n there. With that, long texts learn so slowly that no rate suits all data.
   An output row is a label's or, with the hierarchical objective, a node's in the tree of labels. */
#pragma once

#include "kernels/rows.h"
#include "kernels/sigmoid.h"

enum { ROWS_AHEAD = 12 }; /* how early an input row is fetched */

/* Labels with less error than this are passed over. Soon that is most of them, and threads no longer
   take each output row from each other's caches for every text. */
static const float NEGLIGIBLE_ERROR = 1e-4f;

/* A step may change a score by about this much. Larger ones overshoot, and the rows then grow. */
static const float LARGEST_SCORE_CHANGE = 2;

typedef struct {
    const wk_classifier_job *job;
    float *hidden, *change, *scores;
    float rate;
    float gain; /* h moves by this times the sum of g y */
    int64_t n_rows; /* in job->rows */
    word_runs runs;
    uint64_t random;
} text_learner;

/* Lists the text's rows that dropout keeps. Returns how many, those that the model lacks included. */
INLINE int64_t list_rows(text_learner *l, int64_t text) {
    const wk_texts *texts = &l->job->texts;
    const uint64_t dropped = (uint64_t)(l->job->dropout * 4294967296.0);
    int32_t *rows = l->job->rows;
    int64_t listed = 0, kept = 0;
    l->runs.count = 0;
    for (int64_t i = texts->starts[text], end = texts->starts[text + 1]; i < end; i++) {
        const int32_t id = texts->ids[i] < 0 ? texts->end_id : texts->ids[i];
        for (int64_t at = texts->row_starts[id]; at < texts->row_starts[id + 1]; at++)
            rows[listed++] = texts->rows[at];
        extend_runs(&l->runs, texts->hashes[id]);
        for (int n = 1; n < l->runs.count; n++)
            rows[listed++] = row_of_bucket(&texts->ngrams, bucket_of_run(&l->runs, n));
    }
    int64_t present = 0;
    for (int64_t i = 0; i < listed; i++) {
        const bool is_kept = !dropped || random_bits(&l->random) >> 32 >= dropped;
        const int32_t row = rows[present] = rows[i];
        kept += is_kept, present += is_kept & (row >= 0);
    }
    l->n_rows = present;
    return kept;
}

/* Sets the hidden row to `scale` times the sum of the text's rows, and returns their summed rates. */
INLINE float gather_text(const text_learner *l, float scale) {
    const wk_classifier_job *job = l->job;
    const row_list rows = {l->n_rows, NULL, job->rows, job->inputs, job->stride, .ahead = ROWS_AHEAD};
    float rates = 0;
    for (int64_t i = 0; i < l->n_rows && i < ROWS_AHEAD; i++)
        for (int at = 0; at < job->width; at += LINE_FLOATS) prefetch(listed_row(&rows, i, at));
    for (int64_t i = 0; i < l->n_rows; i++) rates += job->input_rates[job->rows[i]];
    gather_rows(l->hidden, NULL, rows, scale, job->width);
    memset(l->change, 0, (size_t)job->stride * sizeof *l->change);
    return rates;
}

INLINE float *output_row(const text_learner *l, int32_t row) {
    return l->job->outputs + (ptrdiff_t)row * l->job->stride;
}

INLINE float dot(const text_learner *l, const float *a, const float *b) {
    return dot_rows(a, b, l->job->width);
}

/* Lowers this text's rate if the step would change this row's score by too much. */
INLINE void limit_rate(text_learner *l, const float *row, float error) {
    const float size = dot(l, l->hidden, l->hidden) + l->gain * dot(l, row, row);
    const float change = l->rate * fabsf(error) * size;
    if (change > LARGEST_SCORE_CHANGE) l->rate *= LARGEST_SCORE_CHANGE / change;
}

static void score_labels(const text_learner *l) {
    const int n_labels = l->job->n_labels;
    for (int first = 0; first < n_labels; first += 4) {
        const float *rows[4];
        vec sums[4];
        UNROLL for (int k = 0; k < 4; k++)
            rows[k] = output_row(l, first + k < n_labels ? first + k : first), sums[k] = vec_splat(0);
        for (int i = 0; i < l->job->width; i += VEC_WIDTH) {
            const vec h = vec_load(l->hidden + i);
            UNROLL for (int k = 0; k < 4; k++) sums[k] = vec_fma(h, vec_load(rows[k] + i), sums[k]);
        }
        vec_store_sums(l->scores + first, sums[0], sums[1], sums[2], sums[3]);
    }
}

/* `error` is truth - p. Returns whether it was worth a step. */
INLINE bool move_output(const text_learner *l, float *row, float error) {
    if (fabsf(error) < NEGLIGIBLE_ERROR || l->rate == 0) return false;
    const vec g = vec_splat(l->rate * error);
    for (int i = 0; i < l->job->width; i += VEC_WIDTH) {
        const vec y = vec_load(row + i);
        vec_store(l->change + i, vec_fma(g, y, vec_load(l->change + i)));
        vec_store(row + i, vec_fma(g, vec_load(l->hidden + i), y));
    }
    return true;
}

/* These two turn `scores` into p - truth, and return the loss. */

static float softmax_errors(const text_learner *l, int32_t label) {
    const int n_labels = l->job->n_labels;
    float *scores = l->scores, best = scores[0];
    for (int k = 1; k < n_labels; k++) best = scores[k] > best ? scores[k] : best;
    for (int k = n_labels; k % VEC_WIDTH; k++) scores[k] = -INFINITY;
    const float behind = best - scores[label];
    vec totals = vec_splat(0);
    for (int k = 0; k < n_labels; k += VEC_WIDTH) {
        const vec weights = exp_of_minus(vec_sub(vec_splat(best), vec_load(scores + k)));
        vec_store(scores + k, weights), totals = vec_add(totals, weights);
    }
    const float total = vec_sum(totals);
    for (int k = 0; k < n_labels; k += VEC_WIDTH)
        vec_store(scores + k, vec_mul(vec_load(scores + k), vec_splat(1 / total)));
    scores[label] -= 1;
    return behind + logf(total);
}

static float one_vs_all_errors(const text_learner *l, const int32_t *labels, int64_t count) {
    const int n_labels = l->job->n_labels;
    float *scores = l->scores, loss = 0;
    for (int k = n_labels; k % VEC_WIDTH; k++) scores[k] = -100;
    for (int64_t i = 0; i < count; i++) loss -= scores[labels[i]]; /* from "no" to "yes" */
    vec losses = vec_splat(0);
    for (int k = 0; k < n_labels; k += VEC_WIDTH) {
        const vec z = vec_sub(vec_splat(0), vec_load(scores + k)), lead = sigmoid_lead(z);
        losses = vec_add(losses, logistic_loss(z, lead));
        vec_store(scores + k, chance_of_error(z, lead));
    }
    for (int64_t i = 0; i < count; i++) scores[labels[i]] -= 1;
    return loss + vec_sum(losses);
}

static float learn_tree_path(text_learner *l, int32_t label, bool *moved) {
    const wk_classifier_job *job = l->job;
    float loss = 0;
    for (int64_t at = job->path_starts[label]; at < job->path_starts[label + 1]; at++) {
        float *node = output_row(l, job->paths[at] >> 1);
        const float sign = job->paths[at] & 1 ? 1.0f : -1.0f, z = sign * dot(l, l->hidden, node);
        const float small = expf(-fabsf(z)), error = sign * (z > 0 ? small : 1) / (1 + small);
        loss += (fabsf(z) - z) / 2 + logf(1 + small);
        limit_rate(l, node, error);
        *moved |= move_output(l, node, error);
    }
    return loss;
}

static float learn_text(text_learner *l, int64_t text) {
    const wk_classifier_job *job = l->job;
    const int64_t count = list_rows(l, text);
    const float scale = count ? 1 / (float)count : 0;
    l->gain = gather_text(l, scale) * scale * sqrtf(scale);

    /* An objective that gives a text one label takes one of its labels at random. */
    const int32_t *labels = job->labels + job->label_starts[text];
    const int32_t n_labels = (int32_t)(job->label_starts[text + 1] - job->label_starts[text]);
    const int32_t label = labels[random_below(random_bits(&l->random), n_labels)];
    bool moved = false;
    float loss;
    if (job->objective == WK_HIERARCHICAL) {
        loss = learn_tree_path(l, label, &moved);
    } else {
        score_labels(l);
        loss = job->objective == WK_SOFTMAX ? softmax_errors(l, label)
                                            : one_vs_all_errors(l, labels, n_labels);
        int worst = 0;
        for (int k = 1; k < job->n_labels; k++)
            if (fabsf(l->scores[k]) > fabsf(l->scores[worst])) worst = k;
        limit_rate(l, output_row(l, worst), l->scores[worst]);
        for (int k = 0; k < job->n_labels; k++)
            moved |= move_output(l, output_row(l, k), -l->scores[k]);
    }
    const row_list rows = {l->n_rows, NULL, job->rows, job->inputs, job->stride, .rates = job->input_rates};
    if (moved) scatter_rows(l->change, NULL, rows, sqrtf(scale), job->width);
    return loss;
}

static void train_classifier(const wk_classifier_job *job, wk_tally *tally) {
    const unsigned denormals = flush_denormals();
    text_learner l = {.job = job, .hidden = job->floats, .random = job->seed};
    l.change = l.hidden + job->stride, l.scores = l.change + job->stride;
    start_runs(&l.runs, &job->texts.ngrams);
    *tally = (wk_tally){0, 0};
    for (int64_t i = 0; i < job->count && !*job->stop; i++, tally->count++) {
        l.rate = job->first_rate + (job->last_rate - job->first_rate) * (float)i / (float)job->count;
        tally->loss += learn_text(&l, job->order[i]);
    }
    restore_denormals(denormals);
}
