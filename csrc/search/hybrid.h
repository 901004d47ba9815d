/* Ranks texts by the sum of a BM25 score and a product of vectors. */
#ifndef WK_HYBRID_H
#define WK_HYBRID_H

#include <stdint.h>

/* Rows as in sketch.h: row i stands for the unit vector codes[i * stride ...] * steps[i]. */
typedef struct {
    const int8_t *codes;
    const float *steps;
    int64_t count, stride;
} wk_codes;

/* List i is rows[starts[i]] to rows[starts[i + 1] - 1]. The starts must be in order. The rows may
 * come from a mapped file that nobody has checked, so one that is out of range is passed over. */
typedef struct {
    const int64_t *starts;
    const int32_t *rows;
    int64_t count;
} wk_lists;

/* Some texts, each with a row. */
typedef struct {
    const uint64_t *terms;  /* in order */
    wk_lists postings;      /* for each term, the texts that have it */
    const uint16_t *counts; /* how often, for each posting */
    const float *lengths;   /* of each text, in terms */
    wk_codes vectors;       /* a text without a vector has a step of 0 */
    wk_codes centroids;     /* there may be none */
    wk_lists members;       /* for each centroid, the texts that are nearest to it */
} wk_segment;

typedef struct {
    const int32_t *terms; /* their places, from wk_find_terms */
    const float *term_weights;
    int64_t n_terms;
    const int16_t *vector; /* its products with codes must fit 32 bits */
    float vector_weight;   /* 0 for keywords alone */
} wk_query;

typedef struct {
    float base, slope;      /* a term scores its weight * count / (count + base + slope * length) */
    const uint8_t *allowed; /* for each row, or NULL for all */
    int64_t first_row;      /* is added to the rows in the results */
    /* If the segment has centroids and this is above 0, the search is approximate. It scores the
     * nearest clusters until it has seen this many texts, and then the best by keywords alone. */
    int64_t budget, keyword_candidates;
    int vector_bits; /* 512 to use AVX-512, 256 to use AVX2, and else what every processor has */
} wk_ranking;

/* What one thread works in. `sums` has a zero for each row, before and after a search. */
typedef struct {
    float *sums;
    float *closeness; /* for each centroid */
    float *candidate_scores;
    int64_t *candidate_rows; /* both have `keyword_candidates` places */
} wk_workspace;

/* Gives each term its place among the segment's, or -1, and adds the number of texts that have it
 * to `frequencies`. Only texts that are `present` count, unless that is NULL. */
void wk_find_terms(const wk_segment *segment, const uint8_t *present, const uint64_t *terms,
                   int64_t count, int32_t *places, double *frequencies);

/* Offers each text that has a term of the query, or a vector as the query has, to a heap (heap.h). */
void wk_rank(const wk_segment *segment, const wk_ranking *ranking, const wk_query *query,
             const wk_workspace *workspace, int64_t k, float *best_scores, int64_t *best_rows);

#endif
