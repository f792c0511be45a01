/*
 * The chains of one entry, merged where they start alike. A node below the graph's threshold gets
 * no children, so the work follows what is shown.
 */
#ifndef REPORTER_HISTS_CALL_TREE_H
#define REPORTER_HISTS_CALL_TREE_H

#include "reporter/hists/chains.h"

/* Node 0 is the root, which has no function; as a link to a child or a sibling, 0 means none. */
struct call_node {
    size_t parent;
    row_id function;
    struct chain_sum through; /* the chains that pass through it or end at it */
    struct chain_sum own;     /* those that end at it */
    size_t first_child;       /* the costliest */
    size_t next_sibling;
    /* In flat and folded graphs, these order the chains of one cost. */
    uint128 least_origin;
    size_t length;
};

struct call_tree {
    const struct chains *chains; /* both borrowed */
    const struct call_graph_style *style;
    double total;                     /* the event's cost */
    ARRAY_OF(struct call_node) nodes; /* owned */
};

/* Fills `nodes`, which start empty. False when memory runs out; free them either way. */
MUST_CHECK bool call_tree_build(struct call_tree *tree, const struct chain_run *runs, size_t count);

/* As the graph shows it. Not for the root. */
double call_tree_percent_of(const struct call_tree *tree, const struct call_node *node);

#endif
