/*
 * Reading from the shards, in two steps: every shard lists the selected recordings and each
 * recording gets one owner; then the shards are asked, perhaps several times, about what they own.
 */
#ifndef COMMON_CLUSTER_QUERY_H
#define COMMON_CLUSTER_QUERY_H

#include "common/cluster/cluster_fleet.h"
#include "common/profile/selection.h"

struct cluster_config;

struct query {
    const struct selection *selection; /* borrowed */
    const struct row_set *left_out;    /* borrowed: ids of recordings, high word first; or NULL */
    uint64_t timeout_ns;               /* how long a shard may stay silent; 0: the default */
    size_t thread_count;               /* 0 counts as 1 */
};

/* Must drop what it kept of an earlier call. */
typedef bool query_reader(void *context, struct cluster_fleet *cluster, struct error *error);

/*
 * Calls `read`, and calls it again if it failed because a shard went down, or a recording was
 * replaced, on the way. Each shard that did not answer, or has lost recordings, adds a gap that
 * names its hosts. Fails if no shard answered.
 */
MUST_CHECK bool query_run(const struct cluster_config *config, const struct query *query,
                          query_reader *read, void *context, struct gaps *gaps,
                          struct error *error);

/* The same for a finished profile of the recordings and their labels, which the caller owns. */
MUST_CHECK bool query_list_recordings(const struct cluster_config *config,
                                      const struct query *query, struct profile **recordings,
                                      struct gaps *gaps, struct error *error);

#endif
