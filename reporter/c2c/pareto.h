/* The accesses to one shown line, coalesced, filtered and ordered as in perf's Pareto. */
#ifndef REPORTER_C2C_PARETO_H
#define REPORTER_C2C_PARETO_H

#include "reporter/c2c/ranking.h"

/* A row's samples on the CPUs of one node. */
struct node_use {
    uint64_t node; /* by position in the topology */
    uint64_t cpu_count;
    const char *cpu_list; /* "0-3,8" */
    uint64_t metric;
    uint64_t stores;
};

struct caller_use {
    row_id callers; /* the nearest caller's frame */
    uint64_t samples;
};

/* What the coalesce keys do not pin down comes from the busiest of the accesses in the row. */
struct pareto_row {
    uint64_t offset;
    row_id site;
    struct access_counts counts;
    uint64_t cpu_count;               /* of a fleet line: the most in one instance */
    const struct caller_use *callers; /* most samples first */
    size_t caller_count;

    /* Of an instance */
    row_id thread;
    uint64_t memory_nodes; /* a bit for each of the first 64 */
    uint64_t physical_places;
    const struct node_use *nodes;
    size_t node_count;

    /* Of a fleet line */
    string_id holder;
    string_id field;
    uint64_t holder_offset;
    uint64_t thread_count; /* the most in one instance */

    uint64_t sort_key[2 + COALESCE_KEY_COUNT]; /* ascending, within one offset */
};

/* Starts zeroed, and can be filled for one line after another. Owns what its rows point to. */
struct pareto {
    ARRAY_OF(struct pareto_row) rows;
    struct arena memory;
};

MUST_CHECK bool pareto_fill(struct pareto *pareto, const struct ranking *ranking,
                            const struct ranked_line *line, struct error *error);
void pareto_release(struct pareto *pareto);

/* The run-time address in an instance. Addresses do not cross hosts, so else the file's. */
uint64_t pareto_code_address(const struct ranking *ranking, const struct site_row *site);

#endif
