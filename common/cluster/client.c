#include "common/cluster/client.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <zmq.h>

#include "common/cluster/limits.h"
#include "common/cluster/monitor.h"
#include "common/util/timestamp.h"

enum {
    NEVER_RECONNECT_MS = 3600 * 1000,
    QUICK_RETRIES = 2,
    QUICK_RETRY_MS = 150,
    LINK_EVENTS = ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_DISCONNECTED |
                  ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                  ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL,
};

/* One connection. It is closed after any failure, so that no stale frame is ever sent or read. */
struct link {
    struct monitored_socket pair;
    bool admitted;        /* the handshake is over */
    bool name_means_ipv6; /* libzmq tries one address of a name, so the two kinds take turns */
    uint64_t calls;
};

struct client {
    const struct cluster_config *config;
    uint64_t timeout_ns;
    int stop_descriptor;
    void *context;
    struct link links[SHARD_LIMIT];
};

/* One call under way. */
struct exchange {
    const struct client *client;
    struct link *link;
    uint64_t timeout_ns;
    uint64_t final_deadline_ns;
    enum outcome failure; /* what a false result amounts to */
    bool cannot_connect;
    struct buffer encoded;
    struct arena received; /* holds the latest frame's data */
};

bool client_open(const struct cluster_config *config, uint64_t timeout_ns, int stop_descriptor,
                 struct client **client, struct error *error)
{
    struct client *opened = calloc(1, sizeof(*opened));

    if (!opened) {
        return failure_memory(error);
    }
    opened->config = config;
    opened->timeout_ns = min_u64(timeout_ns ? timeout_ns : DEFAULT_TIMEOUT_NS, CALL_LIFETIME_NS);
    opened->stop_descriptor = stop_descriptor;
    opened->context = zmq_ctx_new();
    if (!opened->context) {
        error_set_errno(error, "cannot start libzmq");
        free(opened);
        return false;
    }
    *client = opened;
    return true;
}

void client_close(struct client *client)
{
    if (!client) {
        return;
    }
    for (size_t i = 0; i < client->config->shards.count; i++) {
        monitored_socket_close(&client->links[i].pair);
    }
    (void)TEMP_FAILURE_RETRY(zmq_ctx_term(client->context));
    free(client);
}

const struct cluster_config *client_config(const struct client *client)
{
    return client->config;
}

bool client_pause(const struct client *client, uint64_t duration_ns)
{
    struct pollfd stop = {.fd = client->stop_descriptor, .events = POLLIN};

    return poll(&stop, 1, (int)min_u64(duration_ns / NS_PER_MS, INT32_MAX)) <= 0;
}

void reply_release(struct reply *reply)
{
    buffer_release(&reply->body);
    arena_release(&reply->arena);
    *reply = (struct reply){0};
}

static bool connect_link(const struct client *client, const struct shard_address *shard,
                         struct link *link, struct error *error)
{
    const struct key_pair *own = &client->config->own;

    link->admitted = false;
    if (!monitored_socket_open(&link->pair, client->context, ZMQ_DEALER, LINK_EVENTS, error)) {
        return false;
    }
    void *socket = link->pair.socket;
    /* With reconnection switched off, a name that does not resolve would raise no event. */
    return monitor_set_limits(socket, error) &&
           monitor_set_number(socket, ZMQ_RECONNECT_IVL, NEVER_RECONNECT_MS, error) &&
           monitor_set_number(socket, ZMQ_HANDSHAKE_IVL, 0, error) &&
           monitor_set_number(socket, ZMQ_IPV6,
                              link->name_means_ipv6 || endpoint_is_ipv6(&shard->endpoint), error) &&
           monitor_set_text(socket, ZMQ_CURVE_SERVERKEY, shard->public_key.text, error) &&
           monitor_set_text(socket, ZMQ_CURVE_PUBLICKEY, own->public_key.text, error) &&
           monitor_set_text(socket, ZMQ_CURVE_SECRETKEY, own->secret_key.text, error) &&
           (zmq_connect(socket, shard->endpoint.text) == 0 ||
            failure(error, "cannot connect: %s", zmq_strerror(errno)));
}

/* False if an event says that the connection is lost. */
static bool read_events(struct exchange *exchange, struct error *error)
{
    struct link *link = exchange->link;
    const char *config = exchange->client->config->path;
    struct socket_event event;

    while (monitored_socket_next_event(&link->pair, &event)) {
        switch (event.kind) {
        case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
            link->admitted = true;
            break;
        case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
            exchange->failure = OUTCOME_DENIED;
            return failure(error, "refused the key in %s: it is unknown there, or revoked", config);
        case ZMQ_EVENT_CONNECT_RETRIED:
            exchange->cannot_connect = true;
            return failure(error, "cannot connect");
        default:
            /* A shard that cannot decrypt the greeting hangs up without a word. */
            return link->admitted ? failure(error, "the connection was lost")
                                  : failure(error,
                                            "hung up during the handshake: it is restarting, or "
                                            "its public key is not the one in %s",
                                            config);
        }
    }
    return true;
}

static bool ensure_connected(struct exchange *exchange, const struct shard_address *shard,
                             struct error *error)
{
    struct link *link = exchange->link;

    if (link->pair.socket && read_events(exchange, error)) {
        return true;
    }
    exchange->failure = OUTCOME_PASSING;
    monitored_socket_close(&link->pair);
    return connect_link(exchange->client, shard, link, error);
}

static bool send_frame(struct exchange *exchange, struct frame frame, struct error *error)
{
    frame.call = exchange->link->calls;
    if (!frame_encode(&frame, &exchange->encoded, error)) {
        return false;
    }
    if (zmq_send(exchange->link->pair.socket, exchange->encoded.bytes, exchange->encoded.size,
                 ZMQ_DONTWAIT) >= 0) {
        return true;
    }
    /* A refusal can come so soon that there is no connection left to send on. */
    return read_events(exchange, error) && failure(error, "the connection was lost");
}

static bool wait_for_message(struct exchange *exchange, struct error *error)
{
    uint64_t deadline_ns = timestamp_monotonic() + exchange->timeout_ns;
    int stop_descriptor = exchange->client->stop_descriptor;
    zmq_pollitem_t items[] = {
        {.socket = exchange->link->pair.socket, .events = ZMQ_POLLIN},
        {.socket = exchange->link->pair.events, .events = ZMQ_POLLIN},
        {.fd = stop_descriptor, .events = ZMQ_POLLIN},
    };

    for (uint64_t now_ns = timestamp_monotonic(); now_ns < deadline_ns;
         now_ns = timestamp_monotonic()) {
        long wait_ms = (long)((deadline_ns - now_ns) / NS_PER_MS) + 1;

        if (now_ns > exchange->final_deadline_ns) {
            return failure(error, "still not done after %" PRIu64 " minutes",
                           CALL_LIFETIME_NS / NS_PER_SECOND / 60);
        }
        if (zmq_poll(items, stop_descriptor >= 0 ? 3 : 2, wait_ms) < 0 && errno != EINTR) {
            return failure(error, "cannot wait for it: %s", zmq_strerror(errno));
        }
        if (items[2].revents) {
            return failure(error, "interrupted");
        }
        if (items[0].revents) {
            return true;
        }
        if (!read_events(exchange, error)) {
            return false;
        }
    }
    return failure(error, "no answer within %g s", (double)exchange->timeout_ns / NS_PER_SECOND);
}

static bool decode_message(struct exchange *exchange, struct frame *frame, struct error *error)
{
    void *socket = exchange->link->pair.socket;
    zmq_msg_t message;

    arena_release(&exchange->received);
    (void)zmq_msg_init(&message);
    bool decoded = zmq_msg_recv(&message, socket, ZMQ_DONTWAIT) < 0
                       ? failure(error, "the connection was lost")
                       : frame_decode(zmq_msg_data(&message), zmq_msg_size(&message),
                                      &exchange->received, frame, error);
    (void)zmq_msg_close(&message);
    (void)monitor_discard_rest(socket);
    return decoded;
}

/* The next frame of this call that is more than a sign of life. */
static bool receive_frame(struct exchange *exchange, struct frame *frame, struct error *error)
{
    do {
        if (!wait_for_message(exchange, error) || !decode_message(exchange, frame, error)) {
            return false;
        }
        if (frame->version != WIRE_VERSION) {
            exchange->failure = OUTCOME_DENIED;
            return failure(error, "speaks protocol %u, and this hitmap %d: upgrade the older one",
                           frame->version, WIRE_VERSION);
        }
    } while (frame->kind == FRAME_WORKING || frame->call != exchange->link->calls);
    return true;
}

/* Announces the call and serves its body, until the reply begins. */
static bool make_request(struct exchange *exchange, enum operation operation,
                         const struct buffer *body, struct frame *answer, struct error *error)
{
    struct frame next = {
        .kind = FRAME_CALL,
        .operation = operation,
        .format = PROFILE_FORMAT,
        .patience_ms = (uint32_t)(exchange->timeout_ns / NS_PER_MS),
        .size = body->size,
        .digest = wire_body_digest(body),
    };

    if (body->size <= INLINE_BODY_BYTES) {
        frame_carry_chunk(&next, body, 0);
    }
    while (send_frame(exchange, next, error) && receive_frame(exchange, answer, error)) {
        if (answer->kind == FRAME_REPLY) {
            return true;
        }
        if (answer->kind != FRAME_PULL || answer->offset >= body->size) {
            return failure(error, "sent a frame out of turn");
        }
        next = (struct frame){.kind = FRAME_CHUNK};
        frame_carry_chunk(&next, body, answer->offset);
    }
    return false;
}

/* A name is tried as IPv4 first, which is all that a shard of the first release listens on. */
static bool reach_and_request(struct exchange *exchange, const struct shard_address *shard,
                              enum operation operation, const struct buffer *body,
                              struct frame *answer, struct error *error)
{
    struct link *link = exchange->link;

    for (bool is_first = true;; is_first = false) {
        if (ensure_connected(exchange, shard, error) &&
            make_request(exchange, operation, body, answer, error)) {
            return true;
        }
        if (link->admitted || !endpoint_is_name(&shard->endpoint)) {
            return false;
        }
        link->name_means_ipv6 = !link->name_means_ipv6;
        if (!is_first || !exchange->cannot_connect) {
            return false;
        }
        monitored_socket_close(&link->pair);
    }
}

static bool pull_reply(struct exchange *exchange, struct frame frame, struct buffer *body,
                       struct error *error)
{
    uint64_t size = frame.size;
    uint64_t digest = frame.digest;

    if (size > REPLY_LIMIT_BYTES) {
        return failure(error, "its reply is over the limit of %" PRIu64 " MiB",
                       REPLY_LIMIT_BYTES / MIB);
    }
    while (wire_body_add_chunk(body, size, &frame, error)) {
        if (body->size == size) {
            return wire_body_digest(body) == digest || failure(error, "its reply arrived damaged");
        }
        if (!send_frame(exchange, (struct frame){.kind = FRAME_PULL, .offset = body->size},
                        error) ||
            !receive_frame(exchange, &frame, error)) {
            return false;
        }
        if (frame.kind != FRAME_CHUNK) {
            return failure(error, "gave up on its reply");
        }
    }
    return false;
}

static enum outcome interpret_reply(const struct frame *first, const struct call *call,
                                    struct reply *reply, struct error *error)
{
    uint64_t now_ns = timestamp_now();
    uint32_t outcome = first->outcome;

    reply->format = first->format;
    reply->has_clock = first->clock_ns != 0;
    reply->clock_gap_ns = max_u64(first->clock_ns, now_ns) - min_u64(first->clock_ns, now_ns);
    if (outcome != OUTCOME_DONE) {
        error_set(error, ERROR_FAILED, "%.1500s", buffer_text(&reply->body));
        return outcome < OUTCOME_COUNT ? outcome : OUTCOME_PASSING;
    }
    if (call->reply_type) {
        reply->message = wire_unpack(call->reply_type, reply->body.bytes, reply->body.size,
                                     &reply->arena, error);
        buffer_release(&reply->body);
    }
    return !call->reply_type || reply->message ? OUTCOME_DONE : OUTCOME_PASSING;
}

enum outcome client_call(struct client *client, const struct shard_address *shard,
                         const struct call *call, struct reply *reply, struct error *error)
{
    CLEANUP(buffer_release) struct buffer body = {0};
    struct exchange exchange = {
        .client = client,
        .link = &client->links[config_index_of(client->config, shard)],
        .timeout_ns = min_u64(client->timeout_ns, call->timeout_ns ? call->timeout_ns : UINT64_MAX),
        .final_deadline_ns = timestamp_monotonic() + CALL_LIFETIME_NS,
        .failure = OUTCOME_PASSING,
    };
    struct frame first;

    reply_release(reply);
    exchange.link->calls++;
    bool answered = (!call->request || wire_pack(call->request, &body, error)) &&
                    reach_and_request(&exchange, shard, call->operation, &body, &first, error) &&
                    pull_reply(&exchange, first, &reply->body, error);
    enum outcome outcome =
        answered ? interpret_reply(&first, call, reply, error) : exchange.failure;

    buffer_release(&exchange.encoded);
    arena_release(&exchange.received);
    if (!answered) {
        monitored_socket_close(&exchange.link->pair);
    }
    if (outcome != OUTCOME_DONE) {
        error_prefix(error, "shard %u (%s)", shard->number, shard->endpoint.text);
    }
    return outcome;
}

enum outcome client_ask(struct client *client, const struct shard_address *shard,
                        const struct call *call, struct reply *reply, struct error *error)
{
    uint64_t last_start_ns = timestamp_monotonic() + client->timeout_ns / 2;

    for (uint64_t retries = 0;; retries++) {
        enum outcome outcome = client_call(client, shard, call, reply, error);

        if (outcome != OUTCOME_PASSING || retries == QUICK_RETRIES ||
            timestamp_monotonic() > last_start_ns ||
            !client_pause(client, (QUICK_RETRY_MS * NS_PER_MS) << retries)) {
            return outcome;
        }
    }
}
