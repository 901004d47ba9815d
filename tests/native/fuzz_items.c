// sources: csrc/items/items.c
/* Random baskets. The kept counts must be right and the largest, and the answers distinct, allowed,
   in order, and as many as there can be. */
#include "fuzzing.h"
#include "items/items.h"

/* The rows of a dense matrix of marks, or its columns. */
static wk_lists lists_of(const bool *marks, int rows, int columns, bool transposed) {
    int64_t *offsets = ZEROS(int64_t, rows + 1), size = 0;
    for (int at = 0; at < rows * columns; at++) size += marks[at];
    int32_t *ids = ZEROS(int32_t, size);
    float *values = ZEROS(float, size);
    size = 0;
    for (int row = 0; row < rows; offsets[++row] = size)
        for (int column = 0; column < columns; column++)
            if (marks[transposed ? column * rows + row : row * columns + column])
                ids[size] = column, values[size++] = 1;
    return (wk_lists){rows, offsets, ids, values};
}

static void one_round(void) {
    int items = 1 + below(30), baskets = below(20), most = 1 + below(12), density = below(6);
    bool *holds = ZEROS(bool, baskets * items);
    for (int at = 0; at < baskets * items; at++) holds[at] = below(5) < density;
    float *ones = ZEROS(float, items);
    int32_t *best_sellers = ZEROS(int32_t, items), *lengths = ZEROS(int32_t, items);
    uint8_t *is_allowed = ZEROS(uint8_t, items);
    for (int i = 0; i < items; i++) ones[i] = 1, best_sellers[i] = i, is_allowed[i] = below(4) > 0;

    wk_item_scratch s = {.sums = ZEROS(float, items)};
    s.touched = ZEROS(int32_t, items + 1);
    s.best = ZEROS(uint64_t, items);
    wk_neighbour_job counting = {lists_of(holds, baskets, items, false),
                                 lists_of(holds, items, baskets, true), {0}, 1, ones, most};
    int32_t *ids = ZEROS(int32_t, items * most);
    float *counts = ZEROS(float, items * most);
    int64_t *offsets = ZEROS(int64_t, items + 1);
    int64_t written = wk_count_neighbours(&counting, 0, items, s, lengths, ids, counts);
    for (int item = 0; item < items; item++) {
        offsets[item + 1] = offsets[item] + lengths[item];
        float shared[30] = {0}, least = lengths[item] == most ? INFINITY : 0;
        for (int at = 0; at < baskets * items; at++)
            shared[at % items] += holds[at] && holds[at - at % items + item] && at % items != item;
        for (int64_t at = offsets[item]; at < offsets[item + 1]; at++) {
            CHECK(counts[at] == shared[ids[at]]);
            least = fminf(least, counts[at]), shared[ids[at]] = 0;
        }
        for (int other = 0; other < items; other++) CHECK(shared[other] <= least);
    }
    CHECK(written == offsets[items]);

    wk_lists neighbours = {items, offsets, ids, counts};
    counting.earlier = neighbours, counting.fade = 0.5f * (float)below(3);
    int32_t *new_ids = ZEROS(int32_t, written);
    float *new_counts = ZEROS(float, written);
    CHECK(written == wk_count_neighbours(&counting, 0, items, s, lengths, new_ids, new_counts));

    int width = 1 + below(20), topn = 1 + below(most);
    wk_recommend_job job = {neighbours, ones, ones, below(2), whole_numbers(items * width), width,
                            0.01f, best_sellers, is_allowed, most, topn};
    int32_t *answers = ZEROS(int32_t, baskets * topn);
    float *scores = ZEROS(float, baskets * topn), *cosines = ZEROS(float, baskets * topn);
    wk_recommend(&job, counting.baskets, s, ZEROS(float, width), answers, scores, cosines);
    for (int basket = 0; basket < baskets; basket++) {
        bool *taken = holds + basket * items;
        for (int at = basket * topn; at < (basket + 1) * topn; at++) {
            CHECK(at == basket * topn || scores[at] <= scores[at - 1]);
            for (int i = 0; i < items && answers[at] < 0; i++) CHECK(taken[i] || !is_allowed[i]);
            if (answers[at] < 0) break;
            CHECK(is_allowed[answers[at]] && !taken[answers[at]]);
            taken[answers[at]] = true;
        }
    }
    for (int item = 0; item < items; item++) CHECK(s.sums[item] == 0);
}
