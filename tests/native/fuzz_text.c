// sources: csrc/text/table.c csrc/text/split.c csrc/text/cut.c csrc/text/rewrite.c csrc/text/pairs.c
/* Random bytes and ids through the text kernels, in buffers of exactly the promised sizes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ids.h"
#include "text/cut.h"
#include "text/pairs.h"
#include "text/rewrite.h"
#include "text/split.h"

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static int32_t below(uint64_t *seed, int64_t bound) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (int32_t)((*seed >> 33) % (uint64_t)bound);
}

static bool is_space(uint8_t byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; }

static void fuzz_split(uint64_t *seed) {
    int64_t length = below(seed, 4000), gap = 1 + below(seed, 1 << below(seed, 10)), at = 0;
    uint8_t *text = malloc(length + WK_TEXT_PADDING);
    int32_t *ids = malloc(length * sizeof *ids), any_byte = below(seed, 2);
    for (int64_t i = 0; i < length; i++)
        text[i] = !below(seed, gap) ? " \n\n\t"[below(seed, 4)]
                  : any_byte        ? below(seed, 256)
                                    : "aaaB1_'."[below(seed, 8)];
    memset(text + length, ' ', WK_TEXT_PADDING);
    wk_table table;
    CHECK(wk_table_init(&table));
    int64_t count = wk_split(NULL, &table, text, length, ids);
    for (int64_t start = 0, end; start < length; start = end) {
        end = start + 1;
        if (text[start] == '\n') CHECK(at < count && ids[at++] == WK_SENTENCE_END);
        if (is_space(text[start])) continue;
        while (!is_space(text[end])) end++;
        CHECK(at < count && ids[at] >= 0 && ids[at] < table.size);
        const int64_t *bounds = table.offsets + ids[at];
        CHECK(bounds[1] - bounds[0] == end - start);
        CHECK(memcmp(table.bytes + bounds[0], text + start, end - start) == 0);
        CHECK(wk_table_find(&table, text + start, end - start) == ids[at++]);
    }
    CHECK(at == count);

    /* Beside a table of the text's start, new chunks get the numbers that they have in the whole. */
    wk_table known, added;
    int32_t *beside = malloc(length * sizeof *beside), n_known = below(seed, table.size + 1);
    CHECK(wk_table_init(&known) && wk_table_init(&added));
    CHECK(wk_table_intern(NULL, &known, table.bytes, table.offsets, table.offsets + 1, n_known, beside));
    CHECK(wk_split(&known, &added, text, length, beside) == count);
    CHECK(memcmp(beside, ids, count * sizeof *ids) == 0 && known.size + added.size == table.size);
    wk_table_free(&known), wk_table_free(&added), free(beside);
    wk_table_free(&table);
    free(text), free(ids);
}

static void fuzz_cut(uint64_t *seed) {
    static const uint8_t words[13 + WK_KEY_PADDING] = "a##aab##b'b.1";
    static const int64_t bounds[] = {0, 1, 4, 6, 9, 10, 11, 12, 13};
    wk_table pieces;
    wk_tokenizer tokenizer = {(wk_rule)below(seed, 3), {['z'] = WK_SEPARATOR, [200] = WK_SPECIAL},
                              &pieces, below(seed, 2), below(seed, 300)};
    int32_t known[8];
    CHECK(wk_table_init(&pieces) && wk_table_intern(NULL, &pieces, words, bounds, bounds + 1, 8, known));
    int64_t size = 1 + below(seed, below(seed, 2) ? 12 : 270), letters = 1 + below(seed, 9);
    uint8_t *chunk = malloc(size);
    for (int64_t i = 0; i < size; i++)
        chunk[i] = below(seed, 300) ? "abA'.1_#z"[below(seed, letters)] : below(seed, 256);
    wk_tokens tokens = {malloc(3 * size + WK_KEY_PADDING), malloc(8 * size), malloc(8 * size), 0, 0};
    CHECK(wk_can_cut(&tokenizer, chunk, size) == !memchr(chunk, 200, size));
    wk_cut(&tokenizer, chunk, size, &tokens);
    for (int64_t i = 0; i < tokens.count; i++) {
        const int64_t start = tokens.starts[i], length = tokens.ends[i] - start;
        CHECK(start == (i ? tokens.ends[i - 1] : 0) && start + length <= tokens.size);
        CHECK(tokenizer.rule != WK_WORDPIECE ? length > 0
              : !length || wk_table_find(&pieces, tokens.text + start, length) >= 0);
    }
    free(chunk), free(tokens.text), free(tokens.starts), free(tokens.ends), wk_table_free(&pieces);
}

/* In half of the rounds the ids and cursors stray out of range. */
static void fuzz_ids(uint64_t *seed) {
    int32_t n = below(seed, 3000), types = 1 + below(seed, 40), stray = below(seed, 2);
    int32_t *ids = malloc(n * sizeof *ids), *out = malloc((n + 1) * sizeof *out);
    int32_t *meanings = malloc(types * sizeof *meanings), *empty = malloc(n * sizeof *empty);
    wk_tally_state state = {WK_NOTHING_YET, 0, 0};
    int64_t *counts = calloc(types, sizeof *counts), *cursors = calloc(types, sizeof *cursors);
    for (int32_t i = 0; i < n; i++) ids[i] = below(seed, types + 3 + 2 * stray) - 3 - stray;
    if (n) ids[n - 1] = WK_DOCUMENT_END;
    wk_meaning *chunks = malloc(types * sizeof *chunks);
    for (int32_t i = 0; i < types; i++)
        chunks[i] = (wk_meaning){i - 1, !i ? -1 : below(seed, 2) ? below(seed, 3) - 1 : -1 - below(seed, n + 1)};
    const int32_t capacity = below(seed, 3 * n + 1);
    int32_t *expanded = malloc((capacity + 2) * sizeof *expanded);
    const wk_chunks table = {chunks, ids, types};
    CHECK(wk_expand(table, ids, n, types - stray, ids, n, expanded, capacity) >= 0 || stray);
    free(chunks), free(expanded);
    CHECK(wk_tally(ids, n, counts, types, &state, out, empty) >= 0 || stray);
    free(empty);

    int64_t total = 0, distinct = 0, least = 1 + below(seed, 3), position = 0;
    for (int32_t i = 0; i < types; total += counts[i++]) cursors[i] = total - stray;
    int32_t *followers = calloc(total, sizeof *followers);
    int64_t *frequent = malloc(total / least * 3 * sizeof *frequent);
    CHECK(wk_file_followers(ids, n, 0, types, cursors, followers, total) || stray);
    memset(counts, 0, types * sizeof *counts);
    int64_t rows = wk_count_followers(followers, total, cursors, types, counts, types, least,
                                      frequent, &distinct);
    CHECK(stray || (rows >= 0 && rows <= distinct));

    wk_table pairs;
    int32_t key[2 + WK_KEY_PADDING / 4] = {0, 1}, pair;
    int64_t start = 0, end = 8;
    CHECK(wk_table_init(&pairs) && wk_table_intern(NULL, &pairs, (uint8_t *)key, &start, &end, 1, &pair));
    uint8_t *connects = malloc(types);
    for (int32_t i = 0; i < types; i++) connects[i] = below(seed, 8) > 0;
    CHECK(wk_join_pairs(&pairs, &types, connects, types, ids, n, &position, n, out) <= n);
    CHECK(position == n);
    free(connects);
    memset(meanings, 255, types * sizeof *meanings);
    CHECK(wk_renumber(ids, n, meanings, types, 0) <= types);
    wk_table_free(&pairs);
    free(ids), free(out), free(meanings), free(counts), free(cursors), free(followers), free(frequent);
}

int main(int argc, char **argv) {
    uint64_t seed = 1;
    for (long rounds = argc > 1 ? atol(argv[1]) : 1000; rounds > 0; rounds--) {
        fuzz_split(&seed);
        fuzz_ids(&seed);
        for (int chunk = 0; chunk < 10; chunk++) fuzz_cut(&seed);
    }
    return 0;
}
