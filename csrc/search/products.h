/* Products of a query with chosen rows of codes. Compilers vectorize this for the instruction set
 * of the file that includes it, and sums of integers are the same on all of them. */
#ifndef WK_PRODUCTS_H
#define WK_PRODUCTS_H

#include <stdint.h>

#include "platform.h"
#include "search/sketch.h"

enum { ROWS_TOGETHER = 4 }; /* they share their loads of the query */

/* `count` is a multiple of ROWS_TOGETHER. */
INLINE void multiply_chosen(const int8_t *codes, int64_t stride, const int32_t *rows, int count,
                            const int16_t *query, int32_t *products) {
    const int64_t width = stride / WK_SKETCH_RUN * WK_SKETCH_RUN; /* tells the compiler: no tail */
    for (int first = 0; first < count; first += ROWS_TOGETHER) {
        const int8_t *own[ROWS_TOGETHER];
        int32_t sums[ROWS_TOGETHER] = {0};
        UNROLL for (int n = 0; n < ROWS_TOGETHER; n++) own[n] = codes + rows[first + n] * stride;
        for (int64_t i = 0; i < width; i++) {
            UNROLL for (int n = 0; n < ROWS_TOGETHER; n++) sums[n] += (int16_t)own[n][i] * query[i];
        }
        UNROLL for (int n = 0; n < ROWS_TOGETHER; n++) products[first + n] = sums[n];
    }
}

void wk_multiply_chosen_avx2(const int8_t *codes, int64_t stride, const int32_t *rows, int count,
                             const int16_t *query, int32_t *products);
void wk_multiply_chosen_avx512(const int8_t *codes, int64_t stride, const int32_t *rows, int count,
                               const int16_t *query, int32_t *products);

#endif
