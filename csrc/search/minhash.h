/* Near copies among texts, by MinHash (Broder 1997).
 *
 * A shingle is a run of `span` tokens, where the space around a text counts as tokens too. The
 * similarity of two texts is the share of their distinct shingles that both have. */
#ifndef WK_MINHASH_H
#define WK_MINHASH_H

#include <stdint.h>

enum { WK_SIGNATURE = 128 };

typedef struct {
    const int32_t *ids;
    const int64_t *offsets; /* text t is ids[offsets[t]] to ids[offsets[t + 1] - 1] */
    int64_t span;
} wk_shingled;

/* For the texts from `begin` to `end`, fills their rows of `signatures` and `fingerprints`. Two
 * signatures agree in a place about as often as the texts are similar. Equal texts have equal
 * fingerprints. */
void wk_sign_texts(const wk_shingled *texts, int64_t begin, int64_t end, uint16_t *signatures,
                   uint64_t *fingerprints);

/* Compares each text in `order` with the few before it whose `buckets` entry is the same, and joins
 * the groups of those that are near copies. `buckets` lies in that order too.
 *
 * Near copies are equal, or have a similarity of `threshold` without `discount` shared shingles.
 * Following `parents` from a text leads to the first text of its group, which is its own parent.
 * Returns -1 if memory runs out, and otherwise 0. */
int wk_join_copies(const wk_shingled *texts, const uint16_t *signatures, const int64_t *order,
                   const uint64_t *buckets, int64_t count, double threshold, int64_t discount,
                   int64_t *parents);

#endif
