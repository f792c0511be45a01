/* The part of planning that concerns one PMU. Private to plan.c. */
#ifndef COLLECTOR_METRICS_PLANNER_H
#define COLLECTOR_METRICS_PLANNER_H

#include "collector/metrics/counter_plan.h"
#include "collector/metrics/packing.h"

/* Events are indexes in the catalog, and lists of them are sorted. */
struct planner {
    const struct catalog *catalog;
    const struct counter_plan_options *options;
    struct counter_plan *plan;
    index_list *events_of_metric; /* for each of the plan's metrics */
    index_list events;            /* of them all */
    size_t slots;
    size_t tsc;
};

/* False if the options do not say. */
bool planner_counter_limit(const struct planner *planner, const char *pmu, uint64_t *count);

/* Whether the event, which takes a counter, could run if it were the only one. */
bool planner_can_schedule(const struct planner *planner, const struct pmu_event *event);

/* Appends the PMU's groups to the plan, and marks the metrics that they split. */
MUST_CHECK bool planner_add_pmu(struct planner *planner, const char *pmu, struct error *error);

#endif
