/* The same kernels, for 16-bit weights. */
#define WK_FIXED_POINT
#include "avx512.c"
