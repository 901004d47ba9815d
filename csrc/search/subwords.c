#include "search/subwords.h"

static const uint32_t FNV_BASIS = 2166136261u, FNV_PRIME = 16777619u;

static uint32_t mix(uint32_t hash, uint8_t byte) {
    return (hash ^ (byte < 0x80 ? byte : 0xFFFFFF00u | byte)) * FNV_PRIME;
}

static int continues_character(uint8_t byte) { return (byte & 0xC0) == 0x80; }

uint32_t wk_fasttext_hash(const uint8_t *bytes, int64_t size) {
    uint32_t hash = FNV_BASIS;
    for (int64_t i = 0; i < size; i++) hash = mix(hash, bytes[i]);
    return hash;
}

int64_t wk_ngram_rows(const uint8_t *word, int64_t size, int64_t min_n, int64_t max_n,
                      uint32_t buckets, int32_t *rows) {
    int64_t count = 0;
    for (int64_t start = 0; start < size; start++) {
        if (continues_character(word[start])) continue;
        uint32_t hash = FNV_BASIS;
        for (int64_t end = start, n = 1; end < size && n <= max_n; n++) {
            do hash = mix(hash, word[end++]);
            while (end < size && continues_character(word[end]));
            int is_lone_bracket = n == 1 && (start == 0 || end == size);
            if (n < min_n || is_lone_bracket) continue;
            if (rows) rows[count] = (int32_t)(hash % buckets);
            count++;
        }
    }
    return count;
}

void wk_add_rows(const float *matrix, int64_t width, const int64_t *offsets, int64_t groups,
                 const int32_t *rows, const float *weights, float *sums) {
    for (int64_t group = 0; group < groups; group++) {
        float *sum = sums + group * width;
        for (int64_t at = offsets[group]; at < offsets[group + 1]; at++) {
            const float *row = matrix + rows[at] * width;
            float weight = weights ? weights[at] : 1;
            for (int64_t i = 0; i < width; i++) sum[i] += weight * row[i];
        }
    }
}
