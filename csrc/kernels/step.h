/* One step of logistic regression between a few input rows x and a tile of output rows y:

       z = sign * (x . y + offset)        loss = -log sigmoid(z)
       g = rate * sign * sigmoid(-z)      x += g y      y += g x

   All dot products come first, then one vector sigmoid, then one pass that holds the output rows in
   registers and streams the input rows. Every sampled objective is made of these steps. */
#pragma once

#include "kernels/weight.h"

#include "kernels/sigmoid.h"

enum {
    TILE = 6, /* with their deltas, 12 vectors: what 16 registers can hold */
    SLOTS = WK_MAX_INPUTS * TILE + 16,
    MAX_UPCOMING = 4 * WK_MAX_INPUTS,
};

/* The output rows of one step: its columns, if the scores are seen as a matrix. */
typedef struct {
    int size;
    weight *rows[TILE];
    float signs[TILE + 2], offsets[TILE + 2]; /* the sign is 1 for a true word, -1 for noise */
} tile;

/* Factors on the change of each output row: of the tile's, and of each input's own (see `step`). */
typedef struct {
    float shared[TILE], own[WK_MAX_INPUTS];
} row_rates;

/* What is kept between steps. */
typedef struct {
    /* By slot, which is one pair of rows: input * TILE + column. */
    _Alignas(64) score scores[SLOTS];
    float signs[SLOTS], offsets[SLOTS], steps[SLOTS];
    multiplier multipliers[SLOTS]; /* the steps, in the form that weights are multiplied with */
    float lane_losses[VEC_WIDTH];
    double loss;
    unsigned steps_taken;
    int width;
    float rate, score_unit;
    rounding rounding;
    /* For limit_step. An input that is made of other rows passes its change to them, and if those
       repeat, it really moves `gain` times as far as the step moved it. Otherwise that is 1. */
    float gain;
    bool is_limited;
    /* Rows that later steps need. The next step fetches them between its own arithmetic. */
    int n_upcoming;
    const weight *upcoming[MAX_UPCOMING];
} stepper;

INLINE void expect_row(stepper *s, const weight *row) {
    if (s->n_upcoming < MAX_UPCOMING) s->upcoming[s->n_upcoming++] = row;
}

/* Moves the loss to a double before the floats grow too large to count small terms. */
INLINE double settle_loss(stepper *s) {
    for (int lane = 0; lane < VEC_WIDTH; lane++) s->loss += s->lane_losses[lane];
    vec_store(s->lane_losses, vec_splat(0));
    return s->loss;
}

/* Before a step: gives each input's slots the tile's signs and offsets. */
INLINE void label_slots(stepper *s, int n_inputs, const tile *t, bool with_offsets) {
    for (int m = 0; m < n_inputs; m++) {
        memcpy(s->signs + m * TILE, t->signs, sizeof t->signs);
        if (with_offsets) memcpy(s->offsets + m * TILE, t->offsets, sizeof t->offsets);
    }
    vec_store(s->signs + n_inputs * TILE, vec_splat(0));
}

/* In what follows, `columns`, `rows` and `has_own` are constants, so that the loops over them unroll
   into registers. With `has_own`, column 0 is not shared: input m has the output row own[m]. */

INLINE void score_rows(score *scores, weight *const *inputs, weight *const *own, weight *const *shared,
                       int width, const int rows, const int columns, const bool has_own) {
    dot_lanes sums[2 * TILE];
    UNROLL for (int slot = 0; slot < 2 * TILE; slot++) sums[slot] = dot_zero();
    ptrdiff_t i = 0;
    do {
        lanes x[2];
        UNROLL for (int m = 0; m < rows; m++) {
            x[m] = lanes_load(inputs[m] + i);
            if (has_own) sums[m * TILE] = dot_add(sums[m * TILE], x[m], lanes_load(own[m] + i));
        }
        UNROLL for (int n = has_own; n < columns; n++) {
            lanes y = lanes_load(shared[n] + i);
            IN_REGISTER(y);
            UNROLL for (int m = 0; m < rows; m++) sums[m * TILE + n] = dot_add(sums[m * TILE + n], x[m], y);
        }
    } while ((i += LANES) < width);
    UNROLL for (int slot = 0; slot < rows * TILE; slot += 4)
        store_scores(scores + slot, sums[slot], sums[slot + 1], sums[slot + 2], sums[slot + 3]);
}

/* Every g comes from the rows as they were before the step. A row that is in the step many times
   takes all those changes at once, and on very repetitive text overshoots by more each time:

       size^2 = gain * sum of g^2 * (times that its x is in the step) * (times that its y is)

   Ordinary text has large steps too, but they do no harm, so steps are left alone until there is a
   sign of trouble. From then to the end of the job, a step is cut to the size that it would have
   without repeats. Too high a rate is therefore not hidden. The numbers are from experiment. */
static const float SAFE_SIZE = 0.15f; /* is never cut */
static const float LARGE_SIZE = 0.4f; /* is looked at */
static const float UNSTABLE_SIZE = 4, UNSTABLE_GAIN = 6 /* times the rate */, UNSTABLE_ERROR = 2;

/* Returns false if the step surely shows no such sign. That is nearly always, and costs little. */
INLINE bool scores_to_steps(stepper *s, int slots) {
    const float MARGIN = 0.999f; /* for the rounding of these sums, which differs by instruction set */
    vec rate = vec_splat(s->rate), losses = vec_load(s->lane_losses), total = vec_splat(0);
    const float unit = s->score_unit;
    vec excess = total; /* of twice the errors, over the unstable level */
    for (int i = 0; i < slots; i += VEC_WIDTH) {
        vec sign = vec_load(s->signs + i); /* 0 in a slot that is not used */
        vec z = vec_mul(sign, vec_add(load_scores(s->scores + i, unit), vec_load(s->offsets + i)));
        vec lead = sigmoid_lead(z);
        vec g = vec_mul(vec_mul(rate, sign), chance_of_error(z, lead));
        vec_store(s->steps + i, g);
        store_multipliers(s->multipliers + i, g, s->rounding);
        total = vec_add(total, vec_abs(g));
        excess = vec_add(excess, vec_fma(vec_abs(sign), vec_splat(-2 * MARGIN * UNSTABLE_ERROR),
                                         vec_sub(vec_abs(z), z)));
        losses = vec_fma(vec_abs(sign), logistic_loss(z, lead), losses);
    }
    vec_store(s->lane_losses, losses);
    if (++s->steps_taken % 256 == 0) settle_loss(s);
    float sums[4];
    vec_store_sums(sums, total, excess, total, excess);
    return (s->gain * sums[0] * sums[0] > MARGIN * UNSTABLE_SIZE * UNSTABLE_SIZE) | (sums[1] > 0) |
           (s->gain * s->rate > UNSTABLE_GAIN);
}

INLINE float times_in(weight *const *rows, int count, const weight *row) {
    int times = 0;
    for (int i = 0; i < count; i++) times += rows[i] == row;
    return (float)times;
}

/* The mean of max(0, -z): how far the scores are on the wrong side. */
INLINE float mean_error(const stepper *s, int slots) {
    float errors = 0, count = 0;
    for (int slot = 0; slot < slots; slot++) {
        float z = s->signs[slot] * ((float)s->scores[slot] * s->score_unit + s->offsets[slot]);
        errors += fabsf(z) - z, count += fabsf(s->signs[slot]);
    }
    return errors / (2 * count);
}

NOINLINE void limit_step(stepper *s, weight *const *inputs, int n_inputs, weight *const *own,
                         const tile *t) {
    const int first = own != NULL;
    float output_times[TILE], plain = 0, repeated = 0;
    for (int n = first; n < t->size; n++)
        output_times[n] = times_in(t->rows + first, t->size - first, t->rows[n]);
    for (int m = 0; m < n_inputs; m++) {
        if (own) output_times[0] = times_in(own, n_inputs, own[m]);
        const float *g = s->steps + m * TILE, input_times = times_in(inputs, n_inputs, inputs[m]);
        for (int n = 0; n < t->size; n++) {
            plain += g[n] * g[n];
            repeated += g[n] * g[n] * input_times * output_times[n];
        }
    }
    const float size = sqrtf(s->gain * repeated);
    if (!s->is_limited && size > LARGE_SIZE)
        s->is_limited = size > UNSTABLE_SIZE || s->gain * s->rate > UNSTABLE_GAIN ||
                        mean_error(s, n_inputs * TILE) > UNSTABLE_ERROR;
    if (!s->is_limited) return;
    const float limit = fmaxf(SAFE_SIZE, sqrtf(fminf(s->gain, 1) * plain));
    for (int i = 0; i < n_inputs * TILE && size > limit; i += VEC_WIDTH) {
        const vec cut = vec_mul(vec_load(s->steps + i), vec_splat(limit / size));
        store_multipliers(s->multipliers + i, cut, s->rounding);
    }
}

/* A float's change is summed onto the row itself, which saves an addition. */
INLINE lanes start_moving(lanes row, rounding r) { return IS_FIXED_POINT ? start_change(r) : row; }

INLINE lanes end_moving(lanes row, lanes sum, rounding r) {
    return IS_FIXED_POINT ? lanes_add(row, rounded(sum, r)) : sum;
}

/* Updates `span` vectors of every row, from weight i on. A row may appear twice, so each is read
   right before it is written, and no change is lost. */
INLINE void update_span(const multiplier *steps, rounding r, weight *const *inputs, int n_inputs,
                        weight *const *own, weight *const *shared, ptrdiff_t i, const int span,
                        const int columns, const bool has_own, const row_rates *rates) {
    lanes y[TILE][2], y_change[TILE][2];
    UNROLL for (int n = has_own; n < columns; n++) {
        UNROLL for (int v = 0; v < span; v++) {
            y[n][v] = lanes_load(shared[n] + i + v * LANES);
            y_change[n][v] = start_change(r);
        }
    }
    int m = 0;
    do {
        weight *input = inputs[m] + i, *target = has_own ? own[m] + i : NULL;
        lanes x[2], x_sum[2];
        UNROLL for (int v = 0; v < span; v++) {
            x[v] = lanes_load(input + v * LANES);
            x_sum[v] = start_moving(x[v], r);
        }
        UNROLL for (int n = 0; n < columns; n++) {
            lanes g = load_multiplier(steps + m * TILE + n);
            UNROLL for (int v = 0; v < span; v++) {
                if (has_own && n == 0) {
                    lanes own_y = lanes_load(target + v * LANES);
                    x_sum[v] = accumulate(x_sum[v], own_y, g);
                    lanes own_g = rates ? lanes_mul(g, factor_of(rates->own[m])) : g;
                    lanes own_sum = accumulate(start_moving(own_y, r), x[v], own_g);
                    if (!rates || rates->own[m] != 0)
                        lanes_store(target + v * LANES, end_moving(own_y, own_sum, r));
                } else {
                    x_sum[v] = accumulate(x_sum[v], y[n][v], g);
                    y_change[n][v] = accumulate(y_change[n][v], x[v], g);
                }
            }
        }
        UNROLL for (int v = 0; v < span; v++) lanes_store(input + v * LANES, end_moving(x[v], x_sum[v], r));
    } while (++m < n_inputs);
    UNROLL for (int n = has_own; n < columns; n++) {
        if (rates && rates->shared[n] == 0) continue;
        UNROLL for (int v = 0; v < span; v++) {
            weight *output = shared[n] + i + v * LANES;
            if (rates) y_change[n][v] = lanes_mul(y_change[n][v], factor_of(rates->shared[n]));
            lanes_store(output, lanes_add(lanes_load(output), rounded(y_change[n][v], r)));
        }
    }
}

INLINE void fetch_upcoming(const stepper *s, ptrdiff_t from, const int span) {
    for (ptrdiff_t i = from; i < from + span * LANES; i += LANES)
        if (i % LINE_WEIGHTS == 0)
            for (int row = 0; row < s->n_upcoming; row++) prefetch(s->upcoming[row] + i);
}

INLINE void step_of_shape(stepper *s, weight *const *inputs, int n_inputs, weight *const *own,
                          const tile *t, const int columns, const bool has_own,
                          const row_rates *rates) {
    enum { SPAN = VEC_REGISTERS / 16 };
    const int width = s->width;
    weight *shared[TILE];
    UNROLL for (int n = has_own; n < columns; n++) shared[n] = t->rows[n];

    int m = 0;
    for (; m + 2 <= n_inputs; m += 2)
        score_rows(s->scores + m * TILE, inputs + m, has_own ? own + m : NULL, shared, width, 2,
                   columns, has_own);
    if (m < n_inputs)
        score_rows(s->scores + m * TILE, inputs + m, has_own ? own + m : NULL, shared, width, 1,
                   columns, has_own);
    if (UNLIKELY(scores_to_steps(s, n_inputs * TILE) | s->is_limited))
        limit_step(s, inputs, n_inputs, own, t);

    if (s->rate != 0) {
        next_rounding(&s->rounding);
        const rounding r = s->rounding;
        ptrdiff_t i = 0;
        for (; i + (SPAN - 1) * LANES < width; i += SPAN * LANES) {
            fetch_upcoming(s, i, SPAN);
            update_span(s->multipliers, r, inputs, n_inputs, own, shared, i, SPAN, columns, has_own, rates);
        }
        if (SPAN > 1 && i < width) {
            fetch_upcoming(s, i, 1);
            update_span(s->multipliers, r, inputs, n_inputs, own, shared, i, 1, columns, has_own, rates);
        }
    }
    s->n_upcoming = 0;
}

/* Trains 1 to WK_MAX_INPUTS rows against a tile. If `own` is given, it stands for column 0. */
NOINLINE void step(stepper *s, weight *const *inputs, int n_inputs, weight *const *own,
                   const tile *t) {
#define SHAPE(columns)                                                                             \
    case columns:                                                                                  \
        if (own) step_of_shape(s, inputs, n_inputs, own, t, columns, true, NULL);                  \
        else step_of_shape(s, inputs, n_inputs, NULL, t, columns, false, NULL);                    \
        break;
    switch (t->size) { SHAPE(1) SHAPE(2) SHAPE(3) SHAPE(4) SHAPE(5) SHAPE(6) }
#undef SHAPE
}

/* The same with a rate for each output row. One shape serves: the columns that the tile lacks have
   a sign of 0, and are read but not written. Only floats have such rates. */
NOINLINE void step_at_rates(stepper *s, weight *const *inputs, int n_inputs, weight *const *own,
                            tile *t, row_rates rates) {
    for (int n = t->size; n < TILE; n++) t->rows[n] = t->rows[0], rates.shared[n] = 0;
    if (own) step_of_shape(s, inputs, n_inputs, own, t, TILE, true, &rates);
    else step_of_shape(s, inputs, n_inputs, NULL, t, TILE, false, &rates);
}
