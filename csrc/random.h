/* SplitMix64 (Steele, Lea and Flood 2014). Any seed is good, so every task can have its own. */
#ifndef WK_RANDOM_H
#define WK_RANDOM_H

#include <stdint.h>

#define RANDOM_STEP 0x9E3779B97F4A7C15u

static inline uint64_t random_bits(uint64_t *state) {
    uint64_t z = *state += RANDOM_STEP;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
    z = (z ^ z >> 27) * 0x94D049BB133111EBu;
    return z ^ z >> 31;
}

/* Draw number `index` of a stream, without the draws before it. */
static inline uint64_t random_bits_at(uint64_t seed, uint64_t index) {
    seed += index * RANDOM_STEP;
    return random_bits(&seed);
}

/* Maps the high half of `bits` to 0 .. bound - 1. */
static inline int32_t random_below(uint64_t bits, int32_t bound) {
    return (int32_t)((bits >> 32) * (uint64_t)bound >> 32);
}

/* The seed of stream `number` under `seed`. */
static inline uint64_t random_fork(uint64_t seed, uint64_t number) {
    uint64_t state = seed ^ random_bits(&number);
    return random_bits(&state);
}

#endif
