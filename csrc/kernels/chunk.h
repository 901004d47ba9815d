/* The architectures: skip-gram and CBOW over one chunk of text. */
#pragma once

#include "kernels/inputs.h"

INLINE void set_rate(learner *l, const wk_chunk_job *job, int32_t position) {
    float done = (float)(position - job->sample.begin) / (float)(job->sample.end - job->sample.begin);
    l->stepper.rate = job->first_rate + done * (job->last_rate - job->first_rate);
}

/* Says which rows are needed `ahead` positions from `centre`. */
INLINE void expect_position(learner *l, const wk_chunk_job *job, int32_t centre, int ahead) {
    int32_t target = job->sample.words[centre + ahead];
    int32_t entering = job->sample.words[centre + ahead + job->sample.window];
    if (target >= 0) expect_target(l, target);
    if (entering >= 0) expect_row(&l->stepper, row_in(l, job->inputs, entering));
}

/* Each word of the window predicts the centre. */
static void train_skipgram(learner *l, const wk_chunk_job *job, input_window *w) {
    const wk_sample *sample = &job->sample;
    const int most_inputs = l->how.share_noise ? WK_MAX_INPUTS : 1;
    for (wk_window at = windows_of(sample); next_window(sample, &at) && !*l->how.stop;) {
        set_rate(l, job, at.centre);
        expect_position(l, job, at.centre, 2);
        slide_to(w, at.centre - sample->window, at.last);
        for (int32_t position = at.first; position < at.last;) {
            float *inputs[WK_MAX_INPUTS];
            int n_inputs = at.last - position < most_inputs ? at.last - position : most_inputs;
            for (int m = 0; m < n_inputs; m++, position++)
                inputs[m] = input_at(w, position + (position >= at.centre));
            learn_word(l, inputs, n_inputs, sample->words[at.centre]);
        }
    }
}

/* Windows that wait to be trained together. Each has a hidden row, then its starting value. */
typedef struct {
    int size;
    int32_t first_centre;
    float *hidden[WK_CBOW_BATCH];
    int32_t targets[WK_CBOW_BATCH];
    float **contexts[WK_CBOW_BATCH];
    int context_sizes[WK_CBOW_BATCH];
} cbow_batch;

static void add_window(cbow_batch *batch, const learner *l, const wk_chunk_job *job,
                       const input_window *w, const wk_window *at) {
    const int b = batch->size++, size = at->last - at->first, width = l->how.width;
    float **context = batch->contexts[b], *hidden = batch->hidden[b];
    float *start = hidden + l->how.stride;
    for (int32_t position = at->first; position < at->last; position++)
        context[position - at->first] = input_at(w, position + (position >= at->centre));
    batch->context_sizes[b] = size;
    batch->targets[b] = job->sample.words[at->centre];

    vec scale = vec_splat(job->architecture == WK_CBOW_SUM ? 1.0f : 1.0f / (float)size);
    for (int i = 0; i < width; i += VEC_WIDTH) {
        vec sum = vec_load(context[0] + i);
        for (int c = 1; c < size; c++) sum = vec_add(sum, vec_load(context[c] + i));
        sum = vec_mul(sum, scale);
        vec_store(hidden + i, sum), vec_store(start + i, sum);
    }
}

static void train_batch(cbow_batch *batch, learner *l, const wk_chunk_job *job) {
    const int width = l->how.width;
    learn_words(l, batch->hidden, batch->size, batch->targets);
    for (int b = 0; b < batch->size && l->stepper.rate != 0; b++) {
        const int size = batch->context_sizes[b];
        const float *hidden = batch->hidden[b], *start = hidden + l->how.stride;
        float *const *context = batch->contexts[b];
        /* Like the original tool, the plain mean gives each word the hidden row's whole change. */
        vec share = vec_splat(job->architecture == WK_CBOW_MEAN_EXACT ? 1.0f / (float)size : 1.0f);
        for (int i = 0; i < width; i += VEC_WIDTH) {
            vec change = vec_mul(share, vec_sub(vec_load(hidden + i), vec_load(start + i)));
            for (int c = 0; c < size; c++) add_to(context[c] + i, change);
        }
    }
    batch->size = 0;
}

/* The sum or the mean of the window predicts the centre. */
static void train_cbow(learner *l, const wk_chunk_job *job, input_window *w) {
    const wk_sample *sample = &job->sample;
    const int most_windows = l->how.share_noise && l->how.negative ? WK_CBOW_BATCH : 1;
    float **pointers = (float **)row_in(l, job->scratch, (int32_t)wk_chunk_scratch_rows(job));
    cbow_batch batch = {0};
    for (int b = 0; b < WK_CBOW_BATCH; b++) {
        batch.hidden[b] = row_in(l, job->scratch, 2 * b);
        batch.contexts[b] = pointers + b * 2 * sample->window;
    }
    for (wk_window at = windows_of(sample); next_window(sample, &at) && !*l->how.stop;) {
        /* The second test keeps all of a batch's positions within the slots for copies. */
        if (batch.size == most_windows ||
            (batch.size && at.centre - batch.first_centre > 2 * WK_CBOW_BATCH))
            train_batch(&batch, l, job);
        if (!batch.size) {
            batch.first_centre = at.centre;
            set_rate(l, job, at.centre);
        }
        expect_position(l, job, at.centre, most_windows + 1);
        slide_to(w, batch.first_centre - sample->window, at.last);
        add_window(&batch, l, job, w, &at);
    }
    if (batch.size) train_batch(&batch, l, job);
}

static void train_chunk(const wk_learning *how, const wk_chunk_job *job, wk_tally *tally) {
    unsigned denormals = flush_denormals();
    learner l;
    start_learner(&l, how);
    input_window w = {job, &l, wk_copy_slots(job), row_in(&l, job->scratch, 2 * WK_CBOW_BATCH), 0, 0};
    if (job->architecture == WK_SKIPGRAM) train_skipgram(&l, job, &w);
    else train_cbow(&l, job, &w);
    slide_to(&w, w.entered, -1);
    *tally = tally_of(&l);
    restore_denormals(denormals);
}
