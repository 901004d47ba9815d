// sources: csrc/graph/walks.c csrc/noise.c
/* Small graphs with dead ends and loops. Every step must follow an edge, and a walk must be the same
   whether it is made alone or beside others. */
#include "fuzzing.h"
#include "graph/walks.h"

static void one_round(void) {
    int nodes = 1 + below(12), density = below(5), edges = 0;
    bool *linked = ZEROS(bool, nodes * nodes);
    int64_t *offsets = ZEROS(int64_t, nodes + 1);
    for (int at = 0; at < nodes * nodes; at++)
        offsets[at / nodes + 1] = edges += linked[at] = below(4) < density;
    int32_t *targets = ZEROS(int32_t, edges);
    for (int at = 0, edge = 0; at < nodes * nodes; at++)
        if (linked[at]) targets[edge++] = at % nodes;

    wk_graph graph = {nodes, offsets, targets, NULL, NULL};
    if (below(2)) {
        float *weights = ZEROS(float, edges);
        wk_alias *aliases = ZEROS(wk_alias, edges);
        for (int edge = 0; edge < edges; edge++) weights[edge] = ldexpf(1, -below(100));
        CHECK(wk_prepare_weights(nodes, offsets, weights, aliases));
        graph.shares = weights, graph.aliases = aliases;
    }
    double factors[] = {1e-9, 0.25, 1, 1, 4, 1e9};
    wk_walk_options options = {1 + below(9), factors[below(6)], factors[below(6)], state};
    int count = below(80);
    int32_t *starts = ZEROS(int32_t, count), *ids = ZEROS(int32_t, count * (options.length + 1));
    int32_t *alone = ZEROS(int32_t, options.length + 1);
    for (int walk = 0; walk < count; walk++) starts[walk] = below(nodes);
    int64_t written = wk_walk(&graph, &options, starts, count, 7, -1, ids), at = 0;

    for (int walk = 0; walk < count; walk++) {
        int64_t length = wk_walk(&graph, &options, starts + walk, 1, 7 + walk, -1, alone) - 1;
        CHECK(!memcmp(alone, ids + at, (size_t)(length + 1) * sizeof *ids));
        CHECK(alone[0] == starts[walk] && alone[length] == -1);
        for (int step = 1; step < length; step++)
            CHECK(linked[alone[step - 1] * nodes + alone[step]]);
        int32_t last = alone[length - 1];
        CHECK(length == options.length || offsets[last] == offsets[last + 1]);
        at += length + 1;
    }
    CHECK(at == written);
}
