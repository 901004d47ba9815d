/* The vector primitives for SSE2. scalar.h says what each means. */
#define VEC_WIDTH 4
#define VEC_REGISTERS 16
typedef __m128 vec;

INLINE vec vec_splat(float x) { return _mm_set1_ps(x); }
INLINE vec vec_load(const float *from) { return _mm_loadu_ps(from); }
INLINE void vec_store(float *to, vec a) { _mm_storeu_ps(to, a); }
INLINE vec vec_add(vec a, vec b) { return _mm_add_ps(a, b); }
INLINE vec vec_sub(vec a, vec b) { return _mm_sub_ps(a, b); }
INLINE vec vec_mul(vec a, vec b) { return _mm_mul_ps(a, b); }
INLINE vec vec_div(vec a, vec b) { return _mm_div_ps(a, b); }
INLINE vec vec_fma(vec a, vec b, vec c) { return _mm_add_ps(_mm_mul_ps(a, b), c); }
INLINE vec vec_sqrt(vec a) { return _mm_sqrt_ps(a); }
INLINE vec vec_abs(vec a) { return _mm_andnot_ps(vec_splat(-0.0f), a); }
INLINE vec vec_min(vec a, vec b) { return _mm_min_ps(a, b); }
INLINE vec vec_flip_sign(vec a, vec b) { return _mm_xor_ps(a, _mm_and_ps(b, vec_splat(-0.0f))); }

INLINE vec vec_lookup8(const float table[8], vec position) {
    __m128i index = _mm_cvttps_epi32(position);
    return _mm_setr_ps(table[_mm_extract_epi16(index, 0)], table[_mm_extract_epi16(index, 2)],
                       table[_mm_extract_epi16(index, 4)], table[_mm_extract_epi16(index, 6)]);
}

INLINE void vec_store_sums(float *to, vec a, vec b, vec c, vec d) {
    vec ab = vec_add(_mm_unpacklo_ps(a, b), _mm_unpackhi_ps(a, b));
    vec cd = vec_add(_mm_unpacklo_ps(c, d), _mm_unpackhi_ps(c, d));
    vec_store(to, vec_add(_mm_movelh_ps(ab, cd), _mm_movehl_ps(cd, ab)));
}

INLINE float vec_sum(vec a) {
    vec pairs = vec_add(a, _mm_movehl_ps(a, a));
    return _mm_cvtss_f32(_mm_add_ss(pairs, _mm_shuffle_ps(pairs, pairs, 1)));
}

#ifdef WK_FIXED_POINT
#define FIX_WIDTH 8
typedef __m128i fix, wide;

INLINE fix fix_splat_pair(int32_t pair) { return _mm_set1_epi32(pair); }
INLINE fix fix_load(const int16_t *from) { return _mm_loadu_si128((const fix *)from); }
INLINE void fix_store(int16_t *to, fix a) { _mm_storeu_si128((fix *)to, a); }
INLINE fix fix_add_wrapping(fix a, fix b) { return _mm_add_epi16(a, b); }
INLINE fix fix_add(fix a, fix b) { return _mm_adds_epi16(a, b); }
INLINE fix fix_sub(fix a, fix b) { return _mm_subs_epi16(a, b); }
INLINE fix fix_shift_down(fix a, int bits) { return _mm_sra_epi16(a, _mm_cvtsi32_si128(bits)); }

/* SSE2 has no rounding multiply, so this joins the two halves of the product. */
INLINE fix fix_mul(fix a, fix b) {
    fix high = _mm_mulhi_epi16(a, b), low = _mm_srli_epi16(_mm_mullo_epi16(a, b), 14);
    return _mm_add_epi16(_mm_add_epi16(high, high), _mm_avg_epu16(low, _mm_setzero_si128()));
}

INLINE wide wide_zero(void) { return _mm_setzero_si128(); }
INLINE wide wide_add_products(wide sum, fix a, fix b) { return _mm_add_epi32(sum, _mm_madd_epi16(a, b)); }

INLINE void wide_store_sums(int32_t *to, wide a, wide b, wide c, wide d) {
    wide ab = _mm_add_epi32(_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b));
    wide cd = _mm_add_epi32(_mm_unpacklo_epi32(c, d), _mm_unpackhi_epi32(c, d));
    _mm_storeu_si128((wide *)to, _mm_add_epi32(_mm_unpacklo_epi64(ab, cd), _mm_unpackhi_epi64(ab, cd)));
}

INLINE vec vec_load_integers(const int32_t *from) {
    return _mm_cvtepi32_ps(_mm_loadu_si128((const wide *)from));
}

INLINE void vec_store_pairs(int32_t *to, vec a) {
    wide rounded = _mm_cvtps_epi32(a);
    _mm_storeu_si128((wide *)to, _mm_shufflehi_epi16(_mm_shufflelo_epi16(rounded, 0xA0), 0xA0));
}
#endif
