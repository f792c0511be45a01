/* The runs that a store accounts for, which aggregator/store/history.h explains, on the wire. */
#ifndef COMMON_CLUSTER_HISTORY_H
#define COMMON_CLUSTER_HISTORY_H

#include "common/cluster/wire.h"

struct run {
    uint64_t id; /* never 0 */
    uint64_t last_serial;
};

typedef ARRAY_OF(struct run) run_list;

/* The message lives in `arena`. */
MUST_CHECK bool history_pack(const run_list *runs, struct arena *arena, Wire__History **history,
                             struct error *error);

/* Appends the runs, and sorts the list. */
MUST_CHECK bool history_unpack(const Wire__History *history, run_list *runs, struct error *error);

/* Puts runs in the order that history_covers needs. */
void history_sort(run_list *runs);

/* Whether the sorted runs account for this one, up to its serial. */
bool history_covers(const run_list *runs, struct run run);

#endif
