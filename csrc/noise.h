/* Noise words, drawn in constant time by Walker's alias method. */
#ifndef WK_NOISE_H
#define WK_NOISE_H

#include "random.h"

/* A draw picks an entry evenly, then that entry's own word or, past the threshold, its alias. */
typedef struct {
    uint32_t threshold;
    int32_t alias;
} wk_alias;

/* Overwrites `weights`, whose sum must be positive. `scratch` holds `size` integers. */
void wk_build_alias(double *weights, int32_t size, int32_t *scratch, wk_alias *table);

void wk_draw_noise(const wk_alias *table, int32_t size, uint64_t *random, int32_t *words,
                   int64_t count);

#endif
