/* The kernel of means, compiled for AVX2. */
#include "embed/means.h"

#ifdef WK_X86
#include <immintrin.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,fma")
#endif

#include "simd/avx2.h"
#define KERNEL wk_means_avx2
#include "embed/means_kernel.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
