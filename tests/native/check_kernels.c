// sources: csrc/dispatch.c csrc/noise.c csrc/windows.c csrc/isa/scalar.c csrc/isa/sse2.c csrc/isa/avx2.c csrc/isa/avx512.c csrc/isa/neon.c csrc/fixed_point.c csrc/isa/scalar_fixed.c csrc/isa/sse2_fixed.c csrc/isa/avx2_fixed.c csrc/isa/avx512_fixed.c csrc/isa/neon_fixed.c
/* Runs the same jobs on the scalar kernels and on every other set that this processor has, in
   buffers of exactly the promised sizes, and compares what they learn. It needs no Python, so it
   also runs under emulators. Usage: check_kernels [ROUNDS] */
#include <stdio.h>
#include <stdlib.h>

#include "ids.h"
#include "kernels.h"

#ifdef _WIN32
#include <malloc.h>
#define allocate_lines(bytes) _aligned_malloc(bytes, 64)
#define free_lines _aligned_free
#else
#define allocate_lines(bytes) aligned_alloc(64, bytes)
#define free_lines free
#endif

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define PICK(t, array) (array)[below(t, COUNT(array))]
#define NEW(t, type, count) ((type *)keep(t, malloc(sizeof(type) * (size_t)(count))))

static const int WIDTHS[] = {1,  2,  3,  4,  5,  7,  8,  9,  12, 13,  15,  16,  17,  24,
                             28, 31, 32, 33, 48, 50, 63, 64, 65, 100, 127, 128, 200, 300};
static const int WINDOWS[] = {1, 2, 3, 5, 8, 9, 20};
static const int NEGATIVES[] = {1, 2, 3, 4, 5, 5, 6, 7, 11, 12, 15, 25};
static const int VOCABULARIES[] = {2, 5, 40}; /* small ones put a row into one step twice */

typedef enum { NEGATIVE, NCE, HIERARCHICAL, BOTH, OBJECTIVES } objective;
enum { BLOCK = WK_CBOW_MEAN_EXACT + 1, GLOVE, CLASSIFIER, DOC2VEC, KINDS }; /* after the architectures */
enum { SHARED = 1, RATES = 2, SUBWORDS = 4, VARIANTS = 8 };
enum { FLOATS, FIXED_POINT };

typedef struct {
    const char *name;
    float *values, *before;
    size_t size;
} matrix;

/* One job. All of it follows from the first six fields. */
typedef struct {
    int kind, variant, width, weights;
    objective objective;
    uint64_t random;

    int words, stride;
    float spread, rate;
    matrix matrices[4];
    void *buffers[32];
    int n_matrices, n_buffers;
    wk_tally tally;
} trial;

static const int32_t NEVER_STOP = 0;

static int below(trial *t, int bound) { return random_below(random_bits(&t->random), bound); }
static float uniform(trial *t) { return (float)below(t, 1 << 20) / (1 << 20); }
static int whole_lines(int floats) { return (floats + LINE_FLOATS - 1) / LINE_FLOATS * LINE_FLOATS; }
static void *keep(trial *t, void *buffer) { return t->buffers[t->n_buffers++] = buffer; }

static float *new_matrix(trial *t, const char *name, int rows) {
    size_t size = (size_t)rows * (size_t)t->stride;
    float *values = allocate_lines(size * sizeof(float));
    for (size_t i = 0; i < size; i++)
        values[i] = (int)(i % (size_t)t->stride) < t->width ? t->spread * (2 * uniform(t) - 1) : 0;
    t->matrices[t->n_matrices++] = (matrix){name, values, NEW(t, float, size), size};
    return values;
}

static void convert_matrices(trial *t, void (*convert)(wk_rows)) {
    for (matrix *m = t->matrices; m < t->matrices + t->n_matrices && t->weights == FIXED_POINT; m++)
        convert((wk_rows){m->values, (int64_t)m->size / t->stride, t->stride});
}

static void remember_matrices(trial *t) {
    convert_matrices(t, wk_to_fixed_point), convert_matrices(t, wk_to_floats);
    for (matrix *m = t->matrices; m < t->matrices + t->n_matrices; m++)
        memcpy(m->before, m->values, m->size * sizeof(float));
    convert_matrices(t, wk_to_fixed_point);
}

/* NaNs, so that a kernel that reads scratch before it writes it is found out. */
static void *new_scratch(size_t bytes) { return memset(allocate_lines(bytes), 0xFF, bytes); }

static void release(trial *t) {
    for (int i = 0; i < t->n_matrices; i++) free_lines(t->matrices[i].values);
    for (int i = 0; i < t->n_buffers; i++) free(t->buffers[i]);
}

/* For each word, a list of 1 to `longest` numbers below `bound`. */
static const int32_t *new_lists(trial *t, int longest, int bound, const int64_t **list_starts) {
    int64_t *starts = NEW(t, int64_t, t->words + 1);
    starts[0] = 0;
    for (int word = 0; word < t->words; word++)
        starts[word + 1] = starts[word] + 1 + below(t, longest);
    int32_t *entries = NEW(t, int32_t, starts[t->words]);
    for (int64_t i = 0; i < starts[t->words]; i++) entries[i] = below(t, bound);
    *list_starts = starts;
    return entries;
}

static const float *new_rates(trial *t, int rows) {
    static const float RATE_CHOICES[] = {0, 0.3f, 1};
    if (!(t->variant & RATES)) return NULL;
    float *rates = NEW(t, float, rows);
    for (int row = 0; row < rows; row++) rates[row] = PICK(t, RATE_CHOICES);
    return rates;
}

static wk_learning new_learning(trial *t) {
    wk_learning how = {.width = t->width, .stride = t->stride, .stop = &NEVER_STOP};
    if (t->weights == FIXED_POINT) how.stride *= 2;
    how.seed = random_bits(&t->random);
    how.share_noise = t->variant & SHARED;
    if (t->objective != HIERARCHICAL) {
        how.negative = t->width < 8 && !below(t, 20) ? WK_MAX_NEGATIVE : PICK(t, NEGATIVES);
        how.outputs = new_matrix(t, "outputs", t->words);
        how.output_rates = new_rates(t, t->words);
        double *weights = NEW(t, double, t->words);
        for (int word = 0; word < t->words; word++) weights[word] = 1.0 / (word + 1);
        wk_alias *noise = NEW(t, wk_alias, t->words);
        wk_build_alias(weights, t->words, NEW(t, int32_t, t->words), noise);
        how.noise = noise, how.noise_size = t->words;
    }
    if (t->objective == NCE) {
        float *offsets = NEW(t, float, t->words);
        for (int word = 0; word < t->words; word++) offsets[word] = 4 * uniform(t) - 2;
        how.offsets = offsets;
    }
    if (t->objective == HIERARCHICAL || t->objective == BOTH) {
        how.nodes = new_matrix(t, "nodes", t->words - 1);
        how.node_rates = new_rates(t, t->words - 1);
        how.paths = new_lists(t, 14, 2 * (t->words - 1), &how.path_starts);
    }
    /* Large steps on few rows would blow rounding errors up. */
    t->rate /= (float)(how.negative + (how.nodes ? 8 : 1));
    return how;
}

static wk_sample new_sample(trial *t) {
    enum { LENGTH = 70 };
    int32_t *ids = NEW(t, int32_t, LENGTH);
    for (int i = 0; i < LENGTH; i++) ids[i] = below(t, 20) ? below(t, t->words) : WK_SENTENCE_END;
    ids[10] = WK_SENTENCE_END; /* so that a sentence starts in the chunk, as WK_SENTENCE needs */
    ids[LENGTH - 1] = WK_DOCUMENT_END;
    wk_entry *entries = NEW(t, wk_entry, t->words);
    for (int word = 0; word < t->words; word++) entries[word] = (wk_entry){word, 0x70000000};
    wk_chunk chunk = {.ids = ids, .length = LENGTH, .entries = entries};
    chunk.begin = below(t, 10);
    chunk.end = LENGTH - below(t, 10);
    chunk.window = PICK(t, WINDOWS);
    chunk.kind = (wk_window_kind)below(t, WK_SENTENCE + 1);
    if (chunk.kind == WK_SENTENCE) chunk.begin = 0; /* else its only sentence may be an earlier chunk's */
    chunk.seed = random_bits(&t->random);
    return wk_subsample(&chunk, NEW(t, int32_t, wk_sample_capacity(&chunk)));
}

static void run_chunk(trial *t, const wk_kernels *kernels) {
    wk_learning how = new_learning(t);
    wk_chunk_job job = {.sample = new_sample(t), .architecture = (wk_architecture)t->kind};
    t->rate /= (float)(job.sample.window * (t->kind == WK_CBOW_SUM ? job.sample.window : 1));
    job.first_rate = t->rate, job.last_rate = t->rate / 2;
    job.inputs = new_matrix(t, "inputs", t->words);
    job.input_rates = new_rates(t, t->words);
    if (t->variant & SUBWORDS) {
        job.ngrams = new_matrix(t, "ngrams", 11);
        job.ngram_rates = new_rates(t, 11);
        job.ngram_rows = new_lists(t, 6, 11, &job.ngram_starts), job.most_ngrams = 6;
        int32_t *sizes = NEW(t, int32_t, job.ngram_starts[t->words]);
        for (int64_t i = 0; i < job.ngram_starts[t->words]; i++) sizes[i] = 1 + below(t, 3);
        job.ngram_sizes = below(t, 2) ? sizes : NULL;
    }
    job.scratch = new_scratch(wk_chunk_scratch_bytes(&job, t->stride));
    remember_matrices(t);
    kernels->train_chunk(&how, &job, &t->tally);
    free_lines(job.scratch);
}

/* Trains three documents, then fits the last one alone. */
static void run_documents(trial *t, const wk_kernels *kernels) {
    enum { DOCUMENTS = 3, MOST_TAGS = 2 };
    wk_learning how = new_learning(t);
    wk_chunk_job job = {.sample = new_sample(t)};
    job.architecture = (wk_architecture)below(t, WK_CBOW_MEAN_EXACT + 1);
    t->rate /= (float)(4 * job.sample.window * (job.architecture == WK_CBOW_SUM ? job.sample.window : 1));
    job.first_rate = t->rate, job.last_rate = t->rate / 2;
    job.inputs = new_matrix(t, "inputs", t->words);
    job.input_rates = new_rates(t, t->words);
    int sentences = 1;
    for (int at = job.sample.begin; at < job.sample.end - 1; at++) sentences += job.sample.words[at] < 0;
    int64_t *starts = NEW(t, int64_t, sentences + 1);
    starts[0] = 0;
    for (int s = 0; s < sentences; s++) starts[s + 1] = starts[s] + 1 + below(t, MOST_TAGS);
    int32_t *rows = NEW(t, int32_t, starts[sentences]);
    for (int64_t i = 0; i < starts[sentences]; i++) rows[i] = below(t, DOCUMENTS);
    wk_documents_job docs = {new_matrix(t, "documents", DOCUMENTS), starts, rows,
                             2 * job.sample.window + MOST_TAGS, NULL};
    docs.parts = NEW(t, float *, WK_CBOW_LANES * docs.most_parts);
    job.scratch = new_scratch(WK_DOCUMENT_SCRATCH_ROWS * (size_t)t->stride * sizeof(float));
    remember_matrices(t);
    kernels->train_documents(&how, &job, &docs, &t->tally);
    float *last = (float *)docs.documents + (DOCUMENTS - 1) * t->stride;
    if (t->weights == FLOATS) kernels->fit_document(&how, &job, last, docs.parts);
    free_lines(job.scratch);
}

static void run_block(trial *t, const wk_kernels *kernels) {
    t->objective = t->objective == NCE ? NCE : NEGATIVE; /* a block has no tree */
    wk_learning how = new_learning(t);
    wk_block_job job = {.count = 8 + below(t, 90), .rate = t->rate};
    wk_pair *pairs = NEW(t, wk_pair, job.count);
    for (int64_t i = 0; i < job.count; i++) {
        pairs[i].input = below(t, t->words);
        pairs[i].output = below(t, t->words);
    }
    job.pairs = pairs;
    job.inputs = new_matrix(t, "inputs", t->words);
    job.input_rates = new_rates(t, t->words);
    job.scratch = new_scratch(2 * WK_MAX_INPUTS * (size_t)t->stride * sizeof(float));
    remember_matrices(t);
    kernels->train_block(&how, &job, &t->tally);
    free_lines(job.scratch);
}

static float *new_glove_matrix(trial *t, const char *name) {
    float *rows = new_matrix(t, name, t->words);
    for (int word = 0; word < t->words; word++) {
        float *state = rows + word * t->stride + t->width;
        state[WK_BIAS] = uniform(t);
        state[WK_VECTOR_SQUARES] = 1;
        state[WK_BIAS_SQUARES] = 1;
    }
    return rows;
}

static void run_glove(trial *t, const wk_kernels *kernels) {
    t->stride = whole_lines(t->width + WK_ROW_STATE);
    wk_glove_job job = {.count = 1 + below(t, 120), .rows = t->words, .width = t->width};
    wk_cell *cells = NEW(t, wk_cell, job.count);
    for (int64_t i = 0; i < job.count; i++) {
        cells[i].row = below(t, t->words);
        cells[i].column = below(t, t->words);
        cells[i].log_count = 7 * uniform(t) - 2;
    }
    job.cells = cells, job.stop = &NEVER_STOP;
    job.words = new_glove_matrix(t, "words");
    job.contexts = new_glove_matrix(t, "contexts");
    job.word_rates = (const wk_glove_rate *)new_rates(t, 2 * t->words);
    job.context_rates = (const wk_glove_rate *)new_rates(t, 2 * t->words);
    job.adagrad = t->variant & SHARED;
    job.rate = t->rate / 10, job.log_x_max = 2.3f, job.exponent = 0.75f;
    remember_matrices(t);
    job.measure = 1;
    kernels->train_glove(&job, &t->tally);
}

static void run_classifier(trial *t, const wk_kernels *kernels) {
    enum { TEXTS = 9, LENGTH = 8, BUCKETS = 20 };
    static const wk_bucket_group EVEN_BUCKETS = {0x55555, 0};
    wk_classifier_job job = {.count = TEXTS, .width = t->width, .stride = t->stride, .stop = &NEVER_STOP};
    int32_t *ids = NEW(t, int32_t, TEXTS * LENGTH), *labels = NEW(t, int32_t, TEXTS);
    int64_t *starts = NEW(t, int64_t, TEXTS + 1), *numbers = NEW(t, int64_t, TEXTS + 1);
    uint32_t *hashes = NEW(t, uint32_t, t->words);
    for (int i = 0; i < TEXTS * LENGTH; i++) ids[i] = (i + 1) % LENGTH ? below(t, t->words) : WK_SENTENCE_END;
    for (int i = 0; i <= TEXTS; i++) starts[i] = i * LENGTH, numbers[i] = i;
    for (int i = 0; i < TEXTS; i++) labels[i] = below(t, t->words);
    for (int i = 0; i < t->words; i++) hashes[i] = (uint32_t)random_bits(&t->random);
    job.texts = (wk_texts){ids, starts, 0, hashes, NULL, NULL, {1 + below(t, 3), BUCKETS, &EVEN_BUCKETS, 5}};
    job.texts.rows = new_lists(t, 3, 5, &job.texts.row_starts);
    job.order = job.label_starts = numbers, job.labels = labels, job.n_labels = t->words;
    job.objective = (wk_label_objective)(t->objective % 3);
    job.paths = new_lists(t, 6, 2 * t->words, &job.path_starts);
    job.inputs = new_matrix(t, "inputs", 5 + BUCKETS / 2);
    job.outputs = new_matrix(t, "outputs", t->words);
    t->variant |= RATES, job.input_rates = new_rates(t, 5 + BUCKETS / 2);
    job.first_rate = t->rate / 10, job.dropout = t->variant & SHARED ? 0.5f : 0;
    job.biases = new_rates(t, t->words);
    job.negative = below(t, 2) * 7, job.noise = labels, job.n_noise = TEXTS;
    /* Every third text is made up, with the model as its own teacher. */
    int64_t *order = NEW(t, int64_t, TEXTS), *pool_starts = NEW(t, int64_t, t->words + 1);
    int32_t *pool = NEW(t, int32_t, 2 * t->words);
    for (int i = 0; i < TEXTS; i++) order[i] = i % 3 ? i : -1 - labels[i];
    for (int i = 0; i <= t->words; i++) pool_starts[i] = 2 * i;
    for (int i = 0; i < 2 * t->words; i++) pool[i] = below(t, 6) - 1;
    job.order = order, job.replay = (wk_replay){pool_starts, pool, LENGTH, job.inputs, job.outputs, t->words};
    job.rows = NEW(t, int32_t, wk_survey_texts(&job.texts, TEXTS, NULL) + LENGTH);
    job.candidates = NEW(t, int32_t, t->words + job.negative);
    job.floats = new_scratch((size_t)(3 * t->stride + 2 * whole_lines(t->words + job.negative)) * sizeof(float));
    remember_matrices(t);
    kernels->train_classifier(&job, &t->tally);
    free_lines(job.floats);
}

static trial run(trial t, const char *instruction_set) {
    const wk_kernels *kernels = (t.weights == FLOATS ? wk_kernels_for : wk_fixed_kernels_for)(instruction_set);
    t.words = PICK(&t, VOCABULARIES);
    t.stride = whole_lines(t.width);
    /* Scores have a standard deviation of 1/3 or of 5, which reaches both ends of the sigmoid. */
    float size = below(&t, 2) ? 1 : 15;
    t.spread = sqrtf(size / sqrtf((float)t.width));
    t.rate = below(&t, 16) ? 0.2f / size / sqrtf((float)t.width) : 0; /* 0 only measures the loss */
    if (t.kind == CLASSIFIER) run_classifier(&t, kernels);
    else if (t.kind == DOC2VEC) run_documents(&t, kernels);
    else (t.kind == GLOVE ? run_glove : t.kind == BLOCK ? run_block : run_chunk)(&t, kernels);
    convert_matrices(&t, wk_to_floats);
    return t;
}

/* Errors are judged against how far training moved a matrix, or doing nothing might pass. */
static bool agree(const trial *expected, const trial *found) {
    wk_tally a = expected->tally, b = found->tally;
    if (a.count <= 0 || a.count != b.count || !(fabs(a.loss - b.loss) <= 1e-3 * (1 + a.loss))) {
        printf("loss %g of %g examples, not %g of %g\n", b.loss, b.count, a.loss, a.count);
        return false;
    }
    bool learnt = false;
    for (int k = 0; k < expected->n_matrices; k++) {
        const matrix *m = expected->matrices + k;
        const float *values = found->matrices[k].values;
        double moved = 0;
        for (size_t i = 0; i < m->size; i++)
            if (expected->kind != GLOVE || (int)(i % (size_t)expected->stride) < expected->width)
                moved = fmax(moved, fabs(m->values[i] - m->before[i]));
        learnt |= moved > 0;
        for (size_t i = 0; i < m->size; i++) {
            double tolerance = 2e-3 * moved + 2e-5 * (expected->spread + fabs(m->values[i]));
            if (expected->weights == FIXED_POINT) tolerance = 0;
            if (fabs(values[i] - m->values[i]) <= tolerance) continue;
            printf("%s[%d] is %.7g, not %.7g\n", m->name, (int)i, values[i], m->values[i]);
            return false;
        }
    }
    if (!learnt && expected->rate > 0 && expected->weights == FLOATS && !(expected->variant & RATES)) {
        puts("nothing was learnt");
        return false;
    }
    return true;
}

int main(int argc, char **argv) {
    static const char *const NAMES[] = {"sse2", "avx2", "avx512", "neon"};
    const int jobs = (argc > 1 ? atoi(argv[1]) : COUNT(WIDTHS)) * KINDS * OBJECTIVES * VARIANTS;
    const wk_kernels *sets[COUNT(NAMES)];
    for (int s = 0; s < COUNT(NAMES); s++) sets[s] = wk_kernels_for(NAMES[s]);

    /* A round has every kind, objective and variant; as many rounds as widths pair each with each. */
    int failures = 0;
    for (int job = 0; job < jobs && failures < 10; job++) {
        const int per_round = KINDS * OBJECTIVES * VARIANTS, place = job % per_round;
        trial plan = {
            .kind = place / (OBJECTIVES * VARIANTS),
            .objective = (objective)(place / VARIANTS % OBJECTIVES),
            .variant = place % VARIANTS,
            .width = WIDTHS[(place + job / per_round) % COUNT(WIDTHS)],
            .random = random_fork(1, (uint64_t)job),
        };
        /* Every other round has the 16-bit kernels too, which must give exactly the same bytes. */
        const bool has_fixed = plan.kind <= BLOCK || plan.kind == DOC2VEC;
        plan.weights = has_fixed && !(plan.variant & RATES) && job / per_round % 2 ? FIXED_POINT : FLOATS;
        trial expected = run(plan, "scalar");
        for (int s = 0; s < COUNT(NAMES); s++) {
            if (!sets[s]) continue;
            trial found = run(plan, NAMES[s]);
            if (!agree(&expected, &found)) {
                printf("  in %s, job %d: kind %d, objective %d, variant %d, width %d\n", NAMES[s],
                       job, plan.kind, (int)plan.objective, plan.variant, plan.width);
                failures++;
            }
            release(&found);
        }
        release(&expected);
    }
    if (failures || jobs <= 0) return EXIT_FAILURE;
    printf("%d jobs agree on: scalar", jobs);
    for (int s = 0; s < COUNT(NAMES); s++)
        if (sets[s]) printf(" %s", NAMES[s]);
    puts("");
    return EXIT_SUCCESS;
}
