#include "search/minhash.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "random.h"

enum { NEIGHBOURS = 8 }; /* a text meets no more of its bucket, so a crowded one is not quadratic */

/* A signature's estimate has a standard deviation of at most 0.044, so this loses no near copy. */
#define ESTIMATE_MARGIN 0.2

static int64_t length_of(const wk_shingled *texts, int64_t text) {
    return texts->offsets[text + 1] - texts->offsets[text];
}

static int64_t count_shingles(const wk_shingled *texts, int64_t text) {
    return length_of(texts, text) + texts->span - 1;
}

/* The hash of the shingle that ends at token `last`. */
static uint64_t shingle_hash(const wk_shingled *texts, int64_t text, int64_t last) {
    const int32_t *ids = texts->ids + texts->offsets[text];
    const int64_t length = length_of(texts, text);
    uint64_t hash = 0;
    for (int64_t at = last - texts->span + 1; at <= last; at++)
        hash = random_bits_at(hash, at >= 0 && at < length ? (uint32_t)ids[at] : UINT32_MAX);
    return hash;
}

void wk_sign_texts(const wk_shingled *texts, int64_t begin, int64_t end, uint16_t *signatures,
                   uint64_t *fingerprints) {
    uint32_t factors[WK_SIGNATURE], least[WK_SIGNATURE];
    for (int i = 0; i < WK_SIGNATURE; i++) factors[i] = (uint32_t)random_bits_at(0, i) | 1;
    for (int64_t text = begin; text < end; text++) {
        uint64_t fingerprint = 0;
        memset(least, 0xFF, sizeof least);
        for (int64_t last = 0; last < count_shingles(texts, text); last++) {
            const uint64_t hash = shingle_hash(texts, text, last);
            const uint32_t low = (uint32_t)hash, high = (uint32_t)(hash >> 32);
            for (int i = 0; i < WK_SIGNATURE; i++) {
                const uint32_t value = low * factors[i] + high;
                least[i] = value < least[i] ? value : least[i];
            }
            fingerprint = random_bits_at(fingerprint, hash);
        }
        /* The high bits of a minimum are nearly always zero, so they tell nothing. */
        for (int i = 0; i < WK_SIGNATURE; i++)
            signatures[text * WK_SIGNATURE + i] = (uint16_t)least[i];
        fingerprints[text] = fingerprint;
    }
}

/* A hash set of shingles. The lowest two bits of a slot say which of two texts have the shingle. */
typedef struct {
    uint64_t *slots;
    int64_t capacity;
    bool out_of_memory;
} shingle_set;

static bool are_similar(const wk_shingled *texts, int64_t a, int64_t b, double threshold,
                        int64_t discount, shingle_set *set) {
    const int64_t length = length_of(texts, a);
    if (length == length_of(texts, b) &&
        !memcmp(texts->ids + texts->offsets[a], texts->ids + texts->offsets[b],
                (size_t)length * sizeof(int32_t)))
        return true;

    int64_t size = 16, shared = 0, distinct = 0;
    while (size < 2 * (count_shingles(texts, a) + count_shingles(texts, b))) size *= 2;
    if (size > set->capacity) {
        free(set->slots);
        set->slots = malloc((size_t)size * sizeof(uint64_t));
        set->capacity = set->slots ? size : 0;
        set->out_of_memory |= !set->slots;
        if (!set->slots) return false;
    }
    memset(set->slots, 0, (size_t)size * sizeof(uint64_t));
    for (uint64_t side = 1; side <= 2; side++) {
        const int64_t text = side == 1 ? a : b;
        for (int64_t last = 0; last < count_shingles(texts, text); last++) {
            const uint64_t hash = shingle_hash(texts, text, last) >> 2;
            uint64_t at = hash & (uint64_t)(size - 1);
            while (set->slots[at] && set->slots[at] >> 2 != hash) at = (at + 1) & (uint64_t)(size - 1);
            distinct += !set->slots[at];
            shared += side == 2 && (set->slots[at] & 3) == 1;
            set->slots[at] |= hash << 2 | side;
        }
    }
    return shared > discount &&
           (double)(shared - discount) / (double)(distinct - discount) >= threshold;
}

static double estimated_similarity(const uint16_t *signatures, int64_t a, int64_t b) {
    int agreeing = 0;
    for (int i = 0; i < WK_SIGNATURE; i++)
        agreeing += signatures[a * WK_SIGNATURE + i] == signatures[b * WK_SIGNATURE + i];
    return (double)agreeing / WK_SIGNATURE;
}

static int64_t first_of_group(int64_t *parents, int64_t text) {
    while (parents[text] != text) text = parents[text] = parents[parents[text]];
    return text;
}

int wk_join_copies(const wk_shingled *texts, const uint16_t *signatures, const int64_t *order,
                   const uint64_t *buckets, int64_t count, double threshold, int64_t discount,
                   int64_t *parents) {
    shingle_set set = {0};
    for (int64_t i = 1; i < count && !set.out_of_memory; i++) {
        for (int64_t j = i - 1; j >= 0 && j >= i - NEIGHBOURS && buckets[j] == buckets[i]; j--) {
            const int64_t a = order[i], b = order[j];
            const int64_t first_a = first_of_group(parents, a), first_b = first_of_group(parents, b);
            if (first_a == first_b ||
                estimated_similarity(signatures, a, b) < threshold - ESTIMATE_MARGIN ||
                !are_similar(texts, a, b, threshold, discount, &set))
                continue;
            /* Otherwise a chain of small changes would join texts that have nothing in common. */
            if ((first_a != a || first_b != b) &&
                !are_similar(texts, first_a, first_b, threshold * threshold, 0, &set))
                continue;
            if (first_a < first_b) parents[first_b] = first_a;
            else parents[first_a] = first_b;
        }
    }
    free(set.slots);
    return set.out_of_memory ? -1 : 0;
}
