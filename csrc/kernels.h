/* The table of kernels. There is one for each instruction set, chosen once at run time. */
#ifndef WK_KERNELS_H
#define WK_KERNELS_H

/* Every system header comes before a target pragma. */
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "classifier/training.h"
#include "contrastive.h"
#include "doc2vec.h"
#include "fixed_point.h"
#include "glove.h"
#include "merge.h"
#include "platform.h"
#include "tally.h"
#include "word2vec.h"

typedef struct {
    void (*train_chunk)(const wk_learning *, const wk_chunk_job *, wk_tally *);
    void (*train_block)(const wk_learning *, const wk_block_job *, wk_tally *);
    void (*train_documents)(const wk_learning *, const wk_chunk_job *, const wk_documents_job *,
                            wk_tally *);
    void (*fit_document)(const wk_learning *, const wk_chunk_job *, float *vector, float **parts);
    void (*train_glove)(const wk_glove_job *, wk_tally *);
    void (*train_classifier)(const wk_classifier_job *, wk_tally *);
    void (*train_encoder)(const wk_encoder_batch *, int phase, int part, int parts);
    void (*find_spectrum)(const float *rows, int32_t count, float *scratch, const wk_spectrum *);
    float (*add_copy)(float *sum, const float *change, const wk_spectrum *);
    void (*damp_change)(float *sum, int32_t copies, float squares, float curvature, float lag,
                        const wk_spectrum *);
    void (*merge_local_rows)(const wk_merge_job *, const wk_spectrum *);
    void (*merge_hot_rows)(void *, const wk_local_rows *, void *originals, int32_t width, int32_t stride);
} wk_kernels;

/* The kernels for "scalar", "sse2", "avx2", "avx512" or "neon"; NULL if they cannot run here. */
const wk_kernels *wk_kernels_for(const char *instruction_set);

/* The same for 16-bit weights. These have only the kernels that are written for any weight. */
const wk_kernels *wk_fixed_kernels_for(const char *instruction_set);

#endif
