#include "items/items.h"

#include <math.h>
#include <string.h>

#include "platform.h"

enum { LANES = 8, BASKETS_AHEAD = 4 };
enum { BINS = 2048, BIN_SHIFT = 52 }; /* by a score's exponent and the three bits after it */

/* Sums are never so small, so 0 can mean that an item has not been met. */
static const float LEAST = 1e-30f;

/* A score that is not negative and an id, as one integer that sorts by score, then by lower id. */
INLINE uint64_t entry_of(float score, int32_t id) {
    uint32_t bits;
    memcpy(&bits, &score, sizeof bits);
    return (uint64_t)bits << 32 | (uint32_t)~id;
}

INLINE int32_t id_of(uint64_t entry) { return (int32_t)~(uint32_t)entry; }

INLINE float score_of(uint64_t entry) {
    uint32_t bits = (uint32_t)(entry >> 32);
    float score;
    memcpy(&score, &bits, sizeof score);
    return score;
}

/* Puts `entry` at or below place `at` of a heap whose first entry is its least. */
INLINE void sift_down(uint64_t *heap, int64_t size, int64_t at, uint64_t entry) {
    for (int64_t child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
        child += child + 1 < size && heap[child + 1] < heap[child];
        if (entry <= heap[child]) break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

static void make_heap(uint64_t *heap, int64_t size) {
    for (int64_t at = size / 2 - 1; at >= 0; at--) sift_down(heap, size, at, heap[at]);
}

/* Returns how many items have been touched. There is no branch: it would be a coin toss. */
INLINE int32_t add(wk_item_scratch s, int32_t touched, int32_t item, float value) {
    s.touched[touched] = item;
    touched += s.sums[item] == 0;
    s.sums[item] += value;
    return touched;
}

INLINE int bin_of(uint64_t entry) { return (int)(entry >> BIN_SHIFT) % BINS; }

/* Fills `best` with up to `most` touched items, in no order. Returns how many. A histogram of the
 * scores' leading bits rules out nearly all others first: a heap's branches are slow to predict. */
static int32_t keep_best(wk_item_scratch s, int32_t touched, const float *scales,
                         const uint8_t *is_allowed, int32_t most) {
    int32_t size = 0, histogram[BINS] = {0};
    int lowest = 0;
    for (int32_t i = 0; i < touched; i++) {
        int32_t item = s.touched[i], counts = !is_allowed || is_allowed[item];
        uint64_t entry = entry_of(s.sums[item] * scales[item], item);
        s.best[size] = entry;
        size += counts, histogram[bin_of(entry)] += counts;
        lowest = bin_of(entry) > lowest ? bin_of(entry) : lowest;
    }
    if (size <= most) return size;
    for (int32_t above = histogram[lowest]; above < most;) above += histogram[--lowest];
    int32_t kept = 0;
    for (int32_t i = 0; i < size; i++) {
        uint64_t entry = s.best[i];
        s.best[kept] = entry;
        kept += bin_of(entry) >= lowest;
    }
    make_heap(s.best, most);
    for (int32_t i = most; i < kept; i++)
        if (s.best[i] > s.best[0]) sift_down(s.best, most, 0, s.best[i]);
    return most;
}

int64_t wk_count_neighbours(const wk_neighbour_job *job, int32_t first, int32_t last,
                            wk_item_scratch s, int32_t *lengths, int32_t *ids, float *counts) {
    const wk_lists baskets = job->baskets, sales = job->sales, earlier = job->earlier;
    int64_t written = 0;
    for (int32_t item = first; item < last; item++) {
        int32_t touched = 0;
        s.sums[item] = 1; /* so that it is never listed as its own neighbour */
        if (item < earlier.count)
            for (int64_t at = earlier.offsets[item]; at < earlier.offsets[item + 1]; at++)
                touched = add(s, touched, earlier.ids[at], earlier.values[at] * job->fade + LEAST);
        for (int64_t at = sales.offsets[item], end = sales.offsets[item + 1]; at < end; at++) {
            if (at + BASKETS_AHEAD < end)
                prefetch_to_read(baskets.ids + baskets.offsets[sales.ids[at + BASKETS_AHEAD]]);
            const int64_t *bounds = baskets.offsets + sales.ids[at];
            float weight = sales.values[at] + LEAST;
            for (int64_t other = bounds[0]; other < bounds[1]; other++)
                touched = add(s, touched, baskets.ids[other], weight);
        }
        bool keeps_all = touched <= job->most;
        int32_t kept = keeps_all ? touched : keep_best(s, touched, job->scales, NULL, job->most);
        for (int32_t i = 0; i < kept; i++, written++) {
            ids[written] = keeps_all ? s.touched[i] : id_of(s.best[i]);
            counts[written] = s.sums[ids[written]];
        }
        lengths[item - first] = kept;
        s.sums[item] = 0;
        while (touched) s.sums[s.touched[--touched]] = 0;
    }
    return written;
}

/* Compilers vectorize the lanes, and the order of the sum is the same on every processor. */
static float dot(const float *a, const float *b, int32_t width) {
    float lanes[LANES] = {0}, sum = 0;
    int32_t i = 0;
    for (; i + LANES <= width; i += LANES)
        for (int lane = 0; lane < LANES; lane++) lanes[lane] += a[i + lane] * b[i + lane];
    for (; i < width; i++) sum += a[i] * b[i];
    for (int lane = 0; lane < LANES; lane++) sum += lanes[lane];
    return sum;
}

INLINE const float *vector_of(const wk_recommend_job *job, int32_t item) {
    return job->vectors + (int64_t)item * job->width;
}

static void find_direction(const wk_recommend_job *job, const int32_t *basket, int64_t size,
                           float *restrict direction) {
    memset(direction, 0, (size_t)job->width * sizeof *direction);
    for (int64_t i = 0; i < size; i++) {
        const float *vector = vector_of(job, basket[i]);
        for (int32_t k = 0; k < job->width; k++) direction[k] += vector[k];
    }
    float length = sqrtf(dot(direction, direction, job->width));
    for (int32_t k = 0; k < job->width && length > 0; k++) direction[k] /= length;
}

INLINE void fetch_row(wk_lists lists, int32_t row) {
    for (int64_t at = lists.offsets[row]; at < lists.offsets[row + 1]; at += LINE_FLOATS) {
        prefetch_to_read(lists.ids + at);
        prefetch_to_read(lists.values + at);
    }
}

static int32_t add_evidence(const wk_recommend_job *job, const int32_t *basket, int64_t size,
                            wk_item_scratch s) {
    const wk_lists neighbours = job->neighbours;
    const bool squares = job->squares;
    int32_t touched = 0;
    for (int64_t i = 0; i < size; i++) {
        const int64_t end = neighbours.offsets[basket[i] + 1];
        const float factor = job->asking[basket[i]];
        if (i + 1 < size) fetch_row(neighbours, basket[i + 1]);
        for (int64_t at = neighbours.offsets[basket[i]]; at < end; at++) {
            float value = neighbours.values[at] * factor;
            touched = add(s, touched, neighbours.ids[at], (squares ? value * value : value) + LEAST);
        }
    }
    return touched;
}

static void recommend_for(const wk_recommend_job *job, const int32_t *basket, int64_t size,
                          wk_item_scratch s, float *direction, int32_t *ids, float *scores,
                          float *cosines) {
    for (int64_t i = 0; i < size; i++) s.sums[basket[i]] = 1; /* so that none of them is listed */
    int32_t touched = add_evidence(job, basket, size, s);
    int32_t found = keep_best(s, touched, job->answering, job->is_allowed, job->candidates);

    for (int32_t i = 0; i < found; i++)
        for (int32_t k = 0; k < job->width; k += LINE_FLOATS)
            prefetch_to_read(vector_of(job, id_of(s.best[i])) + k);
    find_direction(job, basket, size, direction);
    for (int32_t i = 0; i < found; i++) {
        int32_t item = id_of(s.best[i]);
        float evidence = job->squares ? sqrtf(score_of(s.best[i])) : score_of(s.best[i]);
        float cosine = dot(direction, vector_of(job, item), job->width);
        s.best[i] = ~entry_of(evidence * expf(job->cosine_weight * cosine), item);
    }

    /* The entries were inverted, so that the heap gives the best one first. */
    make_heap(s.best, found);
    int32_t answers = 0;
    for (; answers < job->topn && found; answers++) {
        ids[answers] = id_of(~s.best[0]), scores[answers] = score_of(~s.best[0]);
        cosines[answers] = dot(direction, vector_of(job, ids[answers]), job->width);
        found--;
        sift_down(s.best, found, 0, s.best[found]);
    }
    for (int64_t rank = 0; answers < job->topn && rank < job->neighbours.count; rank++) {
        int32_t item = job->best_sellers[rank];
        if (s.sums[item] != 0 || (job->is_allowed && !job->is_allowed[item])) continue;
        ids[answers] = item, scores[answers] = cosines[answers] = 0;
        answers++;
    }
    for (; answers < job->topn; answers++) ids[answers] = -1, scores[answers] = cosines[answers] = 0;

    for (int64_t i = 0; i < size; i++) s.sums[basket[i]] = 0;
    while (touched) s.sums[s.touched[--touched]] = 0;
}

void wk_recommend(const wk_recommend_job *job, wk_lists baskets, wk_item_scratch scratch,
                  float *direction, int32_t *ids, float *scores, float *cosines) {
    for (int64_t row = 0; row < baskets.count; row++) {
        int64_t first = baskets.offsets[row], at = row * job->topn;
        recommend_for(job, baskets.ids + first, baskets.offsets[row + 1] - first, scratch,
                      direction, ids + at, scores + at, cosines + at);
    }
}
