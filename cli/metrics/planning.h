/* From the options that `metrics plan`, `record` and `list` share to a catalog and a plan. */
#ifndef CLI_METRICS_PLANNING_H
#define CLI_METRICS_PLANNING_H

#include "cli/options.h"
#include "collector/metrics/this_machine.h"

/* Starts zeroed. */
struct planning_options {
    const char *event_dir;
    const char *cpu_model; /* NULL: this machine's */
    string_list lists;
    enum choice nmi_watchdog;
    enum choice smt;
    bool split_metrics;
    bool strict_taken_alone;
    bool cycle_counter;
    string_list counters; /* [PMU=]N,... */
};

/* --event-dir, --cpu-model and -M; and the rest. */
struct option_group planning_catalog_option_group(struct planning_options *options);
struct option_group planning_option_group(struct planning_options *options);
void planning_options_release(struct planning_options *options);

/* Starts zeroed, and owns all of it. */
struct planning {
    struct catalog *catalog;
    enum metric_choice *choices;
    struct counter_plan_options settings;
    counter_limits limits;
    struct counter_plan plan;
    struct arena text;
};

/* Loads the catalog and applies -M, or `default_list` if that is not NULL and -M is absent. */
MUST_CHECK bool planning_choose(const struct planning_options *options, const char *default_list,
                                struct planning *planning, struct error *error);

/* Then plans. If `runs_here`, metrics are left out whose PMUs this machine lacks. */
MUST_CHECK bool planning_plan(const struct planning_options *options, bool runs_here,
                              struct planning *planning, struct error *error);

/* Says on standard error which metrics the plan lacks, and why. */
void planning_warn_of_left_out(const struct planning *planning);

void planning_release(struct planning *planning);

#endif
