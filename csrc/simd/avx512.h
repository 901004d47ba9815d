/* The vector primitives for AVX-512 (F and DQ). scalar.h says what each means. */
#define VEC_WIDTH 16
#define VEC_REGISTERS 32
typedef __m512 vec;

INLINE vec vec_splat(float x) { return _mm512_set1_ps(x); }
INLINE vec vec_load(const float *from) { return _mm512_loadu_ps(from); }
INLINE void vec_store(float *to, vec a) { _mm512_storeu_ps(to, a); }
INLINE vec vec_add(vec a, vec b) { return _mm512_add_ps(a, b); }
INLINE vec vec_sub(vec a, vec b) { return _mm512_sub_ps(a, b); }
INLINE vec vec_mul(vec a, vec b) { return _mm512_mul_ps(a, b); }
INLINE vec vec_div(vec a, vec b) { return _mm512_div_ps(a, b); }
INLINE vec vec_fma(vec a, vec b, vec c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vec vec_sqrt(vec a) { return _mm512_sqrt_ps(a); }
INLINE vec vec_abs(vec a) { return _mm512_andnot_ps(vec_splat(-0.0f), a); }
INLINE vec vec_min(vec a, vec b) { return _mm512_min_ps(a, b); }

INLINE vec vec_flip_sign(vec a, vec b) {
    return _mm512_xor_ps(a, _mm512_and_ps(b, vec_splat(-0.0f)));
}

INLINE vec vec_lookup8(const float table[8], vec position) {
    vec entries = _mm512_castps256_ps512(_mm256_loadu_ps(table));
    return _mm512_permutexvar_ps(_mm512_cvttps_epi32(position), entries);
}

INLINE void vec_store_sums(float *to, vec a, vec b, vec c, vec d) {
    vec ab = vec_add(_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b));
    vec cd = vec_add(_mm512_unpacklo_ps(c, d), _mm512_unpackhi_ps(c, d));
    vec quarters = vec_add(_mm512_shuffle_ps(ab, cd, 0x44), _mm512_shuffle_ps(ab, cd, 0xEE));
    __m256 halves =
        _mm256_add_ps(_mm512_castps512_ps256(quarters), _mm512_extractf32x8_ps(quarters, 1));
    _mm_storeu_ps(to, _mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps(halves, 1)));
}

INLINE float vec_sum(vec a) { return _mm512_reduce_add_ps(a); }

/* These need BW and VNNI too. */
#ifdef WK_FIXED_POINT
#define FIX_WIDTH 32
typedef __m512i bits;
#ifdef __GNUC__ /* With the one type of the intrinsics, GCC copies each sum twice in each turn of a loop. */
typedef int16_t fix __attribute__((vector_size(64)));
typedef int32_t wide __attribute__((vector_size(64)));
#define AS(type, value) ((type)(value))
#else
typedef bits fix, wide;
#define AS(type, value) (value)
#endif

INLINE fix fix_splat_pair(int32_t pair) { return AS(fix, _mm512_set1_epi32(pair)); }
INLINE fix fix_load(const int16_t *from) { return AS(fix, _mm512_loadu_si512(from)); }
INLINE void fix_store(int16_t *to, fix a) { _mm512_storeu_si512(to, AS(bits, a)); }
INLINE fix fix_add(fix a, fix b) { return AS(fix, _mm512_adds_epi16(AS(bits, a), AS(bits, b))); }
INLINE fix fix_sub(fix a, fix b) { return AS(fix, _mm512_subs_epi16(AS(bits, a), AS(bits, b))); }
INLINE fix fix_add_wrapping(fix a, fix b) { return AS(fix, _mm512_add_epi16(AS(bits, a), AS(bits, b))); }
INLINE fix fix_mul(fix a, fix b) { return AS(fix, _mm512_mulhrs_epi16(AS(bits, a), AS(bits, b))); }
INLINE fix fix_shift_down(fix a, int count) {
    return AS(fix, _mm512_srav_epi16(AS(bits, a), _mm512_set1_epi16((short)count)));
}
INLINE wide wide_zero(void) { return AS(wide, _mm512_setzero_si512()); }
INLINE wide wide_add_products(wide sum, fix a, fix b) {
    return AS(wide, _mm512_dpwssd_epi32(AS(bits, sum), AS(bits, a), AS(bits, b)));
}

INLINE void wide_store_sums(int32_t *to, wide first, wide second, wide third, wide fourth) {
    const bits a = AS(bits, first), b = AS(bits, second), c = AS(bits, third), d = AS(bits, fourth);
    bits ab = _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
    bits cd = _mm512_add_epi32(_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
    bits quarters = _mm512_add_epi32(_mm512_unpacklo_epi64(ab, cd), _mm512_unpackhi_epi64(ab, cd));
    __m256i halves =
        _mm256_add_epi32(_mm512_castsi512_si256(quarters), _mm512_extracti64x4_epi64(quarters, 1));
    __m128i sums = _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
    _mm_storeu_si128((__m128i *)to, sums);
}

INLINE vec vec_load_integers(const int32_t *from) {
    return _mm512_cvtepi32_ps(_mm512_loadu_si512(from));
}

INLINE void vec_store_pairs(int32_t *to, vec a) {
    const bits low_halves = _mm512_set4_epi32(0x0D0C0D0C, 0x09080908, 0x05040504, 0x01000100);
    _mm512_storeu_si512(to, _mm512_shuffle_epi8(_mm512_cvtps_epi32(a), low_halves));
}
#endif
