/*
 * Who is let in. It answers libzmq's ZAP requests at each handshake, gives the role of a key at
 * each frame, and follows the config file, so that a revoked key fails on open connections too.
 */
#ifndef AGGREGATOR_SERVER_ACCESS_CONTROL_H
#define AGGREGATOR_SERVER_ACCESS_CONTROL_H

#include <sys/stat.h>

#include "aggregator/server/state.h"
#include "common/cluster/config.h"

#define ACCESS_CONTROL_DOMAIN "hitmap"

/* Starts zeroed. */
struct access_control {
    struct shard_state *state; /* borrowed */
    struct cluster_config config;
    struct stat file; /* as it was when last read */
    void *requests;   /* the ZAP socket */
};

/* CURVE lets in any key while no handler is bound: call this before binding anything else. */
MUST_CHECK bool access_control_open(struct access_control *access, struct shard_state *state,
                                    void *context, struct error *error);
void access_control_close(struct access_control *access);

/* Answers the requests that wait on `requests`. */
void access_control_answer(struct access_control *access);

/* Reads the config if it has changed, or if `forced`. One that is wrong changes nothing. */
void access_control_refresh(struct access_control *access, bool forced);

/* The name is borrowed until the next refresh. */
struct grant access_control_look_up(const struct access_control *access, const struct key *key);

#endif
