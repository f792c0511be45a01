/* perf's Shared Data Cache Line Table. */
#ifndef REPORTER_C2C_LINE_TABLE_H
#define REPORTER_C2C_LINE_TABLE_H

#include "reporter/c2c/columns.h"

/*
 * Adds the first `count` lines of the ranking. Text gets the Pareto as a second table, as in perf;
 * the other formats get each line's accesses under it.
 */
MUST_CHECK bool line_table_add(struct document *document, struct section *parent,
                               const struct ranking *ranking, size_t count, struct error *error);

#endif
