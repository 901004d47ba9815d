# Part of text.pyx: the one way from text to ids, for training and for every later use.

_RULES = {"as it is": WK_AS_IT_IS, "words": WK_WORDS, "wordpiece": WK_WORDPIECE}


@cython.final
cdef class Encoder:
    """Cuts text at spaces into chunks, and tokenizes each distinct chunk only once.

    A token's id is its number in `known`, which threads can share. Any other token is added to
    `types`, and its id counts on from the last known one. Ids come as a bytearray of int32, with -1
    after each text. C cuts a chunk by `rule` and `separators`; a list of those with a `special`
    byte goes to `tokenize`. After an error, make a new Encoder.
    """

    cdef readonly Table chunks, types
    cdef Table known
    cdef const wk_table *shared
    cdef wk_tokenizer tokenizer
    cdef object tokenize
    cdef Batch batch
    cdef Buffer text, numbers, meanings, lists

    def __cinit__(self, Table types not None, Table known, tokenize, str rule not None,
                  bytes separators not None=b"", bytes special not None=b"",
                  bint lower_case=False, int32_t longest_word=0):
        if rule == "wordpiece" and known is None:
            raise ValueError("WordPiece needs its pieces")
        self.chunks, self.types, self.known, self.tokenize = Table(), types, known, tokenize
        self.batch = Batch(INT64_MAX)
        self.shared = self.tokenizer.pieces = &known.table if known is not None else NULL
        self.tokenizer.rule, self.tokenizer.lower_case = _RULES[rule], lower_case
        self.tokenizer.longest_word = longest_word
        for byte in separators:
            self.tokenizer.roles[byte] = WK_SEPARATOR
        for byte in special + (b"" if rule == "as it is" else bytes(range(128, 256))):
            self.tokenizer.roles[byte] = WK_SPECIAL

    def __dealloc__(self):
        free(self.text.data)
        free(self.numbers.data)
        free(self.meanings.data)
        free(self.lists.data)

    @property
    def n_bytes(self):
        """About the memory that it holds on to."""
        cdef const wk_table *chunks = &self.chunks.table
        cdef const wk_table *types = &self.types.table
        cdef int64_t spelt = chunks.offsets[chunks.size] + types.offsets[types.size]
        return spelt + 64 * (chunks.size + types.size) + self.text.capacity + self.numbers.size

    def encode(self, texts, Py_ssize_t most_characters=0):
        """The ids of a list or a tuple of strings, or None if some are not strings."""
        cdef Py_ssize_t size
        cdef const char *utf8
        cdef bytes spelled
        self.text.size = 0
        for text in texts:
            if type(text) is not str and not isinstance(text, str):
                return None
            if most_characters and PyUnicode_GetLength(text) > most_characters:
                text = text[:most_characters]
            try:
                utf8 = PyUnicode_AsUTF8AndSize(text, &size)
            except UnicodeEncodeError:
                spelled = text.encode("utf-8", "surrogatepass")
                utf8, size = spelled, len(spelled)
            self.add_line(<const uint8_t *>utf8, size)
        return self.encode_lines()

    def encode_packed(self, const uint8_t[::1] data not None, const int64_t[::1] offsets not None):
        """As `encode`, for texts that lie in `data` as UTF-8, from each offset to the next."""
        cdef Py_ssize_t i
        self.text.size = 0
        with nogil:
            for i in range(offsets.shape[0] - 1):
                checked(0 if 0 <= offsets[i] <= offsets[i + 1] <= data.shape[0] else -1)
                self.add_line(&data[offsets[i]], offsets[i + 1] - offsets[i])
        return self.encode_lines()

    def encode_tokens(self, texts):
        """As `encode`, for lists of tokens. `BadToken` gives the position of one that will not do."""
        self.batch.resize(0, 0)
        for tokens in texts:
            self.batch.add(tokens, -1)
        self.look_up(0)
        return PyByteArray_FromStringAndSize(<const char *>self.numbers.data, self.numbers.size)

    cdef inline int add_line(self, const uint8_t *text, int64_t size) except -1 nogil:
        cdef uint8_t *at = <uint8_t *>memcpy(extend(&self.text, size + 1), text, size)
        cdef uint8_t *end = at + size
        end[0] = c'\n'
        while True:
            at = <uint8_t *>memchr(at, c'\n', end + 1 - at)
            if at == end:
                return 0
            at[0] = c' '

    cdef encode_lines(self):
        cdef int64_t count, size = self.text.size
        memset(extend(&self.text, 0), c' ', WK_TEXT_PADDING)
        cdef bytearray room = PyByteArray_FromStringAndSize(NULL, 4 * size)
        cdef int32_t *chunks = <int32_t *>PyByteArray_AsString(room)
        with nogil:
            count = wk_split(NULL, &self.chunks.table, self.text.data, size, chunks)
        if count < 0:
            raise MemoryError
        self.learn()
        return self.expanded(chunks, count, self.chunks.table.size, NULL, 0)

    cpdef learn(self, const char *errors=b"surrogatepass"):
        """Tokenize the chunks that are new in the table. Tokens are numbered in that order."""
        cdef const wk_table *chunks = &self.chunks.table
        cdef const int64_t *at = chunks.offsets
        cdef int64_t i, asked, first = self.meanings.size // sizeof(wk_meaning)
        cdef list special = []
        if first == chunks.size:
            return
        self.batch.resize(0, 0)
        for i in range(first, chunks.size):
            if not wk_can_cut(&self.tokenizer, chunks.bytes + at[i], at[i + 1] - at[i]):
                special.append(PyUnicode_DecodeUTF8(
                    <const char *>chunks.bytes + at[i], at[i + 1] - at[i], errors))
        for _, tokens in zip(special, self.tokenize(special), strict=True) if special else ():
            self.batch.add(tokens, -1)
        asked = self.batch.count()
        with nogil:
            self.cut_from(first)
            self.look_up(asked)
            self.note_meanings()

    cdef int cut_from(self, int64_t first) except -1 nogil:
        """Add each chunk's tokens to the batch, which starts with those of the special chunks."""
        cdef const int64_t *at = self.chunks.table.offsets
        cdef const uint8_t *chunk
        cdef int64_t i, size, answer = 0
        cdef wk_tokens tokens
        for i in range(first, self.chunks.table.size):
            chunk, size = self.chunks.table.bytes + at[i], at[i + 1] - at[i]
            if wk_can_cut(&self.tokenizer, chunk, size):
                self.batch.lend(&tokens, size, 3 * size)
                wk_cut(&self.tokenizer, chunk, size, &tokens)
                self.batch.resize(tokens.count, tokens.size)
            else:
                while self.batch.start(answer) >= 0:
                    self.batch.add_span(self.batch.start(answer), self.batch.end(answer))
                    answer += 1
                answer += 1
            self.batch.add_span(-1, 0)
        return 0

    cdef int look_up(self, int64_t first) except -1 nogil:
        """Make `numbers` the ids of the batch from its token `first` on."""
        cdef int64_t count = self.batch.count() - first
        cdef wk_tokens tokens
        self.batch.lend(&tokens, 0, 0)
        self.numbers.size = 0
        if not wk_table_intern(self.shared, &self.types.table, tokens.text, tokens.starts + first,
                               tokens.ends + first, count, <int32_t *>extend(&self.numbers, 4 * count)):
            no_memory()
        return 0

    cdef int note_meanings(self) except -1 nogil:
        """`numbers` has the ids of each new chunk's tokens, and then -1."""
        cdef const int32_t *ids = <int32_t *>self.numbers.data
        cdef const int32_t *end = ids + self.numbers.size // 4
        cdef wk_meaning meaning
        cdef int64_t count
        while ids < end:
            count = 0
            while ids[count] >= 0:
                count += 1
            meaning = wk_meaning(ids[0], ids[1] if count else -1)
            if count > 2:
                if self.lists.size // 4 + count >= INT32_MAX:
                    no_memory()
                meaning.second = <int32_t>(-2 - self.lists.size // 4)
                memcpy(extend(&self.lists, 4 * count), ids + 1, 4 * count)
            (<wk_meaning *>extend(&self.meanings, sizeof(wk_meaning)))[0] = meaning
            ids += count + 1
        return 0

    def expand(self, const int32_t[::1] chunks not None, int64_t known, const int32_t[::1] added not None):
        """The ids of chunks that were numbered beside the table when it had `known` of them. Those
        that it lacked have since become `added`. Threads can do this side by side."""
        return self.expanded(&chunks[0], chunks.shape[0], checked(known), &added[0], added.shape[0])

    cdef expanded(self, const int32_t *chunks, int64_t count, int64_t known, const int32_t *added,
                  int64_t n_added):
        cdef wk_chunks table = wk_chunks(<wk_meaning *>self.meanings.data, <int32_t *>self.lists.data,
                                         self.meanings.size // sizeof(wk_meaning))
        cdef int64_t size = 2 * count, capacity = -1
        cdef int32_t *ids
        while size > capacity:
            capacity = size
            result = PyByteArray_FromStringAndSize(NULL, 4 * (capacity + 2))
            ids = <int32_t *>PyByteArray_AsString(result)
            with nogil:
                size = wk_expand(table, chunks, count, known, added, n_added, ids, capacity)
        PyByteArray_Resize(result, 4 * checked(size))
        return result


def lengths(list texts not None):
    """The number of characters in each, or None unless all are strings."""
    result = np.empty(len(texts), np.int64)
    cdef int64_t[::1] sizes = result
    cdef Py_ssize_t i
    for i, text in enumerate(texts):
        if type(text) is not str or i >= sizes.shape[0]:
            return None
        sizes[i] = PyUnicode_GetLength(text)
    return result


def rows_of(const int32_t[::1] ids not None, int64_t n_texts, int32_t n_kept, int32_t ignored,
            int64_t most_tokens):
    """The ids below `n_kept` but for `ignored`, among the first `most_tokens` of each text, and the
    offsets of the texts in them."""
    cdef int64_t i, size = 0, texts = 0, start = 0
    arrays = np.empty(ids.shape[0], np.int32), np.zeros(checked(n_texts) + 1, np.int64)
    cdef int32_t[::1] kept = arrays[0]
    cdef int64_t[::1] offsets = arrays[1]
    cdef int32_t id
    with nogil:
        for i in range(ids.shape[0]):
            id = kept[size] = ids[i]
            if id >= 0:
                size += (id < n_kept) & (id != ignored) & (i - start < most_tokens)
            else:
                texts, start = texts + 1, i + 1
                offsets[min(texts, n_texts)] = size
    checked(0 if texts == n_texts else -1)
    return arrays[0][:size], arrays[1]
