/* The three blocks that open perf's c2c report, and that --stats prints alone. */
#ifndef REPORTER_C2C_SUMMARY_H
#define REPORTER_C2C_SUMMARY_H

#include "reporter/c2c/ranking.h"
#include "reporter/model/document.h"

void c2c_add_summary(struct document *document, struct section *parent,
                     const struct ranking *ranking);

#endif
