// sources: csrc/dispatch.c csrc/noise.c csrc/windows.c csrc/isa/scalar.c csrc/isa/sse2.c csrc/isa/avx2.c csrc/isa/avx512.c csrc/isa/neon.c csrc/fixed_point.c csrc/isa/scalar_fixed.c csrc/isa/sse2_fixed.c csrc/isa/avx2_fixed.c csrc/isa/avx512_fixed.c csrc/isa/neon_fixed.c
/* Merges random copies of rows with every instruction set that this processor has. */
#include "fuzzing.h"
#include "kernels.h"

enum { MOST_JOBS = 4 };

static const char *const SETS[] = {"scalar", "sse2", "avx2", "avx512", "neon"};

/* The kernels load whole vectors, so a row is padded with zeros. */
static float *random_rows(int count, int width, int stride) {
    float *rows = ZEROS(float, count * stride);
    for (int n = 0; n < count; n++)
        for (int i = 0; i < width; i++) rows[n * stride + i] = (float)(below(19) - 9);
    return rows;
}

static float *copy_of(const float *values, int count) {
    return memcpy(ZEROS(float, count), values, sizeof(float) * (size_t)count);
}

static double dot(const float *a, const float *b, int width) {
    double sum = 0;
    for (int i = 0; i < width; i++) sum += (double)a[i] * b[i];
    return sum;
}

static wk_spectrum checked_spectrum(const wk_kernels *kernels, int width, int stride) {
    const int count = 1 + below(40);
    const wk_spectrum s = {width, stride, ZEROS(float, WK_DIRECTIONS * stride),
                           ZEROS(float, WK_DIRECTIONS + 1)};
    float *scratch = ZEROS(float, WK_DIRECTIONS * stride);
    kernels->find_spectrum(random_rows(count, width, stride), count, scratch, &s);
    for (int j = 0; j < WK_DIRECTIONS; j++) {
        const float *direction = s.directions + j * stride;
        const double square = dot(direction, direction, width);
        CHECK(square == 0 || fabs(square - 1) < 1e-3);
        CHECK(s.variances[j] >= 0);
    }
    return s;
}

/* Copies of some of the rows, each changed a little. `copies` counts them by row. */
static wk_local_rows random_local_rows(const float *matrix, int height, const wk_spectrum *s, int *copies) {
    const int count = below(height + 1), first = below(height);
    const wk_local_rows local_rows = {random_rows(count + 1, s->width, s->stride), NULL,
                              ZEROS(int32_t, count + 1), 1};
    local_rows.origins[0] = count;
    for (int n = 1; n <= count; n++) {
        const int row = local_rows.origins[n] = (first + n) % height;
        copies[row]++;
        for (int i = 0; i < s->width; i++)
            ((float *)local_rows.rows)[n * s->stride + i] += matrix[row * s->stride + i];
    }
    return local_rows;
}

/* Merging destroys the local rows, so this works on copies of them. */
static float *merged(const wk_kernels *kernels, wk_merge_job job, int height, const wk_spectrum *s) {
    wk_local_rows jobs[MOST_JOBS];
    for (int j = 0; j < job.n_jobs; j++) {
        jobs[j] = job.jobs[j];
        jobs[j].rows = copy_of(jobs[j].rows, (jobs[j].origins[0] + 1) * s->stride);
    }
    job.jobs = jobs, job.matrix = copy_of(job.matrix, height * s->stride);
    for (job.part = 0; job.part < job.parts; job.part++) kernels->merge_local_rows(&job, s);
    for (int row = 0; row < height; row++) CHECK(!job.rows[row].copies && !job.rows[row].sum);
    return job.matrix;
}

static void check_local_rows(const wk_kernels *kernels, const wk_spectrum *s) {
    const int height = 1 + below(below(20) ? 40 : 1500), stride = s->stride;
    int *copies = ZEROS(int, height);
    float *matrix = random_rows(height, s->width, stride), *curvatures = ZEROS(float, height);
    for (int row = 0; row < height; row++) curvatures[row] = (float)below(100) / 1000;
    wk_local_rows jobs[MOST_JOBS];
    wk_merge_job job = {matrix, jobs, 1 + below(MOST_JOBS), 0, 1, curvatures,
                        (float)below(10), 0.001f, ZEROS(wk_merging_row, height)};
    for (int j = 0; j < job.n_jobs; j++) jobs[j] = random_local_rows(matrix, height, s, copies);

    const float *whole = merged(kernels, job, height, s);
    job.parts = 2 + below(4);
    CHECK(!memcmp(whole, merged(kernels, job, height, s), sizeof(float) * (size_t)(height * stride)));

    /* A row moves the way of the sum of its changes, and no further. One copy is taken as it is. */
    float *sums = ZEROS(float, height * stride), *moved = ZEROS(float, stride);
    for (int j = 0; j < job.n_jobs; j++)
        for (int n = 1; n <= jobs[j].origins[0]; n++)
            for (int i = 0, at = jobs[j].origins[n] * stride; i < stride; i++)
                sums[at + i] += ((float *)jobs[j].rows)[n * stride + i] - matrix[at + i];
    for (int row = 0; row < height; row++) {
        const float *sum = sums + row * stride;
        for (int i = 0; i < stride; i++) moved[i] = whole[row * stride + i] - matrix[row * stride + i];
        const double size = dot(sum, sum, stride);
        CHECK(dot(moved, moved, stride) <= 1.01 * size);
        CHECK(dot(moved, sum, stride) * copies[row] >= 0.99 * size);
    }
}

/* Where nothing curves and the changes are unrelated, they add up. */
static void check_damping(const wk_kernels *kernels, const wk_spectrum *s) {
    float *sum = ZEROS(float, s->stride);
    const float *change = random_rows(1, s->width, s->stride);
    const float squares = kernels->add_copy(sum, change, s);
    kernels->damp_change(sum, 2, squares, 0, 1, s);
    for (int i = 0; i < s->stride; i++) CHECK(fabsf(sum[i] - change[i]) < 1e-3f);
}

/* If no other thread has changed a row, it takes the whole of this thread's change. */
static void check_hot_rows(const wk_kernels *kernels, const wk_spectrum *s) {
    const int height = 1 + below(30), stride = s->stride;
    float *matrix = random_rows(height, s->width, stride);
    const wk_local_rows local_rows = random_local_rows(matrix, height, s, ZEROS(int, height));
    const int size = (local_rows.origins[0] + 1) * stride;
    float *originals = ZEROS(float, size);
    const float *trained = copy_of(local_rows.rows, size);
    for (int at = stride; at < size; at++)
        originals[at] = matrix[local_rows.origins[at / stride] * stride + at % stride];
    kernels->merge_hot_rows(matrix, &local_rows, originals, s->width, stride);
    for (int at = stride; at < size; at++)
        CHECK(matrix[local_rows.origins[at / stride] * stride + at % stride] == trained[at]);
}

static void one_round(void) {
    const wk_kernels *kernels = NULL;
    while (!kernels) kernels = wk_kernels_for(SETS[below(5)]);
    const int width = 1 + below(70), stride = (width + 15) / 16 * 16;
    const wk_spectrum spectrum = checked_spectrum(kernels, width, stride);
    check_local_rows(kernels, &spectrum);
    check_damping(kernels, &spectrum);
    check_hot_rows(kernels, &spectrum);
}
