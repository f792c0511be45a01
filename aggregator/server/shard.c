#include "aggregator/server/shard.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <zmq.h>

#include "aggregator/server/access_control.h"
#include "aggregator/server/archiver.h"
#include "aggregator/server/calls.h"
#include "aggregator/server/connections.h"
#include "aggregator/server/lanes.h"
#include "aggregator/server/prometheus.h"
#include "aggregator/server/upkeep.h"
#include "common/util/timestamp.h"

enum {
    TICK_MS = 50,
    IDLE_TICK_MS = 1000, /* with no connection */
    MESSAGES_PER_TURN = 64,
    LISTEN_BACKLOG = 4096,
    KEEPALIVE_IDLE_SECONDS = 60,
    KEEPALIVE_INTERVAL_SECONDS = 10,
    FAREWELL_MS = 500, /* for the last acknowledgements to leave */
};

enum watched {
    WATCH_EVENTS,
    WATCH_GATE,
    WATCH_MESSAGES,
    WATCH_FINISHED,
    WATCH_WAKE,
    WATCH_COUNT
};

struct shard {
    struct shard_state state;
    int folder_lock;
    void *context;
    struct access_control access;
    struct monitored_socket router;
    struct connections connections;
    struct calls *calls;
    struct lanes *lanes;
    struct upkeep *upkeep;
    struct archiver *archiver;
    struct prometheus_server *metrics;
    uint64_t next_tick_ns;
};

static bool send_to_peer(void *context, const struct peer *peer, const struct buffer *frame)
{
    void *socket = ((struct shard *)context)->router.socket;

    return zmq_send(socket, peer->routing_id, peer->routing_id_size, ZMQ_SNDMORE | ZMQ_DONTWAIT) >=
               0 &&
           zmq_send(socket, frame->bytes, frame->size, ZMQ_DONTWAIT) >= 0;
}

static void submit_job(void *context, struct job *job)
{
    lanes_submit(((struct shard *)context)->lanes, job);
}

static bool choose_endpoint(const struct shard *shard, struct endpoint *endpoint,
                            struct error *error)
{
    const char *asked = shard->state.options.listen;

    *endpoint = shard->access.config.listen;
    if (asked && !endpoint_parse(asked, ENDPOINT_TO_LISTEN, endpoint, error)) {
        error->kind = ERROR_USAGE;
        return failure_within(error, "--listen");
    }
    return true;
}

/* Without ROUTER_MANDATORY, a frame for a peer that has gone would be dropped in silence. */
static bool open_router(struct shard *shard, const struct endpoint *endpoint, struct error *error)
{
    if (!monitored_socket_open(&shard->router, shard->context, ZMQ_ROUTER,
                               ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED, error)) {
        return false;
    }
    void *socket = shard->router.socket;
    return monitor_set_limits(socket, error) &&
           monitor_set_number(socket, ZMQ_ROUTER_MANDATORY, 1, error) &&
           monitor_set_number(socket, ZMQ_LINGER, FAREWELL_MS, error) &&
           monitor_set_number(socket, ZMQ_BACKLOG, LISTEN_BACKLOG, error) &&
           monitor_set_number(socket, ZMQ_TCP_KEEPALIVE, 1, error) &&
           monitor_set_number(socket, ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_IDLE_SECONDS, error) &&
           monitor_set_number(socket, ZMQ_TCP_KEEPALIVE_INTVL, KEEPALIVE_INTERVAL_SECONDS, error) &&
           monitor_set_number(socket, ZMQ_IPV6, endpoint_is_ipv6(endpoint), error) &&
           monitor_set_number(socket, ZMQ_CURVE_SERVER, 1, error) &&
           monitor_set_text(socket, ZMQ_CURVE_SECRETKEY, shard->access.config.own.secret_key.text,
                            error) &&
           monitor_set_text(socket, ZMQ_ZAP_DOMAIN, ACCESS_CONTROL_DOMAIN, error) &&
           (zmq_bind(socket, endpoint->text) == 0 ||
            failure(error, "cannot listen on %s: %s%s", endpoint->text, zmq_strerror(errno),
                    errno == EADDRNOTAVAIL || errno == ENODEV ? "; see --listen" : ""));
}

static bool start_parts(struct shard *shard, struct error *error)
{
    struct shard_state *state = &shard->state;
    const struct shard_options *options = &state->options;
    struct endpoint endpoint;

    shard->context = zmq_ctx_new();
    if (!shard->context) {
        return failure_errno(error, "cannot start libzmq");
    }
    shard->calls = calls_new(state, (struct call_hooks){shard, send_to_peer, submit_job});
    if (!shard->calls) {
        return failure_memory(error);
    }
    if (!access_control_open(&shard->access, state, shard->context, error) ||
        !choose_endpoint(shard, &endpoint, error) ||
        (options->archive &&
         !archiver_open(state, shard->access.config.self, &shard->archiver, error)) ||
        !store_claim_folder(options->folder, &shard->folder_lock, error) ||
        !upkeep_start(state, &shard->upkeep, error) || !lanes_start(state, &shard->lanes, error) ||
        (options->metrics && !prometheus_start(state, options->metrics, &shard->metrics, error)) ||
        !open_router(shard, &endpoint, error) ||
        (shard->archiver && !archiver_start(shard->archiver, error)) ||
        !connections_check_room(error)) {
        return false;
    }
    state_log(state, LOG_NOTICE, "shard %u is listening on %s, with %" PRIu64 " recordings in %s",
              shard->access.config.self->number, endpoint.text, meter_read(state, METER_RECORDINGS),
              options->folder);
    return true;
}

bool shard_start(const struct shard_options *options, struct shard **shard, struct error *error)
{
    struct shard *started = calloc(1, sizeof(*started));

    if (!started) {
        return failure_memory(error);
    }
    state_init(&started->state, options);
    started->folder_lock = -1;
    started->connections.state = &started->state;
    if (!start_parts(started, error)) {
        shard_stop(started);
        return false;
    }
    *shard = started;
    return true;
}

static void identify(const struct shard *shard, const zmq_msg_t *message, struct peer *peer)
{
    const char *user_id = zmq_msg_gets(message, "User-Id");
    const char *address = zmq_msg_gets(message, "Peer-Address");

    /* libzmq keeps the ZAP handler's User-Id over any that a client puts in its handshake. */
    (void)snprintf(peer->key.text, sizeof(peer->key.text), "%s", user_id ? user_id : "");
    struct grant grant = access_control_look_up(&shard->access, &peer->key);
    peer->role = grant.role;
    (void)snprintf(peer->key_name, sizeof(peer->key_name), "%s", grant.name);
    (void)snprintf(peer->description, sizeof(peer->description), "%.100s at %.80s", grant.name,
                   address ? address : "a local socket");
}

/* False when none is waiting. */
static bool receive_message(struct shard *shard)
{
    void *socket = shard->router.socket;
    struct peer peer = {0};
    int id_size = zmq_recv(socket, peer.routing_id, sizeof(peer.routing_id), ZMQ_DONTWAIT);
    uint64_t now_ns = timestamp_monotonic();
    zmq_msg_t message;

    if (id_size < 0) {
        return false;
    }
    peer.routing_id_size = min_u64((size_t)id_size, sizeof(peer.routing_id));
    (void)zmq_msg_init(&message);
    if (zmq_msg_recv(&message, socket, ZMQ_DONTWAIT) >= 0) {
        /* A message of several frames is passed on as an empty one, which is malformed. */
        size_t size = monitor_discard_rest(socket) ? 0 : zmq_msg_size(&message);

        identify(shard, &message, &peer);
        connections_note_message(&shard->connections, zmq_msg_get(&message, ZMQ_SRCFD), now_ns);
        calls_receive(shard->calls, &peer, zmq_msg_data(&message), size, now_ns);
    }
    (void)zmq_msg_close(&message);
    return true;
}

static void take_turn(struct shard *shard, const zmq_pollitem_t *items)
{
    uint64_t now_ns = timestamp_monotonic();
    struct socket_event event;

    while (monitored_socket_next_event(&shard->router, &event)) {
        connections_note_event(&shard->connections, event, now_ns);
    }
    if (now_ns >= shard->next_tick_ns) {
        shard->next_tick_ns = now_ns + TICK_MS * NS_PER_MS;
        connections_sweep(&shard->connections, now_ns);
        access_control_refresh(&shard->access, false);
        calls_tick(shard->calls, now_ns);
    }
    if (items[WATCH_FINISHED].revents) {
        calls_finish(shard->calls, lanes_collect(shard->lanes), now_ns);
    }
    if (items[WATCH_GATE].revents) {
        access_control_answer(&shard->access);
    }
    for (size_t i = 0; i < MESSAGES_PER_TURN && receive_message(shard); i++) {
    }
}

bool shard_serve(struct shard *shard, int wake_descriptor, struct error *error)
{
    zmq_pollitem_t items[WATCH_COUNT] = {
        [WATCH_EVENTS] = {.socket = shard->router.events, .events = ZMQ_POLLIN},
        [WATCH_GATE] = {.socket = shard->access.requests, .events = ZMQ_POLLIN},
        [WATCH_MESSAGES] = {.socket = shard->router.socket, .events = ZMQ_POLLIN},
        [WATCH_FINISHED] = {.fd = lanes_descriptor(shard->lanes), .events = ZMQ_POLLIN},
        [WATCH_WAKE] = {.fd = wake_descriptor, .events = ZMQ_POLLIN},
    };

    while (!items[WATCH_WAKE].revents) {
        long wait_ms = shard->connections.open_count > 0 ? TICK_MS : IDLE_TICK_MS;

        if (zmq_poll(items, WATCH_COUNT, wait_ms) < 0 && errno != EINTR) {
            return failure(error, "cannot wait for calls: %s", zmq_strerror(errno));
        }
        take_turn(shard, items);
    }
    return true;
}

void shard_reload(struct shard *shard)
{
    access_control_refresh(&shard->access, true);
}

void shard_stop(struct shard *shard)
{
    if (!shard) {
        return;
    }
    atomic_store(&shard->state.stopping, true);
    if (shard->lanes) {
        calls_cancel_all(shard->calls);
        lanes_halt(shard->lanes);
        calls_finish(shard->calls, lanes_collect(shard->lanes), timestamp_monotonic());
    }
    monitored_socket_close(&shard->router);
    prometheus_stop(shard->metrics);
    upkeep_stop(shard->upkeep);
    archiver_stop(shard->archiver);
    lanes_free(shard->lanes);
    calls_free(shard->calls);
    access_control_close(&shard->access);
    if (shard->context) {
        (void)TEMP_FAILURE_RETRY(zmq_ctx_term(shard->context));
    }
    connections_release(&shard->connections);
    close_descriptor_at(&shard->folder_lock);
    state_release(&shard->state);
    free(shard);
}
