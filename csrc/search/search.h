/* The passes that follow a matrix product: they pick the best rows from a tile of scores. */
#ifndef WK_SEARCH_H
#define WK_SEARCH_H

#include <stdint.h>

/* 1 / |row| for each row, or 0 for a zero row. Returns the first row that is not finite, or -1. */
int64_t wk_inverse_norms(const float *matrix, int64_t rows, int64_t width, float *inverse);

/* Offers scores[q][j] * scales[j], as row first_row + j, to query q's heap of its k best rows.
 * A heap starts as k times (-infinity, -1). Tiles come in the order of their rows, so that of rows
 * with equal scores the first ones stay. */
void wk_keep_best(const float *scores, int64_t queries, int64_t columns, const float *scales,
                  int64_t first_row, int64_t k, float *best_scores, int64_t *best_rows);

/* For each question (a, b, c), three rows of cosines[word][j], keeps the best answer so far, by
 * 3CosAdd or (multiply) 3CosMul. Column j stands for spellings[j], and is no answer to a question
 * whose own three `excluded` spellings hold that. */
void wk_answer_analogies(const float *cosines, int64_t columns, const int32_t *spellings,
                         const int32_t *questions, const int32_t *excluded, int64_t count,
                         int multiply, float *best_scores, int32_t *best_spellings);

#endif
