/* The events of a ZeroMQ socket: all that tells a refused key from a shard that is slow. */
#ifndef COMMON_CLUSTER_MONITOR_H
#define COMMON_CLUSTER_MONITOR_H

#include <stdint.h>

#include "common/util/error.h"

struct socket_event {
    int kind;       /* ZMQ_EVENT_... */
    uint32_t value; /* for most kinds, the connection's descriptor */
};

/* A socket and the one on which its events arrive. Starts zeroed, and owns both. */
struct monitored_socket {
    void *socket;
    void *events;
};

/* Neither lingers when it is closed. Close them after a failure too. */
MUST_CHECK bool monitored_socket_open(struct monitored_socket *pair, void *context, int type,
                                      int wanted_events, struct error *error);
void monitored_socket_close(struct monitored_socket *pair);

/* False if none is waiting. */
bool monitored_socket_next_event(const struct monitored_socket *pair, struct socket_event *event);

MUST_CHECK bool monitor_set_number(void *socket, int option, int value, struct error *error);
MUST_CHECK bool monitor_set_text(void *socket, int option, const char *text, struct error *error);

/* Bounds a frame's size and the frames that queue up for each peer. */
MUST_CHECK bool monitor_set_limits(void *socket, struct error *error);

/* Discards what is left of a message of several frames. Returns whether there was any. */
bool monitor_discard_rest(void *socket);

#endif
