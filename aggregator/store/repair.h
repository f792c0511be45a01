/*
 * Replacing a damaged store with what can be salvaged from it. That takes as much disk space again.
 * The damaged file stays beside the new one, for its owner to delete.
 */
#ifndef AGGREGATOR_STORE_REPAIR_H
#define AGGREGATOR_STORE_REPAIR_H

#include "aggregator/store/salvage.h"

/*
 * The caller has claimed the folder, and has no connection to the store. Appends a sentence on what
 * was done to `summary`. After a failure the store is as it was. `cancel` may be NULL.
 */
MUST_CHECK bool repair_store(const char *folder, const atomic_bool *cancel, struct buffer *summary,
                             struct error *error);

/* For a process that is not the shard: does it, or asks the running shard to and waits for that. */
MUST_CHECK bool repair_or_request(const char *folder, struct buffer *summary, struct error *error);

/* Whether another process has asked. True once for each request; repair_store answers it. */
bool repair_take_request(const char *folder);

#endif
