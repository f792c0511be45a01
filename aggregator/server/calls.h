/*
 * The shard's side of the protocol: every call from its first frame to the end of its reply.
 *
 * A call waits until its lane has room, and only then is its body pulled, so memory is bounded
 * however many clients there are. This knows nothing of sockets, threads or the clock.
 */
#ifndef AGGREGATOR_SERVER_CALLS_H
#define AGGREGATOR_SERVER_CALLS_H

#include "aggregator/server/job.h"

enum {
    ROUTING_ID_LIMIT_BYTES = 255
};

#define STALL_LIMIT_NS (30 * NS_PER_SECOND) /* for the caller's next chunk or pull */

/* One connection. */
struct peer {
    uint8_t routing_id[ROUTING_ID_LIMIT_BYTES];
    size_t routing_id_size;
    struct key key;
    enum role role; /* as of this frame */
    char key_name[KEY_NAME_LIMIT_BYTES + 1];
    char description[CALLER_TEXT_BYTES];
};

struct call_hooks {
    void *context;
    /* False if the peer has gone, or does not read. */
    bool (*send)(void *context, const struct peer *peer, const struct buffer *frame);
    /* Lends the job, which must come back through calls_finish, though not from within this. */
    void (*submit)(void *context, struct job *job);
};

struct lane_limits {
    size_t active;       /* calls from their admission to the end of their reply */
    uint64_t body_bytes; /* of those, though one call is always let in */
    size_t waiting;      /* any more are told that the shard is busy */
};

struct lane_limits lane_limits_of(enum lane_id lane);

struct calls;

/* Borrows the state. NULL when memory runs out. */
struct calls *calls_new(struct shard_state *state, struct call_hooks hooks);

/* No job may still be running. Accepts NULL. */
void calls_free(struct calls *calls);

void calls_receive(struct calls *calls, const struct peer *peer, const void *bytes, size_t size,
                   uint64_t now_ns);

/* Takes back jobs that are linked by `next`, and replies. */
void calls_finish(struct calls *calls, struct job *first, uint64_t now_ns);

/* Sends signs of life, and drops calls whose callers have gone or stalled. Call it often. */
void calls_tick(struct calls *calls, uint64_t now_ns);

/* Asks the jobs that are running to end early, where they can. */
void calls_cancel_all(struct calls *calls);

#endif
