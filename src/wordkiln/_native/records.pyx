# distutils: sources = csrc/formats/records.c
"""Taking texts out of a block of records, and putting the chosen records together again."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np


cdef extern from "formats/records.h" nogil:
    ctypedef struct wk_names:
        const uint8_t *bytes
        const int64_t *edges
        int32_t count

    void wk_record_texts(
        const uint8_t *, const int64_t *, int64_t, wk_names, wk_names, uint8_t *, int64_t *, int64_t *
    )


cdef enum:
    SCORE_BYTES = 8  # as in 0.123456


cdef class Names:
    """Byte strings, laid out for C."""

    cdef wk_names names
    cdef const uint8_t[::1] joined
    cdef const int64_t[::1] edges

    def __cinit__(self, list names):
        self.joined = b"".join(names) + b"\0"
        self.edges = np.cumsum([0, *map(len, names)], dtype=np.int64)
        self.names.bytes, self.names.edges = &self.joined[0], &self.edges[0]
        self.names.count = len(names)


cdef int check_edges(const int64_t[::1] edges, Py_ssize_t size) except -1:
    found = np.asarray(edges)
    if not len(found) or (np.diff(found, prepend=0, append=size) < 0).any():
        raise ValueError("the edges do not rise within the block")
    return 0


def record_texts(const uint8_t[::1] block, const int64_t[::1] edges, Names path not None, Names taken not None):
    """The texts, their offsets and the records' ends: see csrc/formats/records.h."""
    check_edges(edges, block.shape[0])
    cdef int64_t count = edges.shape[0] - 1
    cdef uint8_t[::1] texts = np.empty(block.shape[0] + 1, np.uint8)
    cdef int64_t[::1] offsets = np.empty(count + 1, np.int64), ends = np.empty(count + 1, np.int64)
    with nogil:
        wk_record_texts(
            &block[0], &edges[0], count, path.names, taken.names, &texts[0], &offsets[0], &ends[0]
        )
    return np.asarray(texts)[: offsets[count]], np.asarray(offsets), np.asarray(ends)[:count]


cdef inline uint8_t *put(uint8_t *out, const uint8_t *source, int64_t start, int64_t stop) noexcept nogil:
    memcpy(out, source + start, stop - start)
    return out + stop - start


cdef inline uint8_t *put_score(uint8_t *out, double score) noexcept nogil:
    cdef int place, millionths = <int>(min(score, 1.0) * 1e6 + 0.5) if score > 0 else 0
    for place in range(SCORE_BYTES - 1, 1, -1):
        out[place] = c"0" + millionths % 10
        millionths //= 10
    out[0], out[1] = c"0" + millionths, c"."
    return out + SCORE_BYTES


def join_records(
    const uint8_t[::1] block,
    const int64_t[::1] edges,
    const int64_t[::1] chosen,
    const int64_t[::1] ends=None,
    Names additions=None,
    const int32_t[::1] labels=None,
    const float[::1] scores=None,
):
    """The chosen records. With `additions`, each gets its label's one and its score at its end."""
    check_edges(edges, block.shape[0])
    cdef Py_ssize_t at, count = edges.shape[0] - 1
    cdef int64_t record, size = 0
    cdef bint adds = additions is not None
    cdef wk_names added = wk_names(NULL, NULL, 0)
    if adds:
        added = additions.names
        if ends is None or labels is None or scores is None or not (
            ends.shape[0] == labels.shape[0] == scores.shape[0] == count
        ):
            raise ValueError("each record needs an end, a label and a score")
    with nogil:
        for at in range(chosen.shape[0]):
            record = chosen[at]
            if not 0 <= record < count:
                raise ValueError("there is no such record")
            size += edges[record + 1] - edges[record]
            if adds:
                if not (edges[record] <= ends[record] <= edges[record + 1] and 0 <= labels[record] < added.count):
                    raise ValueError("a record's end or label is out of range")
                size += added.edges[labels[record] + 1] - added.edges[labels[record]] + SCORE_BYTES
    cdef uint8_t[::1] joined = np.empty(size + 1, np.uint8)
    cdef uint8_t *out = &joined[0]
    with nogil:
        for at in range(chosen.shape[0]):
            record = chosen[at]
            if not adds:
                out = put(out, &block[0], edges[record], edges[record + 1])
                continue
            out = put(out, &block[0], edges[record], ends[record])
            out = put(out, added.bytes, added.edges[labels[record]], added.edges[labels[record] + 1])
            out = put(put_score(out, scores[record]), &block[0], ends[record], edges[record + 1])
    return np.asarray(joined)[:size]
