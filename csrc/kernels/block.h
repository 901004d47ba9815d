/* Skip-gram over one block of the block schedule: a list of pairs between two buckets. */
#pragma once

#include "kernels/objective.h"
#include "kernels/rows.h"

/* This many pairs share their negative samples. They are taken from far apart in the block: a word
   that met the same samples twice in one step would have a noisier vector. */
enum { PAIRS_IN_A_STEP = 8 };

/* An input row with a rate of its own trains as a copy, and then takes that share of its change. */
static void learn_at_rates(learner *l, const wk_block_job *job, const int32_t *rows,
                           weight *const *inputs, int size, const int32_t *targets) {
    const size_t bytes = (size_t)l->how.stride * sizeof(weight);
    weight *trained[WK_MAX_INPUTS];
    l->stepper.gain = 1;
    for (int m = 0; m < size; m++) {
        trained[m] = inputs[m];
        if (job->input_rates[rows[m]] == 1) continue;
        l->stepper.gain = fmaxf(l->stepper.gain, times_in(inputs, size, inputs[m]));
        trained[m] = memcpy(row_in(l, job->scratch, 2 * m), inputs[m], bytes);
        memcpy(trained[m] + l->how.stride, inputs[m], bytes);
    }
    learn_words(l, trained, size, targets);
    for (int m = 0; m < size && job->rate != 0; m++)
        if (trained[m] != inputs[m])
            add_change(inputs[m], trained[m], trained[m] + l->how.stride,
                       job->input_rates[rows[m]], l->how.width);
}

static void train_block(const wk_learning *how, const wk_block_job *job, wk_tally *tally) {
    unsigned denormals = flush_denormals();
    learner l;
    start_learner(&l, how, job->rate, 1);
    l.stepper.rate = job->rate;
    const int group = how->share_noise ? PAIRS_IN_A_STEP : 1;
    const int64_t steps = (job->count + group - 1) / group;
    for (int64_t first = 0; first < steps && !*how->stop; first++) {
        weight *inputs[PAIRS_IN_A_STEP];
        int32_t rows[PAIRS_IN_A_STEP], targets[PAIRS_IN_A_STEP], size = 0;
        for (int64_t at = first; at < job->count; at += steps, size++) {
            rows[size] = job->pairs[at].input, targets[size] = job->pairs[at].output;
            inputs[size] = row_in(&l, job->inputs, rows[size]);
            if (at + 1 == job->count) continue;
            expect_row(&l.stepper, row_in(&l, job->inputs, job->pairs[at + 1].input));
            expect_row(&l.stepper, row_in(&l, how->outputs, job->pairs[at + 1].output));
        }
        if (job->input_rates) learn_at_rates(&l, job, rows, inputs, size, targets);
        else learn_words(&l, inputs, size, targets);
    }
    *tally = tally_of(&l);
    restore_denormals(denormals);
}
