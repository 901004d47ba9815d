/* The products of products.h, compiled for AVX2. */
#include <stdint.h>

#include "platform.h"

#ifdef WK_X86
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2")
#endif

#include "search/products.h"

void wk_multiply_chosen_avx2(const int8_t *codes, int64_t stride, const int32_t *rows, int count,
                             const int16_t *query, int32_t *products) {
    multiply_chosen(codes, stride, rows, count, query, products);
}

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
