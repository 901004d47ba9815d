/* Merging the changes that k copies of one row made, each on its own part of a text.

   Along a direction in which the loss is flat, every copy has covered only a little of the way, and
   the changes add up. Where it curves, every copy has covered all of it, and their sum would
   overshoot k times. With h as the curvature, summed over all their steps, the row takes

       (1 - e^-h) / (k (1 - e^(-h / k))),   or about   (1 + h / 2k) / max(1 + h / 2, h)

   of the sum, and never less than the mean. That is how far one copy would have come on all the text.
   One factor for a whole row will not do: h is a hundred times larger along the mean of
   the other matrix's rows than in most directions.

   h is only an estimate, and is far too low along a word's own topic. The changes d show where that
   matters. Their agreement, |sum of d|^2 / sum of |d|^2, is 1 if they are unrelated and k if they are
   the same, and the row takes at most 2 / agreement of the sum. The first principal direction is left
   out of that: all changes agree there. */
#pragma once

#include "kernels/rows.h"

/* Gram-Schmidt, twice over for the rounding. A row that adds no direction becomes zero. */
static void orthonormalize(float *rows, int width, ptrdiff_t stride) {
    for (int j = 0; j < WK_DIRECTIONS; j++) {
        float *row = rows + j * stride;
        const float before = dot_rows(row, row, width);
        for (int pass = 0; pass < 2; pass++)
            for (const float *earlier = rows; earlier < row; earlier += stride)
                add_row(row, earlier, -dot_rows(row, earlier, width), width);
        const float after = dot_rows(row, row, width);
        scale_row(row, after > 1e-10f * before ? 1 / sqrtf(after) : 0, width);
    }
}

/* By orthogonal iteration. LAPACK would round differently from machine to machine. `scratch` holds
   WK_DIRECTIONS rows, and `count` is at least that. */
static void find_spectrum(const float *rows, int32_t count, float *scratch, const wk_spectrum *s) {
    enum { ITERATIONS = 4 };
    const ptrdiff_t stride = s->stride;
    const size_t bytes = WK_DIRECTIONS * (size_t)stride * sizeof(float);
    memset(scratch, 0, bytes);
    float rest = 0;
    for (int32_t n = 0; n < count; n++) {
        add_row(scratch + n % WK_DIRECTIONS * stride, rows + n * stride, 1, s->width);
        rest += dot_rows(rows + n * stride, rows + n * stride, s->width) / (float)count;
    }
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        orthonormalize(memcpy(s->directions, scratch, bytes), s->width, stride);
        memset(scratch, 0, bytes);
        memset(s->variances, 0, WK_DIRECTIONS * sizeof(float));
        for (const float *row = rows; row < rows + count * stride; row += stride)
            for (int j = 0; j < WK_DIRECTIONS; j++) {
                const float along = dot_rows(row, s->directions + j * stride, s->width);
                add_row(scratch + j * stride, row, along / (float)count, s->width);
                s->variances[j] += along * along / (float)count;
            }
    }
    for (int j = 0; j < WK_DIRECTIONS; j++) rest -= s->variances[j];
    const int others = s->width > WK_DIRECTIONS ? s->width - WK_DIRECTIONS : 1;
    s->variances[WK_DIRECTIONS] = fmaxf(rest, 0) / (float)others;
}

/* `lag` is 1, or more if the copies train on before they hear of the merge. They then correct the
   same error once more, so less of it may be taken each time. */
INLINE float merged_share(float h, float copies, float lag) {
    const float share = (1 + h / (2 * copies)) / (lag * h > 1 + h / 2 ? lag * h : 1 + h / 2);
    return share * copies > 1 ? share : 1 / copies;
}

INLINE float square_but_first(const float *row, const wk_spectrum *s) {
    const float along = dot_rows(row, s->directions, s->width);
    return fmaxf(0, dot_rows(row, row, s->width) - along * along);
}

/* Adds a copy's change to the sum, unless it is the sum. Returns its part of `squares` below. */
static float add_copy(float *sum, const float *change, const wk_spectrum *s) {
    if (sum != change) add_row(sum, change, 1, s->width);
    return square_but_first(change, s);
}

/* Turns the sum of the copies' changes into the merged change. h = curvature * variance. */
static void damp_change(float *sum, int32_t copies, float squares, float curvature, float lag,
                        const wk_spectrum *s) {
    if (copies < 2) return;
    float usual = merged_share(curvature * s->variances[WK_DIRECTIONS], (float)copies, lag);
    const float together = square_but_first(sum, s);
    if (usual * together > 2 * squares) usual = fmaxf(2 * squares / together, 1 / (float)copies);
    float excess[WK_DIRECTIONS];
    int count = 0;
    for (; count < WK_DIRECTIONS; count++) {
        const float share = merged_share(curvature * s->variances[count], (float)copies, lag);
        if (count && share > 0.95f * usual) break; /* later directions are flatter still */
        excess[count] = (usual - share) * dot_rows(sum, s->directions + count * s->stride, s->width);
    }
    scale_row(sum, usual, s->width);
    for (int j = 0; j < count; j++) add_row(sum, s->directions + j * s->stride, -excess[j], s->width);
}

/* Parts take rows in runs, so that they share no cache line of the tables. */
INLINE bool is_in_part(const wk_merge_job *job, int32_t row) {
    return random_below(((uint64_t)row >> 4) * RANDOM_STEP, job->parts) == job->part;
}

enum { COPIES_AT_ONCE = 1024, COPIES_AHEAD = 8 };

/* The numbers of those of the next local rows, from `first` on, that are in the job's part. */
INLINE int own_copies(const wk_merge_job *job, const wk_local_rows *local_rows, int32_t first, int32_t *own) {
    int count = 0;
    for (int32_t n = first; n < first + COPIES_AT_ONCE && n <= local_rows->origins[0]; n++) {
        own[count] = n;
        count += is_in_part(job, local_rows->origins[n]);
    }
    return count;
}

/* The last of a row's local rows finishes it. */
INLINE void merge_local_row(const wk_merge_job *job, int32_t row, float *local_row, const wk_spectrum *s) {
    wk_merging_row *merging = job->rows + row;
    float *shared = job->matrix + (ptrdiff_t)row * s->stride, *sum = merging->sum;
    const int32_t copies = merging->copies;
    if (copies == 1) {
        memcpy(shared, local_row, (size_t)s->stride * sizeof(float));
    } else {
        add_row(local_row, shared, -1, s->width);
        merging->squares += add_copy(sum, local_row, s);
    }
    if (--merging->left) return;
    if (copies > 1 && dot_rows(sum, sum, s->width) != 0) { /* a frozen row keeps its bytes */
        const float expected = job->exposure * job->curvatures[row];
        const float curvature = fmaxf(expected, (float)copies * job->least_curvature);
        damp_change(sum, copies, merging->squares, curvature, 1, s);
        add_row(shared, sum, 1, s->width);
    }
    *merging = (wk_merging_row){NULL, 0, 0, 0};
}

static void merge_local_rows(const wk_merge_job *job, const wk_spectrum *s) {
    const unsigned denormals = flush_denormals();
    const ptrdiff_t stride = s->stride;
    int32_t own[COPIES_AT_ONCE];
    for (const wk_local_rows *local_rows = job->jobs; local_rows < job->jobs + job->n_jobs; local_rows++)
        for (int32_t first = 1; first <= local_rows->origins[0]; first += COPIES_AT_ONCE)
            for (int i = 0, count = own_copies(job, local_rows, first, own); i < count; i++) {
                if (i + 4 * COPIES_AHEAD < count)
                    prefetch(job->rows + local_rows->origins[own[i + 4 * COPIES_AHEAD]]);
                wk_merging_row *merging = job->rows + local_rows->origins[own[i]];
                merging->sum = merging->copies ? merging->sum : (float *)local_rows->rows + own[i] * stride;
                merging->left = ++merging->copies;
            }
    for (const wk_local_rows *local_rows = job->jobs; local_rows < job->jobs + job->n_jobs; local_rows++)
        for (int32_t first = 1; first <= local_rows->origins[0]; first += COPIES_AT_ONCE)
            for (int i = 0, count = own_copies(job, local_rows, first, own); i < count; i++) {
                if (i + 2 * COPIES_AHEAD < count) {
                    const int32_t later = local_rows->origins[own[i + 2 * COPIES_AHEAD]];
                    const int32_t soon = local_rows->origins[own[i + COPIES_AHEAD]];
                    prefetch(job->rows + later), prefetch_to_read(job->curvatures + later);
                    prefetch_row(job->matrix + soon * stride, s->width);
                    prefetch_row((float *)local_rows->rows + own[i + COPIES_AHEAD] * stride, s->width);
                    if (job->rows[soon].left < job->rows[soon].copies)
                        prefetch_row(job->rows[soon].sum, s->width);
                }
                merge_local_row(job, local_rows->origins[own[i]], (float *)local_rows->rows + own[i] * stride, s);
            }
    restore_denormals(denormals);
}
