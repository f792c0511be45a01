/* What is wrong with a shard, in the same words for /healthz and for `cluster status`. */
#ifndef AGGREGATOR_SERVER_HEALTH_H
#define AGGREGATOR_SERVER_HEALTH_H

#include "aggregator/server/state.h"
#include "aggregator/store/ledger.h"

void health_note_measures(struct shard_state *state, const struct ledger_totals *totals,
                          const struct store_space *space);

enum health_detail {
    HEALTH_COUNTS_ONLY, /* for a caller with no key */
    HEALTH_WITH_CAUSES,
};

/* Puts every problem in an empty buffer, or nothing if all is well. It does not touch the disk. */
void health_describe(struct shard_state *state, enum health_detail detail, struct buffer *out);

#endif
