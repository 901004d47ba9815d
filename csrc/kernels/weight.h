/* The type of a weight, and the arithmetic on a register full of weights (`lanes`).

   A weight is a float or, with WK_FIXED_POINT, a 16-bit integer (fixed_point.h gives its unit).
   Twice as many of those fit a register or a cache line. A kernel that is written against this file
   is compiled for both. The first half says what each function means. */
#pragma once

#ifndef WK_FIXED_POINT

typedef float weight, score, multiplier;
typedef vec lanes, dot_lanes;
enum { IS_FIXED_POINT = false, LANES = VEC_WIDTH };

INLINE lanes lanes_zero(void) { return vec_splat(0); }
INLINE lanes lanes_load(const weight *from) { return vec_load(from); }
INLINE void lanes_store(weight *to, lanes a) { vec_store(to, a); }
INLINE lanes lanes_add(lanes a, lanes b) { return vec_add(a, b); }
INLINE lanes lanes_sub(lanes a, lanes b) { return vec_sub(a, b); }
INLINE lanes lanes_mul(lanes a, lanes factor) { return vec_mul(a, factor); }
INLINE lanes lanes_add_product(lanes sum, lanes a, lanes factor) { return vec_fma(factor, a, sum); }

/* The same for a sum that stays in range, such as a mean or a step's change. It need not saturate,
   and more of a processor's ports can add without that. */
INLINE lanes accumulate(lanes sum, lanes a, lanes factor) { return vec_fma(factor, a, sum); }

/* A factor for those. In fixed point it must lie between -1 and 1. */
INLINE lanes factor_of(float factor) { return vec_splat(factor); }

/* Dot products are summed in lanes, then stored four at a time, and read back as floats. */
INLINE float score_unit(int headroom) { return 1; }
INLINE dot_lanes dot_zero(void) { return vec_splat(0); }
INLINE dot_lanes dot_add(dot_lanes sum, lanes a, lanes b) { return vec_fma(a, b, sum); }
#define store_scores vec_store_sums
INLINE vec load_scores(const score *from, float unit) { return vec_load(from); }
INLINE float dot_value(dot_lanes sum) { return vec_sum(sum); }

/* A gradient step adds several products to a row. It stores their factors with store_multipliers,
   starts the sum with start_change, and adds its `rounded` value. Floats need no `rounding`. */
typedef struct {
    char unused;
} rounding;

INLINE rounding rounding_for(float highest_rate, uint64_t seed) { return (rounding){0}; }
INLINE void next_rounding(rounding *r) {}
INLINE void store_multipliers(multiplier *to, vec factors, rounding r) { vec_store(to, factors); }
INLINE lanes load_multiplier(const multiplier *from) { return vec_splat(*from); }
INLINE lanes start_change(rounding r) { return lanes_zero(); }
INLINE lanes rounded(lanes change, rounding r) { return change; }

#else

typedef int16_t weight;
typedef int32_t score, multiplier;
typedef fix lanes;
typedef wide dot_lanes;
enum { IS_FIXED_POINT = true, LANES = FIX_WIDTH };

/* Not every instruction set can fuse a multiply with an add. Without that, all give the same bytes. */
#define vec_fma(a, b, c) vec_add(vec_mul(a, b), c)

INLINE lanes lanes_zero(void) { return fix_splat_pair(0); }
INLINE lanes lanes_load(const weight *from) { return fix_load(from); }
INLINE void lanes_store(weight *to, lanes a) { fix_store(to, a); }
INLINE lanes lanes_add(lanes a, lanes b) { return fix_add(a, b); }
INLINE lanes lanes_sub(lanes a, lanes b) { return fix_sub(a, b); }
INLINE lanes lanes_mul(lanes a, lanes factor) { return fix_mul(a, factor); }
INLINE lanes lanes_add_product(lanes sum, lanes a, lanes factor) { return fix_add(sum, fix_mul(a, factor)); }
INLINE lanes accumulate(lanes sum, lanes a, lanes factor) { return fix_add_wrapping(sum, fix_mul(a, factor)); }

INLINE lanes splat_integer(int32_t x) { return fix_splat_pair((int32_t)((uint16_t)x * 0x10001u)); }
INLINE lanes factor_of(float factor) { return splat_integer((int32_t)(factor * 32767)); }

INLINE float score_unit(int headroom) { return 1.0f / (float)(1 << 2 * (WK_FRACTION_BITS - headroom)); }
INLINE dot_lanes dot_zero(void) { return wide_zero(); }
INLINE dot_lanes dot_add(dot_lanes sum, lanes a, lanes b) { return wide_add_products(sum, a, b); }
#define store_scores wide_store_sums
INLINE vec load_scores(const score *from, float unit) { return vec_mul(vec_load_integers(from), vec_splat(unit)); }

/* It takes no account of headroom, so it serves to compare dot products with each other. */
INLINE float dot_value(dot_lanes sum) {
    score sums[4];
    store_scores(sums, sum, sum, sum, sum);
    return (float)sums[0] * score_unit(0);
}

/* Most changes are less than a weight's last bit, and rounding to the nearest would lose them. So a
   change is summed with extra bits, from a random start, and is then rounded down. That is
   stochastic rounding: on average it is exact. */
typedef struct {
    int extra_bits;
    uint32_t random;
    float scale; /* from a factor to a multiplier */
} rounding;

/* Takes as many extra bits as leave every multiplier below 1/2. */
INLINE rounding rounding_for(float highest_rate, uint64_t seed) {
    int bits = 0;
    while (bits < 14 && highest_rate * (float)(2 << bits) < 0.5f) bits++;
    return (rounding){bits, (uint32_t)seed, (float)(1 << (15 + bits))};
}

INLINE void next_rounding(rounding *r) { r->random = r->random * 747796405u + 2891336453u; }

INLINE void store_multipliers(multiplier *to, vec factors, rounding r) {
    vec_store_pairs(to, vec_mul(factors, vec_splat(r.scale)));
}

INLINE lanes load_multiplier(const multiplier *from) { return fix_splat_pair(*from); }
INLINE lanes start_change(rounding r) { return splat_integer((int32_t)(r.random >> 16 >> (16 - r.extra_bits))); }
INLINE lanes rounded(lanes change, rounding r) { return fix_shift_down(change, r.extra_bits); }

#endif

enum { LINE_WEIGHTS = LINE_FLOATS * sizeof(float) / sizeof(weight) };
