/* The kernels, compiled for SSE2, which every x86-64 processor has. */
#include "kernels.h"

#ifdef WK_X86
#include <emmintrin.h>

#include "simd/sse2.h"
#define KERNEL_TABLE(kind) wk_##kind##_sse2
#include "kernels/all.h"
#endif
