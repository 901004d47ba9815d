# distutils: sources = csrc/items/items.c
"""Items that share baskets. The ids and offsets within the arrays are trusted."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

import numpy as np


cdef extern from "items/items.h" nogil:
    ctypedef struct wk_lists:
        int64_t count
        const int64_t *offsets
        const int32_t *ids
        const float *values
    ctypedef struct wk_item_scratch:
        float *sums
        int32_t *touched
        uint64_t *best
    ctypedef struct wk_neighbour_job:
        wk_lists baskets, sales, earlier
        float fade
        const float *scales
        int32_t most
    ctypedef struct wk_recommend_job:
        wk_lists neighbours
        const float *asking
        const float *answering
        bint squares
        const float *vectors
        int32_t width
        float cosine_weight
        const int32_t *best_sellers
        const uint8_t *is_allowed
        int32_t candidates, topn
    int64_t wk_count_neighbours(
        const wk_neighbour_job *, int32_t, int32_t, wk_item_scratch, int32_t *, int32_t *, float *)
    void wk_recommend(
        const wk_recommend_job *, wk_lists, wk_item_scratch, float *, int32_t *, float *, float *)


cdef wk_lists _lists(
    const int64_t[::1] offsets, const int32_t[::1] ids, const float[::1] values = None
) except *:
    if not len(offsets) or offsets[len(offsets) - 1] > len(ids):
        raise ValueError("the offsets do not fit the ids")
    if values is None:
        return wk_lists(len(offsets) - 1, &offsets[0], &ids[0], NULL)
    if len(values) != len(ids):
        raise ValueError("each id needs one value")
    return wk_lists(len(offsets) - 1, &offsets[0], &ids[0], &values[0])


cdef class Scratch:
    """What one thread needs. It serves one call after another, so that none has to clear it."""

    cdef float[::1] sums
    cdef int32_t[::1] touched
    cdef uint64_t[::1] best

    def __cinit__(self, int64_t items):
        self.sums, self.touched = np.zeros(items, np.float32), np.empty(items + 1, np.int32)
        self.best = np.empty(items, np.uint64)

    cdef wk_item_scratch pointers(self, int64_t items) except *:
        if items != self.sums.shape[0]:
            raise ValueError("the scratch is for another number of items")
        return wk_item_scratch(&self.sums[0], &self.touched[0], &self.best[0])


def count_neighbours(baskets, sales, earlier, float fade, const float[::1] scales not None,
                     int32_t most, int32_t first, int32_t last, Scratch scratch not None):
    """The lengths, ids and counts of these items' rows. Each list is (offsets, ids, values)."""
    cdef wk_neighbour_job job = wk_neighbour_job(
        _lists(baskets[0], baskets[1]), _lists(sales[0], sales[1], sales[2]),
        _lists(earlier[0], earlier[1], earlier[2]), fade, &scales[0], most)
    cdef wk_item_scratch memory = scratch.pointers(len(scales))
    cdef int64_t size = <int64_t>(last - first) * min(most, len(scales))
    if not 0 <= first <= last <= job.sales.count == len(scales) or most < 1:
        raise ValueError("a size is out of range")
    arrays = np.empty(last - first, np.int32), np.empty(size, np.int32), np.empty(size, np.float32)
    cdef int32_t[::1] lengths = arrays[0], ids = arrays[1]
    cdef float[::1] counts = arrays[2]
    with nogil:
        size = wk_count_neighbours(&job, first, last, memory, &lengths[0], &ids[0], &counts[0])
    return arrays[0], arrays[1][:size].copy(), arrays[2][:size].copy()


cdef class Ranker:
    """Any number of threads can rank with one. It keeps the arrays."""

    cdef wk_recommend_job job
    cdef object arrays
    cdef object spare  # a Scratch for each thread that has ranked at one time

    def __cinit__(self, neighbours, const float[::1] asking not None,
                  const float[::1] answering not None, bint squares,
                  const float[:, ::1] vectors not None, float cosine_weight,
                  const int32_t[::1] best_sellers not None):
        cdef wk_lists lists = _lists(neighbours[0], neighbours[1], neighbours[2])
        if not lists.count == len(asking) == len(answering) == len(vectors) == len(best_sellers):
            raise ValueError("the arrays are for different numbers of items")
        self.job = wk_recommend_job(lists, &asking[0], &answering[0], squares, &vectors[0, 0],
                                    vectors.shape[1], cosine_weight, &best_sellers[0], NULL, 0, 0)
        self.arrays, self.spare = (tuple(neighbours), asking, answering, vectors, best_sellers), []

    def rank(self, offsets, items, int32_t topn, int32_t candidates,
             const uint8_t[::1] is_allowed = None):
        """The ids, scores and cosines of each basket's answers."""
        cdef wk_recommend_job job = self.job
        cdef wk_lists baskets = _lists(offsets, items)
        cdef Scratch scratch
        if not 0 < topn <= candidates:
            raise ValueError("a size is out of range")
        job.topn, job.candidates = topn, candidates
        if is_allowed is not None:
            if len(is_allowed) != job.neighbours.count:
                raise ValueError("each item needs one mark")
            job.is_allowed = &is_allowed[0]
        shape = baskets.count, topn
        arrays = np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(shape, np.float32)
        cdef int32_t[:, ::1] ids = arrays[0]
        cdef float[:, ::1] scores = arrays[1], cosines = arrays[2]
        cdef float[::1] direction = np.empty(job.width, np.float32)
        try:
            scratch = self.spare.pop()
        except IndexError:
            scratch = Scratch(job.neighbours.count)
        cdef wk_item_scratch memory = scratch.pointers(job.neighbours.count)
        with nogil:
            wk_recommend(
                &job, baskets, memory, &direction[0], &ids[0, 0], &scores[0, 0], &cosines[0, 0])
        self.spare.append(scratch)
        return arrays
