# Checks of buffers. The file that includes this one cimports int64_t.

cdef require(bint fits):
    if not fits:
        raise ValueError("The buffers do not fit each other.")


cdef bint are_offsets(const int64_t[::1] offsets, int64_t size) noexcept nogil:
    cdef int64_t i
    for i in range(offsets.shape[0] - 1):
        if offsets[i] > offsets[i + 1]:
            return False
    return offsets.shape[0] > 0 and offsets[0] >= 0 and offsets[offsets.shape[0] - 1] <= size
