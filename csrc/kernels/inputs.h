/* The input vector at each position of a sample.

   Plain words train in place. With subwords a word's vector is the mean of many rows: it is composed
   once as it enters the window, trains as a copy, and its change goes to all those rows as it leaves.
   Words with rates of their own train as copies too, and their rows take that share of the change. */
#pragma once

#include "kernels/objective.h"
#include "kernels/rows.h"

/* A hidden row: the mean or the sum of other rows. It trains in their place, and then passes its
   change on to them. */
typedef struct {
    weight *now, *before;
    weight **parts;
    int n_parts;
} composite;

INLINE void compose(const composite *c, float scale, int width) {
    gather_rows(c->now, c->before, (row_list){c->n_parts, c->parts}, scale, width);
}

INLINE void spread_change(const composite *c, float share, int width) {
    scatter_rows(c->now, c->before, (row_list){c->n_parts, c->parts}, share, width);
}

/* Copies that share rows each correct the same error, and their changes add up. Once steps are
   limited (see step.h), a row takes no more than SAFE_OVERLAP copies' worth. */
enum { SAFE_OVERLAP = 3, UNSTABLE_OVERLAP = 40 };

/* How many times each row is in use at once. Rows share counters, so a count can be a little high. */
enum { ROW_COUNTERS = 2048 };
typedef struct {
    int32_t of[ROW_COUNTERS];
} row_uses;

INLINE int32_t *uses_of(row_uses *uses, int32_t row) { return uses->of + (row & (ROW_COUNTERS - 1)); }

/* Frequent words and frequent n-grams both have low numbers, so n-grams count from the other end. */
INLINE int32_t *ngram_uses(row_uses *uses, int32_t row) { return uses_of(uses, ~row); }

typedef struct {
    const wk_chunk_job *job;
    learner *learner;
    int32_t slots;           /* 0 if there are no copies */
    weight *copies;           /* for each slot, the working row and then its starting value */
    float *overlaps;         /* for each slot, how many copies its rows are in, on average */
    weight **parts;          /* room to list the rows of two words */
    float *sizes;            /* beside those of one word, how many n-grams each stands for */
    row_uses *uses;          /* shared by all lanes */
    int32_t oldest, entered; /* positions oldest .. entered - 1 have a copy */
} input_window;

INLINE weight **pointers_in(const wk_chunk_job *job, const learner *l, weight *scratch) {
    return (weight **)row_in(l, scratch, (int32_t)wk_lane_rows(job));
}

INLINE input_window no_inputs_yet(const wk_chunk_job *job, learner *l, weight *scratch,
                                  row_uses *uses) {
    weight **parts = pointers_in(job, l, scratch) + 2 * job->sample.window;
    float *sizes = (float *)(parts + 2 * wk_most_parts(job)), *overlaps = sizes + wk_most_parts(job);
    return (input_window){job, l, wk_copy_slots(job), row_in(l, scratch, 2), overlaps, parts, sizes, uses};
}

INLINE weight *input_at(const input_window *w, int32_t position) {
    if (w->slots) return row_in(w->learner, w->copies, 2 * (position & (w->slots - 1)));
    return weight_row(w->learner, WK_INPUTS, w->job->inputs, w->job->sample.words[position]);
}

INLINE float *overlap_at(const input_window *w, int32_t position) {
    return w->overlaps + (position & (w->slots - 1));
}

/* A word's n-gram rows are three loads away, so each is asked for a position earlier than the next.
   The rows themselves are fetched while the word before them is summed. */
INLINE void expect_ngrams(const wk_chunk_job *job, int32_t position) {
    const int32_t *words = job->sample.words + position;
    if (!job->ngrams) return;
    if (words[4] >= 0) prefetch_to_read(job->ngram_starts + words[4]);
    if (words[3] < 0) return;
    UNROLL for (int end = 0; end < 2; end++) {
        const int64_t at = job->ngram_starts[words[3] + end];
        prefetch_to_read(job->ngram_rows + at);
        if (job->ngram_sizes) prefetch_to_read(job->ngram_sizes + at);
    }
}

/* Lists the rows of a word's n-grams, where they are now, and returns how many there are. */
INLINE int64_t list_ngrams(const input_window *w, int32_t word, weight **rows) {
    const wk_chunk_job *job = w->job;
    if (word < 0 || !job->ngrams) return 0;
    const row_places places = places_of(w->learner, WK_NGRAMS, job->ngrams);
    const int32_t *ngrams = job->ngram_rows + job->ngram_starts[word];
    const int64_t count = job->ngram_starts[word + 1] - job->ngram_starts[word];
    for (int64_t n = 0; n < count; n++) rows[n] = place_of(places, ngrams[n]);
    return count;
}

static void enter_position(input_window *w, int32_t position) {
    const wk_chunk_job *job = w->job;
    learner *l = w->learner;
    const int32_t word = job->sample.words[position];
    expect_ngrams(job, position);
    if (word < 0) return;
    weight **parts = w->parts;
    float *sizes = w->sizes;
    parts[0] = weight_row(l, WK_INPUTS, job->inputs, word), sizes[0] = 1;
    int64_t uses = ++*uses_of(w->uses, word), size = 1, count = 1;
    const int64_t first = job->ngrams ? job->ngram_starts[word] : 0;
    const int64_t end = job->ngrams ? job->ngram_starts[word + 1] : 0;
    for (int64_t at = first; at < end; at++, count++) {
        const int32_t row = job->ngram_rows[at], members = job->ngram_sizes ? job->ngram_sizes[at] : 1;
        parts[count] = weight_row(l, WK_NGRAMS, job->ngrams, row), sizes[count] = (float)members;
        uses += (int64_t)members * ++*ngram_uses(w->uses, row), size += members;
    }
    *overlap_at(w, position) = (float)uses / (float)size;
    if (uses > UNSTABLE_OVERLAP * size) l->stepper.is_limited = true;
    const int64_t later = list_ngrams(w, job->sample.words[position + 1], parts + count);
    weight *copy = input_at(w, position);
    gather_rows(copy, copy + l->how.stride,
                (row_list){count, parts, .factors = sizes, .ahead = count, .later = later},
                1 / (float)size, l->how.width);
}

static void leave_position(input_window *w, int32_t position) {
    const wk_chunk_job *job = w->job;
    const learner *l = w->learner;
    const int32_t word = job->sample.words[position];
    if (word < 0) return;
    weight **parts = w->parts;
    parts[0] = weight_row(l, WK_INPUTS, job->inputs, word);
    const int64_t count = list_ngrams(w, word, parts + 1);
    const int32_t *ngrams = count ? job->ngram_rows + job->ngram_starts[word] : NULL;
    --*uses_of(w->uses, word);
    for (int64_t n = 0; n < count; n++) --*ngram_uses(w->uses, ngrams[n]);
    if (job->first_rate == 0) return;
    const weight *copy = input_at(w, position), *start = copy + l->how.stride;
    if (!job->input_rates && !job->ngram_rates && !l->stepper.is_limited) {
        scatter_rows(copy, start, (row_list){1 + count, parts}, 1, l->how.width);
        return;
    }
    const float share = l->stepper.is_limited ? fminf(1, SAFE_OVERLAP / *overlap_at(w, position)) : 1;
    add_change(parts[0], copy, start, share * rate_of(job->input_rates, word), l->how.width);
    for (int64_t n = 0; n < count; n++)
        add_change(parts[1 + n], copy, start, share * rate_of(job->ngram_rates, ngrams[n]), l->how.width);
}

/* Makes positions first .. last available, and lets earlier ones go. */
INLINE void slide_to(input_window *w, int32_t first, int32_t last) {
    if (!w->slots) return;
    for (; w->oldest < first && w->oldest < w->entered; w->oldest++) leave_position(w, w->oldest);
    if (w->entered < first) w->oldest = w->entered = first;
    for (; w->entered <= last; w->entered++) enter_position(w, w->entered);
}

/* After a shrunk window, the next may reach further back. */
INLINE void slide_to_window(input_window *w, wk_window at) {
    const wk_sample *sample = &w->job->sample;
    slide_to(w, sample->kind == WK_SHRUNK ? at.centre - sample->window : at.first, at.last);
}

INLINE void release_inputs(input_window *w) { slide_to(w, w->entered, -1); }
