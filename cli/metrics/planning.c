#include "cli/metrics/planning.h"

#include <string.h>

#include "common/metrics/cpu_id.h"
#include "common/metrics/event_dir.h"
#include "common/util/text.h"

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

struct option_group planning_catalog_option_group(struct planning_options *options)
{
    return (struct option_group){"Metrics", catalog_specs, options};
}

struct option_group planning_option_group(struct planning_options *options)
{
    return (struct option_group){"Counters", planning_specs, options};
}

void planning_options_release(struct planning_options *options)
{
    free(options->lists.items);
    free(options->counters.items);
}

static bool load_catalog(const struct planning_options *options, struct catalog **catalog,
                         struct error *error)
{
    CLEANUP(event_dir_free_at) struct event_dir *dir = NULL;
    struct cpu_id own = cpu_id_of_this_machine();
    bool smt_off = options->smt == CHOICE_NO || (options->smt == CHOICE_DEFAULT &&
                                                 !options->cpu_model && this_machine_has_smt_off());

    if (!options->event_dir) {
        return failure_usage(error,
                             "--event-dir is required: a copy of "
                             "https://github.com/intel/perfmon, or the output of 'perf list -j'");
    }
    return event_dir_open(options->event_dir, &dir, error) &&
           event_dir_load(dir, options->cpu_model ? options->cpu_model : own.text, smt_off, catalog,
                          error);
}

bool planning_choose(const struct planning_options *options, const char *default_list,
                     struct planning *planning, struct error *error)
{
    AUTO_ARRAY string_list names = {0};

    if (options->lists.count == 0 && !default_list) {
        return failure_usage(error, "-M is required, as in -M TopdownL2,contention");
    }
    if (options->lists.count == 0 && !ARRAY_PUSH(&names, default_list)) {
        return failure_memory(error);
    }
    if (!metric_list_split(&options->lists, &planning->text, &names, error) ||
        !load_catalog(options, &planning->catalog, error)) {
        return false;
    }
    planning->choices = array_new(planning->catalog->metrics.count, sizeof(*planning->choices));
    if (!planning->choices) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < names.count; i++) {
        if (!metric_list_choose(planning->catalog, names.items[i], planning->choices)) {
            return metric_list_refuse(planning->catalog, names.items[i], error);
        }
    }
    return true;
}

static bool is_known_pmu(const struct catalog *catalog, const char *name)
{
    static const char *const always[] = {"cpu", "slots", "msr", "power"};

    for (size_t i = 0; i < LENGTH_OF(always); i++) {
        if (strcmp(name, always[i]) == 0) {
            return true;
        }
    }
    for (size_t i = 0; i < catalog->named_events.count; i++) {
        if (counter_limit_names(name, catalog->named_events.items[i].pmu)) {
            return true;
        }
    }
    return false;
}

static bool add_stated_limits(struct planning *planning, const char *list, struct error *error)
{
    char *rest = arena_strdup(&planning->text, list);

    if (!rest) {
        return failure_memory(error);
    }
    while (rest) {
        char *number = strsep(&rest, ",");
        struct counter_limit limit = {.pmu = strchr(number, '=') ? strsep(&number, "=") : "cpu"};

        if (!text_parse_u64(number, &limit.count) || limit.count > COUNTER_FIXED) {
            return failure_usage(error, "--counters: '%s' is not a number from 0 to %d", number,
                                 COUNTER_FIXED);
        }
        if (!is_known_pmu(planning->catalog, limit.pmu)) {
            return failure_usage(error, "--counters: %s has no PMU called '%s'",
                                 planning->catalog->model, limit.pmu);
        }
        if (!ARRAY_PUSH(&planning->limits, limit)) {
            return failure_memory(error);
        }
    }
    return true;
}

bool planning_plan(const struct planning_options *options, bool runs_here,
                   struct planning *planning, struct error *error)
{
    for (size_t i = 0; i < options->counters.count; i++) {
        if (!add_stated_limits(planning, options->counters.items[i], error)) {
            return false;
        }
    }
    if (runs_here && !this_machine_add_absent_pmus(planning->catalog, &planning->limits, error)) {
        return false;
    }
    planning->settings = (struct counter_plan_options){
        .nmi_watchdog = options->nmi_watchdog == CHOICE_DEFAULT
                            ? this_machine_has_nmi_watchdog()
                            : options->nmi_watchdog == CHOICE_YES,
        .split_metrics = options->split_metrics,
        .strict_taken_alone = options->strict_taken_alone,
        .has_cycle_counter = options->cycle_counter,
        .limits = planning->limits.items,
        .limit_count = planning->limits.count,
    };
    return counter_plan_make(planning->catalog, planning->choices, &planning->settings,
                             &planning->plan, error);
}

void planning_warn_of_left_out(const struct planning *planning)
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

void planning_release(struct planning *planning)
{
    counter_plan_release(&planning->plan);
    catalog_free(planning->catalog);
    free(planning->choices);
    free(planning->limits.items);
    arena_release(&planning->text);
}
