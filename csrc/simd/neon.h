/* The vector primitives for 64-bit NEON. scalar.h says what each means. */
#include <arm_neon.h>

#define VEC_WIDTH 4
#define VEC_REGISTERS 32
typedef float32x4_t vec;

INLINE vec vec_splat(float x) { return vdupq_n_f32(x); }
INLINE vec vec_load(const float *from) { return vld1q_f32(from); }
INLINE void vec_store(float *to, vec a) { vst1q_f32(to, a); }
INLINE vec vec_add(vec a, vec b) { return vaddq_f32(a, b); }
INLINE vec vec_sub(vec a, vec b) { return vsubq_f32(a, b); }
INLINE vec vec_mul(vec a, vec b) { return vmulq_f32(a, b); }
INLINE vec vec_div(vec a, vec b) { return vdivq_f32(a, b); }
INLINE vec vec_fma(vec a, vec b, vec c) { return vfmaq_f32(c, a, b); }
INLINE vec vec_sqrt(vec a) { return vsqrtq_f32(a); }
INLINE vec vec_abs(vec a) { return vabsq_f32(a); }
INLINE vec vec_min(vec a, vec b) { return vminnmq_f32(a, b); }

INLINE vec vec_flip_sign(vec a, vec b) {
    uint32x4_t sign = vandq_u32(vreinterpretq_u32_f32(b), vdupq_n_u32(0x80000000u));
    return vreinterpretq_f32_u32(veorq_u32(vreinterpretq_u32_f32(a), sign));
}

INLINE vec vec_lookup8(const float table[8], vec position) {
    uint8x16x2_t entries;
    entries.val[0] = vreinterpretq_u8_f32(vec_load(table));
    entries.val[1] = vreinterpretq_u8_f32(vec_load(table + 4));
    /* Entry i is bytes 4i to 4i + 3. */
    uint32x4_t bytes = vmlaq_n_u32(vdupq_n_u32(0x03020100), vcvtq_u32_f32(position), 0x04040404);
    return vreinterpretq_f32_u8(vqtbl2q_u8(entries, vreinterpretq_u8_u32(bytes)));
}

INLINE void vec_store_sums(float *to, vec a, vec b, vec c, vec d) {
    vec_store(to, vpaddq_f32(vpaddq_f32(a, b), vpaddq_f32(c, d)));
}

INLINE float vec_sum(vec a) { return vaddvq_f32(a); }

#ifdef WK_FIXED_POINT
#define FIX_WIDTH 8
typedef int16x8_t fix;
typedef int32x4_t wide;

INLINE fix fix_splat_pair(int32_t pair) { return vreinterpretq_s16_s32(vdupq_n_s32(pair)); }
INLINE fix fix_load(const int16_t *from) { return vld1q_s16(from); }
INLINE void fix_store(int16_t *to, fix a) { vst1q_s16(to, a); }
INLINE fix fix_add_wrapping(fix a, fix b) { return vreinterpretq_s16_u16(vaddq_u16(vreinterpretq_u16_s16(a), vreinterpretq_u16_s16(b))); }
INLINE fix fix_add(fix a, fix b) { return vqaddq_s16(a, b); }
INLINE fix fix_sub(fix a, fix b) { return vqsubq_s16(a, b); }
INLINE fix fix_mul(fix a, fix b) { return vqrdmulhq_s16(a, b); }
INLINE fix fix_shift_down(fix a, int bits) { return vshlq_s16(a, vdupq_n_s16((int16_t)-bits)); }
INLINE wide wide_zero(void) { return vdupq_n_s32(0); }

INLINE wide wide_add_products(wide sum, fix a, fix b) {
    return vmlal_high_s16(vmlal_s16(sum, vget_low_s16(a), vget_low_s16(b)), a, b);
}

INLINE void wide_store_sums(int32_t *to, wide a, wide b, wide c, wide d) {
    vst1q_s32(to, vpaddq_s32(vpaddq_s32(a, b), vpaddq_s32(c, d)));
}

INLINE vec vec_load_integers(const int32_t *from) { return vcvtq_f32_s32(vld1q_s32(from)); }

INLINE void vec_store_pairs(int32_t *to, vec a) {
    wide rounded = vcvtnq_s32_f32(a);
    vst1q_s32(to, vsliq_n_s32(rounded, rounded, 16));
}
#endif
