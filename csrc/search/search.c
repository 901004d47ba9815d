#include "search/search.h"

#include <float.h>
#include <math.h>

#include "search/heap.h"

/* Few scores beat the best so far. So each run of scores is first only compared, in a loop without
 * branches that compilers vectorize, and looked at one by one if any of them does. */
enum { RUN = 128, LANES = 8 };

int64_t wk_inverse_norms(const float *matrix, int64_t rows, int64_t width, float *inverse) {
    for (int64_t row = 0; row < rows; row++) {
        const float *values = matrix + row * width;
        double lanes[LANES] = {0}, sum = 0; /* in float, squares could overflow or vanish */
        int64_t i = 0;
        for (; i + LANES <= width; i += LANES)
            for (int lane = 0; lane < LANES; lane++)
                lanes[lane] += (double)values[i + lane] * values[i + lane];
        for (; i < width; i++) sum += (double)values[i] * values[i];
        for (int lane = 0; lane < LANES; lane++) sum += lanes[lane];
        if (!(sum <= DBL_MAX)) return row;
        double norm = sqrt(sum);
        inverse[row] = norm >= FLT_MIN ? (float)(1 / norm) : 0;
    }
    return -1;
}

void wk_keep_best(const float *scores, int64_t queries, int64_t columns, const float *scales,
                  int64_t first_row, int64_t k, float *best_scores, int64_t *best_rows) {
    for (int64_t query = 0; query < queries; query++) {
        const float *own = scores + query * columns;
        float *heap = best_scores + query * k;
        for (int64_t start = 0; start < columns; start += RUN) {
            int64_t end = start + RUN < columns ? start + RUN : columns;
            if (end - start == RUN) {
                float worst = heap[0];
                int better = 0;
                for (int j = 0; j < RUN; j++) better += own[start + j] * scales[start + j] > worst;
                if (!better) continue;
            }
            for (int64_t j = start; j < end; j++)
                if (own[j] * scales[j] > heap[0])
                    replace_worst(heap, best_rows + query * k, k, own[j] * scales[j], first_row + j);
        }
    }
}

static inline float cos_add(float a, float b, float c) { return b - a + c; }

/* Levy and Goldberg 2014, with each cosine moved into [0, 1]. */
static inline float cos_mul(float a, float b, float c) {
    return (1 + b) * (1 + c) / (2 * (1 + a) + 4e-6f);
}

static int any_beats(const float *a, const float *b, const float *c, int multiply, float best) {
    int better = 0;
    if (multiply)
        for (int j = 0; j < RUN; j++) better += cos_mul(a[j], b[j], c[j]) > best;
    else
        for (int j = 0; j < RUN; j++) better += cos_add(a[j], b[j], c[j]) > best;
    return better;
}

void wk_answer_analogies(const float *cosines, int64_t columns, const int32_t *spellings,
                         const int32_t *questions, const int32_t *excluded, int64_t count,
                         int multiply, float *best_scores, int32_t *best_spellings) {
    for (int64_t q = 0; q < count; q++) {
        const float *a = cosines + questions[3 * q] * columns;
        const float *b = cosines + questions[3 * q + 1] * columns;
        const float *c = cosines + questions[3 * q + 2] * columns;
        const int32_t *own = excluded + 3 * q;
        for (int64_t start = 0; start < columns; start += RUN) {
            int64_t end = start + RUN < columns ? start + RUN : columns;
            if (end - start == RUN &&
                !any_beats(a + start, b + start, c + start, multiply, best_scores[q]))
                continue;
            for (int64_t j = start; j < end; j++) {
                float score = multiply ? cos_mul(a[j], b[j], c[j]) : cos_add(a[j], b[j], c[j]);
                int32_t word = spellings[j];
                if (score > best_scores[q] && word != own[0] && word != own[1] && word != own[2]) {
                    best_scores[q] = score;
                    best_spellings[q] = word;
                }
            }
        }
    }
}
