#include "reporter/serve/server.h"

#include <errno.h>
#include <sys/socket.h>

#include "common/util/timestamp.h"
#include "reporter/serve/visit.h"

/* The library's own timeout starts again with every byte, which a slow client can outlast. */
#define REQUEST_DEADLINE_NS (10 * NS_PER_SECOND)
#define NEWCOMER_NS (NS_PER_SECOND / 2) /* in a burst, a request may not have been read yet */
#define SENDING_DEADLINE_NS (300 * NS_PER_SECOND)

enum {
    CONNECTION_LIMIT = 256,
    SPARE_CONNECTIONS =
        16,             /* kept free for newcomers, by closing those that have been idle longest */
    MOST_WAITING = 192, /* for a query, so that the others can still get what is ready */
    REQUEST_LIMIT_BYTES = 32 << 10,
    SILENCE_SECONDS = 30,
    TICK_MS = 250,
    WATCH_STOP = 0,
    WATCH_LIBRARY,
    WATCH_QUERIES,
};

struct serve_server {
    struct serve_desk desk;
    struct MHD_Daemon *daemon;
    struct serve_visit visits[CONNECTION_LIMIT]; /* free where there is no connection */
};

static void note_connection(void *context, struct MHD_Connection *connection, void **slot,
                            enum MHD_ConnectionNotificationCode code)
{
    struct serve_server *server = context;
    struct serve_visit *visit = *slot;

    if (code == MHD_CONNECTION_NOTIFY_CLOSED && visit) {
        serve_visit_end_request(visit);
        visit->connection = NULL;
    }
    for (size_t i = 0; code == MHD_CONNECTION_NOTIFY_STARTED && i < CONNECTION_LIMIT; i++) {
        if (!server->visits[i].connection) {
            server->visits[i] = (struct serve_visit){connection, .since_ns = timestamp_monotonic()};
            *slot = &server->visits[i];
            return;
        }
    }
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *body,
                              size_t *body_bytes, void **slot)
{
    struct serve_server *server = context;
    const union MHD_ConnectionInfo *info =
        server->desk.http.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT);

    (void)version;
    (void)body;
    *body_bytes = 0;
    *slot = info ? info->socket_context : NULL;
    return *slot ? serve_visit_handle(&server->desk, *slot, method, path) : MHD_NO;
}

static void note_request_end(void *context, struct MHD_Connection *connection, void **slot,
                             enum MHD_RequestTerminationCode code)
{
    (void)context;
    (void)connection;
    (void)code;
    if (*slot) {
        serve_visit_end_request(*slot);
    }
}

bool serve_server_start(const struct serve_site *site, const struct serve_access *access,
                        struct serve_limits limits, int *listener, struct serve_server **server,
                        struct error *error)
{
    AUTO_FREE struct serve_server *made = calloc(1, sizeof(*made));

    if (!made) {
        return failure_memory(error);
    }
    made->desk = (struct serve_desk){.access = access,
                                     .queries = {.site = site, .limits = limits},
                                     .places_to_wait = MOST_WAITING};
    if (!http_library_load(&made->desk.http, error)) {
        return false;
    }
    /* clang-format off */
    made->daemon = made->desk.http.start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, handle, made,
        MHD_OPTION_LISTEN_SOCKET, *listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTION_LIMIT,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_LIMIT_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)SILENCE_SECONDS,
        MHD_OPTION_NOTIFY_CONNECTION, note_connection, made,
        MHD_OPTION_NOTIFY_COMPLETED, note_request_end, made,
        MHD_OPTION_END);
    /* clang-format on */
    if (!made->daemon) {
        return failure_errno(error, "cannot start the HTTP server");
    }
    *listener = -1;
    *server = TAKE(made);
    return true;
}

/* The library then finds the connection closed, and lets go of it. */
static void hang_up(const struct serve_server *server, const struct serve_visit *visit)
{
    const union MHD_ConnectionInfo *info =
        server->desk.http.get_connection_info(visit->connection, MHD_CONNECTION_INFO_CONNECTION_FD);

    if (info) {
        (void)shutdown(info->connect_fd, SHUT_RDWR);
    }
}

/* Returns whether the library has more to do at once. */
static bool tend_visits(struct serve_server *server)
{
    const struct serve_visit *idlest = NULL;
    uint64_t now_ns = timestamp_monotonic();
    size_t count = 0;
    bool resumed = false;

    for (struct serve_visit *visit = server->visits; visit < server->visits + CONNECTION_LIMIT;
         visit++) {
        count += visit->connection != NULL;
        if (visit->is_suspended && visit->query->is_done) {
            visit->is_suspended = false;
            server->desk.places_to_wait++;
            server->desk.http.resume_connection(visit->connection);
            resumed = true;
        } else if (!visit->connection || (visit->query && !visit->is_sending)) {
            continue;
        } else if (now_ns - visit->since_ns >
                   (visit->is_sending ? SENDING_DEADLINE_NS : REQUEST_DEADLINE_NS)) {
            hang_up(server, visit);
        } else if (!idlest || visit->since_ns < idlest->since_ns) {
            idlest = visit;
        }
    }
    if (idlest && now_ns - idlest->since_ns > NEWCOMER_NS &&
        count > CONNECTION_LIMIT - SPARE_CONNECTIONS) {
        hang_up(server, idlest);
    }
    return resumed;
}

bool serve_server_run(struct serve_server *server, int stop_descriptor, struct error *error)
{
    const struct http_library *http = &server->desk.http;
    const union MHD_DaemonInfo *info =
        http->get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD);
    struct pollfd watched[WATCH_QUERIES + SERVE_QUERIES_MOST_RUNNING] = {
        [WATCH_STOP] = {.fd = stop_descriptor, .events = POLLIN},
        [WATCH_LIBRARY] = {.fd = info ? info->epoll_fd : -1, .events = POLLIN},
    };

    while (!watched[WATCH_STOP].revents) {
        MHD_UNSIGNED_LONG_LONG wait_ms = TICK_MS;

        if (!info || http->run(server->daemon) != MHD_YES) {
            return failure(error, "the HTTP server has failed");
        }
        serve_queries_advance(&server->desk.queries);
        if (tend_visits(server)) {
            wait_ms = 0;
        } else {
            (void)http->get_timeout(server->daemon, &wait_ms);
        }
        size_t count =
            WATCH_QUERIES + serve_queries_watch(&server->desk.queries, &watched[WATCH_QUERIES]);
        if (poll(watched, count, (int)min_u64(wait_ms, TICK_MS)) < 0 && errno != EINTR) {
            return failure_errno(error, "cannot wait for requests");
        }
    }
    return true;
}

void serve_server_stop(struct serve_server *server)
{
    if (server) {
        /* The library cannot stop while a connection is suspended. */
        serve_queries_release(&server->desk.queries);
        (void)tend_visits(server);
        server->desk.http.stop_daemon(server->daemon);
        free(server);
    }
}
