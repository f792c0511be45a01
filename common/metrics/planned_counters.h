/* Groups of counters, as the collector plans them and the reporter shows them. */
#ifndef COMMON_METRICS_PLANNED_COUNTERS_H
#define COMMON_METRICS_PLANNED_COUNTERS_H

#include "common/metrics/catalog.h"

struct planned_event {
    size_t event;         /* index in the catalog */
    const char *name;     /* as perf stat will print it */
    const char *spelling; /* as perf's -e takes it */
    unsigned counter;     /* one way to schedule it; the kernel makes its own choice */
};

/* An event that takes no counter is a group by itself, and always runs. */
struct planned_group {
    const char *pmu;
    bool takes_counters;
    size_t turns;           /* how many groups share its PMU, itself included */
    const char *perf_event; /* the value of one -e */
    struct planned_event *events;
    size_t event_count;
};

struct planned_metric {
    size_t metric;       /* index in the catalog */
    const char *problem; /* why it is left out, or NULL */
    bool is_split;       /* on some PMU, no one group has all of its events */
};

/* Starts zeroed, owns all that it points to, and borrows nothing but the catalog. */
struct counter_plan {
    const struct catalog *catalog;
    bool nmi_watchdog; /* these two as it was asked for */
    bool split_metrics;
    ARRAY_OF(struct planned_group) groups;
    ARRAY_OF(struct planned_metric) metrics;
    struct arena memory;
};

#endif
