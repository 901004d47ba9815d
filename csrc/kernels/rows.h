/* The one way to add up rows (gather_rows), and to add a change to rows (scatter_rows). */
#pragma once

#include "kernels/weight.h"

/* Rows are handled a span at a time: as many vectors as can stay in registers. */
enum { LONGEST_SPAN = 8 };

/* Calls function(..., first weight, vectors) for each span of a row. The number of vectors is a
   constant, so that loops over it unroll. */
#define FOR_SPANS(width, function, ...)                                                            \
    for (ptrdiff_t from = 0; from < (width); from += LONGEST_SPAN * LANES)                         \
        switch (((width) - from + LANES - 1) / LANES) {                                            \
        case 1: function(__VA_ARGS__, from, 1); break;                                             \
        case 2: function(__VA_ARGS__, from, 2); break;                                             \
        case 3: function(__VA_ARGS__, from, 3); break;                                             \
        case 4: function(__VA_ARGS__, from, 4); break;                                             \
        case 5: function(__VA_ARGS__, from, 5); break;                                             \
        case 6: function(__VA_ARGS__, from, 6); break;                                             \
        case 7: function(__VA_ARGS__, from, 7); break;                                             \
        default: function(__VA_ARGS__, from, LONGEST_SPAN);                                        \
        }

/* Some rows, each with a factor. Write it as a literal in the call, with only the fields that you
   need: the compiler then drops the code for the others. */
typedef struct {
    int64_t count;
    weight *const *addresses; /* of the rows; or else they are matrix[ids[n]] */
    const int32_t *ids;
    weight *matrix;
    ptrdiff_t stride;
    const float *factors; /* one for each entry of the list; NULL means 1 */
    const float *rates;   /* the same, but one for each row of the matrix */
    /* gather_rows prefetches entry n + ahead while it adds entry n. The list may go on for `later`
       entries past `count`, which are only prefetched. */
    int64_t ahead, later;
} row_list;

INLINE weight *listed_row(const row_list *rows, int64_t n, ptrdiff_t from) {
    weight *row = (rows->ids ? rows->matrix + rows->ids[n] * rows->stride : rows->addresses[n]) + from;
    KEEP_WHOLE(row);
    return row;
}

INLINE float listed_factor(const row_list *rows, int64_t n) {
    return rows->factors ? rows->factors[n] : rows->rates ? rows->rates[rows->ids[n]] : 1;
}

INLINE void prefetch_span(const row_list *rows, int64_t n, ptrdiff_t from, const int span) {
    const weight *row = listed_row(rows, n, from);
    UNROLL for (int at = 0; at < span * LANES; at += LINE_WEIGHTS) prefetch(row + at);
}

INLINE void gather_span(weight *sum, weight *copy, const row_list *rows, float scale, ptrdiff_t from,
                        const int span) {
    const int64_t listed = rows->count + rows->later;
    /* In fixed point a sum could be out of range, so each row is scaled first. */
    const bool is_plain = !IS_FIXED_POINT && !rows->factors && !rows->rates;
    lanes sums[LONGEST_SPAN];
    UNROLL for (int v = 0; v < span; v++) sums[v] = lanes_zero();
    for (int64_t n = 0; n < rows->count; n++) {
        if (rows->ahead && n + rows->ahead < listed) prefetch_span(rows, n + rows->ahead, from, span);
        const weight *row = listed_row(rows, n, from);
        const lanes factor = factor_of(listed_factor(rows, n) * (IS_FIXED_POINT ? scale : 1));
        UNROLL for (int v = 0; v < span; v++) {
            const lanes part = lanes_load(row + v * LANES);
            sums[v] = is_plain ? lanes_add(sums[v], part) : accumulate(sums[v], part, factor);
        }
    }
    for (int64_t n = rows->count + rows->ahead; n < listed; n++) prefetch_span(rows, n, from, span);
    UNROLL for (int v = 0; v < span; v++) {
        const lanes total = IS_FIXED_POINT ? sums[v] : lanes_mul(sums[v], factor_of(scale));
        lanes_store(sum + from + v * LANES, total);
        if (copy) lanes_store(copy + from + v * LANES, total);
    }
}

/* Sets `sum`, and `copy` unless it is NULL, to `scale` times the sum of factor * row. */
INLINE void gather_rows(weight *sum, weight *copy, row_list rows, float scale, int width) {
    FOR_SPANS(width, gather_span, sum, copy, &rows, scale)
}

INLINE void scatter_span(const weight *now, const weight *before, const row_list *rows, float scale,
                         ptrdiff_t from, const int span) {
    lanes changes[LONGEST_SPAN];
    UNROLL for (int v = 0; v < span; v++) {
        changes[v] = lanes_load(now + from + v * LANES);
        if (before) changes[v] = lanes_sub(changes[v], lanes_load(before + from + v * LANES));
        if (scale != 1) changes[v] = lanes_mul(changes[v], factor_of(scale));
    }
    for (int64_t n = 0; n < rows->count; n++) {
        const float factor = listed_factor(rows, n);
        if (factor == 0) continue;
        weight *row = listed_row(rows, n, from);
        UNROLL for (int v = 0; v < span; v++) {
            const lanes old = lanes_load(row + v * LANES);
            lanes_store(row + v * LANES, rows->factors || rows->rates
                                             ? lanes_add_product(old, changes[v], factor_of(factor))
                                             : lanes_add(old, changes[v]));
        }
    }
}

/* Adds factor * scale * (now - before) to each row. `before` may be NULL, for zero. A row whose
   factor is 0 keeps its bytes. */
INLINE void scatter_rows(const weight *now, const weight *before, row_list rows, float scale,
                         int width) {
    FOR_SPANS(width, scatter_span, now, before, &rows, scale)
}

/* The same for one row, where speed matters less than the size of the code. */
INLINE void add_change(weight *row, const weight *now, const weight *before, float share, int width) {
    for (int i = 0; i < width && share != 0; i += LANES) {
        const lanes change = lanes_sub(lanes_load(now + i), lanes_load(before + i));
        lanes_store(row + i, lanes_add_product(lanes_load(row + i), change, factor_of(share)));
    }
}

/* Adds factor * other to a row. */
INLINE void add_row(weight *row, const weight *other, float factor, int width) {
    for (int i = 0; i < width; i += LANES) {
        const lanes a = lanes_load(row + i), b = lanes_load(other + i);
        lanes_store(row + i, factor == 1    ? lanes_add(a, b)
                             : factor == -1 ? lanes_sub(a, b)
                                            : lanes_add_product(a, b, factor_of(factor)));
    }
}

INLINE void scale_row(weight *row, float factor, int width) {
    for (int i = 0; i < width; i += LANES)
        lanes_store(row + i, lanes_mul(lanes_load(row + i), factor_of(factor)));
}

INLINE float dot_rows(const weight *a, const weight *b, int width) {
    dot_lanes sum = dot_zero();
    for (int i = 0; i < width; i += LANES) sum = dot_add(sum, lanes_load(a + i), lanes_load(b + i));
    return dot_value(sum);
}

INLINE void prefetch_row(const weight *row, int width) {
    for (int i = 0; i < width; i += LINE_WEIGHTS) prefetch(row + i);
}
