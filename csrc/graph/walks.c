#include "graph/walks.h"

#include <stdlib.h>
#include <string.h>

#include "platform.h"
#include "random.h"

/* Walks take their steps in turns, so that their cache misses overlap. */
enum { SIDE_BY_SIDE = 32 };
/* After this many rejections, and one for each edge, weighing every edge is the cheaper way. */
enum { SPARE_TRIES = 16 };

/* node2vec's factors, by how far a step's target is from the node before. */
typedef struct {
    double back, near, away;
    double ceiling, floor; /* the greater and the lesser of `near` and `away` */
} bias;

bool wk_prepare_weights(int32_t nodes, const int64_t *offsets, float *weights, wk_alias *aliases) {
    int64_t most = 1;
    for (int32_t node = 0; node < nodes; node++)
        if (offsets[node + 1] - offsets[node] > most) most = offsets[node + 1] - offsets[node];
    double *copy = malloc((size_t)most * sizeof *copy);
    int32_t *scratch = malloc((size_t)most * sizeof *scratch);
    bool has_memory = copy && scratch;
    for (int32_t node = 0; has_memory && node < nodes; node++) {
        float *own = weights + offsets[node];
        int32_t degree = (int32_t)(offsets[node + 1] - offsets[node]);
        double total = 0;
        for (int32_t i = 0; i < degree; i++) total += copy[i] = own[i];
        for (int32_t i = 0; i < degree; i++) own[i] = (float)(own[i] / total);
        wk_build_alias(copy, degree, scratch, aliases + offsets[node]);
    }
    free(copy), free(scratch);
    return has_memory;
}

INLINE double uniform(uint64_t *random) { return (double)(random_bits(random) >> 11) * 0x1p-53; }

INLINE int32_t degree_of(const wk_graph *graph, int32_t node) {
    return (int32_t)(graph->offsets[node + 1] - graph->offsets[node]);
}

INLINE double share_of(const wk_graph *graph, int32_t node, int64_t edge) {
    return graph->shares ? graph->shares[edge] : 1.0 / degree_of(graph, node);
}

/* The number of the edge from one node to another, or -1. The first has at least one edge. */
INLINE int64_t find_edge(const wk_graph *graph, int32_t from, int32_t to) {
    const int32_t *at = graph->targets + graph->offsets[from];
    for (int32_t left = degree_of(graph, from); left > 1; left -= left / 2)
        at += at[left / 2] <= to ? left / 2 : 0;
    return *at == to ? at - graph->targets : -1;
}

/* One of a node's neighbours, drawn by the weights of the edges alone. */
INLINE int32_t draw_neighbour(const wk_graph *graph, int32_t node, uint64_t *random) {
    uint64_t bits = random_bits(random);
    int64_t first = graph->offsets[node];
    int32_t place = random_below(bits, degree_of(graph, node));
    if (graph->aliases) {
        wk_alias entry = graph->aliases[first + place];
        place = (uint32_t)bits < entry.threshold ? place : entry.alias;
    }
    return graph->targets[first + place];
}

INLINE double factor_of(const wk_graph *graph, const bias *by, int32_t before, int32_t target) {
    if (target == before) return by->back;
    return by->near == by->away || find_edge(graph, before, target) >= 0 ? by->near : by->away;
}

static int32_t draw_by_weighing_all(const wk_graph *graph, const bias *by, int32_t before,
                                    int32_t node, uint64_t *random) {
    int32_t chosen = graph->targets[graph->offsets[node]];
    double total = 0;
    for (int64_t edge = graph->offsets[node]; edge < graph->offsets[node + 1]; edge++) {
        int32_t target = graph->targets[edge];
        double weight = share_of(graph, node, edge) * factor_of(graph, by, before, target);
        total += weight;
        if (uniform(random) * total < weight) chosen = target;
    }
    return chosen;
}

/* Rejection sampling, as in KnightKing (Yang et al. 2019): draw a neighbour and a height under the
 * ceiling, and accept if its factor reaches that high. What the step back has above the ceiling is
 * an area of its own, so that a small p does not get every other step rejected. */
static int32_t draw_biased(const wk_graph *graph, const bias *by, int32_t before, int32_t node,
                           uint64_t *random) {
    double area = by->ceiling;
    int64_t way_back = by->back > by->ceiling ? find_edge(graph, node, before) : -1;
    if (way_back >= 0) area += (by->back - by->ceiling) * share_of(graph, node, way_back);
    for (int64_t tries = (int64_t)degree_of(graph, node) + SPARE_TRIES; tries > 0; tries--) {
        double height = uniform(random) * area;
        if (height > by->ceiling) return before;
        int32_t target = draw_neighbour(graph, node, random);
        if (target != before && height < by->floor) return target; /* whether near or away */
        if (height < factor_of(graph, by, before, target)) return target;
    }
    return draw_by_weighing_all(graph, by, before, node, random);
}

int64_t wk_walk(const wk_graph *graph, const wk_walk_options *options, const int32_t *starts,
                int64_t count, uint64_t first_number, int32_t end_mark, int32_t *ids) {
    double away = 1 / options->q;
    bias by = {1 / options->p, 1, away, away > 1 ? away : 1, away < 1 ? away : 1};
    bool is_biased = options->p != 1 || options->q != 1;
    int64_t written = 0, stride = (int64_t)options->length + 1;

    for (int64_t first = 0; first < count; first += SIDE_BY_SIDE) {
        int lanes = count - first < SIDE_BY_SIDE ? (int)(count - first) : SIDE_BY_SIDE;
        int32_t *rows = ids + written, lengths[SIDE_BY_SIDE];
        uint64_t random[SIDE_BY_SIDE];
        for (int lane = 0; lane < lanes; lane++) {
            random[lane] = random_fork(options->seed, first_number + (uint64_t)(first + lane));
            rows[lane * stride] = starts[first + lane];
            lengths[lane] = 1;
        }
        for (int32_t step = 1, moving = lanes; step < options->length && moving; step++) {
            moving = 0;
            for (int lane = 0; lane < lanes; lane++) {
                int32_t *next = rows + lane * stride + step;
                if (lengths[lane] < step || !degree_of(graph, next[-1])) continue;
                *next = is_biased && step > 1
                            ? draw_biased(graph, &by, next[-2], next[-1], &random[lane])
                            : draw_neighbour(graph, next[-1], &random[lane]);
                prefetch_to_read(graph->offsets + *next);
                lengths[lane]++, moving++;
            }
        }
        for (int lane = 0; lane < lanes; lane++) {
            memmove(ids + written, rows + lane * stride, (size_t)lengths[lane] * sizeof *ids);
            written += lengths[lane];
            ids[written++] = end_mark;
        }
    }
    return written;
}
