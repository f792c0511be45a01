/*
 * The line table and the Pareto are each a list of column descriptors, from which a report takes
 * those that fit its traits.
 */
#ifndef REPORTER_C2C_COLUMNS_H
#define REPORTER_C2C_COLUMNS_H

#include "reporter/c2c/pareto.h"
#include "reporter/model/document.h"

enum trait {
    IF_HITM = 1 << 0, /* the display mode's family */
    IF_PEER = 1 << 1,
    IF_CONTENDED = 1 << 2,
    IF_LOCAL = 1 << 3, /* the loads that the mode counts: only local, only remote, or both */
    IF_REMOTE = 1 << 4,
    IF_BOTH = 1 << 5,
    IF_INSTANCES = 1 << 6, /* what a line is: one instance, or their sum */
    IF_SUMMED = 1 << 7,
    IF_FLEET = 1 << 8,
    IF_SINGLE = 1 << 9, /* one recording */
    IF_PID = 1 << 10,   /* what the coalesce keys bring */
    IF_TID = 1 << 11,
    IF_IADDR = 1 << 12,
    IF_DSO = 1 << 13,
    IF_SOURCE = 1 << 14,
    IF_NODES = 1 << 15, /* no -N, -N and -NN */
    IF_NODE_SHARES = 1 << 16,
    IF_NODE_CPUS = 1 << 17,
};

/* What a cell is made from. */
struct cell_source {
    struct document *document;
    const struct ranking *ranking;
    size_t index; /* of the line */
    const struct ranked_line *line;
    const struct pareto_row *row; /* NULL in the line table, and for a Pareto's banner */
    size_t argument;              /* the descriptor's */
};

struct column_descriptor {
    struct table_column column;
    struct value (*cell)(const struct cell_source *source);
    size_t argument;
    unsigned traits; /* it appears where the report has all of these */
    struct value (*banner)(const struct cell_source *source); /* the Pareto's only; may be NULL */
};

/* The document owns the arrays. Both are NULL if memory ran out. */
struct c2c_columns {
    struct table_column *columns;
    struct column_descriptor *descriptors;
    size_t count;
};

struct c2c_columns columns_choose(struct document *document, const struct ranking *ranking,
                                  const struct column_descriptor *descriptors, size_t count);

static inline struct table_shape columns_shape(const struct c2c_columns *set, unsigned flags)
{
    return (struct table_shape){set->columns, set->count, flags};
}

struct table_row *columns_add_row(const struct c2c_columns *set, struct table *table,
                                  struct cell_source source);
struct table_row *columns_add_banner(const struct c2c_columns *set, struct table *table,
                                     struct cell_source source);

/* Whether any of these formats will be rendered. */
static inline bool columns_formats_wanted(const struct ranking *ranking, unsigned formats)
{
    return ranking->options->formats == 0 || (ranking->options->formats & formats) != 0;
}

/* Cells that both tables have. The counter is at the offset that `argument` gives. */
struct value c2c_cell_index(const struct cell_source *source);
struct value c2c_cell_line_counter(const struct cell_source *source);
struct value c2c_cell_line_local(const struct cell_source *source);
struct value c2c_cell_line_remote(const struct cell_source *source);
struct value c2c_cell_line_address(const struct cell_source *source);
struct value c2c_cell_line_object(const struct cell_source *source);

#define LINE_COUNTER(name) offsetof(struct c2c_counts, name)
#define ROW_COUNTER(name) offsetof(struct access_counts, name)

static inline uint64_t columns_counter_at(const void *counts, size_t byte_offset)
{
    return ((const uint64_t *)counts)[byte_offset / sizeof(uint64_t)];
}

#endif
