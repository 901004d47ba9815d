# Merging what copies of rows have learned. See csrc/merge.h.


cdef extern from "kernels.h" nogil:
    enum: WK_DIRECTIONS

    ctypedef struct wk_local_rows:
        void *rows
        int32_t *slots
        int32_t *origins
        bint on_demand

    ctypedef struct wk_spectrum:
        int32_t width, stride
        float *directions
        float *variances

    ctypedef struct wk_merging_row:
        pass

    ctypedef struct wk_merge_job:
        float *matrix
        const wk_local_rows *jobs
        int32_t n_jobs, part, parts
        const float *curvatures
        float exposure, least_curvature
        wk_merging_row *rows


cdef class Spectrum:
    """The principal directions of some padded rows, and the mean square along each."""

    cdef const wk_kernels *kernels
    cdef wk_spectrum spectrum
    cdef readonly object directions, variances

    def __cinit__(self, str instruction_set, const float[:, ::1] rows, int width):
        cdef int32_t count = <int32_t>rows.shape[0], stride = <int32_t>rows.shape[1]
        require(0 < width <= stride and stride % LINE_FLOATS == 0 and count > 0, "rows")
        self.kernels = kernels_for(instruction_set)
        self.directions = np.empty((WK_DIRECTIONS, stride), np.float32)
        self.variances = np.empty(WK_DIRECTIONS + 1, np.float32)
        cdef float[:, ::1] directions = self.directions, scratch = np.empty_like(self.directions)
        cdef float[::1] variances = self.variances
        self.spectrum = wk_spectrum(width, stride, &directions[0, 0], &variances[0])
        with nogil:
            self.kernels.find_spectrum(&rows[0, 0], count, &scratch[0, 0], &self.spectrum)

    def merged(
        self,
        const int8_t[:, ::1] changes,
        const int32_t[::1] rows,
        const float[::1] curvatures,
        float lag,
    ):
        """One change for each row, from those of its copies: changes[n] is one of row rows[n]'s."""
        cdef Py_ssize_t n, height = curvatures.shape[0], width = self.spectrum.width
        require_rows(rows, height)
        require(changes.shape[0] == rows.shape[0] and changes.shape[1] == UNIT_BYTES + width, "changes")
        cdef float[:, ::1] sums = np.zeros((height + 1, self.spectrum.stride), np.float32)
        cdef float[::1] squares = np.zeros(height, np.float32)
        cdef int32_t[::1] copies = np.zeros(height, np.int32)
        cdef int8_t[:, ::1] merged = np.empty((height, UNIT_BYTES + width), np.int8)
        cdef float *row = &sums[height, 0]
        with nogil:
            for n in range(rows.shape[0]):
                memset(row, 0, 4 * width)
                add_packed(row, &changes[n, 0], 1, width)
                squares[rows[n]] += self.kernels.add_copy(&sums[rows[n], 0], row, &self.spectrum)
                copies[rows[n]] += 1
            for n in range(height):
                row = &sums[n, 0]
                self.kernels.damp_change(
                    row, copies[n], squares[n], curvatures[n], lag, &self.spectrum
                )
                pack(&merged[n, 0], row, width)
        return np.asarray(merged)


cdef class LocalRows:
    """Several jobs' local rows of the rows of one padded matrix, which stays as it is until `merge`.

    Job j keeps them in `rows[j]`. The caller vouches that this has room for all, and one more.
    """

    cdef wk_local_rows *jobs
    cdef wk_merge_job merging
    cdef Py_ssize_t stride
    cdef list buffers

    def __cinit__(self, float[:, ::1] matrix, float[:, :, ::1] rows, const float[::1] curvatures):
        cdef Py_ssize_t job, count = rows.shape[0], height = matrix.shape[0]
        require(rows.shape[2] == matrix.shape[1] and curvatures.shape[0] == height, "local_rows")
        cdef int32_t[:, ::1] slots = np.zeros((count, height), np.int32)
        cdef int32_t[:, ::1] origins = np.zeros((count, rows.shape[1]), np.int32)
        cdef uint8_t[::1] scratch = np.zeros(height * sizeof(wk_merging_row), np.uint8)
        cdef uint8_t[::1] jobs = np.empty(count * sizeof(wk_local_rows), np.uint8)
        self.jobs, self.stride = <wk_local_rows *>&jobs[0], matrix.shape[1]
        for job in range(count):
            self.jobs[job] = wk_local_rows(&rows[job, 0, 0], &slots[job, 0], &origins[job, 0], True)
        self.merging.matrix, self.merging.curvatures = &matrix[0, 0], &curvatures[0]
        self.merging.jobs, self.merging.n_jobs = self.jobs, <int32_t>count
        self.merging.rows = <wk_merging_row *>&scratch[0]
        self.buffers = [matrix, rows, curvatures, slots, origins, scratch, jobs]

    def merge(
        self, int jobs, int part, int parts, Spectrum spectrum not None, exposure, least_curvature
    ):
        """Call it once for each part, on any threads, after the first `jobs` have each trained."""
        require(0 < jobs <= self.merging.n_jobs and 0 <= part < parts, "jobs")
        require(spectrum.spectrum.stride == self.stride, "row padding")
        cdef wk_merge_job job = self.merging
        job.n_jobs, job.part, job.parts = jobs, part, parts
        job.exposure, job.least_curvature = exposure, least_curvature
        with nogil:
            spectrum.kernels.merge_local_rows(&job, &spectrum.spectrum)
