# distutils: sources = csrc/search/search.c csrc/search/sketch.c csrc/search/subwords.c csrc/search/transport.c
"""Picking the best rows from tiles of scores, matrices in bytes, fastText's n-grams, transport."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t


cdef extern from "search/search.h" nogil:
    int64_t wk_inverse_norms(const float *, int64_t, int64_t, float *)
    void wk_keep_best(const float *, int64_t, int64_t, const float *, int64_t, int64_t, float *,
                      int64_t *)
    void wk_answer_analogies(const float *, int64_t, const int32_t *, const int32_t *,
                             const int32_t *, int64_t, int, float *, int32_t *)

cdef extern from "search/sketch.h" nogil:
    enum: WK_SKETCH_RUN
    void wk_sketch(const float *, int64_t, int64_t, const float *, int8_t *, int64_t, float *)
    void wk_sketch_products(const int8_t *, int64_t, int64_t, const int16_t *, float *)

cdef extern from "search/subwords.h" nogil:
    uint32_t wk_fasttext_hash(const uint8_t *, int64_t)
    int64_t wk_ngram_rows(const uint8_t *, int64_t, int64_t, int64_t, uint32_t, int32_t *)
    void wk_add_rows(const float *, int64_t, const int64_t *, int64_t, const int32_t *,
                     const float *, float *)

cdef extern from "search/transport.h" nogil:
    double wk_transport(const double *, int64_t, int64_t, int64_t *, int64_t *)

SKETCH_RUN = WK_SKETCH_RUN

include "buffers.pxi"


cdef bint all_below(const int32_t *values, int64_t count, int64_t bound) noexcept nogil:
    cdef int64_t i
    cdef bint outside = False
    for i in range(count):
        outside |= (values[i] < 0) | (values[i] >= bound)
    return not outside


def inverse_norms(const float[:, ::1] matrix, float[::1] inverse):
    cdef int64_t bad_row
    require(inverse.shape[0] == matrix.shape[0])
    with nogil:
        bad_row = wk_inverse_norms(&matrix[0, 0], matrix.shape[0], matrix.shape[1], &inverse[0])
    return bad_row


def keep_best(const float[:, ::1] scores, const float[::1] scales, int64_t first_row,
              float[:, ::1] best_scores, int64_t[:, ::1] best_rows):
    require(scales.shape[0] == scores.shape[1])
    require(best_scores.shape[0] == best_rows.shape[0] == scores.shape[0])
    require(best_scores.shape[1] == best_rows.shape[1] > 0)
    with nogil:
        wk_keep_best(&scores[0, 0], scores.shape[0], scores.shape[1], &scales[0], first_row,
                     best_rows.shape[1], &best_scores[0, 0], &best_rows[0, 0])


def answer_analogies(const float[:, ::1] cosines, const int32_t[::1] spellings,
                     const int32_t[:, ::1] questions, const int32_t[:, ::1] excluded,
                     bint multiply, float[::1] best_scores, int32_t[::1] best_spellings):
    cdef int64_t count = questions.shape[0]
    require(spellings.shape[0] == cosines.shape[1] and questions.shape[1] == excluded.shape[1] == 3)
    require(excluded.shape[0] == best_scores.shape[0] == best_spellings.shape[0] == count)
    require(all_below(&questions[0, 0], 3 * count, cosines.shape[0]))
    with nogil:
        wk_answer_analogies(&cosines[0, 0], cosines.shape[1], &spellings[0], &questions[0, 0],
                            &excluded[0, 0], count, multiply, &best_scores[0], &best_spellings[0])


def sketch(const float[:, ::1] matrix, const float[::1] scales, int8_t[:, ::1] codes,
           float[::1] steps):
    require(matrix.shape[0] == scales.shape[0] == codes.shape[0] == steps.shape[0])
    require(matrix.shape[1] <= codes.shape[1])
    with nogil:
        wk_sketch(&matrix[0, 0], matrix.shape[0], matrix.shape[1], &scales[0], &codes[0, 0],
                  codes.shape[1], &steps[0])


def sketch_products(const int8_t[:, ::1] codes, const int16_t[::1] query, float[::1] products):
    require(codes.shape[0] == products.shape[0] and codes.shape[1] == query.shape[0])
    require(codes.shape[1] % WK_SKETCH_RUN == 0)
    with nogil:
        wk_sketch_products(&codes[0, 0], codes.shape[0], codes.shape[1], &query[0], &products[0])


def fasttext_hash(const uint8_t[::1] text):
    return wk_fasttext_hash(&text[0], text.shape[0])


def count_ngrams(const uint8_t[::1] text, const int64_t[::1] bounds, int64_t min_n, int64_t max_n,
                 int64_t[::1] counts):
    cdef int64_t i
    require(are_offsets(bounds, text.shape[0]) and counts.shape[0] == bounds.shape[0] - 1)
    with nogil:
        for i in range(counts.shape[0]):
            counts[i] = wk_ngram_rows(&text[bounds[i]], bounds[i + 1] - bounds[i], min_n, max_n,
                                      1, NULL)


def hash_ngrams(const uint8_t[::1] text, const int64_t[::1] bounds, int64_t min_n, int64_t max_n,
                int32_t buckets, int32_t[::1] rows):
    cdef int64_t i, size, total = 0
    require(are_offsets(bounds, text.shape[0]) and buckets > 0)
    with nogil:
        for i in range(bounds.shape[0] - 1):
            size = bounds[i + 1] - bounds[i]
            if total + wk_ngram_rows(&text[bounds[i]], size, min_n, max_n, 1, NULL) > rows.shape[0]:
                total = -1
                break
            total += wk_ngram_rows(&text[bounds[i]], size, min_n, max_n, buckets, &rows[total])
    require(total == rows.shape[0])


def add_rows(const float[:, ::1] matrix, const int64_t[::1] offsets, const int32_t[::1] rows,
             float[:, ::1] sums, const float[::1] weights=None):
    cdef const float *each_weight = NULL
    require(are_offsets(offsets, rows.shape[0]) and sums.shape[0] == offsets.shape[0] - 1)
    require(sums.shape[1] == matrix.shape[1] and all_below(&rows[0], rows.shape[0], matrix.shape[0]))
    if weights is not None:
        require(weights.shape[0] == rows.shape[0])
        each_weight = &weights[0]
    with nogil:
        wk_add_rows(&matrix[0, 0], matrix.shape[1], &offsets[0], sums.shape[0], &rows[0],
                    each_weight, &sums[0, 0])


def transport(const double[:, ::1] costs, int64_t[::1] supply, int64_t[::1] demand):
    cdef int64_t i, j
    cdef double total = 0
    cdef bint are_costs = True
    require(costs.shape[0] == supply.shape[0] > 0 and costs.shape[1] == demand.shape[0] > 0)
    require(min(supply) > 0 and min(demand) > 0)
    require(sum(list(supply)) == sum(list(demand)) < 2**61 // supply.shape[0])
    with nogil:
        for i in range(costs.shape[0]):
            for j in range(costs.shape[1]):
                are_costs &= 0 <= costs[i, j] <= 1e100
        if are_costs:
            total = wk_transport(&costs[0, 0], supply.shape[0], demand.shape[0], &supply[0], &demand[0])
    require(are_costs)
    if total < 0:
        raise MemoryError
    return total
