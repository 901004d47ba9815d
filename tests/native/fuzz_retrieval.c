// sources: csrc/search/hybrid.c csrc/search/avx2.c csrc/search/avx512.c csrc/search/minhash.c
/* Checks hybrid ranking against plain loops, also with rows out of range, and near copies. */
#include "fuzzing.h"
#include "search/hybrid.h"
#include "search/minhash.h"
#include "search/sketch.h"

static wk_codes random_codes(int count, int stride) {
    int8_t *codes = ZEROS(int8_t, count * stride);
    float *steps = ZEROS(float, count);
    for (int i = 0; i < count * stride; i++) codes[i] = (int8_t)(below(256) - 128);
    for (int i = 0; i < count; i++) steps[i] = below(8) ? 1.0f / 2048 : 0;
    return (wk_codes){codes, steps, count, stride};
}

/* Each of the rows is in one list, in place of some of which stand rows that do not exist. */
static wk_lists random_lists(int count, int n_rows, int damaged) {
    int64_t *starts = ZEROS(int64_t, count + 1);
    int32_t *rows = ZEROS(int32_t, n_rows);
    for (int i = 1; i <= count; i++)
        starts[i] = i == count ? n_rows : starts[i - 1] + below(n_rows - (int)starts[i - 1] + 1);
    for (int i = 0; i < n_rows; i++) rows[i] = damaged && !below(9) ? (below(2) ? -1 - i : n_rows + i) : i;
    return (wk_lists){starts, rows, count};
}

static void check_ranking(void) {
    const int n = 1 + below(200), stride = WK_SKETCH_RUN * (1 + below(5)), k = 1 + below(9);
    const int n_terms = 1 + below(6), n_clusters = below(2) * below(70), damaged = !below(4);
    uint64_t *terms = ZEROS(uint64_t, n_terms), asked[4];
    uint16_t *counts = ZEROS(uint16_t, n);
    uint8_t *allowed = ZEROS(uint8_t, n);
    int16_t *vector = ZEROS(int16_t, stride);
    for (int i = 0; i < n_terms; i++) terms[i] = 2 * (uint64_t)i + 1;
    for (int i = 0; i < n; i++) counts[i] = (uint16_t)(below(2) ? 1 : 3), allowed[i] = below(4) > 0;
    for (int i = 0; i < stride; i++) vector[i] = (int16_t)(below(19) - 9);
    const wk_segment segment = {terms, random_lists(n_terms, n, damaged), counts, ZEROS(float, n),
                                random_codes(n, stride), random_codes(n_clusters, stride),
                                random_lists(n_clusters, n, damaged)};
    int32_t places[4];
    double frequencies[4] = {0};
    const float weights[4] = {4, 8, 0, 16};
    for (int i = 0; i < 4; i++) asked[i] = (uint64_t)below(2 * n_terms + 2);
    wk_find_terms(&segment, allowed, asked, 4, places, frequencies);
    for (int i = 0; i < 4; i++)
        CHECK(places[i] == (asked[i] % 2 && asked[i] < 2u * n_terms ? (int)asked[i] / 2 : -1));

    const wk_query query = {places, weights, 4, vector, (float)below(2)};
    wk_ranking ranking = {1, 0, allowed, 7, below(2 * n), 1 + below(9), 128};
#if defined(__x86_64__) && defined(__GNUC__)
    if (below(2) && __builtin_cpu_supports("avx2")) ranking.vector_bits = 256;
    if (below(2) && __builtin_cpu_supports("avx512bw")) ranking.vector_bits = 512;
#endif
    const wk_workspace workspace = {ZEROS(float, n), ZEROS(float, n_clusters),
                                    ZEROS(float, ranking.keyword_candidates),
                                    ZEROS(int64_t, ranking.keyword_candidates)};
    float *best = ZEROS(float, k), *expected = ZEROS(float, n);
    int64_t *rows = ZEROS(int64_t, k);
    for (int i = 0; i < k; i++) best[i] = -INFINITY, rows[i] = -1;
    wk_rank(&segment, &ranking, &query, &workspace, k, best, rows);
    for (int row = 0; row < n; row++) CHECK(workspace.sums[row] == 0);
    if (damaged) return;

    for (int i = 0; i < 4; i++) {
        if (places[i] < 0) continue;
        const int64_t *own = segment.postings.starts + places[i];
        for (int64_t row = own[0]; row < own[1]; row++) {
            expected[row] += weights[i] * counts[row] / (counts[row] + 1.0f);
            frequencies[i] -= allowed[row];
        }
        CHECK(frequencies[i] == 0);
    }
    for (int row = 0; row < n; row++) {
        const float step = query.vector_weight * segment.vectors.steps[row];
        int product = 0;
        for (int i = 0; i < stride; i++) product += segment.vectors.codes[row * stride + i] * vector[i];
        const int is_found = allowed[row] && (step > 0 || expected[row] > 0);
        expected[row] = is_found ? expected[row] + step * (float)product : -INFINITY;
    }
    const int is_exact = !n_clusters || !ranking.budget || ranking.budget >= n || !query.vector_weight;
    for (int i = 0; i < k; i++) {
        CHECK(rows[i] < 0 || best[i] == expected[rows[i] - 7]);
        if (rows[i] >= 0) expected[rows[i] - 7] = -INFINITY; /* so a second time would fail */
    }
    for (int row = 0; is_exact && row < n; row++) CHECK(expected[row] <= best[0]);
}

static void check_copies(void) {
    const int n = 1 + below(12);
    int64_t *offsets = ZEROS(int64_t, n + 1), *order = ZEROS(int64_t, n), *parents = ZEROS(int64_t, n);
    for (int i = 0; i < n; i++) offsets[i + 1] = offsets[i] + below(below(2) ? 3 : 40);
    int32_t *ids = ZEROS(int32_t, offsets[n]);
    for (int i = 0; i < offsets[n]; i++) ids[i] = below(3);
    for (int i = 0; i < n; i++) order[i] = parents[i] = i;
    const wk_shingled texts = {ids, offsets, 1 + below(4)};
    uint16_t *signatures = ZEROS(uint16_t, n * WK_SIGNATURE);
    uint64_t *fingerprints = ZEROS(uint64_t, n);
    wk_sign_texts(&texts, 0, n, signatures, fingerprints);
    CHECK(!wk_join_copies(&texts, signatures, order, ZEROS(uint64_t, n), n, 0.5, below(3), parents));
    for (int i = 0; i < n; i++) {
        CHECK(parents[i] >= 0 && parents[i] <= i);
        parents[i] = parents[parents[i]];
    }
}

static void one_round(void) {
    check_ranking();
    check_copies();
}
