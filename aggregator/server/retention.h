/*
 * Deleting what is older than --retain. As time passes the cut-off moves in small steps, and any
 * such step is taken. A leap comes of a wrong clock, a new --retain or a long stop. If it would
 * take more than a tenth of the store, nothing is deleted until an admin allows it or the leap is
 * undone.
 */
#ifndef AGGREGATOR_SERVER_RETENTION_H
#define AGGREGATOR_SERVER_RETENTION_H

#include "aggregator/server/state.h"
#include "aggregator/store/store.h"

/* The time between two calls of retention_apply. */
uint64_t retention_pause_ns(uint64_t retain_ns);

MUST_CHECK bool retention_apply(struct shard_state *state, struct store *store,
                                struct error *error);

/* Carries out the expiry that waits, if one does, and says how many recordings that deleted. */
MUST_CHECK bool retention_allow(struct shard_state *state, struct store *store, const char *admin,
                                uint64_t *deleted, struct error *error);

#endif
