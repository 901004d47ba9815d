# distutils: sources = csrc/classifier/predict.c csrc/search/subwords.c
"""A classifier's predictions. The caller vouches that its groups of buckets and its tree are sound."""

cimport cython
from cpython.bytearray cimport PyByteArray_AsString, PyByteArray_FromStringAndSize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free, malloc

from wordkiln._native.text cimport Table, wk_table

import numpy as np


cdef extern from "search/subwords.h" nogil:
    uint32_t wk_fasttext_hash(const uint8_t *, int64_t)


cdef extern from "classifier/predict.h" nogil:
    enum: WK_MAX_WORD_NGRAM, WK_SKIPPED, WK_LAST

    ctypedef enum wk_label_objective:
        pass

    ctypedef struct wk_word:
        pass

    ctypedef struct wk_bucket_group:
        pass

    ctypedef struct wk_ngrams:
        int32_t longest
        uint32_t buckets
        const wk_bucket_group *groups

    ctypedef struct wk_predictor:
        const wk_word *words
        int32_t n_words, min_words, width, min_n, max_n, n_labels, root
        const float *end_row
        const float *ngram_rows
        const float *word_sums
        wk_ngrams ngrams
        bint missing_rows_count, like_fasttext
        wk_label_objective objective
        const float *outputs
        const float *bias
        const float *prior
        const float *curve
        int32_t n_curve
        const int32_t *children

    ctypedef struct wk_unknown_words:
        const wk_table *spellings
        int64_t capacity
        wk_word *words
        void *has_rows
        float *sums

    ctypedef struct wk_guess:
        float probability
        int32_t label

    bint wk_predict(const wk_predictor *, wk_unknown_words *, const int32_t *, int64_t, int32_t, float, wk_guess *)
    bint wk_text_vector(const wk_predictor *, wk_unknown_words *, const int32_t *, float *, const float *, float *)


SKIPPED, LAST = WK_SKIPPED, WK_LAST


def word_hashes(list words):
    """fastText's hash of each of these byte strings."""
    cdef uint32_t[::1] hashes = np.empty(len(words), np.uint32)
    cdef Py_ssize_t i
    cdef bytes word
    for i, word in enumerate(words):
        hashes[i] = wk_fasttext_hash(<const uint8_t *><const char *>word, len(word))
    return np.asarray(hashes)


@cython.final
cdef class Model:
    """The arrays, which threads share. `words` has the hash and the number of parts of each."""

    cdef wk_predictor model
    cdef list labels, buffers

    def __cinit__(
        self,
        *,
        const int32_t[:, ::1] words,
        const float[:, ::1] end_row,
        const float[:, ::1] ngram_rows,
        const float[:, ::1] word_sums,
        const uint32_t[:, ::1] groups,
        uint32_t buckets,
        int word_ngrams,
        int min_n,
        int max_n,
        bint missing_rows_count,
        int objective,
        list labels,
        const float[:, ::1] outputs,
        const float[::1] bias,
        const float[::1] prior,
        int min_words,
        const float[::1] curve not None,
        const int32_t[::1] children,
        int root,
        bint like_fasttext,
    ):
        cdef wk_predictor *model = &self.model
        if not (
            words.shape[0] == word_sums.shape[0]
            and words.shape[1] == 2
            and len(labels) == bias.shape[0] == prior.shape[0]
            and curve.shape[0] != 1
            and end_row.shape[0] == 1
            and end_row.shape[1] == ngram_rows.shape[1] == word_sums.shape[1] == outputs.shape[1]
            and len(labels) == outputs.shape[0] == children.shape[0] // 2 + 1
            and 32 * groups.shape[0] >= buckets
            and 1 <= word_ngrams <= WK_MAX_WORD_NGRAM
            and (buckets or (word_ngrams == 1 and not max_n))
        ):
            raise ValueError("its arrays do not fit together")
        model.words, model.n_words = <const wk_word *>&words[0, 0], <int32_t>words.shape[0]
        model.width, model.root = <int32_t>end_row.shape[1], root
        model.end_row, model.ngram_rows = &end_row[0, 0], &ngram_rows[0, 0]
        model.word_sums = &word_sums[0, 0]
        model.ngrams.longest, model.ngrams.buckets = word_ngrams, buckets
        model.ngrams.groups = <const wk_bucket_group *>&groups[0, 0]
        model.min_n, model.max_n, model.missing_rows_count = min_n, max_n, missing_rows_count
        model.objective, model.n_labels = <wk_label_objective>objective, len(labels)
        model.outputs, model.children = &outputs[0, 0], &children[0]
        model.like_fasttext = like_fasttext
        model.bias, model.prior, model.min_words = &bias[0], &prior[0], min_words
        model.curve, model.n_curve = &curve[0], <int32_t>curve.shape[0]
        self.labels = labels
        self.buffers = [words, end_row, ngram_rows, word_sums, groups, outputs, bias, prior, children]
        self.buffers.append(curve)


@cython.final
cdef class Scorer:
    """Scores the ids that one Encoder gives, for one thread at a time. `spellings` is that Encoder's
    table of unknown words, of which about `most_bytes` are remembered."""

    cdef Model owner
    cdef Table spellings
    cdef const wk_predictor *model
    cdef wk_unknown_words unknown

    def __cinit__(self, Model model not None, Table spellings not None, size_t most_bytes):
        self.owner, self.spellings, self.model = model, spellings, &model.model
        cdef size_t row = 4 * <size_t>self.model.width if self.model.max_n else 0
        cdef size_t room = most_bytes // (row + 64) + 1
        self.unknown.spellings, self.unknown.capacity = &spellings.table, room - 1
        self.unknown.words = <wk_word *>malloc(room * (sizeof(wk_word) + row + 1))
        if self.unknown.words == NULL:
            raise MemoryError
        self.unknown.sums = <float *>(self.unknown.words + room) if row else NULL
        self.unknown.has_rows = <void *>(<char *>(self.unknown.words + room) + room * row)

    def __dealloc__(self):
        free(self.unknown.words)

    cdef int64_t count_texts(self, bytearray ids) except -1:
        cdef const int32_t *numbers = <int32_t *>PyByteArray_AsString(ids)
        cdef int64_t i, size = len(ids) // 4, texts = 0
        cdef int32_t highest = -1
        for i in range(size):
            texts, highest = texts + (numbers[i] < 0), max(highest, numbers[i])
        if highest >= self.model.n_words + self.spellings.table.size or (size and numbers[size - 1] >= 0):
            raise ValueError("an id is out of range")
        return texts

    cpdef bytearray guesses(self, bytearray ids, int32_t topn, float threshold):
        """`topn` pairs for each text: a float32 probability, then a label's number or -1."""
        if not 1 <= topn <= self.model.n_labels:
            raise ValueError("topn is out of range")
        cdef int64_t count = self.count_texts(ids)
        cdef bytearray result = PyByteArray_FromStringAndSize(NULL, count * topn * sizeof(wk_guess))
        cdef wk_guess *guesses = <wk_guess *>PyByteArray_AsString(result)
        cdef const int32_t *numbers = <int32_t *>PyByteArray_AsString(ids)
        with nogil:
            if not wk_predict(self.model, &self.unknown, numbers, count, topn, threshold, guesses):
                with gil:
                    raise MemoryError
        return result

    def predict(self, bytearray ids, int32_t topn, float threshold):
        """For each text, a list of (label, probability)."""
        cdef bytearray found = self.guesses(ids, topn, threshold)
        cdef const wk_guess *guesses = <const wk_guess *>PyByteArray_AsString(found)
        cdef Py_ssize_t i, k
        cdef list results = [], result, labels = self.owner.labels
        for i in range(<Py_ssize_t>(len(found) // sizeof(wk_guess)) // topn):
            result = []
            for k in range(i * topn, (i + 1) * topn):
                if guesses[k].label >= 0:
                    result.append((labels[guesses[k].label], guesses[k].probability))
            results.append(result)
        return results

    def vector(self, bytearray ids, const float[::1] direction=None):
        """The mean of one text's rows, and how far each token moves it along `direction`."""
        if self.count_texts(ids) != 1 or (direction is not None and direction.shape[0] != self.model.width):
            raise ValueError("it takes one text, and a direction as wide as a row")
        arrays = np.empty(self.model.width, np.float32), np.zeros(len(ids) // 4, np.float32)
        cdef float[::1] mean = arrays[0], shares = arrays[1]
        cdef const float *along = NULL
        if direction is not None:
            along = &direction[0]
        cdef const int32_t *numbers = <int32_t *>PyByteArray_AsString(ids)
        with nogil:
            if not wk_text_vector(self.model, &self.unknown, numbers, &mean[0], along, &shares[0]):
                with gil:
                    raise MemoryError
        return arrays[0], arrays[1][: shares.shape[0] - 1]
