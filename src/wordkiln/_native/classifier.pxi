# The classifier's training kernel. The caller vouches that ids, rows and labels are in range.


cdef extern from "kernels.h" nogil:
    enum: WK_MAX_WORD_NGRAM

    ctypedef enum wk_label_objective:
        pass

    ctypedef struct wk_bucket_group:
        pass

    ctypedef struct wk_ngrams:
        int32_t longest, first_row
        uint32_t buckets
        const wk_bucket_group *groups

    ctypedef struct wk_texts:
        const int32_t *ids
        const int64_t *starts
        int32_t end_id
        const uint32_t *hashes
        const int64_t *row_starts
        const int32_t *rows
        wk_ngrams ngrams

    ctypedef struct wk_replay:
        const int64_t *starts
        const int32_t *rows
        int32_t most_rows, n_outputs
        float *inputs
        float *outputs

    ctypedef struct wk_classifier_job:
        wk_texts texts
        wk_replay replay
        const int64_t *label_starts
        const int32_t *labels
        const int64_t *order
        int64_t count
        int32_t width, stride, n_labels
        float *inputs
        float *outputs
        const float *input_rates
        wk_label_objective objective
        const int64_t *path_starts
        const int32_t *paths
        const float *biases
        int32_t negative, n_noise
        const int32_t *noise
        float first_rate, last_rate, dropout
        uint64_t seed
        const int32_t *stop
        float *means
        int32_t *rows
        int32_t *candidates
        float *floats

    int64_t wk_survey_texts(const wk_texts *, int64_t, float *)


LABEL_OBJECTIVES = ("softmax", "hierarchical", "one-vs-all")


cdef wk_texts texts_from(texts) except *:
    """`texts` is a `models.classifier.texts.Texts`. It must outlive the result."""
    cdef const int32_t[::1] ids = texts.ids, rows = texts.rows
    cdef const int64_t[::1] starts = texts.starts, row_starts = texts.row_starts
    cdef const uint32_t[::1] hashes = texts.hashes
    cdef wk_texts found
    require(starts[starts.shape[0] - 1] == ids.shape[0], "texts")
    require(row_starts.shape[0] == hashes.shape[0] + 1, "rows of ids")
    require(1 <= texts.word_ngrams <= (WK_MAX_WORD_NGRAM if texts.buckets else 1), "word n-grams")
    memset(&found, 0, sizeof(found))
    found.ids, found.starts, found.end_id = &ids[0], &starts[0], <int32_t>hashes.shape[0] - 1
    found.hashes, found.row_starts, found.rows = &hashes[0], &row_starts[0], &rows[0]
    found.ngrams.longest, found.ngrams.buckets = texts.word_ngrams, texts.buckets
    return found


def count_word_ngrams(texts, float[::1] counts):
    cdef wk_texts found = texts_from(texts)
    cdef int64_t count = len(texts.starts) - 1
    require(counts.shape[0] == found.ngrams.buckets, "counts")
    with nogil:
        wk_survey_texts(&found, count, &counts[0])


cdef class ClassifierKernel:
    """Trains on padded matrices, in place. Any number of threads may call `train`."""

    cdef const wk_kernels *kernels
    cdef wk_classifier_job job
    cdef int64_t most_rows
    cdef int64_t n_inputs
    cdef list buffers

    def __cinit__(
        self,
        str instruction_set,
        str objective,
        texts,
        const uint32_t[:, ::1] groups,
        int32_t first_row,
        const int64_t[::1] label_starts,
        const int32_t[::1] labels,
        int width,
        float[:, ::1] inputs,
        const float[::1] input_rates not None,
        float[:, ::1] outputs,
        const int64_t[::1] path_starts,
        const int32_t[::1] paths,
        const float[::1] biases not None,
    ):
        cdef wk_classifier_job *job = &self.job
        cdef int64_t count = len(texts.starts) - 1
        self.kernels = kernels_for(instruction_set)
        job.objective = <wk_label_objective><int>LABEL_OBJECTIVES.index(objective)
        job.texts = texts_from(texts)
        require(32 * groups.shape[0] >= job.texts.ngrams.buckets and groups.shape[1] == 2, "groups")
        job.texts.ngrams.groups = <const wk_bucket_group *>&groups[0, 0]
        job.texts.ngrams.first_row = first_row
        require(label_starts.shape[0] == count + 1, "labels")
        job.label_starts, job.labels = &label_starts[0], &labels[0]
        job.width, job.stride = width, <int32_t>inputs.shape[1]
        require(0 < width <= job.stride == outputs.shape[1], "widths")
        require(job.stride % LINE_FLOATS == 0, "row padding")
        job.inputs, job.input_rates = &inputs[0, 0], rates_for(input_rates, inputs.shape[0])
        job.outputs, job.n_labels = &outputs[0, 0], <int32_t>outputs.shape[0]
        require(path_starts.shape[0] == job.n_labels + 1, "paths")
        job.path_starts, job.paths = &path_starts[0], &paths[0]
        self.buffers = [texts, groups, label_starts, labels, inputs, input_rates, outputs]
        require(biases.shape[0] == job.n_labels, "biases")
        job.biases, self.n_inputs = &biases[0], inputs.shape[0]
        self.buffers += [path_starts, paths, biases]
        with nogil:
            self.most_rows = wk_survey_texts(&job.texts, count, NULL)

    def sample_labels(self, int32_t negative, const int32_t[::1] noise not None):
        """From now on, score only a text's own labels and `negative` draws from `noise`."""
        require(negative > 0 and noise.shape[0] > 0, "noise")
        self.job.negative, self.job.n_noise, self.job.noise = negative, <int32_t>noise.shape[0], &noise[0]
        self.buffers.append(noise)

    def replay(
        self,
        const int64_t[::1] starts,
        const int32_t[::1] rows,
        int32_t most_rows,
        float[:, ::1] inputs,
        float[:, ::1] outputs,
        int32_t n_outputs,
    ):
        """From now on, the text -1 - k is a made-up one of label k. See wk_replay."""
        cdef wk_replay *replay = &self.job.replay
        require(most_rows > 0 and starts[starts.shape[0] - 1] == rows.shape[0], "rows to replay")
        require(inputs.shape[1] == outputs.shape[1] == self.job.stride, "widths")
        require(inputs.shape[0] == self.n_inputs and outputs.shape[0] == self.job.n_labels, "rows")
        replay.starts, replay.rows, replay.most_rows = &starts[0], &rows[0], most_rows
        replay.inputs, replay.outputs, replay.n_outputs = &inputs[0, 0], &outputs[0, 0], n_outputs
        self.most_rows = max(self.most_rows, most_rows)
        self.buffers += [starts, rows, inputs, outputs]

    def hidden(self, const int64_t[::1] texts):
        """The padded mean row of each text."""
        means, go_on = np.zeros((texts.shape[0], self.job.stride), np.float32), np.zeros(1, np.int32)
        self.train(texts, 0, 0, 0, 0, go_on, means)
        return means

    def train(
        self,
        const int64_t[::1] order,
        float first_rate,
        float last_rate,
        float dropout,
        uint64_t seed,
        const int32_t[::1] stop,
        float[:, ::1] means=None,
    ):
        cdef wk_classifier_job job = self.job
        cdef wk_tally tally
        cdef int32_t[::1] rows = np.empty(self.most_rows + 1, np.int32)
        cdef Py_ssize_t most_labels = job.n_labels + job.negative
        cdef int32_t[::1] candidates = np.empty(most_labels, np.int32)
        cdef float[::1] floats = np.empty(3 * (job.stride + LINE_FLOATS) + 2 * most_labels, np.float32)
        job.rows, job.candidates, job.floats = &rows[0], &candidates[0], <float *>line_aligned(&floats[0])
        job.order, job.count, job.seed, job.stop = &order[0], order.shape[0], seed, &stop[0]
        job.first_rate, job.last_rate, job.dropout = first_rate, last_rate, dropout
        job.means = NULL if means is None else &means[0, 0]
        with nogil:
            self.kernels.train_classifier(&job, &tally)
        return tally.loss, tally.count
