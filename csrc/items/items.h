/* Items that share baskets: counting each item's neighbours, and recommending from them. */
#ifndef WK_ITEMS_H
#define WK_ITEMS_H

#include <stdbool.h>
#include <stdint.h>

/* Row i has the entries offsets[i] up to offsets[i + 1]. No value is negative. */
typedef struct {
    int64_t count;
    const int64_t *offsets;
    const int32_t *ids;
    const float *values; /* NULL where only the ids matter */
} wk_lists;

/* One thread's memory. `sums` is all zeros before and after each call. */
typedef struct {
    float *sums;      /* for each item */
    int32_t *touched; /* for each item, and one more */
    uint64_t *best;   /* for each item */
} wk_item_scratch;

typedef struct {
    wk_lists baskets; /* the distinct items of each */
    wk_lists sales;   /* each item's baskets, with the weight of each */
    wk_lists earlier; /* the neighbours so far, of the first items */
    float fade;       /* what is left of the earlier counts */
    const float *scales; /* neighbours are kept by their count times their scale */
    int32_t most;        /* neighbours of one item */
} wk_neighbour_job;

/* Counts for the items from `first` up to `last`. Writes how many neighbours each has, and their
 * ids and counts one after the other. Returns the number of those. */
int64_t wk_count_neighbours(const wk_neighbour_job *job, int32_t first, int32_t last,
                            wk_item_scratch scratch, int32_t *lengths, int32_t *ids, float *counts);

/* With s the sum over a basket's items i of (count[i][j] * asking[i]) to the power of 1 or 2, the
 * evidence for item j is s * answering[j], or the root of that if the power is 2. The best
 * `candidates` by evidence get a score: it is that times exp(cosine_weight * cosine). */
typedef struct {
    wk_lists neighbours; /* of every item */
    const float *asking, *answering;
    bool squares;
    const float *vectors; /* [item][width], of length 1 or 0. The basket's is their sum */
    int32_t width;
    float cosine_weight;
    const int32_t *best_sellers; /* every item */
    const uint8_t *is_allowed;   /* for each item, or NULL */
    int32_t candidates, topn;    /* topn is not the greater */
} wk_recommend_job;

/* Writes `topn` ids, scores and cosines for each basket, best first. A basket's items are distinct,
 * and are no answers. Best sellers fill up with a score of 0, and after those comes the id -1.
 * `direction` has room for one vector. */
void wk_recommend(const wk_recommend_job *job, wk_lists baskets, wk_item_scratch scratch,
                  float *direction, int32_t *ids, float *scores, float *cosines);

#endif
