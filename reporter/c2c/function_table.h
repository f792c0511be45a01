/* perf's Shared Data Functions Table: readers, their writers, and the lines that they share. */
#ifndef REPORTER_C2C_FUNCTION_TABLE_H
#define REPORTER_C2C_FUNCTION_TABLE_H

#include "reporter/c2c/footer.h"

/* Notes in the footer which readers it leaves out. */
MUST_CHECK bool function_table_add(struct document *document, struct section *parent,
                                   const struct ranking *ranking, struct footer *footer,
                                   struct error *error);

#endif
