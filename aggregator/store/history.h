/*
 * A store's identity. A run is one start of a shard, named at random, and each receipt names its
 * run and a serial. The store keeps the last serial of every run. So a store that was emptied or
 * rolled back cannot account for some receipts, however much it has taken since.
 */
#ifndef AGGREGATOR_STORE_HISTORY_H
#define AGGREGATOR_STORE_HISTORY_H

#include "aggregator/store/store.h"
#include "common/cluster/history.h"

/* The store accounts for this run up to its serial. Part of the caller's write transaction. */
MUST_CHECK bool history_extend(struct store *store, struct run run, struct error *error);

/* The same for several, in a transaction of its own. */
MUST_CHECK bool history_adopt(struct store *store, const run_list *runs, struct error *error);

/* Appends every run. A backup by a hitmap that kept no history has none. */
MUST_CHECK bool history_read(struct store *store, run_list *runs, struct error *error);

#endif
