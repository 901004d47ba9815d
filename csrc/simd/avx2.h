/* The vector primitives for AVX2 with FMA. scalar.h says what each means. */
#define VEC_WIDTH 8
#define VEC_REGISTERS 16
typedef __m256 vec;

INLINE vec vec_splat(float x) { return _mm256_set1_ps(x); }
INLINE vec vec_load(const float *from) { return _mm256_loadu_ps(from); }
INLINE void vec_store(float *to, vec a) { _mm256_storeu_ps(to, a); }
INLINE vec vec_add(vec a, vec b) { return _mm256_add_ps(a, b); }
INLINE vec vec_sub(vec a, vec b) { return _mm256_sub_ps(a, b); }
INLINE vec vec_mul(vec a, vec b) { return _mm256_mul_ps(a, b); }
INLINE vec vec_div(vec a, vec b) { return _mm256_div_ps(a, b); }
INLINE vec vec_fma(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vec vec_sqrt(vec a) { return _mm256_sqrt_ps(a); }
INLINE vec vec_abs(vec a) { return _mm256_andnot_ps(vec_splat(-0.0f), a); }
INLINE vec vec_min(vec a, vec b) { return _mm256_min_ps(a, b); }

INLINE vec vec_flip_sign(vec a, vec b) {
    return _mm256_xor_ps(a, _mm256_and_ps(b, vec_splat(-0.0f)));
}

INLINE vec vec_lookup8(const float table[8], vec position) {
    return _mm256_permutevar8x32_ps(vec_load(table), _mm256_cvttps_epi32(position));
}

INLINE void vec_store_sums(float *to, vec a, vec b, vec c, vec d) {
    vec ab = vec_add(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
    vec cd = vec_add(_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
    vec halves = vec_add(_mm256_shuffle_ps(ab, cd, 0x44), _mm256_shuffle_ps(ab, cd, 0xEE));
    _mm_storeu_ps(to, _mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps(halves, 1)));
}

INLINE float vec_sum(vec a) {
    __m128 fours = _mm_add_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    __m128 pairs = _mm_add_ps(fours, _mm_movehl_ps(fours, fours));
    return _mm_cvtss_f32(_mm_add_ss(pairs, _mm_movehdup_ps(pairs)));
}

#ifdef WK_FIXED_POINT
#define FIX_WIDTH 16
typedef __m256i bits;
#ifdef __GNUC__ /* With the one type of the intrinsics, GCC copies each sum twice in each turn of a loop. */
typedef int16_t fix __attribute__((vector_size(32)));
typedef int32_t wide __attribute__((vector_size(32)));
#define AS(type, value) ((type)(value))
#else
typedef bits fix, wide;
#define AS(type, value) (value)
#endif

INLINE fix fix_splat_pair(int32_t pair) { return AS(fix, _mm256_set1_epi32(pair)); }
INLINE fix fix_load(const int16_t *from) { return AS(fix, _mm256_loadu_si256((const bits *)from)); }
INLINE void fix_store(int16_t *to, fix a) { _mm256_storeu_si256((bits *)to, AS(bits, a)); }
INLINE fix fix_add(fix a, fix b) { return AS(fix, _mm256_adds_epi16(AS(bits, a), AS(bits, b))); }
INLINE fix fix_sub(fix a, fix b) { return AS(fix, _mm256_subs_epi16(AS(bits, a), AS(bits, b))); }
INLINE fix fix_add_wrapping(fix a, fix b) { return AS(fix, _mm256_add_epi16(AS(bits, a), AS(bits, b))); }
INLINE fix fix_mul(fix a, fix b) { return AS(fix, _mm256_mulhrs_epi16(AS(bits, a), AS(bits, b))); }
INLINE fix fix_shift_down(fix a, int count) {
    return AS(fix, _mm256_sra_epi16(AS(bits, a), _mm_cvtsi32_si128(count)));
}
INLINE wide wide_zero(void) { return AS(wide, _mm256_setzero_si256()); }

INLINE wide wide_add_products(wide sum, fix a, fix b) {
    return AS(wide, _mm256_add_epi32(AS(bits, sum), _mm256_madd_epi16(AS(bits, a), AS(bits, b))));
}

INLINE void wide_store_sums(int32_t *to, wide first, wide second, wide third, wide fourth) {
    const bits a = AS(bits, first), b = AS(bits, second), c = AS(bits, third), d = AS(bits, fourth);
    bits ab = _mm256_add_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
    bits cd = _mm256_add_epi32(_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
    bits halves = _mm256_add_epi32(_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd));
    __m128i sums = _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
    _mm_storeu_si128((__m128i *)to, sums);
}

INLINE vec vec_load_integers(const int32_t *from) {
    return _mm256_cvtepi32_ps(_mm256_loadu_si256((const bits *)from));
}

INLINE void vec_store_pairs(int32_t *to, vec a) {
    bits rounded = _mm256_cvtps_epi32(a);
    _mm256_storeu_si256((bits *)to, _mm256_blend_epi16(rounded, _mm256_slli_epi32(rounded, 16), 0xAA));
}
#endif
