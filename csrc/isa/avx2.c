/* The kernels, compiled for AVX2. */
#include "kernels.h"

#ifdef WK_X86
#include <immintrin.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,fma")
#endif

#include "simd/avx2.h"
#define KERNEL_TABLE(kind) wk_##kind##_avx2
#include "kernels/all.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
