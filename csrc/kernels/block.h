/* Skip-gram over one block of the block schedule: a list of pairs between two buckets. */
#pragma once

#include "kernels/objective.h"

static void train_block(const wk_learning *how, const wk_block_job *job, wk_tally *tally) {
    unsigned denormals = flush_denormals();
    learner l;
    start_learner(&l, how, 1);
    l.stepper.rate = job->rate;
    const int group = how->share_noise ? WK_MAX_INPUTS : 1;
    for (int64_t first = 0; first < job->count && !*how->stop; first += group) {
        float *inputs[WK_MAX_INPUTS];
        int32_t targets[WK_MAX_INPUTS];
        int size = job->count - first < group ? (int)(job->count - first) : group;
        for (int m = 0; m < size; m++) {
            wk_pair pair = job->pairs[first + m];
            inputs[m] = row_in(&l, job->inputs, pair.input);
            targets[m] = pair.output;
            if (job->frozen && job->frozen[pair.input])
                inputs[m] = memcpy(row_in(&l, job->scratch, m), inputs[m],
                                   (size_t)how->stride * sizeof(float));
            if (first + group + m < job->count) {
                wk_pair later = job->pairs[first + group + m];
                expect_row(&l.stepper, row_in(&l, job->inputs, later.input));
                expect_row(&l.stepper, row_in(&l, how->outputs, later.output));
            }
        }
        learn_words(&l, inputs, size, targets);
    }
    *tally = tally_of(&l);
    restore_denormals(denormals);
}
