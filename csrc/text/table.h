/* Numbers byte strings in the order of their first appearance. */
#ifndef WK_TEXT_TABLE_H
#define WK_TEXT_TABLE_H

#include <stdbool.h>
#include <stdint.h>

/* Keys are loaded as whole words, so this many bytes must be readable after the end of each. */
enum { WK_KEY_PADDING = 16 };

/* An integer's key starts with a byte that UTF-8 never uses. Eight bytes follow, or hex digits. */
enum { WK_INTEGER = 0xFF, WK_BIG_INTEGER = 0xFE };

/* A short key lies in its slot, so that a lookup touches one cache line. A long one has its hash
 * there. */
typedef struct {
    uint64_t head;
    uint32_t tail;
    int32_t number; /* the id plus one; 0 in a free slot */
} wk_slot;

typedef struct {
    wk_slot *slots;
    int bits; /* there are 2^bits slots, at most half of them taken */
    int64_t size;
    int64_t longest;  /* the bytes of the longest key */
    int64_t *offsets; /* key i is bytes[offsets[i]] up to bytes[offsets[i + 1]] */
    uint8_t *bytes;
    int64_t byte_capacity;
} wk_table;

/* Functions that return a bool give false when memory runs out. The table must still be freed. */
bool wk_table_init(wk_table *table);
void wk_table_free(wk_table *table);

/* ids[i] becomes the id of text[starts[i]] up to text[ends[i]], which is added to `table` if it is
 * new. A negative start is an end mark, and passes through.
 * Unless `known` is NULL it is searched first, and the ids of `table` count on from its last. It is
 * only read, so threads can share it. */
bool wk_table_intern(const wk_table *known, wk_table *table, const uint8_t *text,
                     const int64_t *starts, const int64_t *ends, int64_t count, int32_t *ids);

/* The id of a key, or -1. */
int32_t wk_table_find(const wk_table *table, const uint8_t *key, int64_t length);

uint64_t wk_hash_bytes(const uint8_t *key, int64_t length);

#endif
