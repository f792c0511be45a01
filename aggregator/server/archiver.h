/*
 * The thread that keeps a shard's archive in step with its store, and refills the store from it.
 * No upload or query waits for it. It compares the two in full at the start, after a repair or an
 * outage, and every hour; in between it works off the store's queue.
 */
#ifndef AGGREGATOR_SERVER_ARCHIVER_H
#define AGGREGATOR_SERVER_ARCHIVER_H

#include "aggregator/server/state.h"
#include "aggregator/store/store.h"
#include "common/cluster/config.h"

struct archiver;

/* Checks the archive's address and credentials. An archive that is out of reach is no failure. */
MUST_CHECK bool archiver_open(struct shard_state *state, const struct shard_address *self,
                              struct archiver **archiver, struct error *error);

/* Once the store is there. Waits a few seconds for the first comparison, and so a small refill. */
MUST_CHECK bool archiver_start(struct archiver *archiver, struct error *error);

/* Once the upkeep has stopped. Gives what waits a few seconds to get there. Accepts NULL. */
void archiver_stop(struct archiver *archiver);

/* Waits while the archive is deleting what the store has deleted, and says how much is left. */
MUST_CHECK bool archiver_await_deletions(struct shard_state *state, struct store *store,
                                         uint64_t *left, struct error *error);

#endif
