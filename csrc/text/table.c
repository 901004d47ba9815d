#include "text/table.h"

#include <stdlib.h>
#include <string.h>

#include "platform.h"

enum { INLINE_BYTES = 11, BATCH = 256, FIRST_BITS = 10 };
#define LONG_KEY UINT32_MAX

static inline uint64_t load64(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint32_t load32(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Sixteen bytes, of which the first `length` are all ones and the rest zero. */
static inline const uint8_t *mask_of(int64_t length) {
    static const uint8_t ramp[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                     255, 255, 255, 255, 255, 255, 255, 255};
    return ramp + 16 - length;
}

static inline uint64_t mix(uint64_t word) {
    word *= 0x9E3779B97F4A7C15u;
    return word ^ (word >> 32);
}

uint64_t wk_hash_bytes(const uint8_t *key, int64_t length) {
    uint64_t hash = mix((uint64_t)length);
    for (; length > 8; key += 8, length -= 8) hash = mix(mix(hash ^ load64(key)));
    return mix(mix(hash ^ (load64(key) & load64(mask_of(length)))));
}

static inline wk_slot signature_of(const uint8_t *key, int64_t length) {
    if (length > INLINE_BYTES) return (wk_slot){wk_hash_bytes(key, length), LONG_KEY, 0};
    const uint8_t *mask = mask_of(length);
    /* The twelfth byte is free, and so comes to hold the length in either byte order. */
    uint32_t tail = (load32(key + 8) & load32(mask + 8)) ^ ((uint32_t)length * 0x01010101u);
    return (wk_slot){load64(key) & load64(mask), tail, 0};
}

static inline uint64_t home_of(wk_slot signature, int bits) {
    return ((mix(signature.head) + signature.tail) * 0xD6E8FEB86659FD93u) >> (64 - bits);
}

static bool is_key(const wk_table *table, int32_t id, const uint8_t *key, int64_t length) {
    int64_t start = table->offsets[id];
    return table->offsets[id + 1] - start == length &&
           memcmp(table->bytes + start, key, (size_t)length) == 0;
}

/* The slot that holds the key, or else the free one where it belongs. */
static inline wk_slot *probe(const wk_table *table, uint64_t at, wk_slot signature,
                             const uint8_t *key, int64_t length) {
    for (;; at = (at + 1) & (((uint64_t)1 << table->bits) - 1)) {
        wk_slot *slot = table->slots + at;
        if (!slot->number) return slot;
        if (slot->head == signature.head && slot->tail == signature.tail &&
            (signature.tail != LONG_KEY || is_key(table, slot->number - 1, key, length)))
            return slot;
    }
}

/* Shrinks a block before it frees it. Once glibc has freed a large block, it keeps twice that much
 * unused memory for every thread, which would then add to the peak of the training. */
static void release(void *block) {
    void *shrunk = block ? realloc(block, 1) : NULL;
    free(shrunk ? shrunk : block);
}

static bool resize(wk_table *table, int bits) {
    if (bits > 31 || (uint64_t)1 << bits > SIZE_MAX / sizeof(wk_slot)) return false;
    size_t count = (size_t)1 << bits, old_count = table->slots ? (size_t)1 << table->bits : 0;
    int64_t *offsets = realloc(table->offsets, (count / 2 + 1) * sizeof *offsets);
    if (!offsets) return false;
    table->offsets = offsets;
    wk_slot *slots = calloc(count, sizeof *slots);
    if (!slots) return false;
    for (size_t old = 0; old < old_count; old++) {
        if (!table->slots[old].number) continue;
        uint64_t at = home_of(table->slots[old], bits);
        while (slots[at].number) at = (at + 1) & (count - 1);
        slots[at] = table->slots[old];
    }
    release(table->slots);
    table->slots = slots;
    table->bits = bits;
    return true;
}

static bool reserve(wk_table *table, int64_t keys, int64_t bytes) {
    if (2 * (table->size + keys) > (int64_t)1 << table->bits && !resize(table, table->bits + 1))
        return false;
    int64_t needed = table->offsets[table->size] + bytes + WK_KEY_PADDING;
    if (needed <= table->byte_capacity) return true;
    if ((uint64_t)needed > SIZE_MAX / 2) return false;
    uint8_t *grown = realloc(table->bytes, 2 * (size_t)needed);
    if (!grown) return false;
    table->bytes = grown;
    table->byte_capacity = 2 * needed;
    return true;
}

bool wk_table_init(wk_table *table) {
    *table = (wk_table){0};
    if (!resize(table, FIRST_BITS)) return false;
    table->offsets[0] = 0;
    return reserve(table, 0, 0);
}

void wk_table_free(wk_table *table) {
    release(table->slots);
    release(table->offsets);
    release(table->bytes);
    *table = (wk_table){0};
}

static int32_t append(wk_table *table, const uint8_t *key, int64_t length) {
    int64_t start = table->offsets[table->size];
    memcpy(table->bytes + start, key, (size_t)length);
    table->offsets[++table->size] = start + length;
    if (length > table->longest) table->longest = length;
    return (int32_t)table->size;
}

/* All slots are asked for before the first is needed, so that the cache misses overlap. */
static bool intern_batch(wk_table *table, const uint8_t *text, const int64_t *starts,
                         const int64_t *ends, int64_t count, int32_t *ids) {
    wk_slot signatures[BATCH];
    uint64_t homes[BATCH];
    int64_t bytes = 0;
    if (!reserve(table, count, 0)) return false;
    for (int64_t i = 0; i < count; i++) {
        if (starts[i] < 0) continue;
        bytes += ends[i] - starts[i];
        signatures[i] = signature_of(text + starts[i], ends[i] - starts[i]);
        homes[i] = home_of(signatures[i], table->bits);
        prefetch_to_read(table->slots + homes[i]);
    }
    if (!reserve(table, count, bytes)) return false;
    for (int64_t i = 0; i < count; i++) {
        if (starts[i] < 0) {
            ids[i] = (int32_t)starts[i];
            continue;
        }
        const uint8_t *key = text + starts[i];
        wk_slot *slot = probe(table, homes[i], signatures[i], key, ends[i] - starts[i]);
        if (!slot->number) {
            *slot = signatures[i];
            slot->number = append(table, key, ends[i] - starts[i]);
        }
        ids[i] = slot->number - 1;
    }
    return true;
}

static bool intern_batch_beside(const wk_table *known, wk_table *added, const uint8_t *text,
                                const int64_t *starts, const int64_t *ends, int64_t count,
                                int32_t *ids) {
    wk_slot signatures[BATCH];
    uint64_t homes[BATCH];
    for (int64_t i = 0; i < count; i++) {
        if (starts[i] < 0) continue;
        signatures[i] = signature_of(text + starts[i], ends[i] - starts[i]);
        homes[i] = home_of(signatures[i], known->bits);
        prefetch_to_read(known->slots + homes[i]);
    }
    int64_t places[BATCH], new_starts[BATCH], new_ends[BATCH], n_new = 0;
    for (int64_t i = 0; i < count; i++) {
        if (starts[i] < 0) {
            ids[i] = (int32_t)starts[i];
            continue;
        }
        const uint8_t *key = text + starts[i];
        ids[i] = probe(known, homes[i], signatures[i], key, ends[i] - starts[i])->number - 1;
        if (ids[i] < 0) places[n_new] = i, new_starts[n_new] = starts[i], new_ends[n_new++] = ends[i];
    }
    int32_t new_ids[BATCH];
    if (n_new && !intern_batch(added, text, new_starts, new_ends, n_new, new_ids)) return false;
    for (int64_t n = 0; n < n_new; n++) ids[places[n]] = (int32_t)known->size + new_ids[n];
    return true;
}

bool wk_table_intern(const wk_table *known, wk_table *table, const uint8_t *text,
                     const int64_t *starts, const int64_t *ends, int64_t count, int32_t *ids) {
    for (int64_t at = 0; at < count; at += BATCH) {
        const int64_t batch = count - at < BATCH ? count - at : BATCH;
        if (known ? !intern_batch_beside(known, table, text, starts + at, ends + at, batch, ids + at)
                  : !intern_batch(table, text, starts + at, ends + at, batch, ids + at))
            return false;
    }
    return true;
}

int32_t wk_table_find(const wk_table *table, const uint8_t *key, int64_t length) {
    wk_slot signature = signature_of(key, length);
    return probe(table, home_of(signature, table->bits), signature, key, length)->number - 1;
}
