/* The job of the classifier's training kernel. */
#ifndef WK_CLASSIFIER_TRAINING_H
#define WK_CLASSIFIER_TRAINING_H

#include "classifier/ngrams.h"

typedef enum { WK_SOFTMAX, WK_HIERARCHICAL, WK_ONE_VS_ALL } wk_label_objective;

/* Encoded texts. The mark that ends each is a word like any other, with the id `end_id`. */
typedef struct {
    const int32_t *ids;
    const int64_t *starts; /* text t is ids[starts[t]] up to ids[starts[t + 1]] */
    int32_t end_id;
    const uint32_t *hashes; /* by id */
    /* Id i stands for rows[row_starts[i]] up to [i + 1]: the word's own and its character n-grams'.
       -1 is a row that the model lacks, which counts as zeros. */
    const int64_t *row_starts;
    const int32_t *rows;
    wk_ngrams ngrams;
} wk_texts;

/* Made-up texts that keep an update from forgetting. One of label k is a random draw of up to
   `most_rows` from rows[starts[k]] up to [k + 1]. It learns what the model before the update says. */
typedef struct {
    const int64_t *starts;
    const int32_t *rows;
    int32_t most_rows;
    float *inputs, *outputs; /* of the model before, laid out like the job's */
    int32_t n_outputs;       /* the later ones are new */
} wk_replay;

typedef struct {
    wk_texts texts;
    const int64_t *label_starts; /* by text, into `labels`; each has at least one */
    const int32_t *labels;
    const int64_t *order; /* the texts to train on; -1 - k is a made-up text of label k */
    int64_t count;
    wk_replay replay;

    int32_t width, stride, n_labels;
    float *inputs, *outputs;
    const float *input_rates; /* a factor on the rate for each row; at 0 it is never written */
    wk_label_objective objective;
    const int64_t *path_starts; /* the tree of labels, as in word2vec.h */
    const int32_t *paths;
    const float *biases; /* one for each label, added to its score; a tree does not use them */
    /* Unless it is 0, a text is scored only for its own labels and `negative` draws from `noise`. */
    int32_t negative, n_noise;
    const int32_t *noise;

    float first_rate, last_rate; /* both 0: only measure the loss */
    float dropout;               /* the share of a text's rows that a step leaves out */
    uint64_t seed;
    const volatile int32_t *stop;
    float *means; /* unless it is NULL, each text's mean row is written here, and nothing is learnt */

    /* Scratch. */
    int32_t *rows; /* for those of the longest text */
    int32_t *candidates; /* for n_labels + negative labels */
    float *floats;       /* three rows, then twice that many scores, each in whole cache lines */
} wk_classifier_job;

/* Adds 1 to counts[bucket] for each word n-gram, unless `counts` is NULL. Returns the most rows that
   one text has. */
static inline int64_t wk_survey_texts(const wk_texts *texts, int64_t count, float *counts) {
    int64_t most = 0;
    word_runs runs;
    start_runs(&runs, &texts->ngrams);
    for (int64_t text = 0; text < count; text++) {
        int64_t rows = runs.count = 0;
        for (int64_t i = texts->starts[text]; i < texts->starts[text + 1]; i++) {
            const int32_t id = texts->ids[i] < 0 ? texts->end_id : texts->ids[i];
            extend_runs(&runs, texts->hashes[id]);
            for (int n = 1; counts && n < runs.count; n++) counts[bucket_of_run(&runs, n)]++;
            rows += texts->row_starts[id + 1] - texts->row_starts[id] + runs.count - 1;
        }
        most = rows > most ? rows : most;
    }
    return most;
}

#endif
