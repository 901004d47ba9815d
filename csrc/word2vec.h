/* The jobs of the word2vec kernels. What predicts (a job) and how it is scored (wk_learning) are
   separate, so that every architecture works with every objective.

   A job's matrices all hold floats, or all hold 16-bit integers (see kernels/weight.h).

   A matrix of floats may have `rates`: a factor on the learning rate for each of its rows. NULL
   means 1 for all, and a row whose factor is 0 is never written. */
#ifndef WK_WORD2VEC_H
#define WK_WORD2VEC_H

#include <stddef.h>

#include "merge.h"
#include "noise.h"
#include "windows.h"

enum { WK_MAX_NEGATIVE = 1000 };

typedef enum { WK_INPUTS, WK_OUTPUTS, WK_NODES, WK_NGRAMS, WK_MATRICES } wk_matrix;

typedef struct {
    int32_t width, stride; /* weights in a vector, and from one row to the next, in every matrix */
    uint64_t seed;
    const volatile int32_t *stop; /* the kernel returns early once this is set */
    wk_local_rows local_rows[WK_MATRICES]; /* all zero: rows are trained in place */

    /* Negative sampling, if negative > 0. */
    int32_t negative;
    bool share_noise;
    void *outputs;
    const float *output_rates;
    const wk_alias *noise;
    int32_t noise_size;
    const float *offsets; /* added to each word's scores, which makes it NCE; or NULL */

    /* Hierarchical softmax, if there are nodes. Word w's path is path_starts[w] .. [w + 1] of
       paths, each entry 2 * node + branch. */
    void *nodes;
    const float *node_rates;
    const int64_t *path_starts;
    const int32_t *paths;

    int32_t headroom; /* of 16-bit weights (fixed_point.h) */
} wk_learning;

typedef enum { WK_SKIPGRAM, WK_CBOW_SUM, WK_CBOW_MEAN, WK_CBOW_MEAN_EXACT } wk_architecture;

/* One chunk of text, trained in its own order. */
typedef struct {
    wk_sample sample;
    wk_architecture architecture;
    float first_rate, last_rate; /* both 0: only measure the loss */
    void *inputs;
    const float *input_rates;

    /* Subwords, if there are ngrams. Word w's are ngram_starts[w] .. [w + 1] of ngram_rows. */
    void *ngrams;
    const float *ngram_rates;
    const int64_t *ngram_starts;
    const int32_t *ngram_rows;
    const int32_t *ngram_sizes; /* beside each, how many n-grams its row is the mean of; or NULL */
    int32_t most_ngrams;        /* that any word has */

    void *scratch; /* wk_chunk_scratch_bytes of it */
} wk_chunk_job;

/* CBOW reads this many parts of a chunk, its lanes, side by side. Their windows share noise
   words. Neighbouring windows would not do: they are so alike that their steps pile up. */
enum { WK_CBOW_LANES = 8 };

/* How many positions' input vectors a lane holds as working copies: a power of two, or 0. */
static inline int32_t wk_copy_slots(const wk_chunk_job *job) {
    if (!job->ngrams && !job->input_rates) return 0;
    int32_t slots = 1;
    while (slots <= 2 * job->sample.window) slots *= 2;
    return slots;
}

static inline size_t wk_most_parts(const wk_chunk_job *job) { return 1 + (size_t)job->most_ngrams; }

/* A lane's scratch holds, in this order: a hidden row and the copies, each with its starting value;
   the addresses of a window's rows, and of two words' parts; a float for each part and each copy. */
static inline size_t wk_lane_rows(const wk_chunk_job *job) {
    return 2 * (1 + (size_t)wk_copy_slots(job));
}

static inline size_t wk_lane_bytes(const wk_chunk_job *job, size_t row_bytes) {
    size_t floats = wk_most_parts(job) + (size_t)wk_copy_slots(job);
    size_t addresses = 2 * ((size_t)job->sample.window + wk_most_parts(job));
    size_t bytes = wk_lane_rows(job) * row_bytes + addresses * sizeof(void *) + floats * sizeof(float);
    return (bytes + 63) / 64 * 64;
}

/* The stride counts floats here, whatever the type of the weights. */
static inline size_t wk_chunk_scratch_bytes(const wk_chunk_job *job, int32_t stride) {
    const size_t lanes = job->architecture == WK_SKIPGRAM ? 1 : WK_CBOW_LANES;
    return lanes * wk_lane_bytes(job, (size_t)stride * sizeof(float));
}

enum { WK_MAX_INPUTS = 16 }; /* input rows that one step trains together */

/* One block of the block schedule. wk_learning's outputs and noise are the output bucket's. */
typedef struct {
    const wk_pair *pairs;
    int64_t count;
    float rate;
    void *inputs; /* the input bucket */
    const float *input_rates;
    void *scratch; /* 2 * WK_MAX_INPUTS rows */
} wk_block_job;

#endif
