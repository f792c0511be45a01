/* The recordings that a query has given to their shards, as a fleet. query.h makes one. */
#ifndef COMMON_CLUSTER_CLUSTER_FLEET_H
#define COMMON_CLUSTER_CLUSTER_FLEET_H

#include <pthread.h>

#include "common/cluster/survey.h"
#include "common/profile/fleet.h"
#include "common/profile/service_list.h"

/* A copy that is to be read. */
struct owned_copy {
    struct fingerprint id;
    uint64_t serial;
    uint32_t shard; /* its index in the config */
};

struct copy_of_service {
    uint64_t service; /* its index in `services` */
    const struct owned_copy *copy;
};

/* The query sets the fields down to `exact`, and the rest starts zeroed. */
struct cluster_fleet {
    struct survey *survey;             /* borrowed; its replies are the listings */
    ARRAY_OF(struct owned_copy) owned; /* by id */
    uint64_t timeout_ns;
    size_t worker_count;
    bool exact; /* a read fails if a shard goes down or a recording is gone, and sets `is_unsettled`
                 */

    bool is_unsettled;
    struct gaps gaps;
    uint32_t formats[SHARD_LIMIT];
    struct client *clients[FLEET_WORKER_LIMIT]; /* but the first worker has the survey's */
    struct service_list services;               /* these two are from a read of SCOPE_RECORDINGS */
    ARRAY_OF(struct copy_of_service) by_service;
    pthread_mutex_t lock;
};

/* Call it once the fields are set. */
void cluster_fleet_start(struct cluster_fleet *cluster);
void cluster_fleet_release(struct cluster_fleet *cluster);

/* Whether every shard that owns something takes scopes. For any other, they are applied here. */
bool cluster_fleet_takes_scopes(const struct cluster_fleet *cluster);

/* Needs such shards. Adds those that match the globs, or all. */
MUST_CHECK bool cluster_fleet_list_services(struct cluster_fleet *cluster, const string_list *globs,
                                            struct service_list *services, struct error *error);

/* With older shards, it reads only scopes of SCOPE_ALL_ROWS and SCOPE_RECORDINGS. */
struct fleet cluster_fleet_as_fleet(struct cluster_fleet *cluster);

#endif
