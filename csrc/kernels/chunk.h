/* The architectures: skip-gram and CBOW over one chunk of text. */
#pragma once

#include "kernels/inputs.h"
#include "kernels/rows.h"

/* The windows that one set of noise words serves. CBOW and blocks lost quality by any such reuse. */
enum { SKIPGRAM_NOISE_USES = 16 };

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
    if (entering >= 0) expect_weights(l, WK_INPUTS, job->inputs, entering);
}

/* For each context word, how many times its rows are in use; summed. */
INLINE float summed_overlap(const input_window *w, wk_window at) {
    if (w->slots) {
        float sum = -*overlap_at(w, at.centre);
        for (int32_t position = at.first; position <= at.last; position++)
            sum += *overlap_at(w, position);
        return sum;
    }
    const int32_t *words = w->job->sample.words;
    int32_t sum = -*uses_of(w->uses, words[at.centre]);
    for (int32_t position = at.first; position <= at.last; position++)
        sum += *uses_of(w->uses, words[position]);
    return (float)sum;
}

/* Lists the input rows of the `count` context words from position `first` on. */
INLINE void list_context(const input_window *w, int32_t first, int count, int32_t centre, weight **rows) {
    if (w->slots || w->learner->how.local_rows[WK_INPUTS].slots) {
        for (int32_t i = first; i < first + count; i++) rows[i - first] = input_at(w, i + (i >= centre));
        return;
    }
    const int32_t *words = w->job->sample.words;
    weight *const inputs = w->job->inputs;
    const ptrdiff_t stride = w->learner->how.stride;
    for (int32_t i = first; i < first + count; i++) rows[i - first] = inputs + words[i + (i >= centre)] * stride;
}

/* Each word of the window predicts the centre. */
static void train_skipgram(learner *l, const wk_chunk_job *job) {
    const wk_sample *sample = &job->sample;
    row_uses uses = {{0}};
    input_window w = no_inputs_yet(job, l, job->scratch, &uses);
    const int most_inputs = l->how.share_noise ? WK_MAX_INPUTS : 1;
    for (wk_window at = windows_of(sample); next_window(sample, &at) && !*l->how.stop;) {
        set_rate(l, job, at.centre - sample->begin);
        expect_position(l, job, at.centre, 2);
        slide_to_window(&w, at);
        if (w.slots) l->stepper.gain = summed_overlap(&w, at) / (float)(at.last - at.first);
        for (int32_t position = at.first; position < at.last;) {
            weight *inputs[WK_MAX_INPUTS];
            int n_inputs = at.last - position < most_inputs ? at.last - position : most_inputs;
            list_context(&w, position, n_inputs, at.centre, inputs);
            position += n_inputs;
            learn_word(l, inputs, n_inputs, sample->words[at.centre]);
        }
    }
    release_inputs(&w);
}

typedef struct {
    wk_window at;
    input_window inputs;
    composite hidden; /* with no parts, it has no change to pass on */
} cbow_lane;

/* A quick count of the context words of one step, to see whether any of them repeats much. */
enum { WORD_COUNTERS = 256, FEW_REPEATS = 4 };
typedef struct {
    uint8_t of[WORD_COUNTERS];
} word_repeats;

/* Returns whether any of the window's words is in the step more than a few times. */
INLINE bool compose_hidden(cbow_lane *lane, const learner *l, const wk_chunk_job *job,
                           word_repeats *repeats) {
    const wk_window at = lane->at;
    const int32_t *words = job->sample.words;
    const int size = lane->hidden.n_parts = at.last - at.first;
    slide_to_window(&lane->inputs, at);
    list_context(&lane->inputs, at.first, size, at.centre, lane->hidden.parts);
    unsigned counts = 0; /* their bits together are as large as FEW_REPEATS only if one count is */
    for (int32_t i = at.first; i < at.last; i++)
        counts |= repeats->of[words[i + (i >= at.centre)] & (WORD_COUNTERS - 1)]++;
    compose(&lane->hidden, job->architecture == WK_CBOW_SUM ? 1 : 1 / (float)size, l->how.width);
    return counts >= FEW_REPEATS;
}

INLINE void count_uses(const cbow_lane *lane, int32_t change) {
    const int32_t *words = lane->inputs.job->sample.words;
    const wk_window at = lane->at;
    for (int32_t position = at.first; position <= at.last; position++)
        *uses_of(lane->inputs.uses, words[position]) += position == at.centre ? 0 : change;
}

/* How far a hidden row really moves, at most, for each unit that the step moves it. */
INLINE float cbow_gain(const cbow_lane *const *lanes, int n_lanes, wk_architecture architecture) {
    const bool in_place = !lanes[0]->inputs.slots;
    float most = 0;
    for (int k = 0; k < n_lanes && in_place; k++) count_uses(lanes[k], 1);
    for (int k = 0; k < n_lanes; k++) {
        const float size = (float)lanes[k]->hidden.n_parts;
        float gain = summed_overlap(&lanes[k]->inputs, lanes[k]->at);
        if (architecture != WK_CBOW_SUM) gain /= architecture == WK_CBOW_MEAN ? size : size * size;
        most = gain > most ? gain : most;
    }
    for (int k = 0; k < n_lanes && in_place; k++) count_uses(lanes[k], -1);
    return most;
}

/* The sum or the mean of the window predicts the centre. */
static void train_cbow(learner *l, const wk_chunk_job *job) {
    const wk_sample *sample = &job->sample;
    const int n_lanes = l->how.share_noise && l->how.negative ? WK_CBOW_LANES : 1;
    /* Like the original tool, the plain mean gives each word the hidden row's whole change. */
    const bool divide = job->architecture == WK_CBOW_MEAN_EXACT;
    cbow_lane lanes[WK_CBOW_LANES];
    row_uses uses = {{0}};
    for (int k = 0; k < n_lanes; k++) {
        const size_t bytes = wk_lane_bytes(job, (size_t)l->how.stride * sizeof(weight));
        weight *scratch = (weight *)((char *)job->scratch + k * bytes);
        lanes[k] = (cbow_lane){windows_of_part(sample, k, n_lanes),
                               no_inputs_yet(job, l, scratch, &uses),
                               {scratch, row_in(l, scratch, 1), pointers_in(job, l, scratch), 0}};
    }
    for (int32_t done = 0; !*l->how.stop;) {
        const cbow_lane *active[WK_CBOW_LANES];
        weight *hidden[WK_CBOW_LANES];
        int32_t targets[WK_CBOW_LANES], size = 0;
        bool has_repeats = false;
        word_repeats repeats;
        UNROLL for (int i = 0; i < WORD_COUNTERS; i += 32) memset(repeats.of + i, 0, 32); /* no call */
        for (cbow_lane *lane = lanes; lane < lanes + n_lanes; lane++) {
            /* The last step's change is passed on only now, so that the lane's rows come into the
               nearest cache once for both jobs: all lanes' rows do not fit it. */
            composite *row = &lane->hidden;
            if (row->n_parts && l->stepper.rate != 0)
                spread_change(row, divide ? 1 / (float)row->n_parts : 1, l->how.width);
            row->n_parts = 0;
            if (!next_window(sample, &lane->at)) continue;
            expect_position(l, job, lane->at.centre, 2);
            has_repeats |= compose_hidden(lane, l, job, &repeats);
            active[size] = lane, hidden[size] = lane->hidden.now;
            targets[size++] = sample->words[lane->at.centre];
        }
        if (!size) break;
        set_rate(l, job, done);
        done += size;
        if (has_repeats || lanes->inputs.slots || l->stepper.is_limited)
            l->stepper.gain = cbow_gain(active, size, job->architecture);
        else l->stepper.gain = job->architecture == WK_CBOW_SUM ? (float)active[0]->hidden.n_parts : 1;
        learn_words(l, hidden, size, targets);
    }
    for (int k = 0; k < n_lanes; k++) release_inputs(&lanes[k].inputs);
}

static void train_chunk(const wk_learning *how, const wk_chunk_job *job, wk_tally *tally) {
    unsigned denormals = flush_denormals();
    learner l;
    const bool is_skipgram = job->architecture == WK_SKIPGRAM;
    start_learner(&l, how, fmaxf(job->first_rate, job->last_rate), is_skipgram ? SKIPGRAM_NOISE_USES : 1);
    if (is_skipgram) train_skipgram(&l, job);
    else train_cbow(&l, job);
    *tally = tally_of(&l);
    restore_denormals(denormals);
}
