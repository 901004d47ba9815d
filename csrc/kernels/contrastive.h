/* Trains a table whose sums are vectors for texts. Each side of a pair must find the other among the
   batch, by a softmax over cosines. A passage with a target also loses 1 - cosine to that. */
#pragma once

#include "kernels/rows.h"

enum { PRODUCT_ROWS = VEC_REGISTERS / 4, WORDS_IN_A_TURN = 8 };

/* A matrix whose element (i, k) is at[i * row_step + k * column_step]. */
typedef struct {
    const float *at;
    ptrdiff_t row_step, column_step;
} strided;

INLINE void multiply_tile(float *out, strided a, const float *b, int depth, ptrdiff_t columns,
                          const int span) {
    vec sums[PRODUCT_ROWS][2];
    UNROLL for (int i = 0; i < PRODUCT_ROWS; i++) sums[i][0] = sums[i][1] = vec_splat(0);
    for (int k = 0; k < depth; k++, b += columns, a.at += a.column_step) {
        const vec left = vec_load(b), right = vec_load(b + (span - 1) * VEC_WIDTH);
        UNROLL for (int i = 0; i < PRODUCT_ROWS; i++) {
            const vec factor = vec_splat(a.at[i * a.row_step]);
            sums[i][0] = vec_fma(factor, left, sums[i][0]);
            if (span == 2) sums[i][1] = vec_fma(factor, right, sums[i][1]);
        }
    }
    UNROLL for (int i = 0; i < PRODUCT_ROWS; i++) {
        UNROLL for (int v = 0; v < span; v++)
            vec_store(out + i * columns + v * VEC_WIDTH, sums[i][v]);
    }
}

/* out[WK_PASSAGE_BLOCK][columns] = a * b[depth][columns]. */
NOINLINE void multiply_block(float *out, strided a, const float *b, int depth, ptrdiff_t columns) {
    for (ptrdiff_t j = 0; j < columns; j += 2 * VEC_WIDTH)
        for (ptrdiff_t i = 0; i < WK_PASSAGE_BLOCK; i += PRODUCT_ROWS) {
            const strided rows = {a.at + i * a.row_step, a.row_step, a.column_step};
            if (columns - j > VEC_WIDTH)
                multiply_tile(out + i * columns + j, rows, b + j, depth, columns, 2);
            else multiply_tile(out + i * columns + j, rows, b + j, depth, columns, 1);
        }
}

/* exp(x) for -64 <= x <= 0, as the 64th power of a Taylor series. */
INLINE vec vec_exp_of_negative(vec x) {
    const vec small = vec_mul(x, vec_splat(1.0f / 64));
    vec result = vec_splat(1);
    UNROLL for (int n = 9; n > 0; n--)
        result = vec_fma(vec_mul(small, vec_splat(1.0f / n)), result, vec_splat(1));
    UNROLL for (int n = 0; n < 6; n++) result = vec_mul(result, result);
    return result;
}

/* row = keep * row + factor * other */
INLINE void blend_rows(float *row, float keep, const float *other, float factor, int width) {
    for (int i = 0; i < width; i += VEC_WIDTH) {
        const vec kept = vec_mul(vec_splat(keep), vec_load(row + i));
        vec_store(row + i, vec_fma(vec_splat(factor), vec_load(other + i), kept));
    }
}

/* A counting sort of the batch's tokens by word. */
static void index_words(const wk_encoder_batch *b) {
    const wk_word_index x = *b->index;
    int32_t n_words = 0, entries = 0;
    for (int64_t at = 0; at < b->offsets[b->count]; at++) {
        const int32_t word = b->ids[at];
        if (!x.slots[word]) x.words[n_words] = word, x.ends[n_words] = 0, x.slots[word] = ++n_words;
        x.ends[x.slots[word] - 1]++;
    }
    for (int32_t n = 0; n < n_words; n++)
        x.starts[n] = entries, entries += x.ends[n], x.ends[n] = x.starts[n];
    for (int32_t p = 0; p < b->count; p++)
        for (int64_t at = b->offsets[p]; at < b->offsets[p + 1]; at++) {
            const int32_t n = x.slots[b->ids[at]] - 1, end = x.ends[n];
            if (end > x.starts[n] && x.passages[end - 1] == p) x.counts[end - 1]++;
            else x.passages[end] = p, x.counts[end] = 1, x.ends[n]++;
        }
    for (int32_t n = 0; n < n_words; n++) x.slots[x.words[n]] = 0;
    b->index->n_words = n_words;
}

static void embed_passages(const wk_encoder_batch *b, int32_t first, int32_t end) {
    const ptrdiff_t stride = b->stride;
    for (int32_t p = first; p < end; p++) {
        float *vector = b->vectors + p * stride;
        gather_rows(vector, NULL,
                    (row_list){b->offsets[p + 1] - b->offsets[p], .ids = b->ids + b->offsets[p],
                               .matrix = b->table, .stride = stride, .ahead = 6},
                    1, b->stride);
        const float square = dot_rows(vector, vector, b->stride);
        b->inverse_norms[p] = square == 0 ? 0 : 1 / sqrtf(square);
        blend_rows(vector, b->inverse_norms[p], vector, 0, b->stride);
    }
    if (first < b->pairs || first >= 2 * b->pairs) return;
    for (ptrdiff_t k = 0; k < stride; k++)
        for (int32_t p = first; p < end; p++)
            b->partners[k * b->pairs + p - b->pairs] = b->vectors[p * stride + k];
}

static void score_pairs(const wk_encoder_batch *b, int32_t first) {
    const ptrdiff_t pairs = b->pairs;
    const uint32_t *left = b->groups, *right = b->groups + pairs;
    const float *left_norms = b->inverse_norms, *right_norms = b->inverse_norms + pairs;
    float *column_sums = b->column_sums + first / WK_PASSAGE_BLOCK * pairs;
    const strided firsts = {b->vectors + first * (ptrdiff_t)b->stride, b->stride, 1};
    multiply_block(b->scores + first * pairs, firsts, b->partners, b->stride, pairs);
    memset(column_sums, 0, pairs * sizeof(float));
    for (ptrdiff_t i = first; i < first + WK_PASSAGE_BLOCK; i++) {
        float *row = b->scores + i * pairs;
        for (ptrdiff_t j = 0; j < pairs; j += VEC_WIDTH) {
            const vec scale = vec_splat(b->scale);
            vec_store(row + j, vec_exp_of_negative(vec_sub(vec_mul(scale, vec_load(row + j)), scale)));
        }
        const bool is_empty = left_norms[i] == 0 || right_norms[i] == 0;
        const float own = is_empty ? 0 : row[i];
        const uint32_t own_left = left[i], own_right = right[i];
        for (ptrdiff_t j = 0; j < pairs; j++) {
            const bool is_left_out = is_empty | (left[j] == own_left) | (right[j] == own_right) |
                                     (left_norms[j] == 0) | (right_norms[j] == 0);
            row[j] = is_left_out ? 0 : row[j];
        }
        row[i] = own;
        vec sum = vec_splat(0);
        for (ptrdiff_t j = 0; j < pairs; j += VEC_WIDTH) {
            sum = vec_add(sum, vec_load(row + j));
            vec_store(column_sums + j, vec_add(vec_load(column_sums + j), vec_load(row + j)));
        }
        b->row_sums[i] = vec_sum(sum);
    }
}

INLINE float inverse_or_zero(float x) { return x == 0 ? 0 : 1 / x; }

static void invert_column_sums(const wk_encoder_batch *b, float *inverses) {
    memset(inverses, 0, b->pairs * sizeof(float));
    for (ptrdiff_t block = 0; block < b->pairs / WK_PASSAGE_BLOCK; block++)
        blend_rows(inverses, 1, b->column_sums + block * b->pairs, 1, b->pairs);
    for (int32_t j = 0; j < b->pairs; j++) inverses[j] = inverse_or_zero(inverses[j]);
}

/* The gradient of both softmaxes by the cosines of row i with some columns. */
INLINE void softmax_slopes(float *slopes, const wk_encoder_batch *b, const float *column_inverses,
                           ptrdiff_t i, ptrdiff_t first, ptrdiff_t count) {
    const float *row = b->scores + i * b->pairs;
    const vec row_inverse = vec_splat(inverse_or_zero(b->row_sums[i])), scale = vec_splat(b->scale);
    for (ptrdiff_t j = first; j < first + count; j += VEC_WIDTH) {
        const vec share = vec_add(row_inverse, vec_load(column_inverses + j));
        vec_store(slopes + j - first, vec_mul(scale, vec_mul(share, vec_load(row + j))));
    }
    if (i >= first && i < first + count && row[i] != 0) slopes[i - first] -= 2 * b->scale;
}

/* The losses of a block of first sides or of second sides, and their gradients by unit vectors. */
static void contrast_block(const wk_encoder_batch *b, int32_t first, const float *column_inverses,
                           float *slopes) {
    const ptrdiff_t pairs = b->pairs, stride = b->stride, first_pair = first % pairs;
    float *gradients = b->gradients + first * stride;
    if (first < pairs) {
        for (ptrdiff_t i = 0; i < WK_PASSAGE_BLOCK; i++)
            softmax_slopes(slopes + i * pairs, b, column_inverses, first + i, 0, pairs);
        const strided by_first = {slopes, pairs, 1};
        multiply_block(gradients, by_first, b->vectors + pairs * stride, b->pairs, stride);
    } else {
        for (ptrdiff_t i = 0; i < pairs; i++)
            softmax_slopes(slopes + i * WK_PASSAGE_BLOCK, b, column_inverses, i, first_pair,
                           WK_PASSAGE_BLOCK);
        const strided by_second = {slopes, 1, WK_PASSAGE_BLOCK};
        multiply_block(gradients, by_second, b->vectors, b->pairs, stride);
    }
    for (ptrdiff_t n = 0, i = first_pair; n < WK_PASSAGE_BLOCK; n++, i++) {
        const float own = b->scores[i * pairs + i];
        const float share = first < pairs ? inverse_or_zero(b->row_sums[i]) : column_inverses[i];
        b->losses[first + n] = own == 0 ? 0 : -logf(own * share);
    }
}

/* Adds the target's loss, and takes the gradient from the unit vector back to the sum of rows. */
static void finish_gradient(const wk_encoder_batch *b, ptrdiff_t p) {
    const float *vector = b->vectors + p * b->stride, inverse_norm = b->inverse_norms[p];
    float *gradient = b->gradients + p * b->stride;
    if (p >= 2 * b->pairs) memset(gradient, 0, b->stride * sizeof(float)), b->losses[p] = 0;
    if (b->target_rows[p] >= 0 && inverse_norm != 0) {
        const float *target = b->targets + b->target_rows[p] * (ptrdiff_t)b->stride;
        b->losses[p] += b->target_weight * (1 - dot_rows(vector, target, b->stride));
        blend_rows(gradient, 1, target, -b->target_weight, b->stride);
    }
    const float along = dot_rows(gradient, vector, b->stride);
    blend_rows(gradient, inverse_norm, vector, -along * inverse_norm, b->stride);
}

static void descend_words(const wk_encoder_batch *b, int32_t first, int32_t end, float *gradient) {
    const wk_word_index x = *b->index;
    const ptrdiff_t stride = b->stride;
    for (int32_t n = first; n < end; n++) {
        const int32_t word = x.words[n], start = x.starts[n];
        if (n + 1 < end)
            for (ptrdiff_t i = 0; i < stride; i += LINE_FLOATS)
                prefetch(b->table + x.words[n + 1] * stride + i);
        if (b->rates[word] == 0) continue;
        gather_rows(gradient, NULL,
                    (row_list){x.ends[n] - start, .ids = x.passages + start, .matrix = b->gradients,
                               .stride = stride, .factors = x.counts + start},
                    1, b->stride);
        const float squares = b->squares[word] += dot_rows(gradient, gradient, b->stride);
        if (squares == 0) continue;
        const float step = -b->rate * b->rates[word] / sqrtf(squares);
        blend_rows(b->table + word * stride, 1, gradient, step, b->stride);
    }
}

/* Thread `part` of `parts` does its share of a phase. */
static void train_encoder(const wk_encoder_batch *b, int phase, int part, int parts) {
    const unsigned denormals = flush_denormals();
    const int32_t block = phase == WK_DESCEND ? WORDS_IN_A_TURN : WK_PASSAGE_BLOCK;
    const int32_t count =
        phase == WK_DESCEND ? b->index->n_words : phase == WK_SCORE ? b->pairs : b->count;
    float *scratch = b->scratch + part * ((WK_PASSAGE_BLOCK + 1) * (ptrdiff_t)b->pairs + b->stride);
    if (phase == WK_EMBED && part == parts - 1) index_words(b);
    if (phase == WK_DIFFERENTIATE) invert_column_sums(b, scratch);
    for (int64_t turn = (int64_t)part * block; turn < count; turn += (int64_t)parts * block) {
        const int32_t first = (int32_t)turn, end = count - first < block ? count : first + block;
        switch (phase) {
        case WK_EMBED: embed_passages(b, first, end); break;
        case WK_SCORE: score_pairs(b, first); break;
        case WK_DIFFERENTIATE:
            if (first < 2 * b->pairs) contrast_block(b, first, scratch, scratch + b->pairs);
            for (int32_t p = first; p < end; p++) finish_gradient(b, p);
            break;
        default: descend_words(b, first, end, scratch);
        }
    }
    restore_denormals(denormals);
}
