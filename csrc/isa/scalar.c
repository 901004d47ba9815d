/* The kernels, compiled for any processor. */
#include "kernels.h"

#include "simd/scalar.h"
#define KERNEL_TABLE wk_kernels_scalar
#include "kernels/all.h"
