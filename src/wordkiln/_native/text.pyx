# distutils: sources = csrc/text/table.c csrc/text/split.c csrc/text/cut.c csrc/text/rewrite.c csrc/text/pairs.c
"""Text and tokens to ids. No object here may be changed while another thread uses it."""

cimport cython
from cpython.bytearray cimport PyByteArray_AsString, PyByteArray_FromStringAndSize, PyByteArray_Resize
from cpython.exc cimport PyErr_CheckSignals
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8, PyUnicode_GetLength
from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memchr, memcpy, memset

from operator import index

import numpy as np

cdef extern from "text/split.h" nogil:
    enum: WK_TEXT_PADDING
    int64_t wk_split(const wk_table *, wk_table *, const uint8_t *, int64_t, int32_t *)

cdef extern from "text/cut.h" nogil:
    enum: WK_SEPARATOR, WK_SPECIAL
    ctypedef enum wk_rule: WK_AS_IT_IS, WK_WORDS, WK_WORDPIECE
    ctypedef struct wk_tokenizer:
        wk_rule rule
        uint8_t roles[256]
        const wk_table *pieces
        bint lower_case
        int32_t longest_word
    ctypedef struct wk_tokens:
        uint8_t *text
        int64_t *starts
        int64_t *ends
        int64_t size, count
    bint wk_can_cut(const wk_tokenizer *, const uint8_t *, int64_t)
    void wk_cut(const wk_tokenizer *, const uint8_t *, int64_t, wk_tokens *)

cdef extern from "text/rewrite.h" nogil:
    enum: WK_NOTHING_YET
    ctypedef struct wk_meaning:
        int32_t first, second
    ctypedef struct wk_chunks:
        const wk_meaning *meanings
        const int32_t *lists
        int64_t n_meanings
    ctypedef struct wk_tally_state:
        int32_t held
        int64_t documents, n_empty
    int64_t wk_expand(wk_chunks, const int32_t *, int64_t, int64_t, const int32_t *, int64_t,
                      int32_t *, int64_t)
    int64_t wk_tally(
        const int32_t *, int64_t, int64_t *, int64_t, wk_tally_state *, int32_t *, int32_t *)
    int64_t wk_renumber(int32_t *, int64_t, int32_t *, int64_t, int32_t)

cdef extern from "text/pairs.h" nogil:
    bint wk_file_followers(const int32_t *, int64_t, int32_t, int64_t, int64_t *, int32_t *, int64_t)
    int64_t wk_count_followers(const int32_t *, int64_t, const int64_t *, int64_t,
                               int64_t *, int64_t, int64_t, int64_t *, int64_t *)
    enum: WK_LONGEST_PHRASE
    int64_t wk_join_pairs(const wk_table *, const int32_t *, const uint8_t *, int64_t,
                          const int32_t *, int64_t, int64_t *, int64_t, int32_t *)

KEY_PADDING = WK_KEY_PADDING
LONGEST_PHRASE = WK_LONGEST_PHRASE
NOTHING_YET = WK_NOTHING_YET

include "batch.pxi"
include "encoder.pxi"


cdef int64_t checked(int64_t result) except -1 nogil:
    if result < 0:
        with gil:
            raise ValueError("an id or a size is out of range")
    return result


cdef class Table:
    """Numbers keys in the order of their first appearance."""

    def __cinit__(self):
        if not wk_table_init(&self.table):
            raise MemoryError

    def __dealloc__(self):
        wk_table_free(&self.table)

    def __len__(self):
        return self.table.size

    @property
    def n_bytes(self):
        return self.table.offsets[self.table.size]

    @property
    def longest(self):
        return self.table.longest

    cdef interned(self, const uint8_t *text, const int64_t *starts, const int64_t *ends, int64_t n):
        cdef bint done
        result = np.empty(n, np.int32)
        cdef int32_t[::1] ids = result
        with nogil:
            done = wk_table_intern(NULL, &self.table, text, starts, ends, n, &ids[0])
        if not done:
            raise MemoryError
        return result

    def take(self, Batch batch not None):
        """The ids of a batch, which is left empty."""
        cdef int64_t count = batch.count()
        batch.resize(0, 0)
        return self.interned(
            batch.text.data, <int64_t *>batch.starts.data, <int64_t *>batch.ends.data, count)

    def intern(self, const uint8_t[::1] text not None, const int64_t[::1] starts not None,
               const int64_t[::1] ends not None):
        """The ids of slices of `text`, which has KEY_PADDING more bytes after the last."""
        cdef Py_ssize_t i
        if starts.shape[0] != ends.shape[0]:
            raise ValueError("starts and ends differ in length")
        for i in range(starts.shape[0]):
            if not 0 <= starts[i] <= ends[i] <= text.shape[0] - WK_KEY_PADDING:
                raise ValueError("a key is out of range")
        return self.interned(&text[0], &starts[0], &ends[0], starts.shape[0])

    def intern_all(self, Table other not None):
        """The ids of the keys of another table."""
        cdef const wk_table *keys = &other.table
        if other is self:
            raise ValueError("a table cannot take its own keys")
        return self.interned(keys.bytes, keys.offsets, keys.offsets + 1, keys.size)

    def split(self, const uint8_t[::1] text not None, Table known=None, bint from_file=False):
        """The ids of the chunks between spaces, with a sentence end for each newline.

        Only the chunks that `known` lacks are added here, and their ids count on from its last.
        In a file, a NUL byte is a UnicodeError.
        """
        cdef int64_t count = 0, size = text.shape[0]
        cdef const wk_table *shared = &known.table if known is not None else NULL
        cdef bint has_nul
        result = np.empty(size, np.int32)
        cdef int32_t[::1] ids = result
        cdef uint8_t *padded = <uint8_t *>malloc(size + WK_TEXT_PADDING)
        if padded == NULL:
            raise MemoryError
        with nogil:
            memcpy(padded, &text[0], size)
            memset(padded + size, c' ', WK_TEXT_PADDING)
            has_nul = from_file and memchr(padded, 0, size) != NULL
            count = wk_split(shared, &self.table, padded, size, &ids[0])
            free(padded)
        if has_nul:
            raise UnicodeError("a NUL byte")
        if count < 0:
            raise MemoryError
        return result[:count]

    def keys(self, numbers=None):
        """The tokens with these ids, or else all of them in order."""
        cdef int64_t i, size, value
        cdef const uint8_t *key
        cdef list keys = []
        for i in range(self.table.size) if numbers is None else numbers:
            checked(i if i < self.table.size else -1)
            if i % 65536 == 0:
                PyErr_CheckSignals()
            key = self.table.bytes + self.table.offsets[i]
            size = self.table.offsets[i + 1] - self.table.offsets[i]
            if size == 9 and key[0] == WK_INTEGER:
                memcpy(&value, key + 1, 8)
                keys.append(value)
            elif size and key[0] == WK_BIG_INTEGER:
                keys.append(int(key[1:size], 16))
            else:
                keys.append(PyUnicode_DecodeUTF8(<const char *>key, size, "surrogatepass"))
        return keys

    def packed(self):
        """The keys' bytes (padded as `intern` wants them), their offsets, and a hash of each."""
        cdef int64_t i, size = self.table.size
        cdef const int64_t *bounds = self.table.offsets
        arrays = (np.zeros(bounds[size] + WK_KEY_PADDING, np.uint8),
                  np.empty(size + 1, np.int64), np.empty(size, np.uint32))
        cdef uint8_t[::1] text = arrays[0]
        cdef int64_t[::1] offsets = arrays[1]
        cdef uint32_t[::1] hashes = arrays[2]
        with nogil:
            memcpy(&text[0], self.table.bytes, bounds[size])
            memcpy(&offsets[0], bounds, 8 * (size + 1))
            for i in range(size):
                hashes[i] = <uint32_t>wk_hash_bytes(&text[bounds[i]], bounds[i + 1] - bounds[i])
        return arrays

    def join_pairs(self, const int32_t[::1] joined not None, const int32_t[::1] ids not None,
                   int64_t position, int64_t stop, const uint8_t[::1] is_connector not None = b""):
        """ids[position:stop] with the pairs that are our keys joined, and where to go on."""
        cdef int64_t count
        if joined.shape[0] != self.table.size or not 0 <= position <= stop <= ids.shape[0]:
            raise ValueError("a size is out of range")
        result = np.empty(stop - position, np.int32)
        cdef int32_t[::1] out = result
        with nogil:
            count = wk_join_pairs(&self.table, &joined[0], &is_connector[0], is_connector.shape[0],
                                  &ids[0], ids.shape[0], &position, stop, &out[0])
        return result[:count], position


def leading_marks(const int32_t[::1] ids not None):
    """How many end marks come before the first token."""
    cdef Py_ssize_t count = 0
    while count < ids.shape[0] and ids[count] < 0:
        count += 1
    return count


def tally(const int32_t[::1] ids not None, int64_t[::1] counts not None, int32_t held):
    """The tidied ids, the new state, how many documents ended, and which of them were empty."""
    cdef int64_t count
    cdef wk_tally_state state = wk_tally_state(held, 0, 0)
    result, numbers = np.empty(ids.shape[0] + 1, np.int32), np.empty(ids.shape[0], np.int32)
    cdef int32_t[::1] tidy = result, empty = numbers
    with nogil:
        count = wk_tally(
            &ids[0], ids.shape[0], &counts[0], counts.shape[0], &state, &tidy[0], &empty[0])
    return (result[:checked(count)], state.held, state.documents,
            numbers[:state.n_empty].astype(np.int64))


def renumber(int32_t[::1] ids not None, int32_t[::1] numbers not None, int32_t given):
    cdef int64_t result
    with nogil:
        result = wk_renumber(&ids[0], ids.shape[0], &numbers[0], numbers.shape[0], given)
    return checked(result)


def file_followers(const int32_t[::1] ids not None, int32_t first, int64_t[::1] cursors not None,
                   int32_t[::1] followers not None):
    cdef bint done
    checked(first)
    with nogil:
        done = wk_file_followers(&ids[0], ids.shape[0], first, cursors.shape[0], &cursors[0],
                                 &followers[0], followers.shape[0])
    checked(done - 1)


def count_followers(const int32_t[::1] followers not None, const int64_t[::1] ends not None,
                    int64_t n_types, int64_t min_count):
    cdef int64_t rows, distinct = 0
    checked(min_count - 1)
    result = np.empty((followers.shape[0] // min_count + 1, 3), np.int64)
    cdef int64_t[:, ::1] frequent = result
    cdef int64_t[::1] tallies = np.zeros(n_types, np.int64)
    with nogil:
        rows = wk_count_followers(&followers[0], followers.shape[0], &ends[0], ends.shape[0],
                                  &tallies[0], n_types, min_count, &frequent[0, 0], &distinct)
    return result[:checked(rows)].copy(), distinct
