/* The Pareto's columns, and the three places in a document where its rows go. */
#ifndef REPORTER_C2C_PARETO_TABLE_H
#define REPORTER_C2C_PARETO_TABLE_H

#include "reporter/c2c/columns.h"

struct c2c_columns pareto_table_choose_columns(struct document *document,
                                               const struct ranking *ranking);

/* perf's Shared Cache Line Distribution Pareto, as yet empty, for the formats in `only`. */
struct table *pareto_table_add(struct document *document, struct section *parent,
                               const struct c2c_columns *columns, unsigned only);

/* In each of these, `pareto` was filled for the line of `source`. */

/* Adds the line's banner and rows to that table. */
void pareto_table_add_line(struct table *table, const struct c2c_columns *columns,
                           const struct pareto *pareto, struct cell_source source);

/* Adds the rows as the "accesses" of the line's own row, for programs and pages. */
void pareto_table_add_under(struct table_row *line_row, const struct c2c_columns *columns,
                            const struct pareto *pareto, struct cell_source source);

/* What the terminal UI opens for the line. */
const struct section *pareto_table_detail(const struct c2c_columns *columns,
                                          const struct pareto *pareto, struct cell_source source);

#endif
