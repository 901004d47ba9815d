/* mean = (w1 * row1 + w2 * row2 + ...) / n, written against the primitives of simd/. */

/* Most of the time goes in waiting for rows, so each is fetched AHEAD rows before it is added. The
 * sum stays in registers, a span of the row at a time. */
enum { RUN = 64, AHEAD = 8, LONGEST_SPAN = VEC_REGISTERS / 2 };

INLINE void add_span(float *sum, const float *const *rows, const float *weights, int count,
                     int64_t from, const int span) {
    vec sums[LONGEST_SPAN];
    UNROLL for (int v = 0; v < span; v++) sums[v] = vec_load(sum + from + v * VEC_WIDTH);
    for (int n = 0; n < count; n++) {
        const float *row = rows[n] + from, *later = rows[n + AHEAD] + from;
        KEEP_WHOLE(row);
        KEEP_WHOLE(later);
        UNROLL for (int i = 0; i < span * VEC_WIDTH; i += LINE_FLOATS) prefetch_to_read(later + i);
        UNROLL for (int v = 0; v < span; v++) {
            const vec part = vec_load(row + v * VEC_WIDTH);
            sums[v] = vec_add(sums[v], weights ? vec_mul(vec_splat(weights[n]), part) : part);
        }
    }
    UNROLL for (int v = 0; v < span; v++) vec_store(sum + from + v * VEC_WIDTH, sums[v]);
}

INLINE void add_run(float *sum, const float *const *rows, const float *weights, int count,
                    int64_t width) {
    int64_t from = 0;
    UNROLL for (int shift = 0; shift < 5; shift++)
        for (const int span = LONGEST_SPAN >> shift; span && from + span * VEC_WIDTH <= width;
             from += span * VEC_WIDTH)
            add_span(sum, rows, weights, count, from, span);
    for (int n = 0; n < count && from < width; n++) {
        prefetch_to_read(rows[n + AHEAD] + width - 1);
        for (int64_t i = from; i < width; i++) sum[i] += weights ? weights[n] * rows[n][i] : rows[n][i];
    }
}

/* `vector` is the sum of `size` rows. Squares are added in the same order at every vector width. */
INLINE void scale_to_unit(float *vector, int64_t width, int64_t size) {
    const float shrink = 1.0f / (float)size;
    vec sums[LINE_FLOATS / VEC_WIDTH];
    float lanes[LINE_FLOATS], squares = 0;
    UNROLL for (int n = 0; n < LINE_FLOATS / VEC_WIDTH; n++) sums[n] = vec_splat(0);
    int64_t i = 0;
    for (; i + LINE_FLOATS <= width; i += LINE_FLOATS) {
        UNROLL for (int n = 0; n < LINE_FLOATS / VEC_WIDTH; n++) {
            const vec mean = vec_mul(vec_load(vector + i + n * VEC_WIDTH), vec_splat(shrink));
            sums[n] = vec_add(sums[n], vec_mul(mean, mean));
        }
    }
    UNROLL for (int n = 0; n < LINE_FLOATS / VEC_WIDTH; n++) vec_store(lanes + n * VEC_WIDTH, sums[n]);
    for (; i < width; i++) squares += vector[i] * shrink * (vector[i] * shrink);
    for (int n = 0; n < LINE_FLOATS; n++) squares += lanes[n];
    const float scale = squares > 0 ? shrink / sqrtf(squares) : 0;
    for (i = 0; i < width; i++) vector[i] *= scale;
}

void KERNEL(const wk_rows *table, const int32_t *ids, const int64_t *offsets, int64_t n_texts,
            float *mean) {
    const int64_t width = table->width, n_rows = table->n_rows, last = offsets[n_texts] - 1;
    for (int64_t text = 0; text < n_texts; text++, mean += width) {
        const int64_t end = offsets[text + 1], size = end - offsets[text];
        memset(mean, 0, sizeof(float) * (size_t)width);
        for (int64_t at = offsets[text]; at < end; at += RUN) {
            const int count = (int)(end - at < RUN ? end - at : RUN);
            const float *rows[RUN + AHEAD];
            float weights[RUN];
            for (int n = 0; n < count + AHEAD; n++) {
                const int64_t id = ids[at + n < last ? at + n : last];
                rows[n] = id < n_rows ? table->rows + id * width : table->extra + (id - n_rows) * width;
            }
            for (int n = 0; n < count && table->weights; n++)
                weights[n] = ids[at + n] < n_rows ? table->weights[ids[at + n]] : 1;
            if (table->weights) add_run(mean, rows, weights, count, width);
            else add_run(mean, rows, NULL, count, width);
        }
        if (table->normalize && size) scale_to_unit(mean, width, size);
        else if (size > 1)
            for (int64_t i = 0; i < width; i++) mean[i] /= (float)size;
    }
}
