/* A tally as a table of the document. */
#ifndef REPORTER_HISTS_HIST_TABLE_H
#define REPORTER_HISTS_HIST_TABLE_H

#include "reporter/hists/tally.h"

void add_hist_table(struct document *document, struct section *parent, const struct tally *tally);

/* A count where it fits in 64 bits, and a real beyond. */
struct value value_of_sum(uint128 sum);

/* The one value to which a filter holds this key, so that people need no column for it; or NULL. */
const char *constant_key_value(const struct report_context *context, const struct field *field);

#endif
