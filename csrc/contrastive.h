/* One batch of a text encoder. Its phases run in order, and each is shared among any number of
   threads. Every float is written by one thread alone, so their number changes no result. */
#ifndef WK_CONTRASTIVE_H
#define WK_CONTRASTIVE_H

#include <stdint.h>

enum { WK_PASSAGE_BLOCK = 32 }; /* the passages that a thread takes at a time */

enum { WK_EMBED, WK_SCORE, WK_DIFFERENTIATE, WK_DESCEND };

/* For each word of a batch, the passages that hold it and how often. */
typedef struct {
    int32_t *slots; /* by word: 1 + its place in `words`. All zero between batches */
    int32_t *words, *starts, *ends; /* word n has the entries from starts[n] up to ends[n] */
    int32_t *passages;
    float *counts;
    int32_t n_words;
} wk_word_index;

typedef struct {
    float *table;
    float *squares;     /* AdaGrad's accumulator, one for each row */
    const float *rates; /* a factor on each row's steps. A row with 0 is never written */
    int stride;         /* of the table, the targets, the vectors and the gradients */
    float rate, scale, target_weight;

    /* Passage i and passage `pairs` + i are a pair. Those after the pairs only have targets. A pair
       with an empty side counts for nothing, which lets `pairs` be padded to whole blocks. */
    const int32_t *ids;
    const int64_t *offsets; /* passage p has the ids from offsets[p] up to offsets[p + 1] */
    int32_t count, pairs;
    const uint32_t *groups; /* by passage. Pairs that share one on a side are not contrasted */
    const float *targets;   /* unit vectors */
    const int32_t *target_rows; /* by passage, or -1 */

    float *losses; /* by passage */
    float *vectors, *inverse_norms, *gradients; /* by passage */
    float *partners;    /* [stride][pairs]: the vectors of the second sides, transposed */
    float *scores;      /* [pairs][pairs]: exp(scale * (cosine - 1)) */
    float *row_sums;    /* [pairs] */
    float *column_sums; /* [blocks][pairs] */
    float *scratch;     /* for each thread, (WK_PASSAGE_BLOCK + 1) * pairs + stride */
    wk_word_index *index;
} wk_encoder_batch;

#endif
