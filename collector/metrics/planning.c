#include "collector/metrics/planning.h"

#include <string.h>

#include "common/metrics/event_dir.h"
#include "common/util/text.h"

bool planning_choose(const char *event_dir, const char *cpu_model, bool smt_off,
                     const string_list *lists, struct planning *planning, struct error *error)
{
    CLEANUP(event_dir_free_at) struct event_dir *dir = NULL;
    AUTO_ARRAY string_list names = {0};

    if (!metric_list_split(lists, &planning->text, &names, error) ||
        !event_dir_open(event_dir, &dir, error) ||
        !event_dir_load(dir, cpu_model, smt_off, &planning->catalog, error)) {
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
        if (counter_limit_is_for_pmu(name, catalog->named_events.items[i].pmu)) {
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

bool planning_plan(struct counter_plan_options settings, const string_list *counters,
                   bool runs_here, struct planning *planning, struct error *error)
{
    for (size_t i = 0; i < counters->count; i++) {
        if (!add_stated_limits(planning, counters->items[i], error)) {
            return false;
        }
    }
    if (runs_here && !this_machine_add_absent_pmus(planning->catalog, &planning->limits, error)) {
        return false;
    }
    settings.limits = planning->limits.items;
    settings.limit_count = planning->limits.count;
    planning->settings = settings;
    return counter_plan_make(planning->catalog, planning->choices, &settings, &planning->plan,
                             error);
}

void planning_release(struct planning *planning)
{
    counter_plan_release(&planning->plan);
    catalog_free(planning->catalog);
    free(planning->choices);
    free(planning->limits.items);
    arena_release(&planning->text);
}
