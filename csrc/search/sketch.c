#include "search/sketch.h"

#include <string.h>

#include "platform.h"

enum {
    ROWS_AT_ONCE = 4,   /* which share their loads of the query */
    BYTES_AHEAD = 4096, /* the processor's own prefetching stops at each page */
};

/* Compares bits, since compilers vectorize a maximum of integers but not one of floats. */
static float largest_size(const float *values, int64_t count) {
    int32_t most = 0;
    for (int64_t i = 0; i < count; i++) {
        int32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        bits &= INT32_MAX;
        most = bits > most ? bits : most;
    }
    float largest;
    memcpy(&largest, &most, sizeof largest);
    return largest;
}

void wk_sketch(const float *matrix, int64_t rows, int64_t width, const float *scales,
               int8_t *codes, int64_t stride, float *steps) {
    for (int64_t row = 0; row < rows; row++, matrix += width, codes += stride) {
        const float scale = scales[row], step = largest_size(matrix, width) * scale / 127;
        const float to_code = step > 0 ? 1 / step : 0;
        for (int64_t i = 0; i < width; i++)
            codes[i] = (int8_t)((int32_t)(matrix[i] * scale * to_code + 128.5f) - 128);
        steps[row] = step;
    }
}

INLINE void multiply_rows(const int8_t *codes, const int rows, int64_t stride, const int16_t *query,
                          float *products) {
    const int64_t width = stride / WK_SKETCH_RUN * WK_SKETCH_RUN; /* tells the compiler: no tail */
    int32_t sums[ROWS_AT_ONCE] = {0};
    for (int64_t i = 0; i < width; i++) {
        UNROLL for (int n = 0; n < rows; n++) sums[n] += (int16_t)codes[n * stride + i] * query[i];
    }
    for (int n = 0; n < rows; n++) products[n] = (float)sums[n];
}

void wk_sketch_products(const int8_t *codes, int64_t rows, int64_t stride, const int16_t *query,
                        float *products) {
    int64_t row = 0;
    for (; (rows - row - ROWS_AT_ONCE) * stride >= BYTES_AHEAD; row += ROWS_AT_ONCE) {
        const int8_t *own = codes + row * stride;
        for (int64_t i = 0; i < ROWS_AT_ONCE * stride; i += 64)
            prefetch_to_read(own + BYTES_AHEAD + i);
        multiply_rows(own, ROWS_AT_ONCE, stride, query, products + row);
    }
    for (; row < rows; row++) multiply_rows(codes + row * stride, 1, stride, query, products + row);
}
