/* Rows of floats to rows of 16-bit integers and back, in place. The integers take the first half of
   the row's own memory, so training on them needs no second matrix. */
#ifndef WK_FIXED_POINT_H
#define WK_FIXED_POINT_H

#include <stdbool.h>
#include <stdint.h>

/* A 16-bit weight has this many bits after the point, so it lies between -16 and 16. */
enum { WK_FRACTION_BITS = 11 };

typedef struct {
    void *start;
    int64_t count;
    int32_t stride; /* in floats: a whole number of cache lines */
} wk_rows;

/* Whether every float is exactly a 16-bit weight. */
bool wk_fits_fixed_point(wk_rows rows);

/* Rounds each weight to the nearest. All must be within range. */
void wk_to_fixed_point(wk_rows rows);
void wk_to_floats(wk_rows rows);

/* The largest magnitude in rows of integers. */
float wk_largest_fixed_point(wk_rows rows);

#endif
