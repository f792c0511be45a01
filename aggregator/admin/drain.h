/*
 * Emptying a shard before it is retired. Its recordings are copied to the others and never deleted,
 * so no moment of a drain, and no crash during one, can hide a recording from a query. Queries give
 * each recording one owner, so the copies count once. All of this needs an admin key.
 */
#ifndef AGGREGATOR_ADMIN_DRAIN_H
#define AGGREGATOR_ADMIN_DRAIN_H

#include "common/cluster/client.h"
#include "common/profile/gaps.h"

/* Makes the shard refuse new recordings, which collectors then take elsewhere, or undoes that. */
MUST_CHECK bool drain_set(struct client *client, const struct shard_address *shard, bool draining,
                          struct error *error);

/* Starts zeroed; release `left_behind`. */
struct drain_result {
    uint64_t copied;
    struct gaps
        left_behind; /* recordings that are damaged or too new, or that no shard would take */
};

/* Copies what no other shard has. Every shard must answer. It can be run again after a failure. */
MUST_CHECK bool drain_copy(struct client *client, const struct shard_address *shard,
                           struct drain_result *result, struct error *error);

/* Succeeds if the shard is draining, and shards that are not have all its recordings. */
MUST_CHECK bool drain_verify(struct client *client, const struct shard_address *shard,
                             struct error *error);

#endif
