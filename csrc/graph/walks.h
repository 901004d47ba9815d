/* Random walks on a graph: DeepWalk (Perozzi et al. 2014) and node2vec (Grover and Leskovec 2016). */
#ifndef WK_GRAPH_WALKS_H
#define WK_GRAPH_WALKS_H

#include <stdbool.h>
#include <stdint.h>

#include "noise.h"

/* The edges that leave node i are numbers offsets[i] up to offsets[i + 1]. */
typedef struct {
    int32_t nodes;
    const int64_t *offsets;
    const int32_t *targets; /* rising within each node, with no repeats */
    /* Both are NULL if all edges weigh the same. */
    const float *shares;     /* each edge's weight over the sum of its node's */
    const wk_alias *aliases; /* a table for each node, to draw its edges by their shares */
} wk_graph;

typedef struct {
    int32_t length; /* the most nodes in a walk */
    double p, q;    /* a step back weighs 1 / p, and a step away from the last node 1 / q */
    uint64_t seed;
} wk_walk_options;

/* Turns the positive weights of each node's edges into shares, and builds the alias tables.
 * Returns false when memory runs out. */
bool wk_prepare_weights(int32_t nodes, const int64_t *offsets, float *weights, wk_alias *aliases);

/* Walks once from each start, and writes the nodes of each walk and then `end_mark`: at most
 * count * (length + 1) ids. Returns how many. A walk ends early at a node with no way out.
 * Walk i depends only on the seed and on first_number + i. */
int64_t wk_walk(const wk_graph *graph, const wk_walk_options *options, const int32_t *starts,
                int64_t count, uint64_t first_number, int32_t end_mark, int32_t *ids);

#endif
