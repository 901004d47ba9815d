/* The text classifier. A text is the mean h of its n input rows x, and output row y scores it:

       p = softmax or sigmoid of h . y + b    g = rate * (truth - p)
       y += g h                               x += (its own rate / sqrt n) * sum of g y

   The gradient has 1 / n there. With that, long texts learn so slowly that no rate suits all data.
   An output row is a label's or, with the hierarchical objective, a node's in the tree of labels.
   The bias b is fixed. Where labels are sampled, it also corrects for how often each is drawn. */
#pragma once

#include "kernels/rows.h"
#include "kernels/sigmoid.h"

enum { ROWS_AHEAD = 12 }; /* how early an input row is fetched */

/* Labels with less error than this are passed over. Soon that is most of them, and threads no longer
   take each output row from each other's caches for every text. */
static const float NEGLIGIBLE_ERROR = 1e-4f;

/* A step may change a score by about this much. Larger ones overshoot, and the rows then grow. */
static const float LARGEST_SCORE_CHANGE = 2;

static const float NO_CHANCE = -1e4f; /* the score of what is no candidate */

typedef struct {
    const wk_classifier_job *job;
    float *hidden, *change, *scores;
    float *old_hidden, *old_scores; /* for a made-up text, those of the model before the update */
    float rate;
    float gain;           /* h moves by this times the sum of g y */
    int64_t n_rows;       /* in job->rows */
    int32_t n_candidates; /* in job->candidates */
    uint64_t random;
} text_learner;

/* A text's rows while they are listed. Dropout comes first, since it saves looking a row up. */
typedef struct {
    int32_t *rows;
    int64_t count, absent; /* rows that dropout spared: those listed, and those that the model lacks */
    uint64_t random, dropped;
} listing;

INLINE bool is_spared(listing *to) {
    to->random = to->random * 6364136223846793005u + 1442695040888963407u;
    return to->random >> 32 >= to->dropped;
}

/* It has no branch, because each would be a coin toss. */
INLINE void list_row(listing *to, int32_t row, bool is_kept) {
    to->rows[to->count] = row;
    to->count += is_kept & (row >= 0), to->absent += is_kept & (row < 0);
}

INLINE int32_t id_at(const wk_texts *texts, int64_t i) { return texts->ids[i] < 0 ? texts->end_id : texts->ids[i]; }

/* Each of the three loops is short, so that many of its cache misses overlap. */
INLINE void list_text(listing *to, const wk_texts *all, word_runs *runs, int64_t text) {
    const wk_texts texts = *all; /* in a copy, the compiler knows that the rows do not change it */
    const int64_t start = texts.starts[text], end = texts.starts[text + 1];
    int64_t buckets = 0;
    runs->count = 0;
    for (int64_t i = start; i < end && runs->longest > 1; i++) {
        extend_runs(runs, texts.hashes[id_at(&texts, i)]);
        for (int n = 1; n < runs->count; n++) {
            to->rows[buckets] = (int32_t)bucket_of_run(runs, n);
            buckets += is_spared(to);
        }
    }
    for (int64_t i = 0; i < buckets; i++) list_row(to, row_of_bucket(&texts.ngrams, (uint32_t)to->rows[i]), true);
    for (int64_t i = start; i < end; i++) {
        const int32_t id = id_at(&texts, i);
        for (int64_t at = texts.row_starts[id]; at < texts.row_starts[id + 1]; at++)
            list_row(to, texts.rows[at], is_spared(to));
    }
}

INLINE void make_up_text(listing *to, const wk_replay *replay, uint64_t *random, int32_t label) {
    const int32_t *pool = replay->rows + replay->starts[label];
    const int32_t size = (int32_t)(replay->starts[label + 1] - replay->starts[label]);
    const int32_t least = (replay->most_rows + 3) / 4;
    const int32_t count = least + random_below(random_bits(random), replay->most_rows - least + 1);
    list_row(to, 0, is_spared(to)); /* every text has the row of its end */
    for (int32_t i = 1; i < count; i++) list_row(to, pool[random_below(random_bits(random), size)], is_spared(to));
}

/* Sets `hidden` to `scale` times the sum of the text's rows of `inputs`. */
static void gather_text(const text_learner *l, float *hidden, float *inputs, float scale) {
    const wk_classifier_job *job = l->job;
    const row_list rows = {l->n_rows, NULL, job->rows, inputs, job->stride, .ahead = ROWS_AHEAD};
    for (int64_t i = 0; i < l->n_rows && i < ROWS_AHEAD; i++)
        for (int at = 0; at < job->width; at += LINE_FLOATS) prefetch(listed_row(&rows, i, at));
    gather_rows(hidden, NULL, rows, scale, job->width);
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

/* Makes the text's own labels the first candidates, and draws others. */
static void draw_candidates(text_learner *l, const int32_t *labels, int32_t count) {
    const wk_classifier_job *job = l->job;
    memcpy(job->candidates, labels, (size_t)count * sizeof *labels);
    l->n_candidates = count;
    for (int32_t n = 0; n < job->negative; n++) {
        const int32_t label = job->noise[random_below(random_bits(&l->random), job->n_noise)];
        bool is_own = false;
        for (int32_t i = 0; i < count; i++) is_own |= labels[i] == label;
        job->candidates[l->n_candidates] = label, l->n_candidates += !is_own;
    }
}

static void score_candidates(const text_learner *l, const float *hidden, const float *outputs,
                             float *scores) {
    const wk_classifier_job *job = l->job;
    const int count = l->n_candidates;
    for (int first = 0; first < count; first += 4) {
        const float *rows[4];
        vec sums[4];
        UNROLL for (int k = 0; k < 4; k++) {
            const int32_t label = job->candidates[first + k < count ? first + k : first];
            rows[k] = outputs + (ptrdiff_t)label * job->stride, sums[k] = vec_splat(0);
        }
        for (int i = 0; i < job->width; i += VEC_WIDTH) {
            const vec h = vec_load(hidden + i);
            UNROLL for (int k = 0; k < 4; k++) sums[k] = vec_fma(h, vec_load(rows[k] + i), sums[k]);
        }
        vec_store_sums(scores + first, sums[0], sums[1], sums[2], sums[3]);
    }
    for (int k = 0; k < count; k++) scores[k] += job->biases[job->candidates[k]];
    for (int k = count; k % VEC_WIDTH; k++) scores[k] = NO_CHANCE;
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

/* These two turn scores into probabilities. They return the loss of a text whose own labels all have
   a score of 0, from which the true scores are then subtracted. */

static float softmax(float *scores, int count) {
    float best = scores[0];
    for (int k = 1; k < count; k++) best = scores[k] > best ? scores[k] : best;
    vec totals = vec_splat(0);
    for (int k = 0; k < count; k += VEC_WIDTH) {
        const vec weights = exp_of_minus(vec_sub(vec_splat(best), vec_load(scores + k)));
        vec_store(scores + k, weights), totals = vec_add(totals, weights);
    }
    const float total = vec_sum(totals);
    for (int k = 0; k < count; k += VEC_WIDTH)
        vec_store(scores + k, vec_mul(vec_load(scores + k), vec_splat(1 / total)));
    return best + logf(total);
}

static float sigmoids(float *scores, int count) {
    vec losses = vec_splat(0);
    for (int k = 0; k < count; k += VEC_WIDTH) {
        const vec z = vec_sub(vec_splat(0), vec_load(scores + k)), lead = sigmoid_lead(z);
        losses = vec_add(losses, logistic_loss(z, lead));
        vec_store(scores + k, chance_of_error(z, lead));
    }
    return vec_sum(losses);
}

/* Turns the scores into p - truth, and returns the loss. */
static float score_errors(text_learner *l, const int32_t *labels, int32_t count, bool is_made_up) {
    const wk_classifier_job *job = l->job;
    float (*const probabilities)(float *, int) = job->objective == WK_SOFTMAX ? softmax : sigmoids;
    float *scores = l->scores, *truths = l->old_scores, loss = 0;
    score_candidates(l, l->hidden, job->outputs, scores);
    if (!is_made_up) {
        for (int32_t i = 0; i < count; i++) loss -= scores[job->negative ? i : labels[i]];
        loss += probabilities(scores, l->n_candidates);
        for (int32_t i = 0; i < count; i++) scores[job->negative ? i : labels[i]] -= 1;
        return loss;
    }
    score_candidates(l, l->old_hidden, job->replay.outputs, truths);
    for (int k = 0; k < l->n_candidates; k++)
        if (job->candidates[k] >= job->replay.n_outputs) truths[k] = NO_CHANCE;
    probabilities(truths, l->n_candidates);
    for (int k = 0; k < l->n_candidates; k++) loss -= truths[k] * scores[k];
    loss += probabilities(scores, l->n_candidates);
    for (int k = 0; k < l->n_candidates; k++) scores[k] -= truths[k];
    return loss;
}

static float learn_labels(text_learner *l, const int32_t *labels, int32_t count, bool is_made_up,
                          bool *moved) {
    const int32_t *candidates = l->job->candidates;
    if (l->job->negative) draw_candidates(l, labels, count);
    const float loss = score_errors(l, labels, count, is_made_up);
    int worst = 0;
    for (int k = 1; k < l->n_candidates; k++)
        if (fabsf(l->scores[k]) > fabsf(l->scores[worst])) worst = k;
    limit_rate(l, output_row(l, candidates[worst]), l->scores[worst]);
    for (int k = 0; k < l->n_candidates; k++)
        *moved |= move_output(l, output_row(l, candidates[k]), -l->scores[k]);
    return loss;
}

INLINE float sigmoid_of(float z) { return 1 / (1 + expf(-z)); }

static float learn_tree_path(text_learner *l, int32_t label, bool is_made_up, bool *moved) {
    const wk_classifier_job *job = l->job;
    float loss = 0;
    for (int64_t at = job->path_starts[label]; at < job->path_starts[label + 1]; at++) {
        const int32_t number = job->paths[at] >> 1;
        float *node = output_row(l, number), truth = (float)(job->paths[at] & 1);
        if (is_made_up && number < job->replay.n_outputs)
            truth = sigmoid_of(dot(l, l->old_hidden, job->replay.outputs + (node - job->outputs)));
        const float z = dot(l, l->hidden, node), small = expf(-fabsf(z));
        const float error = truth - (z > 0 ? 1 : small) / (1 + small);
        loss += (fabsf(z) + z) / 2 - truth * z + logf(1 + small);
        limit_rate(l, node, error);
        *moved |= move_output(l, node, error);
    }
    return loss;
}

/* Lists a text's rows and sets the hidden row to their mean. Returns 1 over their number. */
static float read_text(text_learner *l, int64_t text) {
    const wk_classifier_job *job = l->job;
    listing list = {job->rows, 0, 0, random_bits(&l->random), (uint64_t)(job->dropout * 4294967296.0)};
    word_runs runs;
    start_runs(&runs, &job->texts.ngrams);
    if (text < 0) make_up_text(&list, &job->replay, &l->random, (int32_t)(-1 - text));
    else list_text(&list, &job->texts, &runs, text);
    l->n_rows = list.count;
    const float scale = list.count + list.absent ? 1 / (float)(list.count + list.absent) : 0;
    gather_text(l, l->hidden, job->inputs, scale);
    return scale;
}

static float learn_text(text_learner *l, int64_t text, float scale) {
    const wk_classifier_job *job = l->job;
    const bool is_made_up = text < 0;
    const int32_t topic = is_made_up ? (int32_t)(-1 - text) : 0;
    float rates = 0;
    for (int64_t i = 0; i < l->n_rows; i++) rates += job->input_rates[job->rows[i]];
    l->gain = rates * scale * sqrtf(scale);
    if (is_made_up) gather_text(l, l->old_hidden, job->replay.inputs, scale);
    memset(l->change, 0, (size_t)job->stride * sizeof *l->change);

    const int32_t *labels = is_made_up ? &topic : job->labels + job->label_starts[text];
    int32_t n_labels = is_made_up ? 1 : (int32_t)(job->label_starts[text + 1] - job->label_starts[text]);
    /* An objective that gives a text one label takes one of its labels at random. */
    if (job->objective != WK_ONE_VS_ALL)
        labels += random_below(random_bits(&l->random), n_labels), n_labels = 1;
    bool moved = false;
    const float loss = job->objective == WK_HIERARCHICAL
                           ? learn_tree_path(l, *labels, is_made_up, &moved)
                           : learn_labels(l, labels, n_labels, is_made_up, &moved);
    const row_list rows = {l->n_rows, NULL, job->rows, job->inputs, job->stride, .rates = job->input_rates};
    if (moved) scatter_rows(l->change, NULL, rows, sqrtf(scale), job->width);
    return loss;
}

static void train_classifier(const wk_classifier_job *job, wk_tally *tally) {
    const unsigned denormals = flush_denormals();
    text_learner l = {.job = job, .hidden = job->floats, .random = job->seed};
    l.change = l.hidden + job->stride, l.old_hidden = l.change + job->stride;
    l.scores = l.old_hidden + job->stride;
    l.old_scores = l.scores + (job->n_labels + job->negative + LINE_FLOATS - 1) / LINE_FLOATS * LINE_FLOATS;
    if (job->objective != WK_HIERARCHICAL && !job->negative)
        for (; l.n_candidates < job->n_labels; l.n_candidates++) job->candidates[l.n_candidates] = l.n_candidates;
    *tally = (wk_tally){0, 0};
    for (int64_t i = 0; i < job->count && !*job->stop; i++, tally->count++) {
        l.rate = job->first_rate + (job->last_rate - job->first_rate) * (float)i / (float)job->count;
        const float scale = read_text(&l, job->order[i]);
        if (job->means) memcpy(job->means + i * job->stride, l.hidden, (size_t)job->width * sizeof(float));
        else tally->loss += learn_text(&l, job->order[i], scale);
    }
    restore_denormals(denormals);
}
