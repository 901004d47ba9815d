from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

cdef extern from "text/table.h" nogil:
    enum: WK_KEY_PADDING, WK_INTEGER, WK_BIG_INTEGER
    ctypedef struct wk_table:
        int64_t size, longest
        int64_t *offsets
        uint8_t *bytes
    bint wk_table_init(wk_table *)
    void wk_table_free(wk_table *)
    bint wk_table_intern(const wk_table *, wk_table *, const uint8_t *, const int64_t *,
                         const int64_t *, int64_t, int32_t *)
    uint64_t wk_hash_bytes(const uint8_t *, int64_t)


cdef class Table:
    cdef wk_table table
    cdef interned(self, const uint8_t *text, const int64_t *starts, const int64_t *ends, int64_t n)
