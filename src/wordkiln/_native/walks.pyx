# distutils: sources = csrc/graph/walks.c csrc/noise.c
"""Random walks on a graph. The offsets and node numbers within the arrays are trusted."""

from libc.stdint cimport int32_t, int64_t, uint64_t

import numpy as np


cdef extern from "graph/walks.h" nogil:
    ctypedef struct wk_alias:
        pass
    ctypedef struct wk_graph:
        int32_t nodes
        const int64_t *offsets
        const int32_t *targets
        const float *shares
        const wk_alias *aliases
    ctypedef struct wk_walk_options:
        int32_t length
        double p, q
        uint64_t seed
    bint wk_prepare_weights(int32_t, const int64_t *, float *, wk_alias *)
    int64_t wk_walk(const wk_graph *, const wk_walk_options *, const int32_t *, int64_t, uint64_t,
                    int32_t, int32_t *)


cdef class Walker:
    """Any number of threads can walk with one. It overwrites `weights`, and keeps the arrays."""

    cdef wk_graph graph
    cdef wk_walk_options options
    cdef object arrays

    def __init__(self, const int64_t[::1] offsets not None, const int32_t[::1] targets not None,
                 float[::1] weights, int32_t length, double p, double q, uint64_t seed):
        cdef int32_t nodes = len(offsets) - 1
        cdef int64_t[::1] aliases = None
        cdef bint done
        if nodes < 1 or offsets[nodes] != len(targets) or length < 1:
            raise ValueError("the graph's arrays do not fit together")
        self.graph = wk_graph(nodes, &offsets[0], &targets[0], NULL, NULL)
        self.options = wk_walk_options(length, p, q, seed)
        if weights is not None:
            if len(weights) != len(targets):
                raise ValueError("each edge needs one weight")
            aliases = np.empty(len(targets), np.int64)
            with nogil:
                done = wk_prepare_weights(nodes, &offsets[0], &weights[0], <wk_alias *>&aliases[0])
            if not done:
                raise MemoryError
            self.graph.shares, self.graph.aliases = &weights[0], <wk_alias *>&aliases[0]
        self.arrays = offsets, targets, weights, aliases

    def walk(self, const int32_t[::1] starts not None, uint64_t first_number, int32_t end_mark):
        """The ids of a walk from each start, each followed by `end_mark`."""
        cdef int64_t count = len(starts)
        result = np.empty(count * (<int64_t>self.options.length + 1), np.int32)
        cdef int32_t[::1] ids = result
        with nogil:
            count = wk_walk(
                &self.graph, &self.options, &starts[0], count, first_number, end_mark, &ids[0])
        return result[:count]
