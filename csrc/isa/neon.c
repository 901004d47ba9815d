/* The kernels, compiled for NEON, which every 64-bit Arm processor has. */
#include "kernels.h"

#ifdef WK_ARM
#include "simd/neon.h"
#define KERNEL_TABLE(kind) wk_##kind##_neon
#include "kernels/all.h"
#endif
