/* The c2c report: perf c2c's summary blocks, line table, Pareto and function view. */
#ifndef REPORTER_C2C_C2C_H
#define REPORTER_C2C_C2C_H

#include "reporter/c2c/options.h"
#include "reporter/coverage/coverage.h"
#include "reporter/model/document.h"

/*
 * Appends the part that the options name. The coverage's profile has c2c_tables (and
 * c2c_tables_if_single if it holds one recording), and outlives the document. Each part brings a
 * footer with its own JSON keys, so give each of several parts a keyed group.
 */
MUST_CHECK bool c2c_add_report(struct document *document, struct section *parent,
                               const struct coverage *coverage, const struct c2c_options *options,
                               struct error *error);

#endif
