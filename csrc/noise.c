#include "noise.h"

#include "platform.h"

enum { DRAWS_AHEAD = 32 }; /* how early a draw's entry is fetched */

void wk_build_alias(double *weights, int32_t size, int32_t *scratch, wk_alias *table) {
    double total = 0;
    for (int32_t word = 0; word < size; word++) total += weights[word];

    /* Two stacks: words under the mean weight from the front, the others from the back. */
    int32_t light = 0, heavy = size;
    for (int32_t word = 0; word < size; word++) {
        weights[word] *= size / total;
        scratch[weights[word] < 1 ? light++ : --heavy] = word;
        table[word] = (wk_alias){UINT32_MAX, word};
    }
    while (light > 0 && heavy < size) {
        int32_t taker = scratch[--light], giver = scratch[heavy];
        table[taker] = (wk_alias){(uint32_t)(weights[taker] * 4294967296.0), giver};
        weights[giver] = weights[giver] + weights[taker] - 1;
        if (weights[giver] < 1) scratch[light++] = scratch[heavy++];
    }
}

void wk_draw_noise(const wk_alias *table, int32_t size, uint64_t *random, int32_t *words,
                   int64_t count) {
    uint64_t state = *random, ahead = state;
    for (int64_t i = -DRAWS_AHEAD; i < count; i++) {
        prefetch_to_read(table + random_below(random_bits(&ahead), size));
        if (i < 0) continue;
        uint64_t bits = random_bits(&state);
        int32_t word = random_below(bits, size);
        wk_alias entry = table[word];
        /* A mask, not a branch: it would be a coin toss that waits for a cache miss. */
        words[i] = word ^ ((word ^ entry.alias) & -(int32_t)((uint32_t)bits >= entry.threshold));
    }
    *random = state;
}
