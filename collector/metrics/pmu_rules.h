/*
 * What one PMU can count at once, stated as a packing problem.
 *
 * Events need distinct counters from their own lists. By Hall's theorem that is possible exactly
 * when no set of counters is wanted by more events than it has members, so each such set is a
 * resource. So is each extra register, which is paid for once per distinct value.
 */
#ifndef COLLECTOR_METRICS_PMU_RULES_H
#define COLLECTOR_METRICS_PMU_RULES_H

#include "collector/metrics/packing.h"
#include "common/metrics/event.h"

/* An event as it can be scheduled on the machine that the plan is for. */
struct pmu_claim {
    struct event_demands demands;
    uint64_t register_value;
};

struct pmu_rules {
    const struct pmu_claim *claims; /* borrowed */
    size_t claim_count;
    uint64_t watchdog_counters; /* those that the NMI watchdog can use, or none */
    bool strict_taken_alone;
};

/*
 * Fills in an empty problem's capacity and atoms. Atom i is claim i; register_atom[i] is set to the
 * atom for its register's value, or to i if it has none.
 */
MUST_CHECK bool pmu_rules_describe(const struct pmu_rules *rules, struct packing_problem *problem,
                                   size_t *register_atom, struct error *error);

/* Finds a counter for each of the claims in `members`, leaving one for the watchdog. */
MUST_CHECK bool pmu_rules_assign(const struct pmu_rules *rules, const index_list *members,
                                 unsigned *counters);

#endif
