/*
 * Limits on TCP connections that libzmq has no option for. It bounds a frame, but buffers a message
 * of many frames whole and unseen; so the kernel's count of the bytes that each connection has
 * received is compared with what it was at the last whole message.
 */
#ifndef AGGREGATOR_SERVER_CONNECTIONS_H
#define AGGREGATOR_SERVER_CONNECTIONS_H

#include "aggregator/server/state.h"
#include "common/cluster/monitor.h"
#include "common/util/array.h"

enum {
    CONNECTION_LIMIT = 16384
};

struct connection {
    bool is_open;
    uint64_t settled_bytes;
    uint64_t heard_ns;
};

/* Starts zeroed but for `state`. The descriptors stay libzmq's. */
struct connections {
    struct shard_state *state;
    ARRAY_OF(struct connection) by_descriptor;
    size_t open_count;
};

/* Fails if the limit on descriptors leaves none for a connection. */
MUST_CHECK bool connections_check_room(struct error *error);

/* Takes ZMQ_EVENT_ACCEPTED and ZMQ_EVENT_DISCONNECTED. */
void connections_note_event(struct connections *connections, struct socket_event event,
                            uint64_t now_ns);

/* A whole message has come from this descriptor. */
void connections_note_message(struct connections *connections, int descriptor, uint64_t now_ns);

/* Hangs up on those that flood, have long been idle, or hold the last descriptors. */
void connections_sweep(struct connections *connections, uint64_t now_ns);

void connections_release(struct connections *connections);

#endif
