# Part of text.pyx: lists of Python tokens as the bytes that a Table takes.


class BadToken(Exception):
    """A token is too long, or neither a string nor an integer. `args` has its position, and it."""


cdef int no_memory() except -1 with gil:
    raise MemoryError


cdef struct Buffer:
    uint8_t *data
    int64_t size, capacity


cdef inline uint8_t *extend(Buffer *buffer, int64_t size) except NULL nogil:
    """`size` more bytes at the end, with room for padding after them."""
    cdef int64_t needed = buffer.size + size + WK_TEXT_PADDING
    cdef void *grown
    if needed > buffer.capacity:
        grown = realloc(buffer.data, 2 * needed)
        if grown == NULL:
            no_memory()
        buffer.data, buffer.capacity = <uint8_t *>grown, 2 * needed
    buffer.size += size
    return buffer.data + buffer.size - size


@cython.final
cdef class Batch:
    """Copies of tokens, and end marks, that wait for their ids."""

    cdef Buffer text, starts, ends
    cdef int64_t longest

    def __cinit__(self, int64_t longest):
        self.longest = longest

    def __dealloc__(self):
        free(self.text.data)
        free(self.starts.data)
        free(self.ends.data)

    def __len__(self):
        return self.count()

    cdef inline int64_t count(self) noexcept nogil:
        return self.starts.size // 8

    cdef inline int64_t start(self, int64_t number) noexcept nogil:
        return (<int64_t *>self.starts.data)[number]

    cdef inline int64_t end(self, int64_t number) noexcept nogil:
        return (<int64_t *>self.ends.data)[number]

    cdef inline void resize(self, int64_t count, int64_t size) noexcept nogil:
        self.starts.size = self.ends.size = 8 * count
        self.text.size = size

    cdef inline int lend(self, wk_tokens *tokens, int64_t more, int64_t more_bytes) except -1 nogil:
        """Show the batch to C, with room for more. What C appends counts after `resize`."""
        cdef int64_t count = self.count(), size = self.text.size
        extend(&self.text, more_bytes)
        extend(&self.starts, 8 * more)
        extend(&self.ends, 8 * more)
        self.resize(count, size)
        tokens[0] = wk_tokens(
            self.text.data, <int64_t *>self.starts.data, <int64_t *>self.ends.data, size, count)
        return 0

    cdef inline int add_span(self, int64_t start, int64_t end) except -1 nogil:
        (<int64_t *>extend(&self.starts, 8))[0] = start
        (<int64_t *>extend(&self.ends, 8))[0] = end
        return 0

    cdef inline int add_bytes(self, const char *key, Py_ssize_t size) except -1:
        memcpy(extend(&self.text, size), key, size)
        return self.add_span(self.text.size - size, self.text.size)

    cdef inline int add_integer(self, int64_t value) except -1:
        cdef uint8_t *key = extend(&self.text, 9)
        key[0] = WK_INTEGER
        memcpy(key + 1, &value, 8)
        return self.add_span(self.text.size - 9, self.text.size)

    cdef bint add_token(self, token) except -1:
        cdef const char *key
        cdef Py_ssize_t size
        cdef int overflow
        cdef bytes spelled
        if type(token) is str or isinstance(token, str):
            try:
                key = PyUnicode_AsUTF8AndSize(token, &size)
            except UnicodeEncodeError:
                spelled = token.encode("utf-8", "surrogatepass")
                key, size = spelled, len(spelled)
        else:
            if type(token) is not int:
                if isinstance(token, (bool, np.bool_)):
                    return False
                try:
                    token = index(token)
                except TypeError:
                    return False
            value = PyLong_AsLongLongAndOverflow(token, &overflow)
            if not overflow:
                self.add_integer(value)
                return True
            spelled = b"%c%x" % (<int>WK_BIG_INTEGER, token)
            key, size = spelled, len(spelled)
        if size > self.longest:
            return False
        self.add_bytes(key, size)
        return True

    cpdef add(self, list tokens, int mark):
        """Add tokens, and then `mark` if it is negative. Returns the size of the batch."""
        cdef Py_ssize_t position = 0
        for token in tokens:
            if not self.add_token(token):
                raise BadToken(position, token)
            position += 1
        if mark < 0:
            self.add_span(mark, 0)
        return self.count()

    def add_rows(self, const int64_t[:, ::1] rows not None, int mark):
        """As `add`, for each row."""
        cdef Py_ssize_t row, column
        for row in range(rows.shape[0]):
            for column in range(rows.shape[1]):
                self.add_integer(rows[row, column])
            if mark < 0:
                self.add_span(mark, 0)
        return self.count()
