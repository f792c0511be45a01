#include "cli/metrics/planning_options.h"

#include "common/metrics/cpu_id.h"

enum {
    LEFT_OUT_NAMED = 10
};

#define FIELD(name) offsetof(struct planning_options, name)

static const struct option_spec catalog_specs[] = {
    {0, "event-dir", "DIR", OPTION_TEXT, FIELD(event_dir),
     "a copy of github.com/intel/perfmon, a folder of 'perf list -j'\n"
     "outputs called MODEL.json, or one such file"},
    {0, "cpu-model", "MODEL", OPTION_TEXT, FIELD(cpu_model),
     "such as SPR or GenuineIntel-6-8F (default: this machine's)"},
    {'M', "metrics", "LIST", OPTION_LIST, FIELD(lists),
     "metrics, groups, TopdownL1 to TopdownL6, contention or all"},
    {0},
};

static const struct option_spec planning_specs[] = {
    {0, "split-metrics", NULL, OPTION_FLAG, FIELD(split_metrics),
     "pack for the fewest groups, not for whole metrics"},
    {0, "nmi-watchdog", NULL, OPTION_CHOICE, FIELD(nmi_watchdog),
     "leave a counter for the watchdog (default: as on this machine)"},
    {0, "smt", NULL, OPTION_CHOICE, FIELD(smt),
     "older cores have more counters with SMT off (default: on with\n"
     "--cpu-model, else as on this machine)"},
    {0, "strict-taken-alone", NULL, OPTION_FLAG, FIELD(strict_taken_alone),
     "no other general event beside a TakenAlone one, as Intel words it"},
    {0, "counters", "[PMU=]N,...", OPTION_LIST, FIELD(counters),
     "general counters of the core or another PMU; 0 if it is absent,\n"
     "as in slots=0. Required with 'perf list -j' data"},
    {0, "cycle-counter", NULL, OPTION_FLAG, FIELD(cycle_counter),
     "with 'perf list -j' data: cycles have a counter of their own (Arm)"},
    {0},
};

struct option_group planning_options_for_catalog(struct planning_options *options)
{
    return (struct option_group){"Metrics", catalog_specs, options};
}

struct option_group planning_options_for_counters(struct planning_options *options)
{
    return (struct option_group){"Counters", planning_specs, options};
}

void planning_options_release(struct planning_options *options)
{
    free(options->lists.items);
    free(options->counters.items);
}

bool planning_options_choose(const struct planning_options *options, const char *default_list,
                             struct planning *planning, struct error *error)
{
    const string_list by_default = {.items = &default_list, .count = 1};
    struct cpu_id own = cpu_id_of_this_machine();
    bool smt_off = options->smt == CHOICE_NO || (options->smt == CHOICE_DEFAULT &&
                                                 !options->cpu_model && this_machine_has_smt_off());

    if (options->lists.count == 0 && !default_list) {
        return failure_usage(error, "-M is required, as in -M TopdownL2,contention");
    }
    if (!options->event_dir) {
        return failure_usage(error,
                             "--event-dir is required: a copy of "
                             "https://github.com/intel/perfmon, or the output of 'perf list -j'");
    }
    return planning_choose(options->event_dir, options->cpu_model ? options->cpu_model : own.text,
                           smt_off, options->lists.count ? &options->lists : &by_default, planning,
                           error);
}

bool planning_options_plan(const struct planning_options *options, bool runs_here,
                           struct planning *planning, struct error *error)
{
    const struct counter_plan_options settings = {
        .nmi_watchdog = options->nmi_watchdog == CHOICE_DEFAULT
                            ? this_machine_has_nmi_watchdog()
                            : options->nmi_watchdog == CHOICE_YES,
        .split_metrics = options->split_metrics,
        .strict_taken_alone = options->strict_taken_alone,
        .has_cycle_counter = options->cycle_counter,
    };

    return planning_plan(settings, &options->counters, runs_here, planning, error);
}

void planning_options_warn_of_left_out(const struct planning *planning)
{
    size_t count = 0;

    for (size_t i = 0; i < planning->plan.metrics.count; i++) {
        const struct planned_metric *metric = &planning->plan.metrics.items[i];

        if (metric->problem && ++count <= LEFT_OUT_NAMED) {
            command_warn("%s is left out: %s",
                         planning->catalog->metrics.items[metric->metric].name, metric->problem);
        }
    }
    if (count > LEFT_OUT_NAMED) {
        command_warn("%zu more are left out; 'hitmap metrics plan --format json' lists them",
                     count - LEFT_OUT_NAMED);
    }
}
