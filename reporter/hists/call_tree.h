/* The chains of one entry, merged where they start alike. */
#ifndef REPORTER_HISTS_CALL_TREE_H
#define REPORTER_HISTS_CALL_TREE_H

#include "reporter/hists/tally.h"

/* Node 0 is the root, which has no function; as a link, 0 means none. */
struct call_node {
    uint64_t parent; /* plus one */
    row_id function;
    /* Values */
    struct wide_sum cost; /* of the chains that pass through it or end at it */
    uint64_t samples;
    struct wide_sum own_cost; /* of those that end at it */
    uint64_t own_samples;
    uint64_t first_child; /* the costliest */
    uint64_t next_sibling;
};

/* The entry's chains, which lie together in the tally. */
const struct tally_chain *call_tree_chains_of(const struct tally *tally, size_t entry,
                                              size_t *count);

/* Makes a new set of call nodes. False when memory runs out; release it either way. */
MUST_CHECK bool call_tree_build(const struct tally *tally, const struct tally_chain *chains,
                                size_t count, struct row_set *nodes);

#endif
