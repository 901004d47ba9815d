/* The kernels, compiled for NEON, which every 64-bit Arm processor has. */
#include "kernels.h"

#ifdef WK_ARM
#include "simd/neon.h"
#define KERNEL_TABLE wk_kernels_neon
#include "kernels/all.h"
#endif
