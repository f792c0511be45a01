/* The thread that expires old recordings, seals roll-ups, and measures and repairs the store. */
#ifndef AGGREGATOR_SERVER_UPKEEP_H
#define AGGREGATOR_SERVER_UPKEEP_H

#include "aggregator/server/state.h"

struct upkeep;

/* Borrows the state. When this returns, the store is checked and the first expiry is over. */
MUST_CHECK bool upkeep_start(struct shard_state *state, struct upkeep **upkeep,
                             struct error *error);

/* Set the state's `stopping` first. Accepts NULL. */
void upkeep_stop(struct upkeep *upkeep);

#endif
