/* The event names that perf knows on every machine, and that no event file lists. */
#ifndef COMMON_METRICS_GENERIC_EVENTS_H
#define COMMON_METRICS_GENERIC_EVENTS_H

#include "common/metrics/catalog.h"

/* Describes the event as it is on the catalog's model. False if the name is not one of these. */
bool generic_event_find(const struct catalog *catalog, const char *name, struct named_event *event);

/* False for software events, MSRs and the like, of which any number can count at once. */
bool generic_event_pmu_has_counters(const char *pmu);

#endif
