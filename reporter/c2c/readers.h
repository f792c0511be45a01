/*
 * Level 1 of the function view: each function that reads a shown line, and which writes it meets.
 * One recording follows perf, working from the Pareto rows shown. Several use the pairs that were
 * joined inside each instance, since a writer on one host costs a reader on another nothing.
 *
 * The whole tree grows as readers x writers. This part is linear, since the readers of a line share
 * one run of its writes; writers.h unfolds one reader at a time.
 */
#ifndef REPORTER_C2C_READERS_H
#define REPORTER_C2C_READERS_H

#include "reporter/c2c/ranking.h"

/* A profile keeps an instance's lesser readers without their line. */
#define NO_LINE SIZE_MAX

/* A function as the view tells them apart. Its number is its index in the set. */
struct viewed_function {
    string_id object;
    string_id name;
    uint64_t ordinal;
    uint64_t start; /* 0 in a fleet, whose builds put one function in different places */
    /* Values */
    row_id id;             /* in TABLE_FUNCTIONS */
    uint64_t code_address; /* of its start: at run time, or in a fleet in its file */
    uint64_t cycles;
    uint64_t last_write; /* its latest entry in `writes`, plus one */
};

/* One function's stores to one line. */
struct line_write {
    uint64_t function_number;
    uint64_t stores;
    uint64_t code_address; /* of its first row */
};

/* A line that a function reads, and the run of writes that it meets there. */
struct line_read {
    uint64_t function_number;
    size_t line; /* its index in the ranking, or NO_LINE */
    size_t first_write;
    size_t write_count;
    uint64_t stores;
};

struct reading_function {
    const struct viewed_function *function;
    uint64_t start;                /* breaks ties */
    uint64_t stores;               /* its writers', not its own */
    uint64_t write_count;          /* the rows on level 3 under it, at most */
    const struct line_read *reads; /* by line */
    size_t read_count;
};

/* Borrows the ranking, and owns the rest. */
struct readers {
    const struct ranking *ranking;
    struct row_set functions;
    ARRAY_OF(struct line_write) writes;
    ARRAY_OF(struct line_read) reads;

    ARRAY_OF(struct reading_function) listed; /* those with a writer, in display order */
    uint64_t cycles;                          /* of those */
    uint64_t unpaired_cycles;                 /* of the others */
    uint64_t unplaced_cycles; /* left out for having NO_LINE to hold to the cut-off */
};

/* Release them after a failure too. */
MUST_CHECK bool readers_find(const struct ranking *ranking, struct readers *readers,
                             struct error *error);
void readers_release(struct readers *readers);

/* For every level's order: the first word descending, then the others ascending. */
static inline int readers_compare_ranked(const uint64_t *a, const uint64_t *b, size_t count)
{
    int order = compare_u64(b[0], a[0]);

    for (size_t i = 1; order == 0 && i < count; i++) {
        order = compare_u64(a[i], b[i]);
    }
    return order;
}

#endif
