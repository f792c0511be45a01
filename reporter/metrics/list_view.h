/* A CPU model's metrics, by name. */
#ifndef REPORTER_METRICS_LIST_VIEW_H
#define REPORTER_METRICS_LIST_VIEW_H

#include "common/metrics/metric_list.h"
#include "reporter/model/document.h"

/*
 * Fills a whole document, which borrows from the catalog. `choices` has an entry for each metric.
 */
void metrics_add_list(struct document *document, const struct catalog *catalog,
                      const enum metric_choice *choices);

#endif
