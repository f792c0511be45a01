/*
 * A finding's cost, by the build of its program.
 *
 * A host that ran one build gives that build all its cost, exactly. The cost of the other hosts is
 * dealt out as their contention is, which the judged instances and the accessing code put down to
 * builds. What neither does is left to no build. The work is linear in the finding's own rows.
 */
#ifndef REPORTER_HUNT_BUILD_COSTS_H
#define REPORTER_HUNT_BUILD_COSTS_H

#include "reporter/hunt/findings.h"
#include "reporter/model/document.h"

struct build_cost {
    const char *build_id; /* empty if the recordings have none */
    const char *path;
    uint64_t first_seen_ns; /* 0 if undated */
    uint64_t hosts;         /* that ran it */
    double recorded_seconds;
    /* False if it showed nothing and might not have: the rest is then zero, and means nothing. */
    bool is_known;
    uint64_t contention;
    double share;                          /* in the finding's unit */
    double cost_per_second[SAMPLER_COUNT]; /* NaN where the sampler did not look */
    double level; /* its cost per second, as a fraction of the costliest build's; NaN if unknown */
};

struct build_costs {
    const struct build_cost *items; /* the document owns them; the newest first */
    size_t count;
    uint64_t unplaced; /* contention that could be put down to no build */
    uint64_t since_ns; /* how far back `first_seen_ns` looks */
};

struct build_costs build_costs_of(struct document *document, const struct findings *findings,
                                  const struct finding *finding);

#endif
