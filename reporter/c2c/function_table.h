/* perf's Shared Data Functions Table: readers, their writers, and the lines that they share. */
#ifndef REPORTER_C2C_FUNCTION_TABLE_H
#define REPORTER_C2C_FUNCTION_TABLE_H

#include "reporter/c2c/ranking.h"
#include "reporter/model/document.h"

MUST_CHECK bool add_function_table(struct document *document, struct section *parent,
                                   const struct ranking *ranking, struct error *error);

#endif
