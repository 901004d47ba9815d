/* The architectures: skip-gram and CBOW over one chunk of text. */
#pragma once

#include "kernels/inputs.h"

/* `done` of the sample's words have been trained. */
INLINE void set_rate(learner *l, const wk_chunk_job *job, int32_t done) {
    float share = (float)done / (float)(job->sample.end - job->sample.begin);
    l->stepper.rate = job->first_rate + share * (job->last_rate - job->first_rate);
}

/* Says which rows are needed `ahead` positions from `centre`. */
INLINE void expect_position(learner *l, const wk_chunk_job *job, int32_t centre, int ahead) {
    int32_t target = job->sample.words[centre + ahead];
    int32_t entering = job->sample.words[centre + ahead + job->sample.window];
    if (target >= 0) expect_target(l, target);
    if (entering >= 0) expect_row(&l->stepper, row_in(l, job->inputs, entering));
}

/* Each word of the window predicts the centre. */
static void train_skipgram(learner *l, const wk_chunk_job *job) {
    const wk_sample *sample = &job->sample;
    input_window w = no_inputs_yet(job, l, job->scratch);
    const int most_inputs = l->how.share_noise ? WK_MAX_INPUTS : 1;
    for (wk_window at = windows_of(sample); next_window(sample, &at) && !*l->how.stop;) {
        set_rate(l, job, at.centre - sample->begin);
        expect_position(l, job, at.centre, 2);
        slide_to(&w, at.centre - sample->window, at.last);
        for (int32_t position = at.first; position < at.last;) {
            float *inputs[WK_MAX_INPUTS];
            int n_inputs = at.last - position < most_inputs ? at.last - position : most_inputs;
            for (int m = 0; m < n_inputs; m++, position++)
                inputs[m] = input_at(&w, position + (position >= at.centre));
            learn_word(l, inputs, n_inputs, sample->words[at.centre]);
        }
    }
    release_inputs(&w);
}

typedef struct {
    wk_window at;
    input_window inputs;
    float *hidden; /* and, in the next row, its value before the step */
    float **context;
} cbow_lane;

static void compose_hidden(cbow_lane *lane, const learner *l, const wk_chunk_job *job) {
    const wk_window at = lane->at;
    const int size = at.last - at.first, width = l->how.width;
    float **context = lane->context, *hidden = lane->hidden, *start = hidden + l->how.stride;
    slide_to(&lane->inputs, at.centre - job->sample.window, at.last);
    for (int32_t position = at.first; position < at.last; position++)
        context[position - at.first] = input_at(&lane->inputs, position + (position >= at.centre));

    vec scale = vec_splat(job->architecture == WK_CBOW_SUM ? 1.0f : 1.0f / (float)size);
    for (int i = 0; i < width; i += VEC_WIDTH) {
        vec sum = vec_load(context[0] + i);
        for (int c = 1; c < size; c++) sum = vec_add(sum, vec_load(context[c] + i));
        sum = vec_mul(sum, scale);
        vec_store(hidden + i, sum), vec_store(start + i, sum);
    }
}

static void spread_change(const cbow_lane *lane, const learner *l, const wk_chunk_job *job) {
    const int size = lane->at.last - lane->at.first, width = l->how.width;
    const float *hidden = lane->hidden, *start = hidden + l->how.stride;
    float *const *context = lane->context;
    /* Like the original tool, the plain mean gives each word the hidden row's whole change. */
    vec share = vec_splat(job->architecture == WK_CBOW_MEAN_EXACT ? 1.0f / (float)size : 1.0f);
    for (int i = 0; i < width; i += VEC_WIDTH) {
        vec change = vec_mul(share, vec_sub(vec_load(hidden + i), vec_load(start + i)));
        for (int c = 0; c < size; c++) add_to(context[c] + i, change);
    }
}

/* The sum or the mean of the window predicts the centre. */
static void train_cbow(learner *l, const wk_chunk_job *job) {
    const wk_sample *sample = &job->sample;
    const int n_lanes = l->how.share_noise && l->how.negative ? WK_CBOW_LANES : 1;
    cbow_lane lanes[WK_CBOW_LANES], *active[WK_CBOW_LANES];
    for (int k = 0; k < n_lanes; k++) {
        float *scratch = (float *)((char *)job->scratch + k * wk_lane_bytes(job, l->how.stride));
        lanes[k] = (cbow_lane){windows_of_part(sample, k, n_lanes), no_inputs_yet(job, l, scratch),
                               scratch, (float **)row_in(l, scratch, (int32_t)wk_lane_rows(job))};
    }
    for (int32_t done = 0; !*l->how.stop;) {
        float *hidden[WK_CBOW_LANES];
        int32_t targets[WK_CBOW_LANES], size = 0;
        for (cbow_lane *lane = lanes; lane < lanes + n_lanes; lane++) {
            if (!next_window(sample, &lane->at)) continue;
            expect_position(l, job, lane->at.centre, n_lanes > 1 ? 1 : 2);
            compose_hidden(lane, l, job);
            active[size] = lane, hidden[size] = lane->hidden;
            targets[size++] = sample->words[lane->at.centre];
        }
        if (!size) break;
        set_rate(l, job, done);
        done += size;
        learn_words(l, hidden, size, targets);
        for (int m = 0; m < size && l->stepper.rate != 0; m++) spread_change(active[m], l, job);
    }
    for (int k = 0; k < n_lanes; k++) release_inputs(&lanes[k].inputs);
}

static void train_chunk(const wk_learning *how, const wk_chunk_job *job, wk_tally *tally) {
    unsigned denormals = flush_denormals();
    learner l;
    start_learner(&l, how);
    if (job->architecture == WK_SKIPGRAM) train_skipgram(&l, job);
    else train_cbow(&l, job);
    *tally = tally_of(&l);
    restore_denormals(denormals);
}
