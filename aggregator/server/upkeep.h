/* The thread that expires old recordings, seals roll-ups and measures the store. */
#ifndef AGGREGATOR_SERVER_UPKEEP_H
#define AGGREGATOR_SERVER_UPKEEP_H

#include "aggregator/server/state.h"

struct upkeep;

/* Borrows the state. What is past retention is gone when this returns. */
MUST_CHECK bool upkeep_start(struct shard_state *state, struct upkeep **upkeep,
                             struct error *error);

/* Set the state's `stopping` first. Accepts NULL. */
void upkeep_stop(struct upkeep *upkeep);

#endif
