# distutils: sources = csrc/embed/means.c csrc/embed/avx2.c csrc/embed/avx512.c
"""For each text, the mean of its tokens' rows."""

from libc.stdint cimport int32_t, int64_t, uint32_t

cdef extern from "embed/means.h" nogil:
    ctypedef struct wk_rows:
        const float *rows
        const float *weights
        const float *extra
        int64_t n_rows, width
        bint normalize
    ctypedef void wk_means_kernel(const wk_rows *, const int32_t *, const int64_t *, int64_t, float *)
    wk_means_kernel *wk_means_for(const char *)


def means(const char *instruction_set, const int32_t[::1] ids not None,
          const int64_t[::1] offsets not None, const float[:, ::1] rows not None,
          const float[::1] weights, const float[:, ::1] extra not None, bint normalize,
          float[:, ::1] out not None):
    """As csrc/embed/means.h describes it."""
    cdef wk_rows table = wk_rows(&rows[0, 0], NULL, &extra[0, 0], rows.shape[0], rows.shape[1], normalize)
    cdef int64_t i, texts = out.shape[0]
    cdef uint32_t highest = 0
    cdef bint fits = rows.shape[1] == extra.shape[1] == out.shape[1] and offsets.shape[0] == texts + 1
    if weights is not None:
        table.weights, fits = &weights[0], fits and weights.shape[0] == rows.shape[0]
    with nogil:
        for i in range(ids.shape[0]):
            highest = max(highest, <uint32_t>ids[i])
        for i in range(texts * fits):
            fits &= 0 <= offsets[i] <= offsets[i + 1] <= ids.shape[0]
        if not fits or (ids.shape[0] and highest >= rows.shape[0] + extra.shape[0]):
            with gil:
                raise ValueError("The buffers do not fit each other.")
        wk_means_for(instruction_set)(&table, &ids[0], &offsets[0], texts, &out[0, 0])
