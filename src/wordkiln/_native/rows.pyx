# distutils: sources = csrc/formats/decimal.c csrc/formats/rows.c
"""Rows of vector files. A row of `spans` is (start, end of the key, end, line)."""

from libc.stdint cimport int64_t, uint8_t


cdef extern from "formats/decimal.h":
    enum: WK_LONGEST_FLOAT

cdef extern from "formats/rows.h" nogil:
    ctypedef struct wk_row:
        pass
    int64_t wk_find_lines(const char *, int64_t, char, int, wk_row *, int64_t, int64_t *, int64_t *)
    int64_t wk_parse_lines(const char *, wk_row *, int64_t, int64_t, float *)
    int64_t wk_find_records(const char *, int64_t, int64_t, wk_row *, int64_t, int *)
    int64_t wk_copy_records(const char *, const wk_row *, int64_t, int64_t, float *)
    int64_t wk_join_keys(const char *, const wk_row *, int64_t, char *)
    int64_t wk_write_rows(const char *, int64_t, const float *, int64_t, int64_t, int, char *)

LONGEST_FLOAT = WK_LONGEST_FLOAT


cdef require(bint fits):
    if not fits:
        raise ValueError("The buffers do not fit each other.")


cdef int64_t key_bytes(int64_t[:, ::1] spans, int64_t size, int64_t after_key) noexcept nogil:
    """The size of the joined keys, or -1 if a span is out of bounds."""
    cdef int64_t i, total = 0
    if spans.shape[1] != 4:
        return -1
    for i in range(spans.shape[0]):
        if not 0 <= spans[i, 0] <= spans[i, 1] <= spans[i, 2] <= size:
            return -1
        if spans[i, 2] - spans[i, 1] < after_key:
            return -1
        total += spans[i, 1] - spans[i, 0] + 1
    return total


def find_lines(const uint8_t[::1] text, char line_end, bint final, int64_t[:, ::1] spans):
    cdef int64_t count, used, lines
    require(spans.shape[1] == 4)
    with nogil:
        count = wk_find_lines(<const char *>&text[0], text.shape[0], line_end, final,
                              <wk_row *>&spans[0, 0], spans.shape[0], &used, &lines)
    return count, used, lines


def find_records(const uint8_t[::1] data, int width, int64_t[:, ::1] spans):
    cdef int64_t count
    cdef int bad
    require(spans.shape[1] == 4 and width > 0)
    with nogil:
        count = wk_find_records(<const char *>&data[0], data.shape[0], width,
                                <wk_row *>&spans[0, 0], spans.shape[0], &bad)
    return count, bad != 0


def read_rows(const uint8_t[::1] data, int64_t[:, ::1] spans, bint binary, float[:, ::1] matrix):
    cdef int64_t failed, count = matrix.shape[0], width = matrix.shape[1]
    cdef wk_row *rows = <wk_row *>&spans[0, 0]
    require(spans.shape[0] == count and key_bytes(spans, data.shape[0], 4 * width * binary) >= 0)
    with nogil:
        if binary:
            failed = wk_copy_records(<const char *>&data[0], rows, count, width, &matrix[0, 0])
        else:
            failed = wk_parse_lines(<const char *>&data[0], rows, count, width, &matrix[0, 0])
    return failed


def join_keys(const uint8_t[::1] data, int64_t[:, ::1] spans):
    cdef int64_t size = key_bytes(spans, data.shape[0], 0)
    require(size >= 0)
    joined = bytearray(size)
    cdef uint8_t[::1] keys = joined
    wk_join_keys(<const char *>&data[0], <wk_row *>&spans[0, 0], spans.shape[0], <char *>&keys[0])
    return joined


def write_rows(const uint8_t[::1] keys, const float[:, ::1] matrix, bint binary, uint8_t[::1] out):
    cdef int64_t size, count = matrix.shape[0], width = matrix.shape[1]
    require(width > 0 and out.shape[0] >= keys.shape[0] + count * width * (WK_LONGEST_FLOAT + 1))
    with nogil:
        size = wk_write_rows(<const char *>&keys[0], keys.shape[0], &matrix[0, 0], count, width,
                             binary, <char *>&out[0])
    return size
