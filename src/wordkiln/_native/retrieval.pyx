# distutils: sources = csrc/search/hybrid.c csrc/search/avx2.c csrc/search/avx512.c csrc/search/minhash.c
"""Ranking texts by keywords and vectors, and finding their near copies."""

from libc.math cimport lrint, log1p, sqrt
from libc.stdint cimport INT32_MAX, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint64_t

import numpy as np


cdef extern from "search/sketch.h" nogil:
    enum: WK_SKETCH_RUN

cdef extern from "search/hybrid.h" nogil:
    ctypedef struct wk_codes:
        const int8_t *codes
        const float *steps
        int64_t count, stride
    ctypedef struct wk_lists:
        const int64_t *starts
        const int32_t *rows
        int64_t count
    ctypedef struct wk_segment:
        const uint64_t *terms
        wk_lists postings
        const uint16_t *counts
        const float *lengths
        wk_codes vectors, centroids
        wk_lists members
    ctypedef struct wk_query:
        const int32_t *terms
        const float *term_weights
        int64_t n_terms
        const int16_t *vector
        float vector_weight
    ctypedef struct wk_ranking:
        float base, slope
        const uint8_t *allowed
        int64_t first_row, budget, keyword_candidates
        int vector_bits
    ctypedef struct wk_workspace:
        float *sums
        float *closeness
        float *candidate_scores
        int64_t *candidate_rows
    void wk_find_terms(const wk_segment *, const uint8_t *, const uint64_t *, int64_t, int32_t *,
                       double *)
    void wk_rank(const wk_segment *, const wk_ranking *, const wk_query *, const wk_workspace *,
                 int64_t, float *, int64_t *)

cdef extern from "search/minhash.h" nogil:
    enum: WK_SIGNATURE
    ctypedef struct wk_shingled:
        const int32_t *ids
        const int64_t *offsets
        int64_t span
    void wk_sign_texts(const wk_shingled *, int64_t, int64_t, uint16_t *, uint64_t *)
    int wk_join_copies(const wk_shingled *, const uint16_t *, const int64_t *, const uint64_t *,
                       int64_t, double, int64_t, int64_t *)

SIGNATURE = WK_SIGNATURE

include "buffers.pxi"


cdef wk_codes codes_of(const int8_t[:, ::1] codes, const float[::1] steps) except *:
    require(codes.shape[0] == steps.shape[0] <= INT32_MAX and codes.shape[1] % WK_SKETCH_RUN == 0)
    return wk_codes(&codes[0, 0], &steps[0], codes.shape[0], codes.shape[1])


cdef wk_lists lists_of(const int64_t[::1] starts, const int32_t[::1] rows) except *:
    require(are_offsets(starts, rows.shape[0]))
    return wk_lists(&starts[0], &rows[0], starts.shape[0] - 1)


def query_codes(const float[:, ::1] vectors, int16_t[:, ::1] codes, float[::1] steps):
    """Makes `codes[i] * steps[i]` the unit vector of `vectors[i]`. Both must come as zeros.

    Returns False if a vector holds NaN or infinity.
    """
    cdef int64_t q, i, width = vectors.shape[1]
    # A unit vector at this scale fits 16 bits, and its product with any codes fits 32.
    cdef double squares, factor, scale = min(32766, <int64_t>(2.0 ** 24 / sqrt(width)) - width)
    require(vectors.shape[0] == codes.shape[0] == steps.shape[0] and width <= codes.shape[1])
    for q in range(vectors.shape[0]):
        squares = 0
        for i in range(width):
            squares += <double>vectors[q, i] * vectors[q, i]
        if squares - squares != 0:
            return False
        if squares > 0:
            factor, steps[q] = scale / sqrt(squares), <float>(1 / scale)
            for i in range(width):
                codes[q, i] = <int16_t>lrint(vectors[q, i] * factor)
    return True


def weigh_terms(const int64_t[::1] offsets, const uint8_t[::1] is_pair, const double[::1] trust,
                const double[::1] frequencies, double n_texts, double weight, double pair_weight):
    """The weight of each term's keyword score, and of each query's cosine.

    Each word of a query has a share of the score, in proportion to its IDF. If the vectors know the
    word well, `weight` of that share goes to the cosine. If not, it goes to the keyword, so that a
    name or a code is found however high the weight is.
    """
    cdef int64_t q, i
    cdef double total, to_cosine, share
    require(are_offsets(offsets, trust.shape[0]))
    require(trust.shape[0] == is_pair.shape[0] == frequencies.shape[0])
    arrays = np.zeros(trust.shape[0], np.float32), np.zeros(offsets.shape[0] - 1, np.float32)
    cdef float[::1] terms = arrays[0], cosines = arrays[1]
    for q in range(offsets.shape[0] - 1):
        total = to_cosine = 0
        for i in range(offsets[q], offsets[q + 1]):
            share = log1p((n_texts - frequencies[i] + 0.5) / (frequencies[i] + 0.5))
            share *= pair_weight if is_pair[i] else 1 if frequencies[i] > 0 else trust[i]
            terms[i] = <float>(share * (1 - weight * trust[i]))
            if not is_pair[i]:
                total += share
                to_cosine += share * weight * trust[i]
        share = 1 / total if total > 0 else 0
        cosines[q] = <float>(to_cosine * share)
        for i in range(offsets[q], offsets[q + 1]):
            terms[i] *= <float>share
    return arrays


cdef class Ranker:
    """Searches one segment. Threads can share it."""

    cdef wk_segment segment
    cdef object arrays  # keeps them alive
    cdef list idle_sums

    def __cinit__(self, const uint64_t[::1] terms, starts, rows, const uint16_t[::1] counts,
                  const float[::1] lengths, codes, steps, centroid_codes, centroid_steps,
                  member_starts, members):
        cdef wk_segment *segment = &self.segment
        segment.postings, segment.members = lists_of(starts, rows), lists_of(member_starts, members)
        segment.vectors = codes_of(codes, steps)
        segment.centroids = codes_of(centroid_codes, centroid_steps)
        segment.terms, segment.counts, segment.lengths = &terms[0], &counts[0], &lengths[0]
        require(terms.shape[0] == segment.postings.count <= INT32_MAX)
        require(counts.shape[0] == len(rows) and lengths.shape[0] == segment.vectors.count)
        require(segment.centroids.count == segment.members.count)
        require(segment.centroids.stride == segment.vectors.stride)
        self.arrays = (terms, starts, rows, counts, lengths, codes, steps, centroid_codes,
                       centroid_steps, member_starts, members)
        self.idle_sums = []

    def find(self, const uint64_t[::1] terms, const uint8_t[::1] present, int32_t[::1] places,
             double[::1] frequencies):
        cdef const uint8_t *counted = NULL
        require(terms.shape[0] == places.shape[0] == frequencies.shape[0])
        if present is not None:
            require(present.shape[0] == self.segment.vectors.count)
            counted = &present[0]
        with nogil:
            wk_find_terms(&self.segment, counted, &terms[0], terms.shape[0], &places[0],
                          &frequencies[0])

    def rank(self, const int64_t[::1] offsets, const int32_t[::1] terms,
             const float[::1] term_weights, const int16_t[:, ::1] vectors,
             const float[::1] vector_weights, float base, float slope, const uint8_t[::1] allowed,
             int64_t first_row, int64_t budget, int64_t keyword_candidates, int vector_bits,
             float[:, ::1] best_scores, int64_t[:, ::1] best_rows):
        cdef int64_t q, count = offsets.shape[0] - 1
        cdef float[::1] sums, closeness, candidate_scores
        cdef int64_t[::1] candidate_rows
        cdef wk_workspace workspace = wk_workspace(NULL, NULL, NULL, NULL)
        cdef wk_query query
        cdef wk_ranking ranking = wk_ranking(
            base, slope, NULL, first_row, budget, keyword_candidates, vector_bits)
        require(are_offsets(offsets, terms.shape[0]) and terms.shape[0] == term_weights.shape[0])
        require(vectors.shape[0] == vector_weights.shape[0] == count)
        require(vectors.shape[1] == self.segment.vectors.stride and keyword_candidates > 0)
        require(best_scores.shape[0] == best_rows.shape[0] == count)
        require(best_scores.shape[1] == best_rows.shape[1] > 0)
        if allowed is not None:
            require(allowed.shape[0] == self.segment.vectors.count)
            ranking.allowed = &allowed[0]
        if self.segment.centroids.count:
            closeness = np.empty(self.segment.centroids.count, np.float32)
            candidate_scores = np.empty(keyword_candidates, np.float32)
            candidate_rows = np.empty(keyword_candidates, np.int64)
            workspace = wk_workspace(NULL, &closeness[0], &candidate_scores[0], &candidate_rows[0])
        try:
            zeros = self.idle_sums.pop()
        except IndexError:
            zeros = np.zeros(self.segment.vectors.count, np.float32)
        sums = zeros
        workspace.sums = &sums[0]
        with nogil:
            for q in range(count):
                query = wk_query(&terms[offsets[q]], &term_weights[offsets[q]],
                                 offsets[q + 1] - offsets[q], &vectors[q, 0], vector_weights[q])
                wk_rank(&self.segment, &ranking, &query, &workspace, best_rows.shape[1],
                        &best_scores[q, 0], &best_rows[q, 0])
        self.idle_sums.append(zeros)


cdef class Copies:
    """The signatures of some texts, and the groups that have been found among them so far."""

    cdef wk_shingled texts
    cdef const int32_t[::1] ids
    cdef const int64_t[::1] offsets
    cdef uint16_t[:, ::1] signatures
    cdef uint64_t[::1] fingerprints
    cdef int64_t[::1] parents

    def __cinit__(self, const int32_t[::1] ids, const int64_t[::1] offsets, int64_t span,
                  uint16_t[:, ::1] signatures, uint64_t[::1] fingerprints):
        require(are_offsets(offsets, ids.shape[0]) and span > 0)
        require(signatures.shape[0] == fingerprints.shape[0] == offsets.shape[0] - 1)
        require(signatures.shape[1] == WK_SIGNATURE)
        self.ids, self.offsets, self.texts = ids, offsets, wk_shingled(&ids[0], &offsets[0], span)
        self.signatures, self.fingerprints = signatures, fingerprints
        self.parents = np.arange(signatures.shape[0], dtype=np.int64)

    def sign(self, int64_t begin, int64_t end):
        require(0 <= begin <= end <= self.parents.shape[0])
        with nogil:
            wk_sign_texts(&self.texts, begin, end, &self.signatures[0, 0], &self.fingerprints[0])

    def join(self, const int64_t[::1] order, const uint64_t[::1] buckets, double threshold,
             int64_t discount):
        cdef int64_t i
        cdef int status
        cdef bint outside = False
        for i in range(order.shape[0]):
            outside |= (order[i] < 0) | (order[i] >= self.parents.shape[0])
        require(not outside and order.shape[0] == buckets.shape[0])
        with nogil:
            status = wk_join_copies(&self.texts, &self.signatures[0, 0], &order[0], &buckets[0],
                                    order.shape[0], threshold, discount, &self.parents[0])
        if status:
            raise MemoryError

    def firsts(self):
        """For each text, the first text of its group."""
        cdef int64_t i
        for i in range(self.parents.shape[0]):  # a parent comes before its children
            self.parents[i] = self.parents[self.parents[i]]
        return np.array(self.parents)
