# Padded rows of floats to 16-bit integers and back, in place. See csrc/fixed_point.h.


cdef extern from "fixed_point.h" nogil:
    enum: WK_FRACTION_BITS, WK_NEAR_LIMIT

    ctypedef struct wk_rows:
        void *start
        int64_t count
        int32_t stride, headroom

    bint wk_fits_fixed_point(wk_rows)
    void wk_to_fixed_point(wk_rows)
    bint wk_is_marked(wk_rows)
    void wk_to_floats(wk_rows)
    float wk_largest_fixed_point(wk_rows)
    bint wk_stay_in_fixed_point(const wk_rows *, bint)


FRACTION_BITS, NEAR_LIMIT = WK_FRACTION_BITS, WK_NEAR_LIMIT


cdef wk_rows rows_of(float[:, ::1] matrix, int headroom=0) except *:
    require(0 <= headroom <= WK_FRACTION_BITS, "headroom")
    require(matrix.shape[1] % LINE_FLOATS == 0, "row padding")
    return wk_rows(&matrix[0, 0], matrix.shape[0], <int32_t>matrix.shape[1], headroom)


def fits_fixed_point(matrix, headroom=0):
    return wk_fits_fixed_point(rows_of(matrix, headroom))


def to_fixed_point(matrix, headroom=0):
    cdef wk_rows rows = rows_of(matrix, headroom)
    with nogil:
        wk_to_fixed_point(rows)


def is_marked_as_fixed_point(matrix):
    return wk_is_marked(rows_of(matrix))


def to_floats(matrix, headroom=0):
    cdef wk_rows rows = rows_of(matrix, headroom)
    with nogil:
        wk_to_floats(rows)


def largest_fixed_point(matrix):
    cdef wk_rows rows = rows_of(matrix)
    cdef float largest
    with nogil:
        largest = wk_largest_fixed_point(rows)
    return largest
