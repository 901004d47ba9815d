#include "search/hybrid.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "search/heap.h"
#include "search/products.h"

enum { BLOCK = 64 }; /* rows wait until there are this many, and meanwhile their codes are fetched */

typedef struct {
    float *scores;
    int64_t *rows, size;
} heap;

/* One query at work on one segment. */
typedef struct {
    const wk_segment *segment;
    const wk_ranking *ranking;
    const wk_query *query;
    float *sums;
    heap best;
    int32_t waiting[BLOCK];
    int n_waiting;
} search;

INLINE void offer(const heap *to, float score, int64_t row) {
    if (score >= to->scores[0] && is_worse(to->scores[0], to->rows[0], score, row))
        replace_worst(to->scores, to->rows, to->size, score, row);
}

INLINE bool is_row(const search *s, int32_t row) {
    return (uint32_t)row < (uint64_t)s->segment->vectors.count;
}

INLINE bool is_allowed(const search *s, int32_t row) {
    return !s->ranking->allowed || s->ranking->allowed[row];
}

INLINE bool is_asked(const search *s, int64_t i) {
    const int32_t term = s->query->terms[i];
    return term >= 0 && term < s->segment->postings.count && s->query->term_weights[i] > 0;
}

/* `rows` has room for BLOCK entries. */
static void multiply(const search *s, const wk_codes *table, int32_t *rows, int count,
                     int32_t *products) {
    for (; count % ROWS_TOGETHER; count++) rows[count] = rows[0];
#ifdef WK_X86
    if (s->ranking->vector_bits >= 256) {
        (s->ranking->vector_bits == 512 ? wk_multiply_chosen_avx512 : wk_multiply_chosen_avx2)(
            table->codes, table->stride, rows, count, s->query->vector, products);
        return;
    }
#endif
    multiply_chosen(table->codes, table->stride, rows, count, s->query->vector, products);
}

/* Clears the sums of the rows, so that no row is offered a second time for its keywords. */
static void score_waiting(search *s) {
    const wk_codes *vectors = &s->segment->vectors;
    const float weight = s->query->vector_weight;
    const int64_t first_row = s->ranking->first_row;
    const heap best = s->best;
    int32_t products[BLOCK];
    multiply(s, vectors, s->waiting, s->n_waiting, products);
    for (int i = 0; i < s->n_waiting; i++) {
        const int32_t row = s->waiting[i];
        const float sum = s->sums[row], step = vectors->steps[row];
        s->sums[row] = 0;
        if (step > 0 || sum > 0)
            offer(&best, sum + weight * step * (float)products[i], first_row + row);
    }
    s->n_waiting = 0;
}

/* For a row that lies anywhere in memory. */
INLINE void fetch_and_score(search *s, int32_t row) {
    const wk_codes *vectors = &s->segment->vectors;
    for (int64_t i = 0; i < vectors->stride; i += 64)
        prefetch_to_read(vectors->codes + row * vectors->stride + i);
    prefetch_to_read(vectors->steps + row);
    prefetch(s->sums + row);
    s->waiting[s->n_waiting++] = row;
    if (s->n_waiting == BLOCK) score_waiting(s);
}

static void add_keyword_scores(search *s) {
    const wk_lists *postings = &s->segment->postings;
    const float base = s->ranking->base, slope = s->ranking->slope, *lengths = s->segment->lengths;
    for (int64_t i = 0; i < s->query->n_terms; i++) {
        const int32_t term = s->query->terms[i];
        const float weight = s->query->term_weights[i];
        if (!is_asked(s, i)) continue;
        for (int64_t at = postings->starts[term]; at < postings->starts[term + 1]; at++) {
            const int32_t row = postings->rows[at];
            const float count = s->segment->counts[at];
            if (is_row(s, row)) s->sums[row] += weight * count / (count + base + slope * lengths[row]);
        }
    }
}

/* Clears every sum that is left, and offers those of allowed rows to the heap.
 * Going through the postings again costs less than going through all rows. */
static void take_keyword_scores(search *s, const heap *to, int64_t first_row) {
    const wk_lists *postings = &s->segment->postings;
    for (int64_t i = 0; i < s->query->n_terms; i++) {
        const int32_t term = s->query->terms[i];
        if (!is_asked(s, i)) continue;
        for (int64_t at = postings->starts[term]; at < postings->starts[term + 1]; at++) {
            const int32_t row = postings->rows[at];
            if (!is_row(s, row)) continue;
            const float sum = s->sums[row];
            s->sums[row] = 0;
            if (sum >= to->scores[0] && sum > 0 && is_allowed(s, row)) offer(to, sum, first_row + row);
        }
    }
}

/* The most that a vector can add to a score. Rounding makes a row's codes a little longer than 1. */
static float most_from_vector(const search *s) {
    const int64_t stride = s->segment->vectors.stride;
    int64_t squares = 0;
    for (int64_t i = 0; i < stride; i++) squares += s->query->vector[i] * s->query->vector[i];
    return s->query->vector_weight * sqrtf((float)squares) * (1.001f + sqrtf((float)stride) / 254);
}

/* Passes over a row that would not be among the best even if its cosine were 1. */
static void score_all_rows(search *s) {
    const int32_t count = (int32_t)s->segment->vectors.count;
    const float most = most_from_vector(s), *sums = s->sums;
    const uint8_t *allowed = s->ranking->allowed;
    for (int32_t row = 0; row < count;) {
        const float worst = s->best.scores[0];
        int n = 0;
        for (; row < count && n < BLOCK; row++) {
            s->waiting[n] = row;
            n += (sums[row] + most >= worst) & (!allowed || allowed[row]);
        }
        s->n_waiting = n;
        score_waiting(s);
    }
    memset(s->sums, 0, (size_t)count * sizeof(float));
}

static void score_nearest_clusters(search *s, float *closeness) {
    const wk_codes *centroids = &s->segment->centroids;
    const wk_lists *members = &s->segment->members;
    for (int64_t first = 0; first < centroids->count; first += BLOCK) {
        const int count = (int)(centroids->count - first < BLOCK ? centroids->count - first : BLOCK);
        int32_t rows[BLOCK], products[BLOCK];
        for (int i = 0; i < count; i++) rows[i] = (int32_t)first + i;
        multiply(s, centroids, rows, count, products);
        for (int i = 0; i < count; i++)
            closeness[first + i] = centroids->steps[first + i] * (float)products[i];
    }
    for (int64_t seen = 0, visited = 0; seen < s->ranking->budget && visited < centroids->count;
         visited++) {
        int64_t nearest = 0;
        for (int64_t i = 1; i < centroids->count; i++)
            if (closeness[i] > closeness[nearest]) nearest = i;
        closeness[nearest] = -INFINITY;
        for (int64_t at = members->starts[nearest]; at < members->starts[nearest + 1]; at++) {
            const int32_t row = members->rows[at];
            if (is_row(s, row) && is_allowed(s, row)) fetch_and_score(s, row), seen++;
        }
    }
    score_waiting(s);
}

static void score_best_by_keywords(search *s, const heap *candidates) {
    for (int64_t i = 0; i < candidates->size; i++)
        candidates->scores[i] = -INFINITY, candidates->rows[i] = -1;
    take_keyword_scores(s, candidates, 0);
    for (int64_t i = 0; i < candidates->size; i++) {
        if (candidates->rows[i] < 0) continue;
        s->sums[candidates->rows[i]] = candidates->scores[i];
        fetch_and_score(s, (int32_t)candidates->rows[i]);
    }
    score_waiting(s);
}

void wk_find_terms(const wk_segment *segment, const uint8_t *present, const uint64_t *terms,
                   int64_t count, int32_t *places, double *frequencies) {
    const wk_lists *postings = &segment->postings;
    for (int64_t i = 0; i < count; i++) {
        int64_t place = 0;
        for (int64_t left = postings->count; left > 1; left -= left / 2)
            place += segment->terms[place + left / 2] <= terms[i] ? left / 2 : 0;
        places[i] = postings->count && segment->terms[place] == terms[i] ? (int32_t)place : -1;
        if (places[i] < 0) continue;
        const int64_t start = postings->starts[place], end = postings->starts[place + 1];
        int64_t frequency = present ? 0 : end - start;
        for (int64_t at = start; present && at < end; at++)
            if ((uint32_t)postings->rows[at] < (uint64_t)segment->vectors.count)
                frequency += present[postings->rows[at]] != 0;
        frequencies[i] += (double)frequency;
    }
}

void wk_rank(const wk_segment *segment, const wk_ranking *ranking, const wk_query *query,
             const wk_workspace *workspace, int64_t k, float *best_scores, int64_t *best_rows) {
    search s = {segment, ranking, query, workspace->sums, {best_scores, best_rows, k}, {0}, 0};
    add_keyword_scores(&s);
    if (query->vector_weight == 0) {
        take_keyword_scores(&s, &s.best, ranking->first_row);
    } else if (!segment->centroids.count || !ranking->budget) {
        score_all_rows(&s);
    } else {
        const heap candidates = {workspace->candidate_scores, workspace->candidate_rows,
                                 ranking->keyword_candidates};
        score_nearest_clusters(&s, workspace->closeness);
        score_best_by_keywords(&s, &candidates);
    }
}
