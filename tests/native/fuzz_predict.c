// sources: csrc/classifier/predict.c csrc/text/table.c csrc/search/subwords.c
/* Predicts random texts with random classifiers. */
#include "classifier/predict.h"
#include "fuzzing.h"

enum { WORDS = 3, BUCKETS = 70 };

static wk_predictor random_model(void) {
    static const wk_word KNOWN[WORDS] = {{7, 1}, {8, 3}, {9, WK_SKIPPED}};
    wk_predictor model = {.width = 1 + below(40), .n_labels = 1 + below(20), .n_words = WORDS, .words = KNOWN};
    model.bias = whole_numbers(model.n_labels), model.prior = whole_numbers(model.n_labels);
    model.min_words = below(4);
    wk_bucket_group *groups = ZEROS(wk_bucket_group, BUCKETS / 32 + 1);
    uint32_t rows = 0;
    for (int i = 0; i <= BUCKETS / 32; rows += count_bits(groups[i++].present))
        groups[i] = (wk_bucket_group){(uint32_t)random_bits(&state), rows};
    model.ngrams = (wk_ngrams){below(2) ? 1 + below(3) : WK_MAX_WORD_NGRAM, BUCKETS, groups, 0};
    model.max_n = below(7), model.min_n = 1 + below(3);
    model.end_row = whole_numbers(model.width), model.word_sums = whole_numbers(WORDS * model.width);
    model.ngram_rows = whole_numbers(rows * model.width);
    model.outputs = whole_numbers(model.n_labels * model.width);
    int32_t *children = ZEROS(int32_t, 2 * model.n_labels - 2);
    for (int i = 0; i < 2 * model.n_labels - 2; i++) children[i] = i;
    model.children = children, model.root = 2 * model.n_labels - 2;
    model.objective = (wk_label_objective)below(3);
    model.missing_rows_count = below(2), model.like_fasttext = below(2);
    return model;
}

static wk_unknown_words with_room(const wk_predictor *model, const wk_table *spellings, int capacity) {
    float *sums = model->max_n ? ZEROS(float, (capacity + 1) * model->width) : NULL;
    wk_word *words = ZEROS(wk_word, capacity + 1);
    return (wk_unknown_words){spellings, 0, capacity, words, ZEROS(bool, capacity + 1), sums};
}

static void one_round(void) {
    static const char *const PIECES[] = {"a", "", "\xed\xb2", "\xa0", "</s>", "__label__", "\xff\xff\xff"};
    wk_predictor model = random_model();
    wk_table spellings;
    CHECK(wk_table_init(&spellings));
    const int length = below(100);
    int32_t *ids = ZEROS(int32_t, length + 1);
    for (int i = 0; i < length; i++) {
        uint8_t word[2000] = {0};
        int64_t start = 0, size = 0;
        for (int pieces = below(below(20) ? 4 : 200); pieces > 0; pieces--) {
            const char *piece = PIECES[below(7)];
            memcpy(word + size, piece, strlen(piece));
            size += *piece ? (int64_t)strlen(piece) : 1;
        }
        CHECK(wk_table_intern(NULL, &spellings, word, &start, &size, 1, ids + i));
        ids[i] = below(2) ? below(WORDS) : WORDS + ids[i];
    }
    ids[length] = -1;
    wk_unknown_words few = with_room(&model, &spellings, below(5)), many = with_room(&model, &spellings, 100);

    const int topn = 1 + below(model.n_labels);
    wk_guess *all = ZEROS(wk_guess, model.n_labels), *best = ZEROS(wk_guess, topn);
    CHECK(wk_predict(&model, &few, ids, 1, model.n_labels, 0, all));
    CHECK(wk_predict(&model, &many, ids, 1, topn, 0, best));
    float total = 0;
    for (int k = 0; k < model.n_labels; k++) {
        CHECK(all[k].probability <= (k ? all[k - 1].probability : 1));
        CHECK(k >= topn || fabsf(best[k].probability - all[k].probability) < 1e-4f);
        total += all[k].probability;
    }
    CHECK(model.objective == WK_ONE_VS_ALL || fabsf(total - 1) < 1e-3f);
    float *mean = ZEROS(float, model.width), *again = ZEROS(float, model.width);
    CHECK(wk_text_vector(&model, &few, ids, mean, model.end_row, ZEROS(float, length + 1)));
    CHECK(wk_text_vector(&model, &many, ids, again, NULL, NULL));
    CHECK(!memcmp(mean, again, sizeof(float) * (size_t)model.width));
    wk_table_free(&spellings);
}
