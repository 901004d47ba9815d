/* From a text's ids to its likeliest labels. Plain C, so that every processor gives one answer. */
#ifndef WK_CLASSIFIER_PREDICT_H
#define WK_CLASSIFIER_PREDICT_H

#include "classifier/training.h"
#include "text/table.h"

/* In place of a number of parts: a token that is passed over, and one that ends the text. */
enum { WK_SKIPPED = -1, WK_LAST = -2 };

typedef struct {
    uint32_t hash; /* fastText's, for word n-grams */
    int32_t parts; /* how many rows it counts as in the mean */
} wk_word;

typedef struct {
    int32_t width;
    const float *end_row;      /* the one that every text has */
    const float *ngram_rows;
    int32_t n_words;
    const wk_word *words;
    const float *word_sums; /* by word: the sum of its row and its character n-grams' rows */
    wk_ngrams ngrams;
    int32_t min_n, max_n;    /* characters in an n-gram; max_n is 0 if there are none */
    bool missing_rows_count; /* whether a bucket without a row is zeros in the mean, or not in it */

    wk_label_objective objective;
    int32_t n_labels;
    const float *outputs;
    const float *bias, *prior; /* by output: added to its score; its score when nothing is known */
    int32_t min_words;         /* a text with fewer known words has a share of the prior */
    /* Unless n_curve is 0, a rising curve bends the probabilities, and a softmax's are then scaled to
       sum to 1 again. These are its values at even steps from 0 to 1. */
    const float *curve;
    int32_t n_curve;
    const int32_t *children; /* node i's are [2 * i] and [2 * i + 1]: a label, or n_labels + a node */
    int32_t root;
    /* fastText passes over labels in a text, stops at "</s>", and adds 1e-5 to each probability. */
    bool like_fasttext;
} wk_predictor;

/* The words that the model lacks, for one thread. Id n_words + n is key n of `spellings`. The first
   `capacity` of them are worked out only once, and the arrays have room for one more. */
typedef struct {
    const wk_table *spellings;
    int64_t done, capacity;
    wk_word *words;
    bool *has_rows;
    float *sums; /* of the rows of each one's character n-grams; NULL if the model has none */
} wk_unknown_words;

typedef struct {
    float probability;
    int32_t label;
} wk_guess;

/* In `ids` each text ends with a negative number. For each, writes `topn` guesses: the likeliest first,
   and then label -1 where too few reach the threshold. Returns false if memory ran out. */
bool wk_predict(const wk_predictor *model, wk_unknown_words *unknown, const int32_t *ids,
                int64_t n_texts, int32_t topn, float threshold, wk_guess *guesses);

/* Writes the mean of one text's rows. Unless `direction` is NULL, adds to shares[i] how far token i
   moves the mean along it. The words of an n-gram share its row equally. Returns false as above. */
bool wk_text_vector(const wk_predictor *model, wk_unknown_words *unknown, const int32_t *ids,
                    float *mean, const float *direction, float *shares);

#endif
