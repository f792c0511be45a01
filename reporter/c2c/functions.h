/*
 * The figures of the function view: each function that reads a shown line, the functions that
 * write to those lines, and the lines. One recording follows perf, working from the Pareto rows
 * shown. Several use the pairs that were joined inside each instance, since a writer on one host
 * costs a reader on another nothing.
 */
#ifndef REPORTER_C2C_FUNCTIONS_H
#define REPORTER_C2C_FUNCTIONS_H

#include "reporter/c2c/ranking.h"

/* A profile keeps an instance's lesser readers without their line. */
#define NO_LINE SIZE_MAX

struct written_line {
    size_t index; /* in the ranking, or NO_LINE */
    uint64_t stores;
    uint64_t tie_break[2];
};

struct writing_function {
    row_id function;
    uint64_t code_address; /* of its start: at run time, or in a fleet in its file */
    uint64_t stores;
    struct written_line *lines;
    size_t line_count;
    uint64_t tie_break;
};

struct reading_function {
    row_id function;
    uint64_t code_address;
    uint64_t cycles;
    uint64_t stores; /* its writers', not its own */
    struct writing_function *writers;
    size_t writer_count;
    uint64_t tie_break[2];
};

/* Every level is in display order, and owned by `memory`. */
struct function_tree {
    struct reading_function *readers;
    size_t reader_count;
    uint64_t cycles;          /* of the readers listed */
    uint64_t unpaired_cycles; /* of those left out, having no sampled writer */
    uint64_t unplaced_cycles; /* left out for having NO_LINE to hold to the cut-off */
    struct arena memory;
};

/* Release it after a failure too. */
MUST_CHECK bool function_tree_make(const struct ranking *ranking, struct function_tree *tree,
                                   struct error *error);
void function_tree_release(struct function_tree *tree);

#endif
