#include "aggregator/server/connections.h"

#include <inttypes.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <zmq.h>

#include "common/util/timestamp.h"

enum {
    RESERVED_DESCRIPTORS = 8
};

#define UNSETTLED_LIMIT_BYTES (8 * MIB)
#define IDLE_LIMIT_NS (CALL_LIFETIME_NS + 60 * NS_PER_SECOND)

/* False for what is not TCP. */
static bool bytes_received(size_t descriptor, uint64_t *bytes)
{
    struct tcp_info info = {0};
    socklen_t size = sizeof(info);

    if (getsockopt((int)descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) {
        return false;
    }
    *bytes = info.tcpi_bytes_received;
    return true;
}

/*
 * libzmq then sees the end of the stream, and closes the descriptor. Should it have closed and
 * reused it since its last event, a newcomer loses its connection, and tries again.
 */
static void hang_up(size_t descriptor)
{
    (void)shutdown((int)descriptor, SHUT_RDWR);
}

static uint64_t descriptor_limit(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

/*
 * With no descriptor free, libzmq would try to accept without pause. The kernel gives out the
 * lowest free one, so hanging up on the connections that get the highest keeps some free.
 */
static bool is_in_reserve(size_t descriptor, uint64_t limit)
{
    return descriptor + RESERVED_DESCRIPTORS >= limit;
}

static void note_shortage(struct connections *connections, uint64_t limit, uint64_t now_ns)
{
    atomic_store(&connections->state->out_of_descriptors_ns, now_ns);
    meter_add(connections->state, METER_BUSY, 1);
    state_log(connections->state, LOG_WARNING,
              "out of file descriptors: hung up on a connection, with %zu open; raise the limit of "
              "%" PRIu64 " open files",
              connections->open_count, limit);
}

bool connections_check_room(struct error *error)
{
    AUTO_CLOSE int next = eventfd(0, EFD_CLOEXEC);
    uint64_t limit = descriptor_limit();

    return (next >= 0 && !is_in_reserve((size_t)next, limit)) ||
           failure(error,
                   "out of file descriptors: the limit of %" PRIu64
                   " open files leaves none for clients",
                   limit);
}

static void set_open(struct connections *connections, size_t descriptor, bool is_open)
{
    struct connection *connection = &connections->by_descriptor.items[descriptor];

    connections->open_count += (size_t)is_open - (size_t)connection->is_open;
    connection->is_open = is_open;
    meter_set(connections->state, METER_CONNECTIONS, connections->open_count);
}

static bool make_room(struct connections *connections, size_t descriptor)
{
    while (connections->by_descriptor.count <= descriptor) {
        if (!ARRAY_PUSH(&connections->by_descriptor, (struct connection){0})) {
            return false;
        }
    }
    return true;
}

void connections_note_event(struct connections *connections, struct socket_event event,
                            uint64_t now_ns)
{
    size_t descriptor = event.value;

    if (event.kind != ZMQ_EVENT_ACCEPTED) {
        if (descriptor < connections->by_descriptor.count) {
            set_open(connections, descriptor, false);
        }
        return;
    }
    uint64_t limit = descriptor_limit();
    if (is_in_reserve(descriptor, limit)) {
        note_shortage(connections, limit, now_ns);
        hang_up(descriptor);
        return;
    }
    if (connections->open_count >= CONNECTION_LIMIT || !make_room(connections, descriptor)) {
        meter_add(connections->state, METER_BUSY, 1);
        state_log(connections->state, LOG_WARNING, "hung up on a new connection: %zu are open",
                  connections->open_count);
        hang_up(descriptor);
        return;
    }
    set_open(connections, descriptor, true);
    connections->by_descriptor.items[descriptor].settled_bytes = 0;
    connections->by_descriptor.items[descriptor].heard_ns = now_ns;
}

void connections_note_message(struct connections *connections, int descriptor, uint64_t now_ns)
{
    if (descriptor >= 0 && (size_t)descriptor < connections->by_descriptor.count) {
        struct connection *connection = &connections->by_descriptor.items[descriptor];

        connection->heard_ns = now_ns;
        (void)bytes_received((size_t)descriptor, &connection->settled_bytes);
    }
}

void connections_sweep(struct connections *connections, uint64_t now_ns)
{
    uint64_t limit = descriptor_limit(); /* it can be lowered from outside */

    for (size_t descriptor = 0; descriptor < connections->by_descriptor.count; descriptor++) {
        const struct connection *connection = &connections->by_descriptor.items[descriptor];
        uint64_t received;

        if (connection->is_open && is_in_reserve(descriptor, limit)) {
            note_shortage(connections, limit, now_ns);
            hang_up(descriptor);
            set_open(connections, descriptor, false);
        }
        if (!connection->is_open || !bytes_received(descriptor, &received)) {
            continue;
        }
        bool floods = received > connection->settled_bytes + UNSETTLED_LIMIT_BYTES;
        if (floods) {
            meter_add(connections->state, METER_MALFORMED, 1);
            state_log(connections->state, LOG_WARNING,
                      "hung up on a client whose message passed %" PRIu64 " MiB",
                      UNSETTLED_LIMIT_BYTES / MIB);
        }
        if (floods || now_ns > connection->heard_ns + IDLE_LIMIT_NS) {
            hang_up(descriptor);
            set_open(connections, descriptor, false);
        }
    }
}

void connections_release(struct connections *connections)
{
    free(connections->by_descriptor.items);
    *connections = (struct connections){0};
}
