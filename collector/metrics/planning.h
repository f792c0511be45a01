/* From the names of a CPU model and its metrics to a catalog and a counter plan. */
#ifndef COLLECTOR_METRICS_PLANNING_H
#define COLLECTOR_METRICS_PLANNING_H

#include "collector/metrics/this_machine.h"

/* Starts zeroed, and owns all of it. */
struct planning {
    struct catalog *catalog;
    enum metric_choice *choices;
    struct counter_plan_options settings;
    counter_limits limits;
    struct counter_plan plan;
    struct arena text;
};

/* Loads a model's catalog, and chooses the metrics in `lists`, which are as -M takes them. */
MUST_CHECK bool planning_choose(const char *event_dir, const char *cpu_model, bool smt_off,
                                const string_list *lists, struct planning *planning,
                                struct error *error);

/*
 * Then plans, with `settings` and the limits in `counters`, each "[PMU=]N,...". If `runs_here`,
 * metrics are left out whose PMUs this machine lacks.
 */
MUST_CHECK bool planning_plan(struct counter_plan_options settings, const string_list *counters,
                              bool runs_here, struct planning *planning, struct error *error);

void planning_release(struct planning *planning);

#endif
