/* The type of a weight, and the arithmetic that kernels do on a register full of weights. */
#pragma once

typedef float weight;
typedef vec lanes;
enum { LANES = VEC_WIDTH, LINE_WEIGHTS = LINE_FLOATS };

INLINE lanes lanes_zero(void) { return vec_splat(0); }
INLINE lanes lanes_load(const weight *from) { return vec_load(from); }
INLINE void lanes_store(weight *to, lanes a) { vec_store(to, a); }
INLINE lanes lanes_add(lanes a, lanes b) { return vec_add(a, b); }
INLINE lanes lanes_sub(lanes a, lanes b) { return vec_sub(a, b); }
INLINE lanes lanes_scale(lanes a, float factor) { return vec_mul(a, vec_splat(factor)); }

/* sum + factor * a */
INLINE lanes lanes_add_scaled(lanes sum, lanes a, float factor) {
    return vec_fma(vec_splat(factor), a, sum);
}

/* Whether a sum of rows can be out of a weight's range, so that each row must be scaled first. */
enum { SUMS_OVERFLOW = false };
