/* A heap of the k best rows so far. It starts as k times (-infinity, -1). Of rows with equal scores,
 * the earlier is the better. */
#ifndef WK_HEAP_H
#define WK_HEAP_H

#include <stdint.h>

static inline int is_worse(float score, int64_t row, float other_score, int64_t other_row) {
    return score < other_score || (score == other_score && row > other_row);
}

/* The worst entry of a heap is its first. */
static inline void replace_worst(float *scores, int64_t *rows, int64_t k, float score,
                                 int64_t row) {
    int64_t at = 0;
    for (int64_t child = 1; child < k; child = 2 * at + 1) {
        if (child + 1 < k)
            child += is_worse(scores[child + 1], rows[child + 1], scores[child], rows[child]);
        if (!is_worse(scores[child], rows[child], score, row)) break;
        scores[at] = scores[child];
        rows[at] = rows[child];
        at = child;
    }
    scores[at] = score;
    rows[at] = row;
}

#endif
