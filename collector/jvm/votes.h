/* Which field each instruction of a running HotSpot accesses, by the votes of its probes. */
#ifndef COLLECTOR_JVM_VOTES_H
#define COLLECTOR_JVM_VOTES_H

#include "collector/code/code.h"
#include "collector/jvm/objects.h"
#include "collector/jvm/probes.h"

enum {
    JVM_RECENT_ARRAYS = 8
};

/* The accesses that the probes at one instruction vote on. */
struct jvm_ballot;

struct jvm_votes {
    struct jvm_objects objects;
    struct row_set tallies;
    struct arena ballots;
    uint64_t recent_arrays[JVM_RECENT_ARRAYS]; /* where they start */
    size_t array_count;
};

/* Borrows both. Here and below, calls fail only when memory runs out. */
void jvm_votes_init(struct jvm_votes *votes, const struct hotspot *vm,
                    struct jvm_snapshot *snapshot);
void jvm_votes_release(struct jvm_votes *votes);

/* The ballot belongs to `votes`, and outlives the image and its decoded code. */
MUST_CHECK bool jvm_votes_new_ballot(struct jvm_votes *votes, struct code_cache *decoded,
                                     struct image *image, uint64_t ip,
                                     const struct jvm_ballot **ballot, struct error *error);

/* `method` is the caller's index for the compilation that the probe is in. */
MUST_CHECK bool jvm_votes_cast(struct jvm_votes *votes, const struct jvm_ballot *ballot,
                               uint64_t method, const struct jvm_probe *probe, struct error *error);

/* Gives the snapshot its accesses: the clear winners. `generations` has that of each method. */
MUST_CHECK bool jvm_votes_count(struct jvm_votes *votes, const uint64_t *generations,
                                struct error *error);

#endif
