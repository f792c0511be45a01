/* Levels 2 and 3 of the function view, under one reader: its writers, and their lines. */
#ifndef REPORTER_C2C_WRITERS_H
#define REPORTER_C2C_WRITERS_H

#include "reporter/c2c/readers.h"

struct written_line {
    size_t index; /* in the ranking, or NO_LINE */
    uint64_t stores;
    uint64_t tie_break[2];
};

struct writing_function {
    const struct viewed_function *function; /* borrowed from the readers */
    uint64_t stores;
    uint64_t tie_break;
    struct written_line *lines;
    size_t line_count;
};

/* Starts zeroed, and can be filled for one reader after another, all of the same `readers`. */
struct writers {
    ARRAY_OF(struct writing_function) listed; /* in display order */
    ARRAY_OF(struct written_line) lines;      /* what those point into */
    size_t *places; /* by function: its index in `listed` plus one, or 0 */
};

MUST_CHECK bool writers_fill(struct writers *writers, const struct readers *readers,
                             const struct reading_function *reader, struct error *error);
void writers_release(struct writers *writers);

/* Puts a writer's lines in display order. Most writers of a large tree are never shown. */
void writers_sort_lines(struct writing_function *writer, const struct ranking *ranking);

#endif
