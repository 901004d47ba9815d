/* The products of products.h for AVX-512. Compilers would use only half of each register. */
#include <stdint.h>

#include "platform.h"

#ifdef WK_X86
#include <immintrin.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,avx512f,avx512bw"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,avx512f,avx512bw")
#endif

#include "search/products.h"

void wk_multiply_chosen_avx512(const int8_t *codes, int64_t stride, const int32_t *rows, int count,
                               const int16_t *query, int32_t *products) {
    for (int first = 0; first < count; first += ROWS_TOGETHER) {
        const int8_t *own[ROWS_TOGETHER];
        __m512i sums[ROWS_TOGETHER];
        __m256i halves[ROWS_TOGETHER];
        UNROLL for (int n = 0; n < ROWS_TOGETHER; n++)
            own[n] = codes + rows[first + n] * stride, sums[n] = _mm512_setzero_si512();
        int64_t i = 0;
        for (; i + 32 <= stride; i += 32) {
            const __m512i asked = _mm512_loadu_si512(query + i);
            UNROLL for (int n = 0; n < ROWS_TOGETHER; n++) {
                const __m512i row = _mm512_cvtepi8_epi16(_mm256_loadu_si256((const __m256i *)(own[n] + i)));
                sums[n] = _mm512_add_epi32(sums[n], _mm512_madd_epi16(row, asked));
            }
        }
        UNROLL for (int n = 0; n < ROWS_TOGETHER; n++) {
            halves[n] = _mm256_add_epi32(_mm512_castsi512_si256(sums[n]), _mm512_extracti64x4_epi64(sums[n], 1));
            if (i == stride) continue; /* else 16 numbers are left */
            const __m256i row = _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)(own[n] + i)));
            const __m256i asked = _mm256_loadu_si256((const __m256i *)(query + i));
            halves[n] = _mm256_add_epi32(halves[n], _mm256_madd_epi16(row, asked));
        }
        const __m256i all = _mm256_hadd_epi32(_mm256_hadd_epi32(halves[0], halves[1]),
                                              _mm256_hadd_epi32(halves[2], halves[3]));
        _mm_storeu_si128((__m128i *)(products + first),
                         _mm_add_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1)));
    }
}

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
