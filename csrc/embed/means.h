/* For each text, the mean of its tokens' rows. */
#ifndef WK_EMBED_MEANS_H
#define WK_EMBED_MEANS_H

/* Every system header comes before a target pragma. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "platform.h"

/* Id i below n_rows has rows[i] times weights[i], or times 1 if `weights` is NULL. Higher ids have
 * the rows of `extra`. */
typedef struct {
    const float *rows, *weights, *extra;
    int64_t n_rows, width;
    bool normalize; /* whether each mean is scaled to length 1 */
} wk_rows;

/* Text t has the ids from offsets[t] up to offsets[t + 1]. Writes its mean, or zeros. Rows are added
 * in order, so that every instruction set gives the same bits. */
typedef void wk_means_kernel(const wk_rows *table, const int32_t *ids, const int64_t *offsets,
                             int64_t n_texts, float *means);

wk_means_kernel wk_means, wk_means_avx2, wk_means_avx512;

/* The caller vouches that the processor has the instruction set. */
static inline wk_means_kernel *wk_means_for(const char *instruction_set) {
#ifdef WK_X86
    if (!strcmp(instruction_set, "avx512")) return wk_means_avx512;
    if (!strcmp(instruction_set, "avx2")) return wk_means_avx2;
#endif
    (void)instruction_set;
    return wk_means;
}

#endif
