/* Rows of floats to rows of 16-bit integers and back, in place. The integers take the first half of
   the row's own memory, so training on them needs no second matrix. */
#ifndef WK_FIXED_POINT_H
#define WK_FIXED_POINT_H

#include <stdbool.h>
#include <stdint.h>

/* A 16-bit weight has this many bits after the point, so it lies between -16 and 16. It needs many
   steps to cover the last quarter of that way, so a check now and then is enough to see it come. */
enum { WK_FRACTION_BITS = 11, WK_NEAR_LIMIT = 12 };

typedef struct {
    void *start;
    int64_t count;
    int32_t stride; /* in floats: a whole number of cache lines */
    /* For jobs with larger weights: this many bits fewer follow the point. Each doubles the range. */
    int32_t headroom;
} wk_rows;

/* Whether every float is exactly a 16-bit weight. */
bool wk_fits_fixed_point(wk_rows rows);

/* Rounds each weight to the nearest; all must be within range. If the rows are longer than a cache
   line, it marks them as integers, in the part of the first row that no kernel reads. */
void wk_to_fixed_point(wk_rows rows);
bool wk_is_marked(wk_rows rows);
void wk_to_floats(wk_rows rows);

/* The largest magnitude in rows of integers, as if they had no headroom: it is at most 16. */
float wk_largest_fixed_point(wk_rows rows);

/* Whether two matrices can train together as integers. If one is of floats, or is checked and found
   near the limit, both become floats. The mark travels with the rows, so no machine has to ask. */
bool wk_stay_in_fixed_point(const wk_rows pair[2], bool check);

#endif
