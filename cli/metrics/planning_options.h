/* From the options that `metrics plan`, `record` and `list` share to a catalog and a plan. */
#ifndef CLI_METRICS_PLANNING_OPTIONS_H
#define CLI_METRICS_PLANNING_OPTIONS_H

#include "cli/options.h"
#include "collector/metrics/planning.h"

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
struct option_group planning_options_for_catalog(struct planning_options *options);
struct option_group planning_options_for_counters(struct planning_options *options);
void planning_options_release(struct planning_options *options);

/* Loads the catalog and applies -M, or `default_list` if that is not NULL and -M is absent. */
MUST_CHECK bool planning_options_choose(const struct planning_options *options,
                                        const char *default_list, struct planning *planning,
                                        struct error *error);

/* Then plans. If `runs_here`, metrics are left out whose PMUs this machine lacks. */
MUST_CHECK bool planning_options_plan(const struct planning_options *options, bool runs_here,
                                      struct planning *planning, struct error *error);

/* Says on standard error which metrics the plan lacks, and why. */
void planning_options_warn_of_left_out(const struct planning *planning);

#endif
