/* A counter plan, and the perf stat command that runs it. */
#ifndef REPORTER_METRICS_PLAN_VIEW_H
#define REPORTER_METRICS_PLAN_VIEW_H

#include "common/metrics/planned_counters.h"
#include "reporter/model/document.h"

/* Fills a whole document, which borrows from the plan. */
void plan_view_add(struct document *document, const struct counter_plan *plan);

#endif
