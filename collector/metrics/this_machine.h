/* What the machine that is to count has, read as common/util/host_file.h says. */
#ifndef COLLECTOR_METRICS_THIS_MACHINE_H
#define COLLECTOR_METRICS_THIS_MACHINE_H

#include "collector/metrics/counter_plan.h"
#include "collector/metrics/host_facts.h"

typedef ARRAY_OF(struct counter_limit) counter_limits;

bool this_machine_has_nmi_watchdog(void);
bool this_machine_has_smt_off(void);
bool this_machine_has_core_pmu(const struct catalog *catalog);

/* Adds a limit of 0 for each PMU that the catalog's events use and the machine lacks. */
MUST_CHECK bool this_machine_add_absent_pmus(const struct catalog *catalog, counter_limits *limits,
                                             struct error *error);

/* Adds its name, CPU and topology, and the boxes of the plan's PMUs, as far as known. */
MUST_CHECK bool this_machine_add_facts(const struct counter_plan *plan, struct host_facts *facts,
                                       struct error *error);

#endif
