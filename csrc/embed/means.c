/* The kernel of means, for what every processor of its kind has. */
#include "embed/means.h"

#if defined(WK_X86)
#include <emmintrin.h>

#include "simd/sse2.h"
#elif defined(WK_ARM)
#include "simd/neon.h"
#else
#include "simd/scalar.h"
#endif

#define KERNEL wk_means
#include "embed/means_kernel.h"
