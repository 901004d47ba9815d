cdef extern from "contrastive.h" nogil:
    enum: WK_PASSAGE_BLOCK, WK_EMBED, WK_SCORE, WK_DIFFERENTIATE, WK_DESCEND

    ctypedef struct wk_word_index:
        int32_t *slots
        int32_t *words
        int32_t *starts
        int32_t *ends
        int32_t *passages
        float *counts
        int32_t n_words

    ctypedef struct wk_encoder_batch:
        float *table
        float *squares
        const float *rates
        int stride
        float rate, scale, target_weight
        const int32_t *ids
        const int64_t *offsets
        int32_t count, pairs
        const uint32_t *groups
        const float *targets
        const int32_t *target_rows
        float *losses
        float *vectors
        float *inverse_norms
        float *gradients
        float *partners
        float *scores
        float *row_sums
        float *column_sums
        float *scratch
        wk_word_index *index


PASSAGE_BLOCK = WK_PASSAGE_BLOCK
ENCODER_PHASES = (WK_EMBED, WK_SCORE, WK_DIFFERENTIATE, WK_DESCEND)


def copy_passages(
    const int32_t[::1] ids not None,
    const int32_t[::1] new_ids not None,
    const int64_t[:, ::1] bounds not None,
):
    """The ids and offsets of a dataset with a passage for each row of `bounds`.

    A row has the start and the end of each stretch of `ids` that belongs to it. An id becomes
    `new_ids[id]`, and is left out if either is negative.
    """
    flat = np.asarray(bounds)
    require(flat.shape[1] % 2 == 0, "bounds")
    sizes = flat[:, 1::2] - flat[:, ::2]
    require(0 <= flat.min(initial=0) and flat.max(initial=0) <= ids.shape[0], "bounds")
    require(sizes.min(initial=0) >= 0, "bounds")
    copied, offsets = np.empty(sizes.sum(), np.int32), np.zeros(len(flat) + 1, np.int64)
    cdef int32_t[::1] to = copied
    cdef int64_t[::1] ends = offsets
    cdef Py_ssize_t row, stretch, at, size = 0
    with nogil:
        for row in range(bounds.shape[0]):
            for stretch in range(0, bounds.shape[1], 2):
                for at in range(bounds[row, stretch], bounds[row, stretch + 1]):
                    if 0 <= ids[at] < new_ids.shape[0]:
                        to[size] = new_ids[ids[at]]
                        size += to[size] >= 0
            ends[row + 1] = size
    return copied[:size], offsets


cdef class EncoderKernel:
    """Trains `table` on batches of passages. csrc/contrastive.h says what the arrays mean."""

    cdef const wk_kernels *kernels
    cdef wk_encoder_batch batch
    cdef wk_word_index index
    cdef Py_ssize_t n_rows, n_targets
    cdef int parts
    cdef object given, loaded
    cdef dict buffers

    def __init__(
        self,
        str instruction_set,
        float[:, ::1] table not None,
        float[::1] squares not None,
        const float[::1] rates not None,
        const float[:, ::1] targets not None,
        float scale,
        float target_weight,
    ):
        cdef Py_ssize_t rows = table.shape[0]
        require(rows > 0 and table.shape[1] > 0 and table.shape[1] % LINE_FLOATS == 0, "table")
        require(squares.shape[0] == rates.shape[0] == rows, "squares or rates")
        require(targets.shape[1] == table.shape[1], "targets")
        require(0 < scale <= 32, "scale")
        self.kernels = kernels_for(instruction_set)
        self.given, self.buffers = (table, squares, rates, targets), {}
        self.n_rows, self.n_targets = rows, targets.shape[0]
        self.batch.table, self.batch.stride = &table[0, 0], table.shape[1]
        self.batch.squares, self.batch.rates = &squares[0], &rates[0]
        self.batch.targets = &targets[0, 0]
        self.batch.scale, self.batch.target_weight = scale, target_weight
        self.batch.index = &self.index
        self.index.slots = <int32_t *>self.buffer("slots", rows)

    cdef void *buffer(self, str name, Py_ssize_t size) except NULL:
        """Room for that many numbers of four bytes, from a cache line on. Later batches reuse it."""
        if name not in self.buffers or len(self.buffers[name]) < size + LINE_FLOATS:
            self.buffers[name] = np.zeros(size + size // 8 + LINE_FLOATS, np.float32)
        cdef float[::1] floats = self.buffers[name]
        return <void *>((<uintptr_t>&floats[0] + 63) // 64 * 64)

    def load(
        self,
        const int32_t[::1] ids not None,
        const int64_t[::1] offsets not None,
        int32_t pairs,
        const uint32_t[::1] groups not None,
        const int32_t[::1] target_rows not None,
        float rate,
        int parts,
    ):
        """Makes these passages the batch. Returns the array in which their losses will be."""
        cdef Py_ssize_t tokens = ids.shape[0], count = offsets.shape[0] - 1
        cdef Py_ssize_t stride = self.batch.stride
        self.parts = 0  # until the batch is whole
        require(0 < count < 2**30 and tokens <= 0x7FFFFFFF and parts > 0, "the size of the batch")
        require(offsets[0] == 0 and offsets[count] == tokens, "offsets")
        require(np.diff(offsets).min() >= 0, "offsets")
        require(tokens == 0 or 0 <= np.min(ids) <= np.max(ids) < self.n_rows, "ids")
        require(0 <= pairs <= count // 2 and pairs % WK_PASSAGE_BLOCK == 0, "pairs")
        require(groups.shape[0] == target_rows.shape[0] == count, "groups or target rows")
        require(np.max(target_rows) < self.n_targets, "target rows")
        losses = np.zeros(count, np.float32)
        cdef float[::1] loss_view = losses
        cdef wk_encoder_batch *b = &self.batch
        cdef Py_ssize_t square = <Py_ssize_t>pairs * pairs
        self.loaded = ids, offsets, groups, target_rows, losses
        b.ids, b.offsets, b.count, b.pairs, b.rate = &ids[0], &offsets[0], count, pairs, rate
        b.groups, b.target_rows, b.losses = &groups[0], &target_rows[0], &loss_view[0]
        b.vectors = <float *>self.buffer("vectors", count * stride)
        b.gradients = <float *>self.buffer("gradients", count * stride)
        b.inverse_norms = <float *>self.buffer("inverse norms", count)
        b.partners = <float *>self.buffer("partners", stride * pairs)
        b.scores = <float *>self.buffer("scores", square)
        b.row_sums = <float *>self.buffer("row sums", pairs)
        b.column_sums = <float *>self.buffer("column sums", square // WK_PASSAGE_BLOCK)
        b.scratch = <float *>self.buffer(
            "scratch", parts * ((WK_PASSAGE_BLOCK + 1) * <Py_ssize_t>pairs + stride)
        )
        self.index.words = <int32_t *>self.buffer("words", tokens)
        self.index.starts = <int32_t *>self.buffer("starts", tokens)
        self.index.ends = <int32_t *>self.buffer("ends", tokens)
        self.index.passages = <int32_t *>self.buffer("holders", tokens)
        self.index.counts = <float *>self.buffer("counts", tokens)
        self.index.n_words, self.parts = 0, parts
        return losses

    def run(self, int phase, int part):
        """One part of a phase. All parts must have ended before the next phase begins."""
        require(0 <= part < self.parts and WK_EMBED <= phase <= WK_DESCEND, "phase or part")
        with nogil:
            self.kernels.train_encoder(&self.batch, phase, part, self.parts)
