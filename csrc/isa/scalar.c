/* The kernels, compiled for any processor. */
#include "kernels.h"

#include "simd/scalar.h"
#define KERNEL_TABLE(kind) wk_##kind##_scalar
#include "kernels/all.h"
