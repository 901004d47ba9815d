/* The objectives: which output rows an input is trained against, to predict a word. */
#pragma once

#include "kernels/step.h"

enum {
    NOISE_BATCH = 256,
    NOISE_LOOKAHEAD = 2,      /* sets */
    MOST_NOISE_IN_USE = 1024, /* words; no fewer than WK_MAX_NEGATIVE */
};

/* Noise words come in sets of `negative`. Fetching a row costs more than training it, so a set
   serves `uses` steps, with other sets in between: step t takes set t / uses + t % uses. */
typedef struct {
    uint64_t random;
    int uses, use; /* `use` is t % uses */
    int oldest, drawn;
    int32_t words[NOISE_BATCH + MOST_NOISE_IN_USE + NOISE_LOOKAHEAD * WK_MAX_NEGATIVE];
} noise_queue;

/* One thread's state while it trains one job. */
typedef struct {
    stepper stepper;
    wk_learning how;
    int64_t examples;
    noise_queue noise;
} learner;

static void start_learner(learner *l, const wk_learning *how, float highest_rate, int noise_uses) {
    memset(l, 0, offsetof(learner, noise.words));
    l->how = *how;
    l->stepper.width = how->width;
    l->stepper.gain = 1;
    l->stepper.score_unit = score_unit(how->headroom);
    l->stepper.rounding = rounding_for(highest_rate, random_fork(how->seed, 0));
    l->noise.random = how->seed;
    bool can_reuse = how->share_noise && noise_uses * how->negative <= MOST_NOISE_IN_USE;
    l->noise.uses = can_reuse ? noise_uses : 1;
}

static wk_tally tally_of(learner *l) {
    return (wk_tally){settle_loss(&l->stepper), (double)l->examples};
}

INLINE weight *row_in(const learner *l, weight *matrix, int32_t row) {
    return matrix + (ptrdiff_t)row * l->how.stride;
}

NOINLINE int32_t start_local_row(const learner *l, const wk_local_rows *local_rows,
                                 weight *matrix, int32_t row) {
    const int32_t slot = local_rows->slots[row] = ++local_rows->origins[0];
    weight *local_row = row_in(l, local_rows->rows, slot);
    const weight *original = row_in(l, matrix, local_rows->origins[slot] = row);
    for (int i = 0; i < l->how.stride; i += LANES) lanes_store(local_row + i, lanes_load(original + i));
    return slot;
}

/* What it takes to find the rows of one matrix. A loop takes it first, to have it in registers: for
   all that the compiler knows, any vector store changes the learner. */
typedef struct {
    weight *matrix, *local_rows;
    const int32_t *slots;
    ptrdiff_t stride;
} row_places;

INLINE row_places places_of(const learner *l, wk_matrix name, weight *matrix) {
    return (row_places){matrix, l->how.local_rows[name].rows, l->how.local_rows[name].slots, l->how.stride};
}

/* Where a row of the weights is now: in its matrix, or among the job's local rows. */
INLINE weight *place_of(row_places in, int32_t row) {
    if (!in.slots) return in.matrix + row * in.stride;
    const int32_t slot = in.slots[row];
    weight *const places[2] = {in.matrix + row * in.stride, in.local_rows + slot * in.stride};
    return places[slot != 0]; /* a branch would be a coin toss */
}

/* Where it is to be trained. */
INLINE weight *weight_row(const learner *l, wk_matrix name, weight *matrix, int32_t row) {
    const wk_local_rows *local_rows = l->how.local_rows + name;
    if (!local_rows->on_demand) return place_of(places_of(l, name, matrix), row);
    const int32_t slot = local_rows->slots[row];
    return row_in(l, local_rows->rows, slot ? slot : start_local_row(l, local_rows, matrix, row));
}

INLINE void expect_weights(learner *l, wk_matrix name, weight *matrix, int32_t row) {
    expect_row(&l->stepper, place_of(places_of(l, name, matrix), row));
}

INLINE float rate_of(const float *rates, int32_t row) { return rates ? rates[row] : 1; }

INLINE const int32_t *take_noise(learner *l) {
    noise_queue *queue = &l->noise;
    const int negative = l->how.negative, needed = (queue->uses + NOISE_LOOKAHEAD) * negative;
    int left = queue->drawn - queue->oldest;
    if (left < needed) {
        memmove(queue->words, queue->words + queue->oldest, (size_t)left * sizeof *queue->words);
        queue->oldest = 0, queue->drawn = NOISE_BATCH + needed;
        wk_draw_noise(l->how.noise, l->how.noise_size, &queue->random, queue->words + left,
                      queue->drawn - left);
    }
    const int32_t *sets = queue->words + queue->oldest, *words = sets + queue->use * negative;
    for (int n = needed - negative + queue->use; n < needed; n += queue->uses)
        expect_weights(l, WK_OUTPUTS, l->how.outputs, sets[n]);
    if (++queue->use == queue->uses) queue->use = 0, queue->oldest += negative;
    return words;
}

/* Says that `word` is soon to be predicted. */
INLINE void expect_target(learner *l, int32_t word) {
    if (l->how.negative) expect_weights(l, WK_OUTPUTS, l->how.outputs, word);
    if (l->how.nodes) {
        /* Nodes near the root are in the cache anyway. */
        int64_t end = l->how.path_starts[word + 1];
        for (int64_t i = l->how.path_starts[word] + TILE; i < end; i++)
            expect_weights(l, WK_NODES, l->how.nodes, l->how.paths[i] >> 1);
    }
}

/* Negative sampling and NCE. Input m predicts targets[m], or all predict targets[0]. */
INLINE void learn_by_contrast(learner *l, weight *const *inputs, int n_inputs,
                              const int32_t *targets, const bool one_target) {
    stepper *s = &l->stepper;
    const float *offsets = l->how.offsets, *output_rates = l->how.output_rates;
    const int32_t *noise = take_noise(l);
    weight *own[WK_MAX_INPUTS];
    if (!one_target)
        for (int m = 0; m < n_inputs; m++) own[m] = weight_row(l, WK_OUTPUTS, l->how.outputs, targets[m]);

    /* The columns are the target (number -1) and the noise words. */
    for (int first = -1; first < l->how.negative; first += TILE) {
        int left = l->how.negative - first;
        tile t = {left < TILE ? left : TILE, {0}, {0}, {0}};
        int32_t noise_words[TILE] = {-1, -1, -1, -1, -1, -1};
        for (int n = 0; n < t.size; n++) {
            bool is_noise = first + n >= 0;
            int32_t word = is_noise ? (noise_words[n] = noise[first + n]) : targets[0];
            t.rows[n] = weight_row(l, WK_OUTPUTS, l->how.outputs, word);
            t.signs[n] = is_noise ? -1.0f : 1.0f;
            if (offsets) t.offsets[n] = offsets[word];
            /* Negative sampling passes over a noise word that is the target. NCE must not. */
            else if (one_target && is_noise && word == targets[0]) t.signs[n] = 0;
        }
        label_slots(s, n_inputs, &t, offsets != NULL);
        for (int m = 0; !one_target && m < n_inputs; m++) {
            if (!offsets) {
                UNROLL for (int n = 0; n < TILE; n++)
                    if (noise_words[n] == targets[m]) s->signs[m * TILE + n] = 0;
            } else if (first < 0) {
                s->offsets[m * TILE] = offsets[targets[m]];
            }
        }
        weight *const *own_column = first < 0 && !one_target ? own : NULL;
        if (!IS_FIXED_POINT && output_rates) {
            row_rates rates = {{0}, {0}};
            for (int n = 0; n < t.size; n++)
                rates.shared[n] = output_rates[first + n < 0 ? targets[0] : noise_words[n]];
            for (int m = 0; own_column && m < n_inputs; m++) rates.own[m] = output_rates[targets[m]];
            step_at_rates(s, inputs, n_inputs, own_column, &t, rates);
        } else {
            step(s, inputs, n_inputs, own_column, &t);
        }
    }
}

/* Hierarchical softmax: one yes-or-no question at each node on the way to the word. */
static void learn_path(learner *l, weight *const *inputs, int n_inputs, int32_t word) {
    int64_t end = l->how.path_starts[word + 1];
    for (int64_t i = l->how.path_starts[word]; i < end;) {
        tile t = {0, {0}, {0}, {0}};
        for (; t.size < TILE && i < end; t.size++, i++) {
            t.rows[t.size] = weight_row(l, WK_NODES, l->how.nodes, l->how.paths[i] >> 1);
            t.signs[t.size] = (float)(1 - 2 * (l->how.paths[i] & 1));
        }
        label_slots(&l->stepper, n_inputs, &t, false);
        if (!IS_FIXED_POINT && l->how.node_rates) {
            row_rates rates = {{0}, {0}};
            for (int n = 0; n < t.size; n++)
                rates.shared[n] = l->how.node_rates[l->how.paths[i - t.size + n] >> 1];
            step_at_rates(&l->stepper, inputs, n_inputs, NULL, &t, rates);
        } else {
            step(&l->stepper, inputs, n_inputs, NULL, &t);
        }
    }
}

/* Every input predicts the same word. */
static void learn_word(learner *l, weight *const *inputs, int n_inputs, int32_t word) {
    l->examples += n_inputs;
    if (l->how.nodes) learn_path(l, inputs, n_inputs, word);
    if (l->how.negative) learn_by_contrast(l, inputs, n_inputs, &word, true);
}

/* Input m predicts words[m]. */
static void learn_words(learner *l, weight *const *inputs, int n_inputs, const int32_t *words) {
    l->examples += n_inputs;
    for (int m = 0; l->how.nodes && m < n_inputs; m++) learn_path(l, inputs + m, 1, words[m]);
    if (l->how.negative) learn_by_contrast(l, inputs, n_inputs, words, false);
}
