/* A counter plan, and the perf stat command that runs it. */
#ifndef CLI_METRICS_PLAN_VIEW_H
#define CLI_METRICS_PLAN_VIEW_H

#include "collector/metrics/planning.h"
#include "reporter/model/document.h"

/* Fills a whole document, which borrows from the planning. */
void plan_view_add(struct document *document, const struct planning *planning);

#endif
