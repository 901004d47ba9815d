/* Passes over ids. Each returns -1 if it meets an id that is out of range. */
#ifndef WK_TEXT_REWRITE_H
#define WK_TEXT_REWRITE_H

#include <stdint.h>

/* A chunk's tokens, with -1 for one that it lacks. Few have more than two. Then `second` is below -1,
 * and the tokens after the first start at lists[-2 - second] and end before a negative number. */
typedef struct {
    int32_t first, second;
} wk_meaning;

typedef struct {
    const wk_meaning *meanings;
    const int32_t *lists;
    int64_t n_meanings;
} wk_chunks;

/* Replaces each chunk by its tokens, and returns how many numbers that gives. They are all written
 * only if `capacity` is enough; `ids` has room for two more. A chunk `known + n` is added[n]. */
int64_t wk_expand(wk_chunks table, const int32_t *chunks, int64_t count, int64_t known,
                  const int32_t *added, int64_t n_added, int32_t *ids, int64_t capacity);

/* Besides these, wk_tally can hold an end mark that is not yet written. */
enum { WK_IN_SENTENCE = 0, WK_NOTHING_YET = 1 };

typedef struct {
    int32_t held;
    int64_t documents; /* how many have ended */
    int64_t n_empty;   /* how many of those had no token */
} wk_tally_state;

/* Counts and copies the tokens, with one mark for each run of marks: the strongest, and at least a
 * paragraph's if there are several. Returns how many numbers it wrote, at most count + 1. The
 * number of each document without a token goes to empty[n_empty++]. */
int64_t wk_tally(const int32_t *ids, int64_t count, int64_t *counts, int64_t n_types,
                 wk_tally_state *state, int32_t *tidy, int32_t *empty);

/* Replaces each id by numbers[id], which, if still negative, becomes `next` and counts on from
 * there. Returns the next number to give. */
int64_t wk_renumber(int32_t *ids, int64_t count, int32_t *numbers, int64_t n_types, int32_t next);

#endif
