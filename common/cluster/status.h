/* The state of a cluster's shards and hosts, as the shards tell it. */
#ifndef COMMON_CLUSTER_STATUS_H
#define COMMON_CLUSTER_STATUS_H

#include "common/cluster/losses.h"

struct host_status {
    const char *name;
    uint32_t shard; /* of its latest recording */
    uint64_t recordings;
    uint64_t latest_ns;
    const char *problem;  /* why it cannot sample, or "" */
    const char *key_name; /* these two are of its latest upload; NULL or "" if unknown */
    const char *version;
    uint64_t from_the_future;
    bool is_missing; /* some or all of its recordings are on a shard that is down */
    bool has_lost;   /* some or all were on a shard that was emptied or rolled back */
};

/* Starts zeroed. Borrows the survey and its replies' text. */
struct cluster_status {
    const struct survey *survey; /* a reply is a Wire__Status, or empty after a mere ping */
    bool has_details;            /* the key may read, and some shard answered */
    uint64_t recordings;
    ARRAY_OF(struct host_status) hosts; /* by name */
    struct missing_hosts missing_hosts;
    struct losses losses;
    struct gaps gaps;
};

/*
 * A key that may not read is told no more than who answers, which lets a host test its own way to
 * the shards. Unless `only` is NULL, no other shard is asked. Release it even after a failure.
 */
MUST_CHECK bool cluster_status_gather(struct survey *survey, const struct shard_address *only,
                                      struct cluster_status *status, struct error *error);
void cluster_status_release(struct cluster_status *status);

#endif
