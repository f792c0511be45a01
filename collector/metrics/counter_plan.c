/* Decides which metrics can be counted and with which events; planner.c groups those. */
#include "collector/metrics/counter_plan.h"

#include <string.h>

#include "collector/metrics/planner.h"
#include "common/metrics/constants.h"

static bool operand_needs_tsc(const struct operand *operand)
{
    return operand->kind == OPERAND_TSC_TICKS ||
           (operand->kind == OPERAND_CONSTANT && strcasecmp(operand->name, FACT_TSC_HZ) == 0);
}

/* Sets `problem` if the event cannot be counted. */
static bool check_event(struct planner *planner, size_t index, const char **problem,
                        struct error *error)
{
    const struct pmu_event *event = &planner->catalog->events.items[index];
    const char *cause = event->problem;
    uint64_t count;

    if (!cause) {
        bool is_stated = planner_counter_limit(planner, event->pmu, &count);

        if (!is_stated && event->demands.counters && !planner->catalog->states_counters) {
            return failure_usage(error,
                                 "perf list does not say how many counters the PMU '%s' has: state "
                                 "it, as in --counters %s=6, or leave its metrics out with 0",
                                 event->pmu, event->pmu);
        }
        if (is_stated && count == 0) {
            cause = "is on a PMU that the machine does not have";
        } else if (event->demands.counters && !planner_can_schedule(planner, event)) {
            cause = "has no counter that it can use";
        }
    }
    if (cause) {
        *problem = arena_printf(&planner->plan->memory, "%s %s", event->label, cause);
        return *problem || failure_memory(error);
    }
    return true;
}

static bool gather_events(struct planner *planner, const struct metric *metric, index_list *events,
                          const char **problem, struct error *error)
{
    uint64_t count;
    bool has_msr = !planner_counter_limit(planner, "msr", &count) || count > 0;

    for (size_t i = 0; i < metric->operands.count && !*problem; i++) {
        const struct operand *operand = &metric->operands.items[i];
        bool pushed = true;

        if (operand->is_needed && operand_is_count(operand)) {
            if (!check_event(planner, operand->event, problem, error)) {
                return false;
            }
            pushed = ARRAY_PUSH(events, operand->event);
        } else if (operand->is_needed && operand_needs_tsc(operand) && has_msr) {
            /* The TSC's count over its running time is its frequency. */
            pushed = ARRAY_PUSH(events, planner->tsc);
        }
        if (!pushed) {
            return failure_memory(error);
        }
    }
    packing_sort_indexes(events);
    return true;
}

static bool add_metric(struct planner *planner, size_t index, enum metric_choice choice,
                       struct error *error)
{
    const struct metric *metric = &planner->catalog->metrics.items[index];
    struct planned_metric planned = {.metric = index, .problem = metric->problem};
    index_list *events = &planner->events_of_metric[planner->plan->metrics.count];

    if (!gather_events(planner, metric, events, &planned.problem, error)) {
        return false;
    }
    if (planned.problem && choice == METRIC_CHOSEN_BY_NAME) {
        return failure(error, "%s cannot be counted: %s", metric->name, planned.problem);
    }
    events->count = planned.problem ? 0 : events->count;
    for (size_t i = 0; i < events->count; i++) {
        if (!ARRAY_PUSH(&planner->events, events->items[i])) {
            return failure_memory(error);
        }
    }
    return ARRAY_PUSH(&planner->plan->metrics, planned) || failure_memory(error);
}

static bool require_a_metric(const struct planner *planner, struct error *error)
{
    const struct counter_plan *plan = planner->plan;

    for (size_t i = 0; i < plan->metrics.count; i++) {
        if (!plan->metrics.items[i].problem) {
            return true;
        }
    }
    if (plan->metrics.count == 0) {
        return failure_usage(error, "no metric is chosen");
    }
    return failure(error, "none of the metrics can be counted; of %s, %s",
                   planner->catalog->metrics.items[plan->metrics.items[0].metric].name,
                   plan->metrics.items[0].problem);
}

static bool add_free_event(struct planner *planner, size_t index, struct error *error)
{
    CLEANUP(buffer_release) struct buffer spelling = {0};
    const struct pmu_event *event = &planner->catalog->events.items[index];
    struct counter_plan *plan = planner->plan;

    event_append_spelling(&spelling, event, NULL);

    struct planned_group group = {
        .pmu = event->pmu,
        .turns = 1,
        .perf_event = arena_strdup(&plan->memory, buffer_text(&spelling)),
        .events = arena_alloc(&plan->memory, 1, sizeof(*group.events)),
        .event_count = 1,
    };
    if (spelling.failed || !group.perf_event || !group.events) {
        return failure_memory(error);
    }
    group.events[0] = (struct planned_event){index, group.perf_event, group.perf_event, 0};
    return ARRAY_PUSH(&plan->groups, group) || failure_memory(error);
}

/* The core's groups, then each other PMU's by name, then the events that take no counter. */
static bool add_groups(struct planner *planner, struct error *error)
{
    const struct catalog *catalog = planner->catalog;
    AUTO_ARRAY string_list others = {0};

    for (size_t i = 0; i < planner->events.count; i++) {
        const struct pmu_event *event = &catalog->events.items[planner->events.items[i]];

        if (strcmp(event->pmu, catalog->core_pmu) != 0 && !ARRAY_PUSH(&others, event->pmu)) {
            return failure_memory(error);
        }
    }
    string_list_sort_unique(&others);
    for (size_t i = 0; i <= others.count; i++) {
        const char *pmu = i == 0 ? catalog->core_pmu : others.items[i - 1];

        if (!planner_add_pmu(planner, pmu, error)) {
            return failure_within(error, "cannot plan for the PMU '%s'", pmu);
        }
    }
    for (size_t i = 0; i < planner->events.count; i++) {
        size_t event = planner->events.items[i];

        if (!catalog->events.items[event].demands.counters &&
            !add_free_event(planner, event, error)) {
            return false;
        }
    }
    return true;
}

static bool build(struct planner *planner, struct catalog *catalog,
                  const enum metric_choice *choices, struct error *error)
{
    size_t duration;

    if (!catalog->states_counters && catalog_find_named_event(catalog, NULL, "INST_RETIRED.ANY")) {
        return failure(error,
                       "%s lists an Intel CPU's events without their constraints; plan from "
                       "https://github.com/intel/perfmon",
                       catalog->model);
    }
    if (!catalog_resolve(catalog, "slots", &planner->slots, error) ||
        !catalog_resolve(catalog, "tsc", &planner->tsc, error) ||
        !catalog_resolve(catalog, "duration_time", &duration, error)) {
        return false;
    }
    for (size_t i = 0; i < catalog->metrics.count; i++) {
        if (choices[i] != METRIC_NOT_CHOSEN && !add_metric(planner, i, choices[i], error)) {
            return false;
        }
    }
    if (!ARRAY_PUSH(&planner->events, duration)) {
        return failure_memory(error);
    }
    packing_sort_indexes(&planner->events);
    return require_a_metric(planner, error) && add_groups(planner, error);
}

bool counter_plan_make(struct catalog *catalog, const enum metric_choice *choices,
                       const struct counter_plan_options *options, struct counter_plan *plan,
                       struct error *error)
{
    struct planner planner = {
        .catalog = catalog,
        .options = options,
        .plan = plan,
        .events_of_metric = array_new(catalog->metrics.count, sizeof(index_list)),
    };

    plan->catalog = catalog;
    plan->nmi_watchdog = options->nmi_watchdog;
    plan->split_metrics = options->split_metrics;
    if (!planner.events_of_metric) {
        return failure_memory(error);
    }
    bool built = build(&planner, catalog, choices, error);
    for (size_t i = 0; i < catalog->metrics.count; i++) {
        free(planner.events_of_metric[i].items);
    }
    free(planner.events_of_metric);
    free(planner.events.items);
    if (!built) {
        counter_plan_release(plan);
    }
    return built;
}

void counter_plan_release(struct counter_plan *plan)
{
    free(plan->groups.items);
    free(plan->metrics.items);
    arena_release(&plan->memory);
    *plan = (struct counter_plan){0};
}
