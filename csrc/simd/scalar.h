/* The vector primitives, one float wide. This file defines what they mean on every instruction set. */
#include <math.h>

#define VEC_WIDTH 1
#define VEC_REGISTERS 16
typedef float vec;

INLINE vec vec_splat(float x) { return x; }
INLINE vec vec_load(const float *from) { return *from; } /* any alignment */
INLINE void vec_store(float *to, vec a) { *to = a; }
INLINE vec vec_add(vec a, vec b) { return a + b; }
INLINE vec vec_sub(vec a, vec b) { return a - b; }
INLINE vec vec_mul(vec a, vec b) { return a * b; }
INLINE vec vec_div(vec a, vec b) { return a / b; }
INLINE vec vec_fma(vec a, vec b, vec c) { return a * b + c; }
INLINE vec vec_sqrt(vec a) { return sqrtf(a); }
INLINE vec vec_abs(vec a) { return fabsf(a); }

/* The lesser of the two, and b if a is NaN. */
INLINE vec vec_min(vec a, vec b) { return a < b ? a : b; }

/* a, negated where b's sign bit is set. */
INLINE vec vec_flip_sign(vec a, vec b) { return signbit(b) ? -a : a; }

/* table[floor(position)], for 0 <= position < 8. */
INLINE vec vec_lookup8(const float table[8], vec position) { return table[(int)position]; }

/* Stores four floats: the sums of the lanes of a, of b, of c and of d. */
INLINE void vec_store_sums(float *to, vec a, vec b, vec c, vec d) {
    to[0] = a, to[1] = b, to[2] = c, to[3] = d;
}

/* The sum of the lanes. */
INLINE float vec_sum(vec a) { return a; }

/* Vectors of 16-bit integers (`fix`), and of the 32-bit sums of their products (`wide`). Every
   instruction set gives exactly these results. */
#ifdef WK_FIXED_POINT
#define FIX_WIDTH 1
typedef int16_t fix;
typedef uint32_t wide;
#undef IN_REGISTER /* an integer is in no vector register */
#define IN_REGISTER(value) ((void)0)

INLINE fix fix_clamped(int32_t x) { return (fix)(x < -32768 ? -32768 : x > 32767 ? 32767 : x); }

/* Fills the vector from an integer whose two halves are the same, which takes no shuffle. */
INLINE fix fix_splat_pair(int32_t pair) { return (fix)pair; }
INLINE fix fix_load(const int16_t *from) { return *from; }
INLINE void fix_store(int16_t *to, fix a) { *to = a; }
INLINE fix fix_add_wrapping(fix a, fix b) { return (fix)(uint16_t)(a + b); }
INLINE fix fix_add(fix a, fix b) { return fix_clamped(a + b); } /* these two saturate */
INLINE fix fix_sub(fix a, fix b) { return fix_clamped(a - b); }

/* a * b / 2^15, rounded to the nearest. They are never both -2^15. */
INLINE fix fix_mul(fix a, fix b) { return (fix)((a * b + 0x4000) >> 15); }

/* a / 2^bits, rounded down. */
INLINE fix fix_shift_down(fix a, int bits) { return (fix)(a >> bits); }

/* Sums wrap around, so their order makes no difference. */
INLINE wide wide_zero(void) { return 0; }
INLINE wide wide_add_products(wide sum, fix a, fix b) { return sum + (wide)(a * b); }

/* Stores four integers: the sums of the lanes of a, of b, of c and of d. */
INLINE void wide_store_sums(int32_t *to, wide a, wide b, wide c, wide d) {
    to[0] = (int32_t)a, to[1] = (int32_t)b, to[2] = (int32_t)c, to[3] = (int32_t)d;
}

INLINE vec vec_load_integers(const int32_t *from) { return (float)*from; }

/* Rounds each float to the nearest 16-bit integer, and stores that twice, for fix_splat_pair. */
INLINE void vec_store_pairs(int32_t *to, vec a) { *to = (int32_t)((uint16_t)lrintf(a) * 0x10001u); }
#endif
