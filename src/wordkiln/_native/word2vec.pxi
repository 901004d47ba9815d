# The word2vec kernels. The caller vouches that word ids are rows of the matrices.


cdef extern from "kernels.h" nogil:
    enum:
        WK_MATRICES
        WK_MAX_INPUTS
        WK_MAX_NEGATIVE

    ctypedef enum wk_architecture:
        pass

    ctypedef struct wk_learning:
        int32_t width, stride, negative, noise_size, headroom
        uint64_t seed
        const int32_t *stop
        wk_local_rows local_rows[4]
        bint share_noise
        float *outputs
        const float *output_rates
        const wk_alias *noise
        const float *offsets
        float *nodes
        const float *node_rates
        const int64_t *path_starts
        const int32_t *paths

    ctypedef struct wk_chunk_job:
        wk_sample sample
        wk_architecture architecture
        float first_rate, last_rate
        float *inputs
        const float *input_rates
        float *ngrams
        const float *ngram_rates
        const int64_t *ngram_starts
        const int32_t *ngram_rows
        const int32_t *ngram_sizes
        int32_t most_ngrams
        void *scratch

    ctypedef struct wk_block_job:
        const wk_pair *pairs
        int64_t count
        float rate
        float *inputs
        const float *input_rates
        float *scratch

    size_t wk_chunk_scratch_bytes(const wk_chunk_job *, int32_t)


ARCHITECTURES = ("skipgram", "cbow-sum", "cbow-mean", "cbow-mean-exact")
MATRICES = ("inputs", "outputs", "nodes", "ngrams")


cdef void *line_aligned(void *start) noexcept nogil:
    return <void *>((<uintptr_t>start + 63) & ~<uintptr_t>63)


cdef wk_learning learning_for(int width, Py_ssize_t stride, int negative, bint share_noise) except *:
    require(0 < width <= stride and stride % LINE_FLOATS == 0, "row padding")
    require(0 <= negative <= WK_MAX_NEGATIVE, "negative")
    cdef wk_learning how
    memset(&how, 0, sizeof(how))
    how.width, how.stride = width, <int32_t>stride
    how.negative, how.share_noise = negative, share_noise
    return how


cdef const float *rates_for(const float[::1] rates, Py_ssize_t rows) except? NULL:
    if rates is None:
        return NULL
    require(rates.shape[0] == rows, "one rate for each row")
    return &rates[0]


cdef class ChunkKernel:
    """Trains samples on padded matrices, in place. Any number of threads may call `train`.

    While `fixed_point` is set, the matrices must hold what `to_fixed_point` made of them,
    with the same `headroom`.
    """

    cdef public bint fixed_point
    cdef public int headroom
    cdef const wk_kernels *kernels
    cdef const wk_kernels *fixed_kernels
    cdef wk_learning how
    cdef wk_chunk_job job
    cdef list buffers
    cdef Py_ssize_t node_rows, ngram_rows
    cdef wk_local_rows hot[4]

    def __cinit__(
        self,
        str instruction_set,
        str architecture,
        int width,
        float[:, ::1] inputs,
        bint share_noise,
    ):
        self.kernels = kernels_for(instruction_set)
        self.fixed_kernels = fixed_kernels_for(instruction_set)
        self.how = learning_for(width, inputs.shape[1], 0, share_noise)
        self.job.architecture = <wk_architecture><int>ARCHITECTURES.index(architecture)
        self.job.inputs = &inputs[0, 0]
        self.buffers = [inputs]

    cdef int require_words(self, Py_ssize_t count) except -1:
        return require(count == self.buffers[0].shape[0], "one entry for each word")

    def use_noise(
        self,
        float[:, ::1] outputs,
        const uint32_t[:, ::1] table,
        int negative,
        const float[::1] offsets=None,
    ):
        require(outputs.shape[1] == self.how.stride and table.shape[1] == 2, "outputs")
        require(0 < negative <= WK_MAX_NEGATIVE, "negative")
        self.require_words(outputs.shape[0])
        self.require_words(table.shape[0])
        if offsets is not None:
            self.require_words(offsets.shape[0])
            self.how.offsets = &offsets[0]
        self.how.outputs, self.how.noise = &outputs[0, 0], <const wk_alias *>&table[0, 0]
        self.how.noise_size = <int32_t>table.shape[0]
        self.how.negative = negative
        self.buffers += [outputs, table, offsets]

    def use_tree(self, float[:, ::1] nodes, const int64_t[::1] starts, const int32_t[::1] paths):
        self.require_words(starts.shape[0] - 1)
        require(nodes.shape[1] == self.how.stride, "nodes")
        require(np.max(paths, initial=-1) < 2 * nodes.shape[0], "paths")
        self.how.nodes, self.how.path_starts, self.how.paths = &nodes[0, 0], &starts[0], &paths[0]
        self.node_rows = nodes.shape[0]
        self.buffers += [nodes, starts, paths]

    def use_ngrams(self, float[:, ::1] ngrams, const int64_t[::1] starts, const int32_t[::1] rows):
        self.require_words(starts.shape[0] - 1)
        require(ngrams.shape[1] == self.how.stride, "ngrams")
        require(np.max(rows, initial=-1) < ngrams.shape[0], "ngram rows")
        self.job.ngrams = &ngrams[0, 0]
        self.job.ngram_starts, self.job.ngram_rows = &starts[0], &rows[0]
        self.ngram_rows, self.job.most_ngrams = ngrams.shape[0], np.diff(starts).max()
        self.buffers += [ngrams, starts, rows]

    def use_ngram_sizes(self, const int32_t[::1] sizes):
        """Beside each of the rows that `use_ngrams` listed, how many n-grams it is the mean of."""
        require(self.job.ngrams != NULL and np.min(sizes, initial=1) > 0, "sizes")
        require(sizes.shape[0] == self.job.ngram_starts[len(self.buffers[0])], "sizes")
        self.job.ngram_sizes = &sizes[0]
        self.buffers.append(sizes)

    def use_rates(self, inputs=None, outputs=None, nodes=None, ngrams=None):
        """Factors on the rate, for each row of matrices already given. 0 leaves a row alone."""
        self.job.input_rates = rates_for(inputs, self.buffers[0].shape[0])
        self.how.output_rates = rates_for(outputs, self.buffers[0].shape[0])
        self.how.node_rates = rates_for(nodes, self.node_rows)
        self.job.ngram_rates = rates_for(ngrams, self.ngram_rows)
        self.buffers += [inputs, outputs, nodes, ngrams]

    cdef float *matrix(self, Py_ssize_t number) noexcept nogil:
        cdef float *matrices[4]
        matrices[:] = [self.job.inputs, self.how.outputs, self.how.nodes, self.job.ngrams]
        return matrices[number]

    cdef const wk_kernels *kernels_now(self, wk_learning *how, const wk_chunk_job *job) except NULL:
        """The kernels for the present type of weight. Sets `how` to count its stride in those."""
        if not self.fixed_point:
            return self.kernels
        require(job.input_rates == job.ngram_rates == NULL, "rates in fixed point")
        require(how.output_rates == how.node_rates == NULL, "rates in fixed point")
        require(max(job.first_rate, job.last_rate) < 1, "a rate of 1 in fixed point")
        require(0 <= self.headroom <= WK_FRACTION_BITS, "headroom")
        how.stride, how.headroom = 2 * how.stride, self.headroom
        return self.fixed_kernels

    def use_hot_rows(self, str name, rows):
        """Each call of `train` is to work on local rows of these rows, and merge them when it ends."""
        cdef int number = MATRICES.index(name)
        height = [len(self.buffers[0]), len(self.buffers[0]), self.node_rows, self.ngram_rows][number]
        require(self.matrix(number) != NULL and 0 <= np.min(rows) and np.max(rows) < height, name)
        cdef int32_t[::1] slots = np.zeros(height, np.int32)
        cdef int32_t[::1] origins = np.append(len(rows), rows).astype(np.int32)
        np.asarray(slots)[rows] = 1 + np.arange(len(rows))
        self.hot[number] = wk_local_rows(NULL, &slots[0], &origins[0], False)
        self.buffers += [slots, origins]

    def train(
        self,
        Sample sample not None,
        float first_rate,
        float last_rate,
        uint64_t seed,
        const int32_t[::1] stop,
        dict local_rows=None,
        int job_number=0,
    ):
        """With `LocalRows` for each matrix, by name, only that job's local rows are written to."""
        cdef wk_learning how = self.how
        cdef wk_chunk_job job = self.job
        cdef wk_tally tally
        how.seed, how.stop = seed, &stop[0]
        job.sample, job.first_rate, job.last_rate = sample.sample, first_rate, last_rate
        cdef Py_ssize_t number, hot_rows = 0, job_bytes = wk_chunk_scratch_bytes(&job, how.stride)
        cdef LocalRows given
        for number in range(<int>WK_MATRICES):
            if local_rows is not None and self.matrix(number) != NULL:
                given = local_rows[MATRICES[number]]
                require(given.merging.matrix == self.matrix(number), "local_rows")
                require(0 <= job_number < given.merging.n_jobs, "job")
                how.local_rows[number] = given.jobs[job_number]
                how.local_rows[number].origins[0] = 0
            elif self.hot[number].slots != NULL and first_rate != 0:
                how.local_rows[number] = self.hot[number]
                hot_rows += 1 + self.hot[number].origins[0]
        cdef uint8_t[::1] scratch = np.empty(job_bytes + 8 * hot_rows * how.stride + 64, np.uint8)
        job.scratch = line_aligned(&scratch[0])
        cdef float *copies = <float *>(<char *>job.scratch + job_bytes)
        cdef Py_ssize_t stride = how.stride, to_originals = hot_rows * stride
        cdef const wk_kernels *kernels = self.kernels_now(&how, &job)
        with nogil:
            for number in range(<int>WK_MATRICES):
                if hot_rows != 0 and how.local_rows[number].slots != NULL:
                    how.local_rows[number].rows = copies
                    copies = copy_rows(self.matrix(number), how.local_rows[number], stride)
            memcpy(copies, copies - to_originals, to_originals * sizeof(float))
            kernels.train_chunk(&how, &job, &tally)
            for number in range(<int>WK_MATRICES):
                if how.local_rows[number].on_demand:
                    clear_slots(how.local_rows[number])
                elif how.local_rows[number].slots != NULL:
                    copies = <float *>how.local_rows[number].rows + to_originals
                    kernels.merge_hot_rows(
                        self.matrix(number), &how.local_rows[number], copies, how.width, how.stride
                    )
        return tally.loss, tally.count


cdef void clear_slots(wk_local_rows local_rows) noexcept nogil:
    cdef Py_ssize_t n
    for n in range(1, local_rows.origins[0] + 1):
        local_rows.slots[local_rows.origins[n]] = 0


cdef float *copy_rows(const float *matrix, wk_local_rows local_rows, Py_ssize_t stride) noexcept nogil:
    """Fills the local rows, and returns where they end."""
    cdef Py_ssize_t n
    for n in range(1, local_rows.origins[0] + 1):
        memcpy(<float *>local_rows.rows + n * stride, matrix + local_rows.origins[n] * stride, 4 * stride)
    return <float *>local_rows.rows + (local_rows.origins[0] + 1) * stride


cdef class Episode:
    """The results of `Sample.pairs` for several samples: what one pass of the schedule trains."""

    cdef readonly int buckets
    cdef list parts
    cdef int32_t[:, ::1] starts
    cdef uint64_t[::1] addresses
    cdef int64_t largest_block

    def __cinit__(self, list parts, int buckets):
        self.buckets, self.parts = buckets, parts
        self.starts = np.stack([starts for starts, _ in parts])
        require(self.starts.shape[1] == buckets * buckets + 1, "blocks")
        self.addresses = np.array([pairs.ctypes.data for _, pairs in parts], np.uint64)
        self.largest_block = np.diff(self.starts).sum(axis=0).max()

    cdef int64_t collect(self, int block, wk_pair *pairs) noexcept nogil:
        cdef int64_t count = 0, size
        cdef Py_ssize_t part
        for part in range(self.starts.shape[0]):
            size = self.starts[part, block + 1] - self.starts[part, block]
            memcpy(
                pairs + count,
                <wk_pair *><uintptr_t>self.addresses[part] + self.starts[part, block],
                size * sizeof(wk_pair),
            )
            count += size
        return count

    def train(
        self,
        str instruction_set,
        Schedule schedule not None,
        float[:, :, ::1] inputs,
        float[:, :, ::1] outputs,
        int width,
        const uint32_t[:, :, ::1] tables,
        int negative,
        bint share_noise,
        rates,
        float rate,
        uint64_t seed,
    ):
        """Trains some of the schedule's blocks, and returns their loss and count.

        A shard passes only its own buckets as `inputs` and `outputs`: [shard::shards].

        Buckets may hold what `to_fixed_point` made of them, unless there are `rates`.

        `rates` is None, or factors for the inputs and for the outputs: each None, or by bucket
        and row, for all buckets.
        """
        cdef const float[:, ::1] input_rates, output_rates
        input_rates, output_rates = rates or (None, None)
        cdef const wk_kernels *kernels = kernels_for(instruction_set)
        cdef wk_learning how = learning_for(width, inputs.shape[2], negative, share_noise)
        cdef int shards = self.buckets // <int>inputs.shape[0]
        require(np.shape(inputs) == np.shape(outputs), "matrices")
        require(np.shape(tables) == (self.buckets, inputs.shape[1], 2), "noise tables")
        for factors in rates or ():
            require(factors is None or np.shape(factors) == np.shape(tables)[:2], "rates")
        require(schedule.buckets == self.buckets == shards * inputs.shape[0], "buckets")
        how.stop, how.noise_size = &schedule.stop[0], <int32_t>tables.shape[1]

        cdef int64_t[::1] pairs = np.empty(self.largest_block + 1, np.int64)
        cdef float[::1] scratch = np.empty(2 * WK_MAX_INPUTS * how.stride, np.float32)
        cdef const wk_kernels *fixed_kernels = fixed_kernels_for(instruction_set)
        cdef wk_rows sides[2]
        sides[0] = sides[1] = wk_rows(NULL, inputs.shape[1], how.stride, 0)
        cdef bint integers
        cdef wk_tally tally, total = wk_tally(0, 0)
        cdef wk_block_job job
        job.input_rates = NULL
        job.pairs, job.rate, job.scratch = <wk_pair *>&pairs[0], rate, &scratch[0]
        cdef const wk_block *block
        cdef int a, b
        with nogil:
            while True:
                block = schedule.take(&total)
                if block == NULL:
                    break
                a, b = block.input, block.output
                job.count = self.collect(a * self.buckets + b, <wk_pair *>&pairs[0])
                job.inputs = &inputs[a // shards, 0, 0]
                if input_rates is not None:
                    job.input_rates = &input_rates[a, 0]
                if output_rates is not None:
                    how.output_rates = &output_rates[b, 0]
                how.outputs = &outputs[b // shards, 0, 0]
                how.noise = <const wk_alias *>&tables[b, 0, 0]
                how.seed = random_fork(seed, a * self.buckets + b)
                sides[0].start, sides[1].start = job.inputs, how.outputs
                integers = wk_stay_in_fixed_point(sides, a == b)
                how.stride = sides[0].stride << integers
                (fixed_kernels if integers else kernels).train_block(&how, &job, &tally)
                schedule.finish(block, tally, &total)
        return total.loss, total.count
