#include "common/cluster/monitor.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <zmq.h>

#include "common/cluster/limits.h"
#include "common/util/cursor.h"
#include "common/util/timestamp.h"

enum {
    /* A call has one frame in flight each way, and a few signs of life. */
    QUEUED_FRAMES_IN = 4,
    QUEUED_FRAMES_OUT = 64,
    EVENT_BYTES = 6
};

static bool refuse_option(int option, struct error *error)
{
    return failure(error, "libzmq refuses socket option %d: %s", option, zmq_strerror(errno));
}

bool monitor_set_number(void *socket, int option, int value, struct error *error)
{
    return zmq_setsockopt(socket, option, &value, sizeof(value)) == 0 ||
           refuse_option(option, error);
}

bool monitor_set_text(void *socket, int option, const char *text, struct error *error)
{
    return zmq_setsockopt(socket, option, text, strlen(text)) == 0 || refuse_option(option, error);
}

bool monitor_set_limits(void *socket, struct error *error)
{
    int64_t frame_limit = FRAME_LIMIT_BYTES;

    if (zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &frame_limit, sizeof(frame_limit)) != 0) {
        return refuse_option(ZMQ_MAXMSGSIZE, error);
    }
    return monitor_set_number(socket, ZMQ_RCVHWM, QUEUED_FRAMES_IN, error) &&
           monitor_set_number(socket, ZMQ_SNDHWM, QUEUED_FRAMES_OUT, error);
}

bool monitor_discard_rest(void *socket)
{
    bool discarded = false;
    int more;
    size_t size = sizeof(more);
    char nothing;

    while (zmq_getsockopt(socket, ZMQ_RCVMORE, &more, &size) == 0 && more &&
           zmq_recv(socket, &nothing, 0, ZMQ_DONTWAIT) >= 0) {
        discarded = true;
    }
    return discarded;
}

bool monitored_socket_open(struct monitored_socket *pair, void *context, int type,
                           int wanted_events, struct error *error)
{
    char address[80];

    /* libzmq frees a closed socket's address some time later, so none is used twice. */
    (void)snprintf(address, sizeof(address), "inproc://events-%p-%" PRIu64, (void *)pair,
                   timestamp_monotonic());
    pair->socket = zmq_socket(context, type);
    pair->events = pair->socket ? zmq_socket(context, ZMQ_PAIR) : NULL;
    if (!pair->events) {
        return failure(error, "cannot open a socket: %s", zmq_strerror(errno));
    }
    /* With a high-water mark, libzmq's I/O thread would block on events that are not yet read. */
    if (!monitor_set_number(pair->socket, ZMQ_LINGER, 0, error) ||
        !monitor_set_number(pair->events, ZMQ_LINGER, 0, error) ||
        !monitor_set_number(pair->events, ZMQ_RCVHWM, 0, error)) {
        return false;
    }
    return (zmq_socket_monitor(pair->socket, address, wanted_events) == 0 &&
            zmq_connect(pair->events, address) == 0) ||
           failure(error, "cannot watch a socket: %s", zmq_strerror(errno));
}

void monitored_socket_close(struct monitored_socket *pair)
{
    /* Events stop first: one that had no reader would block the I/O thread for ever. */
    if (pair->socket) {
        (void)zmq_socket_monitor(pair->socket, NULL, 0);
        (void)zmq_close(pair->socket);
    }
    if (pair->events) {
        (void)zmq_close(pair->events);
    }
    *pair = (struct monitored_socket){0};
}

bool monitored_socket_next_event(const struct monitored_socket *pair, struct socket_event *event)
{
    uint8_t bytes[EVENT_BYTES] = {0};
    struct cursor cursor = cursor_over(bytes, sizeof(bytes));

    if (zmq_recv(pair->events, bytes, sizeof(bytes), ZMQ_DONTWAIT) < 0) {
        return false;
    }
    (void)monitor_discard_rest(pair->events);
    cursor.big_endian = __BYTE_ORDER == __BIG_ENDIAN;
    event->kind = cursor_u16(&cursor);
    event->value = cursor_u32(&cursor);
    return true;
}
