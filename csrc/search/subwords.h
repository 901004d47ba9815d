/* Character n-grams as fastText finds and hashes them, and means of rows. */
#ifndef WK_SUBWORDS_H
#define WK_SUBWORDS_H

#include <stdint.h>

/* FNV-1a, with fastText's quirk: each byte is sign-extended first. */
uint32_t wk_fasttext_hash(const uint8_t *bytes, int64_t size);

/* Counts the n-grams of `word`, which is UTF-8 between "<" and ">", and writes their bucket numbers
 * to `rows` unless that is NULL. */
int64_t wk_ngram_rows(const uint8_t *word, int64_t size, int64_t min_n, int64_t max_n,
                      uint32_t buckets, int32_t *rows);

/* Adds to sums[g] the matrix's rows rows[offsets[g]] up to rows[offsets[g + 1]], in that order,
 * each times its entry of `weights` unless that is NULL. */
void wk_add_rows(const float *matrix, int64_t width, const int64_t *offsets, int64_t groups,
                 const int32_t *rows, const float *weights, float *sums);

#endif
