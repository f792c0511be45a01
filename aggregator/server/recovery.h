/*
 * How a running shard gets over a damaged store. Whoever meets the damage says so; the upkeep
 * thread then waits for the workers to pause, closes every connection and repairs the file. Calls
 * wait meanwhile. Unasked, it tries at most once an hour, since each repair leaves the old file
 * behind.
 */
#ifndef AGGREGATOR_SERVER_RECOVERY_H
#define AGGREGATOR_SERVER_RECOVERY_H

#include "aggregator/server/state.h"
#include "aggregator/store/store.h"

/* Opens or makes the store, and checks and repairs it. Damage fails it only if nothing opens. */
MUST_CHECK bool recovery_open_store(struct shard_state *state, struct store *store,
                                    struct error *error);

/* For the upkeep thread and its connection: repairs the store if that is due, or was asked for. */
MUST_CHECK bool recovery_tend(struct shard_state *state, struct store *store, struct error *error);

/* Whether damage that is met now will be repaired at once. */
bool recovery_may_repair(struct shard_state *state);

/* Opens a connection that a repair may close. It stays in place until the upkeep has stopped, or
 * until the second of these. */
MUST_CHECK bool recovery_open_worker_store(struct shard_state *state, struct store *store,
                                           struct error *error);
void recovery_forget_workers(struct shard_state *state);

/* A worker uses its connection only while it has a loan. Starts zeroed. */
struct store_loan {
    struct shard_state *state;
    struct store *store;
};

/* Waits briefly for a repair. The loan ends with its variable's scope. */
MUST_CHECK bool recovery_take_loan(struct shard_state *state, struct store *store,
                                   struct store_loan *loan, struct error *error);
void recovery_end_loan(struct store_loan *loan);
#define AUTO_LOAN CLEANUP(recovery_end_loan)

#endif
