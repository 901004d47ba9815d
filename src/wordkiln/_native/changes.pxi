# The changes that replicas send each other. One travels as a float32 unit, and then each of its
# numbers as a signed byte of those units.

from libc.stdint cimport int8_t

cdef enum:
    UNIT_BYTES = 4
    INFINITE_BITS = 0x7F800000


cdef union Bits:
    float value
    int32_t bits


cdef inline float largest_size(const float *row, Py_ssize_t width) noexcept nogil:
    """It compares the numbers' bits, which compilers vectorize, and by which NaN is the largest."""
    cdef Bits number, largest
    cdef Py_ssize_t i
    cdef int32_t most = 0
    for i in range(width):
        number.value = row[i]
        most = max(most, number.bits & 0x7FFFFFFF)
    largest.bits = most
    return largest.value


cdef inline float pack(int8_t *packed, const float *row, Py_ssize_t width) noexcept nogil:
    """Returns the unit. One that is NaN or infinite spreads, so that divergence is noticed."""
    cdef Bits unit
    cdef Py_ssize_t i
    unit.value = largest_size(row, width) / <float>127
    memcpy(packed, &unit, UNIT_BYTES)
    if not unit.value > 1e-30 or unit.bits >= INFINITE_BITS:
        memset(packed + UNIT_BYTES, 0, width)
        return unit.value
    cdef float in_units = <float>1 / unit.value
    for i in range(width):
        packed[UNIT_BYTES + i] = <int8_t>(<int32_t>(row[i] * in_units + <float>128.5) - 128)
    return unit.value


cdef inline void add_packed(
    float *row, const int8_t *packed, float sign, Py_ssize_t width
) noexcept nogil:
    cdef float unit
    cdef Py_ssize_t i
    memcpy(&unit, packed, UNIT_BYTES)
    unit *= sign
    for i in range(width):
        row[i] += unit * <float>packed[UNIT_BYTES + i]


cdef extern from "platform.h" nogil:
    void prefetch(const void *)


cdef inline void fetch_later_row(
    const float *matrix, Py_ssize_t stride, const int32_t *rows, Py_ssize_t left
) noexcept nogil:
    cdef Py_ssize_t at = 0
    while left > 8 and at < stride:
        prefetch(matrix + rows[8] * stride + at)
        at += LINE_FLOATS


cdef int require_rows(const int32_t[::1] rows, Py_ssize_t height) except -1:
    cdef Py_ssize_t n, outside = 0
    for n in range(rows.shape[0]):
        outside += <uint32_t>rows[n] >= height
    return require(outside == 0, "rows")


def take_changes(
    float[:, ::1] matrix,
    const int32_t[::1] rows,
    float[:, ::1] known,
    const int32_t[::1] places,
    float[::1] units,
    bint carries_error,
):
    """How matrix[rows] differs from known[places]: the places that differ, and their changes.

    `known` takes the changes as they were rounded. With `carries_error` the matrix keeps what the
    rounding left, to send it with the row's next change. `units` has the unit of each place's last
    change, below which a difference is only that remainder.
    """
    cdef Py_ssize_t n, i, count = 0, width = known.shape[1]
    require_rows(rows, matrix.shape[0])
    require_rows(places, min(known.shape[0], units.shape[0]))
    require(len(rows) == len(places) and width <= matrix.shape[1], "shapes")
    cdef int8_t[:, ::1] changes = np.empty((rows.shape[0], UNIT_BYTES + width), np.int8)
    cdef int32_t[::1] changed = np.empty(rows.shape[0], np.int32)
    cdef float[::1] scratch = np.empty(width, np.float32)
    cdef float *change = &scratch[0]
    cdef float *now
    cdef float *before
    with nogil:
        for n in range(rows.shape[0]):
            fetch_later_row(&matrix[0, 0], matrix.shape[1], &rows[n], rows.shape[0] - n)
            fetch_later_row(&known[0, 0], width, &places[n], rows.shape[0] - n)
            now, before = &matrix[rows[n], 0], &known[places[n], 0]
            for i in range(width):
                change[i] = now[i] - before[i]
            if not largest_size(change, width) <= units[places[n]]:
                units[places[n]] = pack(&changes[count, 0], change, width)
                add_packed(before, &changes[count, 0], 1, width)
                changed[count] = places[n]
                count += 1
            if not carries_error:
                memcpy(now, before, 4 * width)
    return np.asarray(changed)[:count], np.asarray(changes)[:count]


def add_changes(
    float[:, ::1] matrix, const int32_t[::1] rows, const int8_t[:, ::1] changes, float sign
):
    cdef Py_ssize_t n, width = changes.shape[1] - UNIT_BYTES
    require_rows(rows, matrix.shape[0])
    require(len(rows) == changes.shape[0] and 0 < width <= matrix.shape[1], "shapes")
    with nogil:
        for n in range(rows.shape[0]):
            fetch_later_row(&matrix[0, 0], matrix.shape[1], &rows[n], rows.shape[0] - n)
            add_packed(&matrix[rows[n], 0], &changes[n, 0], sign, width)
