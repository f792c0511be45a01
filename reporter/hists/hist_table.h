/* A tally as a table of the document. */
#ifndef REPORTER_HISTS_HIST_TABLE_H
#define REPORTER_HISTS_HIST_TABLE_H

#include "reporter/hists/tally.h"

void hist_table_add(struct document *document, struct section *parent, const struct tally *tally);

/* A count where it fits in 64 bits, and a real beyond. */
struct value hist_table_value_of_sum(uint128 sum);

/* The one value to which a filter holds this key, so that people need no column for it; or NULL. */
const char *hist_table_constant_value(const struct report_context *context,
                                      const struct report_column *field);

#endif
