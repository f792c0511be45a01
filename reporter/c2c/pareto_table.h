/* The Pareto's columns, and the three places in a document where its rows go. */
#ifndef REPORTER_C2C_PARETO_TABLE_H
#define REPORTER_C2C_PARETO_TABLE_H

#include "reporter/c2c/columns.h"

struct column_set pareto_columns_choose(struct document *document, const struct ranking *ranking);

/* perf's Shared Cache Line Distribution Pareto, as yet empty, for the formats in `only`. */
struct table *add_pareto_table(struct document *document, struct section *parent,
                               const struct column_set *columns, unsigned only);

/* In each of these, `pareto` was filled for the line of `source`. */

/* Adds the line's banner and rows to that table. */
void add_pareto_of_line(struct table *table, const struct column_set *columns,
                        const struct pareto *pareto, struct cell_source source);

/* Adds the rows as the "accesses" of the line's own row, for programs and pages. */
void add_accesses_under(struct table_row *line_row, const struct column_set *columns,
                        const struct pareto *pareto, struct cell_source source);

/* What the terminal UI opens for the line. */
const struct section *pareto_detail(const struct column_set *columns, const struct pareto *pareto,
                                    struct cell_source source);

#endif
