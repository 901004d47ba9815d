/* Passes over ids. Each returns -1 if it meets an id that is out of range. */
#ifndef WK_TEXT_REWRITE_H
#define WK_TEXT_REWRITE_H

#include <stdint.h>

/* Replaces each chunk by its tokens, and returns how many numbers that gave. A meaning of 0 or more
 * is the chunk's only token. Otherwise its tokens start at lists[~meaning], and end before a
 * negative number. */
int64_t wk_expand(const int32_t *chunks, int64_t count, const int32_t *meanings, int64_t n_meanings,
                  const int32_t *lists, int64_t n_lists, int32_t *ids, int64_t capacity);

/* Besides these, the state of wk_tally can be an end mark that is not yet written. */
enum { WK_IN_SENTENCE = 0, WK_NOTHING_YET = 1 };

/* Counts and copies the tokens, with one mark for each run of marks: the strongest, and at least a
 * paragraph's if there are several. Returns how many numbers it wrote, at most count + 1. */
int64_t wk_tally(const int32_t *ids, int64_t count, int64_t *counts, int64_t n_types,
                 int32_t *state, int32_t *tidy);

/* Replaces each id by numbers[id], which, if still negative, becomes `next` and counts on from
 * there. Returns the next number to give. */
int64_t wk_renumber(int32_t *ids, int64_t count, int32_t *numbers, int64_t n_types, int32_t next);

#endif
