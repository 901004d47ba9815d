/* The kernels, compiled for AVX-512. */
#include "kernels.h"

#ifdef WK_X86
#include <immintrin.h>

#if defined(__clang__) && defined(WK_FIXED_POINT)
#pragma clang attribute push(__attribute__((target("avx2,fma,avx512f,avx512dq,avx512vl,prfchw,avx512bw,avx512vnni"))), apply_to = function)
#elif defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,avx512f,avx512dq,avx512vl,prfchw"))), apply_to = function)
#elif defined(__GNUC__) && defined(WK_FIXED_POINT)
#pragma GCC target("avx2,fma,avx512f,avx512dq,avx512vl,prfchw,avx512bw,avx512vnni")
#elif defined(__GNUC__)
#pragma GCC target("avx2,fma,avx512f,avx512dq,avx512vl,prfchw")
#endif

#include "simd/avx512.h"
#define KERNEL_TABLE(kind) wk_##kind##_avx512
#include "kernels/all.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
