/*
 * Who is let in. It answers libzmq's ZAP requests at each handshake, gives the role of a key at
 * each frame, and follows the config file, so that a revoked key fails on open connections too.
 */
#ifndef AGGREGATOR_SERVER_GATE_H
#define AGGREGATOR_SERVER_GATE_H

#include <sys/stat.h>

#include "aggregator/server/state.h"
#include "common/cluster/config.h"

#define GATE_DOMAIN "hitmap"

/* Starts zeroed. */
struct gate {
    struct shard_state *state; /* borrowed */
    struct cluster_config config;
    struct stat file; /* as it was when last read */
    void *requests;   /* the ZAP socket */
};

/* CURVE lets in any key while no handler is bound: call this before binding anything else. */
MUST_CHECK bool gate_open(struct gate *gate, struct shard_state *state, void *context,
                          struct error *error);
void gate_close(struct gate *gate);

/* Answers the requests that wait on `requests`. */
void gate_answer(struct gate *gate);

/* Reads the config if it has changed, or if `forced`. One that is wrong changes nothing. */
void gate_refresh(struct gate *gate, bool forced);

/* The name is borrowed until the next refresh. */
struct grant gate_look_up(const struct gate *gate, const struct key *key);

#endif
