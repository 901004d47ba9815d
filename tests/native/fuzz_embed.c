// sources: csrc/embed/means.c csrc/embed/avx2.c csrc/embed/avx512.c
/* Random ids through the means, on each instruction set. */
#include "embed/means.h"
#include "fuzzing.h"

static const char *some_instruction_set(void) {
#if defined(__x86_64__) && defined(__GNUC__)
    if (below(2) && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) return "avx512";
    if (below(2) && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return "avx2";
#endif
    return "";
}

static void one_round(void) {
    const int width = 1 + below(below(2) ? 40 : 600), texts = below(5), n_rows = below(5), n_extra = 1 + below(2);
    int64_t *offsets = ZEROS(int64_t, texts + 1);
    for (int t = 0; t < texts; t++) offsets[t + 1] = offsets[t] + below(1 << below(9));
    int32_t *ids = ZEROS(int32_t, offsets[texts]);
    for (int64_t i = 0; i < offsets[texts]; i++) ids[i] = below(n_rows + n_extra);
    const wk_rows table = {whole_numbers(n_rows * width), below(2) ? whole_numbers(n_rows) : NULL,
                           whole_numbers(n_extra * width), n_rows, width, false};
    float *means = ZEROS(float, texts * width);
    wk_means_for(some_instruction_set())(&table, ids, offsets, texts, means);
    for (int t = 0; t < texts; t++)
        for (int i = 0; i < width; i++) {
            float sum = 0, size = (float)(offsets[t + 1] - offsets[t]);
            for (int64_t at = offsets[t]; at < offsets[t + 1]; at++)
                sum += ids[at] >= n_rows ? table.extra[(ids[at] - n_rows) * width + i]
                       : table.rows[ids[at] * width + i] * (table.weights ? table.weights[ids[at]] : 1);
            CHECK(means[t * width + i] == (size ? sum / size : 0));
        }
}
