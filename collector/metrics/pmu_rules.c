#include "collector/metrics/pmu_rules.h"

#include <string.h>

#define EVEN_COUNTERS UINT64_C(0x5555555555555555)

enum {
    COUNTER_SET_LIMIT = 4096
};

typedef ARRAY_OF(uint64_t) counter_sets;

struct problem_builder {
    const struct pmu_rules *rules;
    struct packing_problem *problem;
    size_t resource_count;
};

/*
 * The sets from which the claim needs a counter each; returns how many. Where counters are
 * interchangeable, any even one and any odd one can be rearranged into a pair.
 */
static size_t wanted_sets(const struct pmu_claim *claim, uint64_t sets[2])
{
    uint64_t counters = claim->demands.counters;

    sets[0] = claim->demands.takes_pair ? counters & EVEN_COUNTERS : counters;
    sets[1] = counters & ~EVEN_COUNTERS;
    return claim->demands.takes_pair ? 2 : 1;
}

static uint8_t counters_taken_from(const struct pmu_claim *claim, uint64_t set)
{
    uint64_t wanted[2];
    size_t count = wanted_sets(claim, wanted);
    uint8_t taken = 0;

    for (size_t i = 0; i < count; i++) {
        if ((wanted[i] & ~set) == 0) {
            taken++;
        }
    }
    return taken;
}

static bool add_set(counter_sets *sets, uint64_t set, struct error *error)
{
    for (size_t i = 0; i < sets->count; i++) {
        if (sets->items[i] == set) {
            return true;
        }
    }
    if (sets->count == COUNTER_SET_LIMIT) {
        return failure(error, "its events have too many different lists of counters");
    }
    return ARRAY_PUSH(sets, set) || failure_memory(error);
}

/* Only unions of overlapping lists can be the first to run out. */
static bool find_counter_sets(const struct pmu_rules *rules, counter_sets *sets,
                              struct error *error)
{
    if (rules->watchdog_counters && !add_set(sets, rules->watchdog_counters, error)) {
        return false;
    }
    for (size_t i = 0; i < rules->claim_count; i++) {
        uint64_t wanted[2];
        size_t count = wanted_sets(&rules->claims[i], wanted);

        for (size_t j = 0; j < count; j++) {
            if (!add_set(sets, wanted[j], error)) {
                return false;
            }
        }
    }
    size_t list_count = sets->count;
    for (size_t i = 0; i < sets->count; i++) {
        for (size_t j = 0; j < list_count; j++) {
            if ((sets->items[i] & sets->items[j]) &&
                !add_set(sets, sets->items[i] | sets->items[j], error)) {
                return false;
            }
        }
    }
    return true;
}

static bool add_resource(struct problem_builder *builder, uint64_t capacity, size_t *resource,
                         struct error *error)
{
    if (builder->resource_count == PACKING_RESOURCE_LIMIT) {
        return failure(error, "its events have more than %d kinds of constraint",
                       PACKING_RESOURCE_LIMIT);
    }
    *resource = builder->resource_count++;
    builder->problem->capacity.amounts[*resource] = (uint8_t)min_u64(capacity, COUNTER_LIMIT);
    return true;
}

static bool add_counter_resource(struct problem_builder *builder, uint64_t set, struct error *error)
{
    const struct pmu_rules *rules = builder->rules;
    bool holds_watchdog = rules->watchdog_counters && (rules->watchdog_counters & ~set) == 0;
    size_t capacity = (size_t)__builtin_popcountll(set) - holds_watchdog;
    size_t demand = 0;
    size_t resource;

    for (size_t i = 0; i < rules->claim_count; i++) {
        demand += counters_taken_from(&rules->claims[i], set);
    }
    if (demand <= capacity) {
        return true;
    }
    if (!add_resource(builder, capacity, &resource, error)) {
        return false;
    }
    for (size_t i = 0; i < rules->claim_count; i++) {
        builder->problem->atoms.items[i].amounts[resource] =
            counters_taken_from(&rules->claims[i], set);
    }
    return true;
}

/* A TakenAlone event takes all of a resource of which other general events take one. */
static bool add_taken_alone_resource(struct problem_builder *builder, struct error *error)
{
    size_t resource;

    if (!add_resource(builder, COUNTER_LIMIT, &resource, error)) {
        return false;
    }
    for (size_t i = 0; i < builder->rules->claim_count; i++) {
        const struct event_demands *demands = &builder->rules->claims[i].demands;

        if (demands->counters & GENERAL_COUNTERS) {
            builder->problem->atoms.items[i].amounts[resource] =
                demands->taken_alone ? COUNTER_LIMIT : 1;
        }
    }
    return true;
}

static bool add_register_atom(struct problem_builder *builder, size_t index, size_t *register_atom,
                              struct error *error)
{
    const struct pmu_claim *claims = builder->rules->claims;
    struct packing_problem *problem = builder->problem;
    struct packing_load load = {{0}};
    bool has_resource = false;
    size_t resource;

    for (size_t i = 0; i < index; i++) {
        if (claims[i].demands.extra_register != claims[index].demands.extra_register) {
            continue;
        }
        if (claims[i].register_value == claims[index].register_value) {
            register_atom[index] = register_atom[i];
            return true;
        }
        load = problem->atoms.items[register_atom[i]];
        has_resource = true;
    }
    if (!has_resource) {
        if (!add_resource(builder, claims[index].demands.register_count, &resource, error)) {
            return false;
        }
        load.amounts[resource] = 1;
    }
    register_atom[index] = problem->atoms.count;
    return ARRAY_PUSH(&problem->atoms, load) || failure_memory(error);
}

bool pmu_rules_describe(const struct pmu_rules *rules, struct packing_problem *problem,
                        size_t *register_atom, struct error *error)
{
    struct problem_builder builder = {.rules = rules, .problem = problem};
    AUTO_ARRAY counter_sets sets = {0};

    for (size_t i = 0; i < rules->claim_count; i++) {
        if (!ARRAY_PUSH(&problem->atoms, (struct packing_load){{0}})) {
            return failure_memory(error);
        }
    }
    if (!find_counter_sets(rules, &sets, error)) {
        return false;
    }
    for (size_t i = 0; i < sets.count; i++) {
        if (!add_counter_resource(&builder, sets.items[i], error)) {
            return false;
        }
    }
    for (size_t i = 0; i < rules->claim_count; i++) {
        register_atom[i] = i;
        if (rules->claims[i].demands.extra_register &&
            !add_register_atom(&builder, i, register_atom, error)) {
            return false;
        }
    }
    return !rules->strict_taken_alone || add_taken_alone_resource(&builder, error);
}

struct matching {
    uint64_t wanted[COUNTER_LIMIT + 1];
    size_t owners[COUNTER_LIMIT];
    uint64_t taken;
    uint64_t visited;
};

/* Kuhn's augmenting path, which tries free counters first, and fixed ones before general ones. */
static bool find_counter(struct matching *matching, size_t member)
{
    uint64_t free_ones = matching->wanted[member] & ~matching->taken;

    if (free_ones) {
        uint64_t fixed = free_ones & ~GENERAL_COUNTERS;
        int counter = __builtin_ctzll(fixed ? fixed : free_ones);

        matching->owners[counter] = member;
        matching->taken |= COUNTER_BIT(counter);
        return true;
    }
    for (uint64_t left; (left = matching->wanted[member] & ~matching->visited);) {
        int counter = __builtin_ctzll(left);

        matching->visited |= COUNTER_BIT(counter);
        if (find_counter(matching, matching->owners[counter])) {
            matching->owners[counter] = member;
            return true;
        }
    }
    return false;
}

bool pmu_rules_assign(const struct pmu_rules *rules, const index_list *members, unsigned *counters)
{
    struct matching matching = {0};
    size_t count = members->count;
    unsigned next_pair = 0;

    if (count > COUNTER_LIMIT) {
        return false;
    }
    /* Pairs take the lowest counters, where nothing may then move them. */
    for (size_t i = 0; i < count; i++) {
        const struct event_demands *demands = &rules->claims[members->items[i]].demands;

        matching.wanted[i] = demands->takes_pair ? 0 : demands->counters;
        counters[i] = next_pair;
        next_pair += demands->takes_pair ? 2 : 0;
    }
    matching.wanted[count] = rules->watchdog_counters;

    uint64_t paired = COUNTER_BIT(min_u64(next_pair, COUNTER_FIXED)) - 1;
    for (size_t i = count + 1; i-- > 0;) {
        bool needs_one = matching.wanted[i] != 0;

        matching.wanted[i] &= ~paired;
        matching.visited = 0;
        if (needs_one && !find_counter(&matching, i)) {
            return false;
        }
    }
    for (unsigned counter = 0; counter < COUNTER_LIMIT; counter++) {
        if ((matching.taken & COUNTER_BIT(counter)) && matching.owners[counter] < count) {
            counters[matching.owners[counter]] = counter;
        }
    }
    return true;
}
