/* The kernel of means, compiled for AVX-512. */
#include "embed/means.h"

#ifdef WK_X86
#include <immintrin.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,avx512f,avx512dq,avx512vl"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,fma,avx512f,avx512dq,avx512vl")
#endif

#include "simd/avx512.h"
#define KERNEL wk_means_avx512
#include "embed/means_kernel.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
