/* Which shard a host's recordings go to: rendezvous hashing of its name and the shards' numbers. */
#ifndef COMMON_CLUSTER_ROUTING_H
#define COMMON_CLUSTER_ROUTING_H

#include "common/cluster/config.h"
#include "common/cluster/limits.h"

/* Every shard, borrowed from the config, in a host's order of preference. */
struct route {
    const struct shard_address *shards[SHARD_LIMIT];
    size_t count;
};

/* A new shard takes its share of the hosts, and no host moves between two old ones. */
void route_for_host(const struct cluster_config *config, const char *host, struct route *route);

#endif
