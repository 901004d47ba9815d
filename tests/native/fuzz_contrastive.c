// sources: csrc/dispatch.c csrc/noise.c csrc/windows.c csrc/isa/scalar.c csrc/isa/sse2.c csrc/isa/avx2.c csrc/isa/avx512.c csrc/isa/neon.c csrc/fixed_point.c csrc/isa/scalar_fixed.c csrc/isa/sse2_fixed.c csrc/isa/avx2_fixed.c csrc/isa/avx512_fixed.c csrc/isa/neon_fixed.c
/* Trains random batches of a text encoder with every instruction set that this processor has. */
#include "fuzzing.h"
#include "kernels.h"

static const char *const SETS[] = {"scalar", "sse2", "avx2", "avx512", "neon"};

/* The table after one step from `start`, with the batch shared among that many threads. */
static float *trained(const wk_kernels *kernels, wk_encoder_batch b, const float *start, int words,
                      int parts) {
    const int held = n_buffers + 1, tokens = (int)b.offsets[b.count];
    b.table = memcpy(ZEROS(float, words * b.stride), start, sizeof(float) * words * b.stride);
    wk_word_index index = {0};
    int32_t **lists[] = {&index.words, &index.starts, &index.ends, &index.passages};
    for (int n = 0; n < 4; n++) *lists[n] = ZEROS(int32_t, tokens);
    index.slots = ZEROS(int32_t, words);
    index.counts = ZEROS(float, tokens);
    b.index = &index;
    b.squares = ZEROS(float, words);
    /* A first step would have one length, even along a gradient that is only rounding error. */
    for (int word = 0; word < words; word++) b.squares[word] = 1;
    b.losses = ZEROS(float, b.count);
    b.inverse_norms = ZEROS(float, b.count);
    b.vectors = ZEROS(float, b.count * b.stride);
    b.gradients = ZEROS(float, b.count * b.stride);
    b.partners = ZEROS(float, b.stride * b.pairs);
    b.scores = ZEROS(float, b.pairs * b.pairs);
    b.row_sums = ZEROS(float, b.pairs);
    b.column_sums = ZEROS(float, b.pairs / WK_PASSAGE_BLOCK * b.pairs);
    b.scratch = ZEROS(float, parts * ((WK_PASSAGE_BLOCK + 1) * b.pairs + b.stride));
    for (int phase = WK_EMBED; phase <= WK_DESCEND; phase++)
        for (int part = parts - 1; part >= 0; part--) kernels->train_encoder(&b, phase, part, parts);
    for (int p = 0; p < b.count; p++) CHECK(b.losses[p] > -1e-3f);
    for (int word = 0; word < words; word++) CHECK(!index.slots[word]);
    while (n_buffers > held) free(buffers[--n_buffers]);
    return b.table;
}

static void one_round(void) {
    const int words = 1 + below(30), stride = LINE_FLOATS * (1 + below(below(20) ? 2 : 10));
    const int pairs = WK_PASSAGE_BLOCK * below(below(10) ? 2 : 3), count = 2 * pairs + !pairs + below(9);
    int64_t *offsets = ZEROS(int64_t, count + 1);
    uint32_t *groups = ZEROS(uint32_t, count);
    int32_t *target_rows = ZEROS(int32_t, count);
    for (int p = 0; p < count; p++) {
        offsets[p + 1] = offsets[p] + below(below(9) ? 4 : 20);
        groups[p] = (uint32_t)below(40), target_rows[p] = below(3) - 1;
    }
    int32_t *ids = ZEROS(int32_t, offsets[count]);
    for (int64_t at = 0; at < offsets[count]; at++) ids[at] = below(words);
    float *rates = ZEROS(float, words), *targets = ZEROS(float, 2 * stride);
    for (int word = 0; word < words; word++) rates[word] = (float)below(3);
    targets[below(stride)] = targets[stride + below(stride)] = 1;
    const wk_encoder_batch batch = {.rates = rates, .stride = stride, .rate = 0.5f,
                                    .scale = (float)(1 + below(32)), .target_weight = 2,
                                    .ids = ids, .offsets = offsets, .count = count, .pairs = pairs,
                                    .groups = groups, .targets = targets, .target_rows = target_rows};
    const float *start = whole_numbers(words * stride);
    const float *expected = trained(wk_kernels_for("scalar"), batch, start, words, 1);
    const wk_kernels *kernels = wk_kernels_for(SETS[below(5)]);
    if (!kernels) return;
    const float *alone = trained(kernels, batch, start, words, 1);
    const float *shared = trained(kernels, batch, start, words, 2 + below(4));
    CHECK(!memcmp(alone, shared, sizeof(float) * words * stride));
    for (int i = 0; i < words * stride; i++) {
        CHECK(fabsf(alone[i] - expected[i]) < 1e-3f);
        CHECK(rates[i / stride] || alone[i] == start[i]);
    }
}
