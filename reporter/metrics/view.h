/* The topdown tree and the other metrics of a fleet, as tables. */
#ifndef REPORTER_METRICS_VIEW_H
#define REPORTER_METRICS_VIEW_H

#include "reporter/metrics/results.h"
#include "reporter/model/document.h"

/*
 * People get tables for each model; programs get one, "metrics". `per_host` adds every host's
 * value. The document copies what it needs of the results, and borrows only the hosts' names.
 */
void metrics_add_view(struct document *document, struct section *parent,
                      const struct metrics_results *results, bool per_host);

#endif
