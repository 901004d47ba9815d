# The doc2vec kernels, on the matrices of a ChunkKernel. Its "skipgram" is PV-DBOW, and CBOW PV-DM.


cdef extern from "kernels.h" nogil:
    enum:
        WK_CBOW_LANES
        WK_DOCUMENT_SCRATCH_ROWS

    ctypedef struct wk_documents_job:
        float *documents
        const int64_t *tag_starts
        const int32_t *tag_rows
        int32_t most_parts
        float **parts


# Texts that take each epoch together. They meet the same noise words, which so stay in the cache.
cdef Py_ssize_t TEXTS_AT_ONCE = 8


cdef class DocumentKernel:
    """Trains samples of one text. Its sentence s ends at `ends[s]`, and belongs to the documents
    `tag_rows[tag_starts[s]:tag_starts[s + 1]]`. Any number of threads may call `train`."""

    cdef ChunkKernel words
    cdef float[:, ::1] documents
    cdef object ends
    cdef const int64_t[::1] tag_starts
    cdef const int32_t[::1] tag_rows
    cdef int32_t most_tags

    def __cinit__(self, ChunkKernel words not None, documents, ends, tag_starts, tag_rows):
        self.words, self.documents, self.ends = words, documents, ends
        self.tag_starts, self.tag_rows = tag_starts, tag_rows
        require(documents.shape[1] == words.how.stride and words.job.ngrams == NULL, "documents")
        require(len(tag_starts) == len(ends) + 1 and np.diff(tag_starts).min() >= 0, "tag starts")
        require(0 <= tag_starts[0] and tag_starts[len(ends)] <= len(tag_rows), "tag starts")
        require(0 <= tag_rows.min() and tag_rows.max() < len(documents), "tag rows")
        self.most_tags = np.diff(tag_starts).max()

    def train(
        self,
        Sample sample not None,
        float first_rate,
        float last_rate,
        uint64_t seed,
        const int32_t[::1] stop,
        bint adds_skipgram=False,
        dict local_rows=None,
        int job_number=0,
    ):
        """With `LocalRows` for the matrices that it trains, only that job's local rows are written to."""
        cdef wk_learning how = self.words.how
        cdef wk_chunk_job job = self.words.job
        cdef wk_documents_job documents
        cdef wk_tally tally, of_words = wk_tally(0, 0)
        cdef Py_ssize_t number, sentence = self.ends.searchsorted(sample.first_id)
        how.seed, how.stop = seed, &stop[0]
        job.sample, job.first_rate, job.last_rate = sample.sample, first_rate, last_rate
        documents.documents, documents.tag_rows = &self.documents[0, 0], &self.tag_rows[0]
        documents.tag_starts = &self.tag_starts[sentence]
        documents.most_parts = 2 * sample.sample.window + self.most_tags
        cdef Py_ssize_t size = wk_chunk_scratch_bytes(&job, how.stride)
        size = max(size, 4 * WK_DOCUMENT_SCRATCH_ROWS * how.stride)
        cdef uint8_t[::1] scratch = np.empty(size + 64, np.uint8)
        cdef uintptr_t[::1] parts = np.empty(WK_CBOW_LANES * documents.most_parts, np.uintp)
        job.scratch, documents.parts = line_aligned(&scratch[0]), <float **>&parts[0]
        cdef LocalRows given
        cdef float *matrix
        for number, name in enumerate(("inputs", "outputs", "nodes", "documents")):
            if local_rows is not None and name in local_rows:
                given = local_rows[name]
                matrix = &self.documents[0, 0] if name == "documents" else self.words.matrix(number)
                require(given.merging.matrix == matrix, "local_rows")
                require(0 <= job_number < given.merging.n_jobs, "job")
                how.local_rows[number] = given.jobs[job_number]
                how.local_rows[number].origins[0] = 0
        cdef const wk_kernels *kernels = self.words.kernels_now(&how, &job)
        with nogil:
            kernels.train_documents(&how, &job, &documents, &tally)
            if adds_skipgram:
                how.seed = random_fork(seed, 0)
                kernels.train_chunk(&how, &job, &of_words)
            for number in range(<int>WK_MATRICES):
                if how.local_rows[number].on_demand:
                    clear_slots(how.local_rows[number])
        return tally.loss + of_words.loss, tally.count + of_words.count


def fit_documents(
    ChunkKernel words not None,
    float[:, ::1] vectors,
    const int32_t[::1] ids,
    const int64_t[::1] bounds,
    const uint32_t[:, ::1] entries,
    int32_t window,
    str kind,
    const float[::1] rates,
    uint64_t seed,
    const int32_t[::1] stop,
):
    """Fits row n of `vectors` to ids[bounds[n]:bounds[n + 1]]. Epoch e goes from rates[e] to
    rates[e + 1]. A row depends on its own text alone, and the model is only read."""
    lengths = np.diff(bounds)
    require(np.shape(vectors) == (len(lengths), words.how.stride), "vectors")
    require(bounds[0] >= 0 and bounds[len(lengths)] <= ids.shape[0], "bounds")
    require(lengths.min() > 0 and lengths.max() < 2**30, "bounds")
    require(entries.shape[1] == 2 and 0 < window < 2**20 and kind != "sentence", "windows")
    cdef wk_learning how = words.how
    cdef wk_chunk_job job = words.job
    cdef wk_chunk chunk
    how.stop = &stop[0]
    chunk.ids, chunk.length, chunk.begin, chunk.end = &ids[0], ids.shape[0], 0, lengths.max()
    chunk.entries, chunk.window = <const wk_entry *>&entries[0, 0], window
    chunk.kind = <wk_window_kind><int>WINDOW_KINDS.index(kind)
    cdef int32_t[::1] kept = np.empty(wk_sample_capacity(&chunk), np.int32)
    cdef float[::1] scratch = np.empty((WK_DOCUMENT_SCRATCH_ROWS + 1) * how.stride, np.float32)
    cdef uintptr_t[::1] parts = np.empty(2 * window + 1, np.uintp)
    job.scratch = line_aligned(&scratch[0])
    cdef Py_ssize_t first = 0, epoch, text
    with nogil:
        while first < vectors.shape[0] and not stop[0]:
            for epoch in range(rates.shape[0] - 1):
                chunk.seed = random_fork(seed, epoch)
                how.seed = random_fork(chunk.seed, 2)
                job.first_rate, job.last_rate = rates[epoch], rates[epoch + 1]
                for text in range(first, min(first + TEXTS_AT_ONCE, vectors.shape[0])):
                    chunk.begin, chunk.end = bounds[text], bounds[text + 1]
                    job.sample = wk_subsample(&chunk, &kept[0])
                    words.kernels.fit_document(&how, &job, &vectors[text, 0], <float **>&parts[0])
            first += TEXTS_AT_ONCE
