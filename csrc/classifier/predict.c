#include "classifier/predict.h"

#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform.h"
#include "search/subwords.h"

enum { LANES = 8, ROWS_AT_ONCE = 64, LONGEST_INTEGER = 24 };

static const uint8_t END[] = "</s>", LABEL_PREFIX[] = "__label__";

/* A sum of rows. They wait in a list, so that each is fetched well before it is needed. */
typedef struct {
    float *sum;
    int width, n_waiting;
    const float *waiting[ROWS_AT_ONCE];
} row_sum;

static void start_sum(row_sum *rows, float *sum, int width) {
    rows->sum = memset(sum, 0, (size_t)width * sizeof *sum), rows->width = width, rows->n_waiting = 0;
}

static void add_waiting(row_sum *rows) {
    int i = 0;
    for (; i + LINE_FLOATS <= rows->width; i += LINE_FLOATS) {
        float line[LINE_FLOATS];
        memcpy(line, rows->sum + i, sizeof line);
        for (int n = 0; n < rows->n_waiting; n++)
            for (int lane = 0; lane < LINE_FLOATS; lane++) line[lane] += rows->waiting[n][i + lane];
        memcpy(rows->sum + i, line, sizeof line);
    }
    for (int n = 0; n < rows->n_waiting && i < rows->width; n++)
        for (int rest = i; rest < rows->width; rest++) rows->sum[rest] += rows->waiting[n][rest];
    rows->n_waiting = 0;
}

static inline void add_to_sum(row_sum *rows, const float *row) {
    for (int i = 0; i < rows->width; i += LINE_FLOATS) prefetch_to_read(row + i);
    rows->waiting[rows->n_waiting++] = row;
    if (rows->n_waiting == ROWS_AT_ONCE) add_waiting(rows);
}

/* Writes a key as token_bytes does in models/classifier/texts.py, and returns the size of that. */
static int64_t spell(const uint8_t *key, int64_t size, uint8_t *to) {
    if (size == 9 && key[0] == WK_INTEGER) {
        int64_t value;
        memcpy(&value, key + 1, sizeof value);
        return snprintf((char *)to, LONGEST_INTEGER, "\xFF%lld", (long long)value);
    }
    int64_t length = 0;
    for (int64_t i = 0; i < size; i++) {
        /* Python holds a file's stray byte as a surrogate from U+DC80 to U+DCFF. */
        const bool is_stray = key[i] == 0xED && i + 2 < size && (key[i + 1] & 0xFE) == 0xB2;
        to[length++] = is_stray ? (uint8_t)(key[i + 1] << 6 | (key[i + 2] & 63)) : key[i] ? key[i] : 0xFE;
        i += 2 * is_stray;
    }
    return length;
}

/* Works out unknown word `number`, and keeps it at `place`. Returns false if memory ran out. */
static bool work_out(const wk_predictor *model, wk_unknown_words *unknown, int64_t number, int64_t place) {
    const int64_t *bounds = unknown->spellings->offsets + number;
    const size_t room = (size_t)(bounds[1] - bounds[0]) + LONGEST_INTEGER;
    const size_t most = room * (size_t)model->max_n, needed = most * sizeof(int32_t) + room;
    int32_t few[1024], *buckets = needed <= sizeof few ? few : malloc(needed);
    if (!buckets) return false;
    uint8_t *word = (uint8_t *)(buckets + most) + 1;
    const uint8_t *key = unknown->spellings->bytes + bounds[0];
    const int64_t size = spell(key, bounds[1] - bounds[0], word);
    const bool is_end = size == sizeof END - 1 && !memcmp(word, END, sizeof END - 1);
    int32_t found = 0, count = 0;
    if (model->max_n) {
        row_sum rows;
        start_sum(&rows, unknown->sums + place * model->width, model->width);
        word[-1] = '<', word[size] = '>';
        if (size && key[0] < WK_BIG_INTEGER) /* an integer has no character n-grams */
            count = (int32_t)wk_ngram_rows(word - 1, size + 2, model->min_n, model->max_n,
                                           model->ngrams.buckets, buckets);
        for (int32_t i = 0; i < count; i++) { /* without a branch, as many buckets may have no row */
            buckets[found] = row_of_bucket(&model->ngrams, (uint32_t)buckets[i]);
            found += buckets[found] >= 0;
        }
        for (int32_t i = 0; i < found; i++)
            add_to_sum(&rows, model->ngram_rows + (ptrdiff_t)buckets[i] * model->width);
        add_waiting(&rows);
    }
    const bool is_label = size >= 9 && !memcmp(word, LABEL_PREFIX, sizeof LABEL_PREFIX - 1);
    int32_t parts = model->missing_rows_count ? count : found;
    if (!size || (model->like_fasttext && (is_label || is_end))) parts = is_end ? WK_LAST : WK_SKIPPED;
    unknown->words[place] = (wk_word){wk_fasttext_hash(word, size), parts};
    unknown->has_rows[place] = found > 0;
    if (buckets != few) free(buckets);
    return true;
}

/* Adds up one text's rows. */
typedef struct {
    const wk_predictor *model;
    wk_unknown_words *unknown;
    row_sum rows;
    word_runs runs;
    int64_t parts, known;
    const float *direction; /* unless it is NULL, each row's part along it goes to `shares` */
    float *shares;
    int64_t positions[WK_MAX_WORD_NGRAM]; /* of the latest tokens, the last first */
    float *scores;
    wk_guess *heap, *branches;
} reader;

static float dot(const float *a, const float *b, int width) {
    float lanes[LANES] = {0}, sum = 0;
    int i = 0;
    for (; i + LANES <= width; i += LANES)
        for (int lane = 0; lane < LANES; lane++) lanes[lane] += a[i + lane] * b[i + lane];
    for (; i < width; i++) sum += a[i] * b[i];
    for (int lane = 0; lane < LANES; lane++) sum += lanes[lane];
    return sum;
}

/* A row that comes from the last `words` tokens. */
static inline void add_row(reader *r, const float *matrix, int64_t index, int words) {
    const float *row = matrix + index * r->rows.width;
    add_to_sum(&r->rows, row);
    if (!r->direction) return;
    const float share = dot(row, r->direction, r->rows.width) / (float)words;
    for (int n = 0; n < words; n++) r->shares[r->positions[n]] += share;
}

/* `sums` may be NULL, for a word without rows of its own. */
static inline void add_word(reader *r, int64_t position, wk_word word, const float *sums, int64_t index) {
    if (r->direction) {
        memmove(r->positions + 1, r->positions, (size_t)(r->runs.longest - 1) * sizeof *r->positions);
        r->positions[0] = position;
    }
    if (sums) add_row(r, sums, index, 1);
    r->parts += word.parts;
    if (r->runs.longest > 1) extend_runs(&r->runs, word.hash);
    for (int n = 1; n < r->runs.count; n++) {
        const int32_t row = row_of_bucket(&r->model->ngrams, bucket_of_run(&r->runs, n));
        if (row >= 0) add_row(r, r->model->ngram_rows, row, n + 1);
        r->parts += row >= 0 || r->model->missing_rows_count;
    }
}

/* Returns the number of the text's tokens, or -1 if memory ran out. */
static int64_t read_text(reader *r, const int32_t *ids, float *sum) {
    const wk_predictor *model = r->model;
    wk_unknown_words *unknown = r->unknown;
    start_sum(&r->rows, sum, model->width);
    r->parts = r->known = r->runs.count = 0;
    int64_t at = 0;
    for (; ids[at] >= 0; at++) {
        const bool is_known = ids[at] < model->n_words;
        int64_t index = is_known ? ids[at] : ids[at] - model->n_words;
        for (; !is_known && unknown->done <= index && unknown->done < unknown->capacity; unknown->done++)
            if (!work_out(model, unknown, unknown->done, unknown->done)) return -1;
        if (!is_known && index >= unknown->capacity) {
            add_waiting(&r->rows); /* the spare row may be among them */
            if (!work_out(model, unknown, index, unknown->capacity)) return -1;
            index = unknown->capacity;
        }
        const wk_word word = (is_known ? model->words : unknown->words)[index];
        if (word.parts == WK_LAST) break;
        if (word.parts == WK_SKIPPED) continue;
        const bool has_rows = is_known || unknown->has_rows[index];
        add_word(r, at, word, is_known ? model->word_sums : has_rows ? unknown->sums : NULL, index);
        r->known += has_rows;
    }
    while (ids[at] >= 0) at++;
    add_word(r, at, (wk_word){wk_fasttext_hash(END, sizeof END - 1), 1}, model->end_row, 0);
    add_waiting(&r->rows);
    return at;
}

static void start_reading(reader *r, const wk_predictor *model, wk_unknown_words *unknown) {
    r->model = model, r->unknown = unknown, r->direction = NULL;
    start_runs(&r->runs, &model->ngrams);
}

static float score_of(const reader *r, int32_t output) {
    const wk_predictor *model = r->model;
    const float *row = model->outputs + (ptrdiff_t)output * model->width;
    const float score = dot(row, r->rows.sum, model->width) / (float)r->parts + model->bias[output];
    if (r->known >= model->min_words) return score;
    const float trust = (float)r->known / (float)model->min_words;
    return trust * score + (1 - trust) * model->prior[output];
}

/* The best guesses so far, with the worst on top. Labels of equal probability are common in
   one-vs-all, and this way of sifting leaves them in the order that fastText gives. */
typedef struct {
    wk_guess *guesses;
    int32_t size, most;
} best_guesses;

static void sift_up(wk_guess *heap, int32_t at, wk_guess guess) {
    for (; at > 0 && heap[(at - 1) / 2].probability > guess.probability; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = guess;
}

static wk_guess take_worst(best_guesses *best) {
    wk_guess *heap = best->guesses, worst = heap[0], last = heap[--best->size];
    int32_t at = 0;
    for (int32_t child = 1; child < best->size; at = child, child = 2 * at + 1) {
        child += child + 1 < best->size && !(heap[child + 1].probability > heap[child].probability);
        heap[at] = heap[child];
    }
    sift_up(heap, at, last);
    return worst;
}

static inline bool is_too_low(const best_guesses *best, float value) {
    return best->size == best->most && value < best->guesses[0].probability;
}

static void offer(best_guesses *best, wk_guess guess) {
    sift_up(best->guesses, best->size++, guess);
    if (best->size > best->most) take_worst(best);
}

/* A branch is never likelier than the one above it, so most of the tree is not visited. */
static void search_tree(const reader *r, float threshold, best_guesses *best) {
    const int32_t n_labels = r->model->n_labels;
    const float extra = r->model->like_fasttext ? 1e-5f : 0;
    wk_guess *stack = r->branches, *top = stack;
    *top++ = (wk_guess){1, r->model->root};
    while (top > stack) {
        const wk_guess branch = *--top;
        if (branch.probability < threshold + extra || is_too_low(best, branch.probability)) continue;
        if (branch.label < n_labels) {
            offer(best, branch);
            continue;
        }
        const int32_t node = branch.label - n_labels, *children = r->model->children + 2 * node;
        const float right = 1 / (1 + expf(-score_of(r, node)));
        *top++ = (wk_guess){branch.probability * (right + extra), children[1]};
        *top++ = (wk_guess){branch.probability * (1 - right + extra), children[0]};
    }
}

/* In steps of 1/32 from -8 to 8, like fastText's table, so that a saved model gives the same there. */
static float stepped_sigmoid(float score) {
    if (!(fabsf(score) <= 8)) return score > 0;
    return 1 / (1 + expf(8 - floorf((score + 8) * 32) / 32));
}

/* A probability on the model's curve. The prior is right as it is, so a text's probabilities are bent
   only as far as the text is known. */
static float bent(const reader *r, float probability) {
    const wk_predictor *model = r->model;
    const float trust = r->known < model->min_words ? (float)r->known / (float)model->min_words : 1;
    const int32_t last = model->n_curve - 2;
    const float place = probability * (float)(last + 1);
    const int32_t step = place < (float)last ? (int32_t)place : last;
    const float *ends = model->curve + step;
    return trust * (ends[0] + (place - (float)step) * (ends[1] - ends[0])) + (1 - trust) * probability;
}

static void search_labels(const reader *r, float threshold, best_guesses *best) {
    const wk_predictor *model = r->model;
    const bool is_softmax = model->objective == WK_SOFTMAX;
    float *scores = r->scores, highest = -INFINITY, total = 0;
    for (int32_t k = 0; k < model->n_labels; k++) {
        scores[k] = score_of(r, k);
        highest = scores[k] > highest ? scores[k] : highest;
    }
    for (int32_t k = 0; k < model->n_labels && is_softmax; k++)
        total += scores[k] = expf(scores[k] - highest);
    if (is_softmax && model->n_curve) {
        const float before = total;
        total = 0;
        for (int32_t k = 0; k < model->n_labels; k++) total += scores[k] = bent(r, scores[k] / before);
    }
    for (int32_t k = 0; k < model->n_labels; k++) {
        /* Our own one-vs-all models rank by score, which has fewer ties. */
        float probability = is_softmax ? scores[k] / total : stepped_sigmoid(scores[k]);
        if (!is_softmax && model->n_curve) probability = bent(r, probability);
        const float rank = is_softmax || model->like_fasttext ? probability : scores[k];
        if (probability >= threshold && !is_too_low(best, rank)) offer(best, (wk_guess){rank, k});
        scores[k] = probability;
    }
}

bool wk_predict(const wk_predictor *model, wk_unknown_words *unknown, const int32_t *ids,
                int64_t n_texts, int32_t topn, float threshold, wk_guess *guesses) {
    const size_t labels = (size_t)model->n_labels + 1;
    const bool is_tree = model->objective == WK_HIERARCHICAL;
    reader r;
    start_reading(&r, model, unknown);
    r.heap = malloc(2 * labels * sizeof *r.heap + (labels + (size_t)model->width) * sizeof *r.scores);
    if (!r.heap) return false;
    r.branches = r.heap + labels, r.scores = (float *)(r.branches + labels);
    int64_t length = 0;
    for (int64_t t = 0; t < n_texts; t++, guesses += topn, ids += length + 1) {
        if ((length = read_text(&r, ids, r.scores + labels)) < 0) break;
        best_guesses best = {r.heap, 0, topn};
        (is_tree ? search_tree : search_labels)(&r, threshold, &best);
        for (int32_t k = best.size; k < topn; k++) guesses[k] = (wk_guess){0, -1};
        while (best.size) {
            wk_guess guess = take_worst(&best);
            guess.probability = is_tree ? fminf(guess.probability, 1) : r.scores[guess.label];
            guesses[best.size] = guess;
        }
    }
    free(r.heap);
    return length >= 0;
}

bool wk_text_vector(const wk_predictor *model, wk_unknown_words *unknown, const int32_t *ids,
                    float *mean, const float *direction, float *shares) {
    reader r;
    start_reading(&r, model, unknown);
    r.direction = direction, r.shares = shares;
    const int64_t length = read_text(&r, ids, mean);
    if (length < 0) return false;
    for (int i = 0; i < model->width; i++) mean[i] /= (float)r.parts;
    for (int64_t i = 0; direction && i <= length; i++) shares[i] /= (float)r.parts;
    return true;
}
