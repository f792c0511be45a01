/*
 * Which recordings belong in one roll-up: those of a day that have the same labels. A label that
 * only one of the day's recordings has, such as the name of a short-lived pod, does not count.
 */
#ifndef AGGREGATOR_STORE_ROLLUP_GROUPS_H
#define AGGREGATOR_STORE_ROLLUP_GROUPS_H

#include "aggregator/store/store.h"

struct sealed_rollup {
    uint64_t rollup;
    uint64_t members;
};

struct rollup_group {
    serial_list waiting; /* for a ROLLUP_SHARING, by arrival */
    uint64_t last_arrival_ns;
    ARRAY_OF(struct sealed_rollup) rollups; /* whose members are all the group's; smallest first */
};

/* Starts zeroed. */
struct rollup_groups {
    ARRAY_OF(struct rollup_group) list;
};

/* Appends the days on which several recordings wait, the latest first. */
MUST_CHECK bool rollup_groups_list_days(struct store *store, serial_list *days,
                                        struct error *error);

MUST_CHECK bool rollup_groups_find(struct store *store, uint64_t day, struct rollup_groups *groups,
                                   struct error *error);
void rollup_groups_release(struct rollup_groups *groups);

#endif
