#include "collector/metrics/planner.h"

#include <string.h>

#include "collector/metrics/pmu_rules.h"
#include "common/metrics/count_name.h"
#include "common/util/text.h"

/* A claim is an index in `events` and `claims`, and is also the atom of that number. */
struct pmu_planner {
    struct planner *planner;
    const char *pmu;
    index_list events;
    ARRAY_OF(struct pmu_claim) claims;
    size_t slots_claim; /* SIZE_MAX if there is none */
    size_t *register_atom;
    struct pmu_rules rules;
    struct packing_problem problem;
    index_list *members; /* the claims in each bin */
    size_t bin_count;
};

bool counter_limit_is_for_pmu(const char *name, const char *pmu)
{
    return strcmp(name, pmu) == 0 ||
           (text_starts_with(pmu, "uncore_") && strcmp(name, pmu + strlen("uncore_")) == 0);
}

bool planner_counter_limit(const struct planner *planner, const char *pmu, uint64_t *count)
{
    bool is_core = strcmp(pmu, planner->catalog->core_pmu) == 0;

    for (size_t i = planner->options->limit_count; i-- > 0;) {
        const char *name = planner->options->limits[i].pmu;

        if (counter_limit_is_for_pmu(name, pmu) || (is_core && strcmp(name, "cpu") == 0)) {
            *count = planner->options->limits[i].count;
            return true;
        }
    }
    return false;
}

static uint64_t present_counters(const struct planner *planner, const char *pmu)
{
    uint64_t present = UINT64_MAX;
    uint64_t count;

    if (planner_counter_limit(planner, pmu, &count) && count < COUNTER_FIXED) {
        present = (COUNTER_BIT(count) - 1) | ~GENERAL_COUNTERS;
    }
    if (planner_counter_limit(planner, "slots", &count) && count == 0) {
        present &= ~(COUNTER_BIT(COUNTER_SLOTS) | TOPDOWN_COUNTERS);
    }
    return present;
}

static struct pmu_claim claim_of(const struct planner *planner, const struct pmu_event *event)
{
    struct pmu_claim claim = {event->demands, event_register_value(&event->terms)};
    bool counts_cycles =
        event->symbol && !event->added_terms.count &&
        (strcmp(event->symbol, "cycles") == 0 || strcmp(event->symbol, "cpu_cycles") == 0);

    if (counts_cycles && planner->options->has_cycle_counter) {
        claim.demands.counters |= COUNTER_BIT(COUNTER_CYCLES);
    }
    claim.demands.counters &= present_counters(planner, event->pmu);
    return claim;
}

/* The watchdog is one more cycles event in every group of the core. */
static uint64_t watchdog_counters(const struct planner *planner, const char *pmu)
{
    const struct catalog *catalog = planner->catalog;
    bool has_fixed = catalog->states_counters || planner->options->has_cycle_counter;

    if (!planner->options->nmi_watchdog || strcmp(pmu, catalog->core_pmu) != 0) {
        return 0;
    }
    return (catalog->general_counters & present_counters(planner, pmu)) |
           (has_fixed ? COUNTER_BIT(COUNTER_CYCLES) : 0);
}

bool planner_can_schedule(const struct planner *planner, const struct pmu_event *event)
{
    uint64_t counters = claim_of(planner, event).demands.counters;
    uint64_t watchdog = watchdog_counters(planner, event->pmu);
    int needed = event->demands.takes_pair ? 2 : 1;

    return __builtin_popcountll(counters) >= needed &&
           __builtin_popcountll(counters | watchdog) >= needed + (watchdog != 0);
}

static size_t find_claim(const struct pmu_planner *work, size_t event)
{
    for (size_t i = 0; i < work->events.count; i++) {
        if (work->events.items[i] == event) {
            return i;
        }
    }
    return SIZE_MAX;
}

static bool is_topdown(const struct pmu_planner *work, size_t claim)
{
    return (work->claims.items[claim].demands.counters & TOPDOWN_COUNTERS) != 0;
}

static bool add_claim(struct pmu_planner *work, size_t event)
{
    const struct planner *planner = work->planner;

    return ARRAY_PUSH(&work->events, event) &&
           ARRAY_PUSH(&work->claims, claim_of(planner, &planner->catalog->events.items[event]));
}

static bool gather_claims(struct pmu_planner *work)
{
    const struct planner *planner = work->planner;
    bool needs_slots = false;

    for (size_t i = 0; i < planner->events.count; i++) {
        const struct pmu_event *event = &planner->catalog->events.items[planner->events.items[i]];

        if (event->demands.counters && strcmp(event->pmu, work->pmu) == 0) {
            if (!add_claim(work, planner->events.items[i])) {
                return false;
            }
            needs_slots |= is_topdown(work, work->claims.count - 1);
        }
    }
    if (needs_slots && find_claim(work, planner->slots) == SIZE_MAX &&
        !add_claim(work, planner->slots)) {
        return false;
    }
    work->slots_claim = find_claim(work, planner->slots);
    work->register_atom = array_new(work->claims.count, sizeof(*work->register_atom));
    return work->register_atom != NULL;
}

/* The claim, and what must be in a group with it. */
static bool add_atoms(const struct pmu_planner *work, size_t claim, index_list *atoms)
{
    return ARRAY_PUSH(atoms, claim) && ARRAY_PUSH(atoms, work->register_atom[claim]) &&
           (!is_topdown(work, claim) || ARRAY_PUSH(atoms, work->slots_claim));
}

static bool atoms_of_metric(const struct pmu_planner *work, size_t metric, index_list *atoms)
{
    const index_list *events = &work->planner->events_of_metric[metric];

    for (size_t i = 0; i < events->count; i++) {
        size_t claim = find_claim(work, events->items[i]);

        if (claim != SIZE_MAX && !add_atoms(work, claim, atoms)) {
            return false;
        }
    }
    packing_sort_indexes(atoms);
    return true;
}

/* Takes the atoms over, if they are any and fit a group. */
static bool add_item(struct pmu_planner *work, index_list *atoms)
{
    packing_sort_indexes(atoms);
    if (atoms->count > 0 && packing_fits(&work->problem, atoms)) {
        if (!ARRAY_PUSH(&work->problem.items, *atoms)) {
            return false;
        }
        *atoms = (index_list){0};
    }
    return true;
}

/* Every event must be somewhere; and a metric that fits is to be somewhere as a whole. */
static bool add_items(struct pmu_planner *work)
{
    const struct planner *planner = work->planner;
    AUTO_ARRAY index_list topdown = {0};

    for (size_t claim = 0; claim < work->claims.count; claim++) {
        AUTO_ARRAY index_list atoms = {0};

        /* The topdown fields are fractions of one reading, and cost nothing to keep together. */
        if (!add_atoms(work, claim, &atoms) || !add_item(work, &atoms) ||
            (is_topdown(work, claim) && !add_atoms(work, claim, &topdown))) {
            return false;
        }
    }
    for (size_t i = 0; i < planner->plan->metrics.count && !planner->options->split_metrics; i++) {
        AUTO_ARRAY index_list atoms = {0};

        if (!atoms_of_metric(work, i, &atoms) || !add_item(work, &atoms)) {
            return false;
        }
    }
    return add_item(work, &topdown);
}

static int compare_members(const void *left, const void *right)
{
    const index_list *a = left;
    const index_list *b = right;

    for (size_t i = 0; i < a->count && i < b->count; i++) {
        if (a->items[i] != b->items[i]) {
            return compare_u64(a->items[i], b->items[i]);
        }
    }
    return compare_u64(a->count, b->count);
}

static bool fill_bins(struct pmu_planner *work, struct error *error)
{
    const struct packing_problem *problem = &work->problem;
    AUTO_FREE size_t *bin_of_item = array_new(problem->items.count, sizeof(*bin_of_item));

    work->members = array_new(problem->items.count, sizeof(*work->members));
    if (!bin_of_item || !work->members) {
        return failure_memory(error);
    }
    if (!packing_solve(problem, bin_of_item, &work->bin_count, error)) {
        return false;
    }
    for (size_t i = 0; i < problem->items.count; i++) {
        const index_list *atoms = &problem->items.items[i];

        for (size_t j = 0; j < atoms->count && atoms->items[j] < work->claims.count; j++) {
            if (!ARRAY_PUSH(&work->members[bin_of_item[i]], atoms->items[j])) {
                return failure_memory(error);
            }
        }
    }
    for (size_t bin = 0; bin < work->bin_count; bin++) {
        packing_sort_indexes(&work->members[bin]);
    }
    array_sort(work->members, work->bin_count, sizeof(*work->members), compare_members);
    return true;
}

static bool has_whole_metric(const struct pmu_planner *work, const index_list *members,
                             const index_list *atoms)
{
    size_t matched = 0;

    for (size_t i = 0; i < members->count && matched < atoms->count; i++) {
        matched += members->items[i] == atoms->items[matched];
    }
    return matched == atoms->count || atoms->items[matched] >= work->claims.count;
}

static bool mark_split_metrics(const struct pmu_planner *work)
{
    struct counter_plan *plan = work->planner->plan;

    for (size_t i = 0; i < plan->metrics.count; i++) {
        AUTO_ARRAY index_list atoms = {0};
        bool is_whole = false;

        if (!atoms_of_metric(work, i, &atoms)) {
            return false;
        }
        for (size_t bin = 0; bin < work->bin_count && !is_whole; bin++) {
            is_whole = has_whole_metric(work, &work->members[bin], &atoms);
        }
        plan->metrics.items[i].is_split |= !is_whole;
    }
    return true;
}

/* The kernel wants slots as the leader, and perf wants the topdown fields straight after it. */
static int compare_in_group_order(const void *left, const void *right, void *context)
{
    const struct pmu_planner *work = context;
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    int order = compare_u64(b == work->slots_claim, a == work->slots_claim);

    order = order ? order : compare_u64(is_topdown(work, b), is_topdown(work, a));
    return order ? order : compare_u64(a, b);
}

static bool name_event(struct planner *planner, struct planned_event *planned)
{
    const struct pmu_event *event = &planner->catalog->events.items[planned->event];
    CLEANUP(buffer_release) struct buffer name = {0};
    CLEANUP(buffer_release) struct buffer spelling = {0};
    struct counter_plan *plan = planner->plan;

    count_name_append(&name, event->label, planner->catalog->model, plan->groups.count + 1);
    event_append_spelling(&spelling, event, buffer_text(&name));
    planned->name = arena_strdup(&plan->memory, buffer_text(&name));
    planned->spelling = arena_strdup(&plan->memory, buffer_text(&spelling));
    return !name.failed && !spelling.failed && planned->name && planned->spelling;
}

static bool add_group(struct pmu_planner *work, index_list *members, struct error *error)
{
    CLEANUP(buffer_release) struct buffer perf_event = {0};
    struct counter_plan *plan = work->planner->plan;
    unsigned counters[COUNTER_LIMIT];
    struct planned_group group = {
        .pmu = work->pmu,
        .takes_counters = true,
        .turns = work->bin_count,
        .events = arena_alloc(&plan->memory, members->count, sizeof(*group.events)),
        .event_count = members->count,
    };

    if (!group.events) {
        return failure_memory(error);
    }
    qsort_r(members->items, members->count, sizeof(size_t), compare_in_group_order, work);
    if (!pmu_rules_assign(&work->rules, members, counters)) {
        return failure(error, "a group was packed that has no assignment of counters");
    }
    for (size_t i = 0; i < members->count; i++) {
        group.events[i].event = work->events.items[members->items[i]];
        group.events[i].counter = counters[i];
        if (!name_event(work->planner, &group.events[i])) {
            return failure_memory(error);
        }
        buffer_printf(&perf_event, "%s%s", i ? "," : "", group.events[i].spelling);
    }
    group.perf_event = arena_printf(&plan->memory, "{%s}", buffer_text(&perf_event));
    return (!perf_event.failed && group.perf_event && ARRAY_PUSH(&plan->groups, group)) ||
           failure_memory(error);
}

static void pmu_planner_release(struct pmu_planner *work)
{
    for (size_t i = 0; i < work->bin_count; i++) {
        free(work->members[i].items);
    }
    free(work->members);
    free(work->events.items);
    free(work->claims.items);
    free(work->register_atom);
    packing_problem_release(&work->problem);
}

bool planner_add_pmu(struct planner *planner, const char *pmu, struct error *error)
{
    CLEANUP(pmu_planner_release) struct pmu_planner work = {.planner = planner, .pmu = pmu};

    if (!gather_claims(&work)) {
        return failure_memory(error);
    }
    if (work.claims.count == 0) {
        return true;
    }
    work.rules = (struct pmu_rules){
        .claims = work.claims.items,
        .claim_count = work.claims.count,
        .watchdog_counters = watchdog_counters(planner, pmu),
        .strict_taken_alone = planner->options->strict_taken_alone,
    };
    if (!pmu_rules_describe(&work.rules, &work.problem, work.register_atom, error)) {
        return false;
    }
    if (!add_items(&work)) {
        return failure_memory(error);
    }
    if (!fill_bins(&work, error)) {
        return false;
    }
    if (!mark_split_metrics(&work)) {
        return failure_memory(error);
    }
    for (size_t bin = 0; bin < work.bin_count; bin++) {
        if (!add_group(&work, &work.members[bin], error)) {
            return false;
        }
    }
    return true;
}
