/* Skip-gram over one block of the block schedule: a list of pairs between two buckets. */
#pragma once

#include "kernels/objective.h"
#include "kernels/rows.h"

/* An input row with a rate of its own trains as a copy, and then takes that share of its change. */
static void learn_at_rates(learner *l, const wk_block_job *job, const wk_pair *pairs,
                           weight *const *inputs, int size, const int32_t *targets) {
    const size_t bytes = (size_t)l->how.stride * sizeof(weight);
    weight *trained[WK_MAX_INPUTS];
    l->stepper.gain = 1;
    for (int m = 0; m < size; m++) {
        trained[m] = inputs[m];
        if (job->input_rates[pairs[m].input] == 1) continue;
        l->stepper.gain = fmaxf(l->stepper.gain, times_in(inputs, size, inputs[m]));
        trained[m] = memcpy(row_in(l, job->scratch, 2 * m), inputs[m], bytes);
        memcpy(trained[m] + l->how.stride, inputs[m], bytes);
    }
    learn_words(l, trained, size, targets);
    for (int m = 0; m < size && job->rate != 0; m++)
        if (trained[m] != inputs[m])
            add_change(inputs[m], trained[m], trained[m] + l->how.stride,
                       job->input_rates[pairs[m].input], l->how.width);
}

static void train_block(const wk_learning *how, const wk_block_job *job, wk_tally *tally) {
    unsigned denormals = flush_denormals();
    learner l;
    start_learner(&l, how, job->rate, 1);
    l.stepper.rate = job->rate;
    const int group = how->share_noise ? WK_MAX_INPUTS : 1;
    for (int64_t first = 0; first < job->count && !*how->stop; first += group) {
        weight *inputs[WK_MAX_INPUTS];
        int32_t targets[WK_MAX_INPUTS];
        int size = job->count - first < group ? (int)(job->count - first) : group;
        for (int m = 0; m < size; m++) {
            wk_pair pair = job->pairs[first + m];
            inputs[m] = row_in(&l, job->inputs, pair.input);
            targets[m] = pair.output;
            if (first + group + m < job->count) {
                wk_pair later = job->pairs[first + group + m];
                expect_row(&l.stepper, row_in(&l, job->inputs, later.input));
                expect_row(&l.stepper, row_in(&l, how->outputs, later.output));
            }
        }
        if (job->input_rates) learn_at_rates(&l, job, job->pairs + first, inputs, size, targets);
        else learn_words(&l, inputs, size, targets);
    }
    *tally = tally_of(&l);
    restore_denormals(denormals);
}
