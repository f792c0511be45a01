/*
 * Reading a merged profile from the shards, in two steps: every shard lists the selected
 * recordings and each recording gets one owner; then every shard merges what it owns.
 */
#ifndef COMMON_CLUSTER_QUERY_H
#define COMMON_CLUSTER_QUERY_H

#include "common/profile/gaps.h"
#include "common/profile/selection.h"

struct cluster_config;

struct query {
    const struct selection *selection; /* borrowed */
    struct profile_needs needs;        /* any dimension makes the shards pass over their roll-ups */
    uint64_t tables_if_single;         /* also wanted if it comes to exactly one recording */
    const struct row_set *left_out;    /* borrowed: ids of recordings, high word first; or NULL */
    uint64_t timeout_ns;               /* how long a shard may stay silent; 0: the default */
};

/*
 * Gives a finished profile, which the caller owns; it is empty if nothing was selected. Each shard
 * that did not answer, or has lost recordings, adds a gap that names its hosts. Fails if no shard
 * answered.
 */
MUST_CHECK bool query_run(const struct cluster_config *config, const struct query *query,
                          struct profile **profile, struct gaps *gaps, struct error *error);

#endif
