/*
 * Telling other shards where a host's recordings went, so that they can name the host while its
 * own shard is down or has lost it. No total depends on it, so a shard that is out of reach is not
 * waited for.
 */
#ifndef COMMON_CLUSTER_HOST_LOCATIONS_H
#define COMMON_CLUSTER_HOST_LOCATIONS_H

#include "common/cluster/client.h"
#include "common/cluster/upload_info.h"

/* Starts zeroed but for `client`, which is borrowed. */
struct host_locations {
    struct client *client;
    ARRAY_OF(Wire__HostLocation) untold[SHARD_LIMIT];
    bool out_of_reach[SHARD_LIMIT];
    size_t noted;
    struct arena text;
};

/* Notes a delivery to `holder` for the host's next two shards, and tells them now and then. */
void host_locations_note(struct host_locations *locations, const struct shard_address *holder,
                         const struct upload_info *info, const Wire__Receipt *receipt);

/* Tells them the rest, and frees everything. It can be used again. */
void host_locations_finish(struct host_locations *locations);

#endif
