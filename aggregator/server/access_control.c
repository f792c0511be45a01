#include "aggregator/server/access_control.h"

#include <errno.h>
#include <string.h>
#include <zmq.h>

#include "common/cluster/monitor.h"

enum {
    REQUESTS_PER_TURN = 64,
    FIELD_LIMIT_BYTES = 255
};

/* The frames of a ZAP request for CURVE (ZeroMQ RFC 27). */
enum zap_field {
    ZAP_VERSION,
    ZAP_REQUEST_ID,
    ZAP_DOMAIN,
    ZAP_ADDRESS,
    ZAP_ROUTING_ID,
    ZAP_MECHANISM,
    ZAP_KEY,
    ZAP_FIELD_COUNT,
};

struct zap_request {
    char fields[ZAP_FIELD_COUNT][FIELD_LIMIT_BYTES + 1];
    int sizes[ZAP_FIELD_COUNT];
};

static void publish_config(struct access_control *access)
{
    const struct cluster_config *config = &access->config;
    struct membership membership = {.generation = config->generation};

    for (size_t i = 0; i < config->shards.count; i++) {
        membership.shards[membership.count++] = config->shards.items[i].number;
    }
    state_set_membership(access->state, &membership);
    if (config->exposed) {
        state_log(access->state, LOG_WARNING, EXPOSED_CONFIG_WARNING, config->path);
    }
}

static bool load_shard_config(const char *path, struct cluster_config *config, struct error *error)
{
    if (!config_load(path, config, error)) {
        return false;
    }
    return config->self ||
           failure(error, "%s: a client's config; a shard needs its shard-N.conf", config->path);
}

static struct stat status_or_zeros(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? status : (struct stat){0};
}

bool access_control_open(struct access_control *access, struct shard_state *state, void *context,
                         struct error *error)
{
    access->state = state;
    access->file = status_or_zeros(state->options.config_path);
    if (!load_shard_config(state->options.config_path, &access->config, error)) {
        return false;
    }
    publish_config(access);
    access->requests = zmq_socket(context, ZMQ_REP);
    if (!access->requests || zmq_bind(access->requests, "inproc://zeromq.zap.01") != 0) {
        return failure(error, "cannot set up authentication: %s", zmq_strerror(errno));
    }
    return monitor_set_number(access->requests, ZMQ_LINGER, 0, error);
}

void access_control_close(struct access_control *access)
{
    if (access->requests) {
        (void)zmq_close(access->requests);
    }
    config_release(&access->config);
    *access = (struct access_control){0};
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static bool reload_config(struct access_control *access, struct error *error)
{
    CLEANUP(config_release) struct cluster_config fresh = {0};

    if (!load_shard_config(access->state->options.config_path, &fresh, error)) {
        return false;
    }
    if (strcmp(fresh.own.public_key.text, access->config.own.public_key.text) != 0) {
        state_log(access->state, LOG_WARNING, "%s: the shard's own key changes only with a restart",
                  fresh.path);
        fresh.own = access->config.own;
    }
    struct cluster_config old = access->config;
    access->config = fresh;
    fresh = old;
    return true;
}

void access_control_refresh(struct access_control *access, bool forced)
{
    struct stat status = status_or_zeros(access->state->options.config_path);
    struct error error;

    /* A pipe, such as a shell's <(...), can be read only once. */
    if (S_ISFIFO(status.st_mode) || (!forced && is_same_file(&status, &access->file))) {
        return;
    }
    access->file = status;
    if (!reload_config(access, &error)) {
        state_log(access->state, LOG_WARNING, "%s; the earlier keys stay in force", error.message);
        return;
    }
    publish_config(access);
    state_log(access->state, LOG_NOTICE, "read %s again: %zu keys, %zu shards", access->config.path,
              access->config.grants.count, access->config.shards.count);
}

struct grant access_control_look_up(const struct access_control *access, const struct key *key)
{
    const struct grant *grant = config_grant(&access->config, key);

    if (grant) {
        return *grant;
    }
    if (strcmp(key->text, access->config.own.public_key.text) == 0) {
        return (struct grant){*key, ROLE_SHARD, "the shard's own key"};
    }
    return (struct grant){*key, ROLE_NONE, "an unknown key"};
}

static bool has_more(void *socket)
{
    int more = 0;
    size_t size = sizeof(more);

    return zmq_getsockopt(socket, ZMQ_RCVMORE, &more, &size) == 0 && more;
}

static bool receive_request(void *socket, struct zap_request *request)
{
    *request = (struct zap_request){0};
    for (size_t i = 0; i < ZAP_FIELD_COUNT && (i == 0 || has_more(socket)); i++) {
        request->sizes[i] = zmq_recv(socket, request->fields[i], FIELD_LIMIT_BYTES, ZMQ_DONTWAIT);
        if (request->sizes[i] < 0) {
            return false;
        }
    }
    (void)monitor_discard_rest(socket);
    return true;
}

/* The user id comes back with every message of the connection. */
static void send_verdict(void *socket, const struct zap_request *request, const char *user_id)
{
    const char *frames[] = {"1.0", request->fields[ZAP_REQUEST_ID], user_id ? "200" : "400",
                            "",    user_id ? user_id : "",          ""};

    for (size_t i = 0; i < LENGTH_OF(frames); i++) {
        (void)zmq_send(socket, frames[i], strlen(frames[i]),
                       i + 1 < LENGTH_OF(frames) ? ZMQ_SNDMORE : 0);
    }
}

void access_control_answer(struct access_control *access)
{
    struct zap_request request;

    for (size_t i = 0; i < REQUESTS_PER_TURN && receive_request(access->requests, &request); i++) {
        struct key key = key_from_bytes((const uint8_t *)request.fields[ZAP_KEY]);

        access_control_refresh(access, false);
        bool is_known = strcmp(request.fields[ZAP_MECHANISM], "CURVE") == 0 &&
                        request.sizes[ZAP_KEY] == KEY_BYTES &&
                        access_control_look_up(access, &key).role != ROLE_NONE;
        if (!is_known) {
            meter_add(access->state, METER_DENIED, 1);
            state_log(access->state, LOG_WARNING, "refused the unknown or revoked key %s from %s",
                      key.text, request.fields[ZAP_ADDRESS]);
        }
        send_verdict(access->requests, &request, is_known ? key.text : NULL);
    }
}
