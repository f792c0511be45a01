/* Packs the events of some metrics into groups that the hardware can schedule. */
#ifndef COLLECTOR_METRICS_COUNTER_PLAN_H
#define COLLECTOR_METRICS_COUNTER_PLAN_H

#include "common/metrics/metric_list.h"
#include "common/metrics/planned_counters.h"

/*
 * How many general counters a PMU has; 0 if it is absent. The PMU "slots" is the topdown counter.
 */
struct counter_limit {
    const char *pmu;
    uint64_t count;
};

/* Whether a limit called `name` is for this PMU; "uncore_" may be left out. */
bool counter_limit_is_for_pmu(const char *name, const char *pmu);

struct counter_plan_options {
    bool nmi_watchdog;
    bool split_metrics;      /* the fewest groups, rather than each metric in one */
    bool strict_taken_alone; /* no other general event beside a TakenAlone one */
    bool has_cycle_counter;  /* for a catalog that does not state its counters */
    /* Borrowed. Needed for each PMU of such a catalog; for another they lower what it states. Of
     * two for one PMU, the later counts. */
    const struct counter_limit *limits;
    size_t limit_count;
};

/*
 * `choices` has an entry for each metric. One that cannot be counted is an error if it was chosen
 * by name, and is otherwise left out with its reason.
 */
MUST_CHECK bool counter_plan_make(struct catalog *catalog, const enum metric_choice *choices,
                                  const struct counter_plan_options *options,
                                  struct counter_plan *plan, struct error *error);

void counter_plan_release(struct counter_plan *plan);

#endif
