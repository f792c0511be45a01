#include "aggregator/server/prometheus.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "aggregator/server/health.h"
#include "common/util/listener.h"
#include "common/util/text.h"

enum {
    VISITOR_LIMIT = 16,
    REQUEST_LIMIT_BYTES = 8192,
    ACCEPT_FAILURE_PAUSE_MS = 100,
    /* The poll set: these two, then the visitors. */
    WATCH_STOP = 0,
    WATCH_LISTENER,
    WATCH_VISITORS,
};

struct visitor {
    char request[REQUEST_LIMIT_BYTES + 1];
    size_t size;
};

struct prometheus_server {
    struct shard_state *state;
    pthread_t thread;
    bool is_running;
    struct pollfd watched[WATCH_VISITORS + VISITOR_LIMIT];
    struct visitor visitors[VISITOR_LIMIT];
    size_t next_visitor;
};

struct meter_spec {
    const char *name; /* counters end in _total */
    const char *help;
};

static const struct meter_spec meter_specs[METER_COUNT] = {
    [METER_STORED] = {"uploads_stored_total", "Recordings committed."},
    [METER_DUPLICATES] = {"uploads_duplicate_total", "Uploads of what the shard already had."},
    [METER_UPLOADS_REFUSED] = {"uploads_refused_total", "Uploads that the shard will not take."},
    [METER_UPLOADS_FAILED] = {"uploads_failed_total", "Uploads that could not be written."},
    [METER_UPLOAD_BYTES] = {"upload_bytes_total", "Bytes of acknowledged profiles."},
    [METER_QUERIES] = {"queries_total", "Queries answered."},
    [METER_QUERY_MS] = {"query_seconds_total", "Time spent merging for queries."},
    [METER_ROLLUPS_READ] = {"query_rollups_read_total", "Roll-ups that queries read."},
    [METER_RECORDINGS_READ] = {"query_recordings_read_total", "Ledger entries that queries read."},
    [METER_DENIED] = {"denied_total", "Handshakes and calls refused for their key."},
    [METER_MALFORMED] = {"malformed_total", "Messages that were malformed or too large."},
    [METER_BUSY] = {"shed_total", "Calls and connections dropped at a limit or a deadline."},
    [METER_ROLLUPS_SEALED] = {"rollups_sealed_total", "Roll-ups written."},
    [METER_EXPIRED] = {"recordings_expired_total", "Recordings deleted by --retain."},
    [METER_REPAIRS] = {"store_repairs_total", "Times that a damaged store was repaired."},
    [METER_ARCHIVE_FAILURES] = {"archive_failures_total",
                                "Tries to reach the archive that failed."},
    [METER_REFILLED] = {"recordings_refilled_total", "Recordings fetched from the archive."},
    [METER_CONNECTIONS] = {"connections", "Open connections."},
    [METER_CALLS] = {"calls", "Calls waiting or under way."},
    [METER_RECORDINGS] = {"recordings", "Recordings in the ledger."},
    [METER_AWAITING_ROLLUP] = {"recordings_awaiting_rollup", "Recordings in no roll-up yet."},
    [METER_DAMAGED] = {"recordings_damaged", "Recordings found unreadable."},
    [METER_TOO_NEW] = {"recordings_too_new", "Recordings that need a newer hitmap."},
    [METER_FROM_THE_FUTURE] = {"recordings_from_the_future",
                               "Recordings dated ahead of the clock."},
    [METER_EXPIRY_WAITING] = {"expiry_waiting", "Recordings past --retain that wait for an admin."},
    [METER_AWAITING_ARCHIVE] = {"awaiting_archive", "Recordings and deletions not yet archived."},
    [METER_AWAITING_ARCHIVE_SECONDS] = {"awaiting_archive_time_seconds",
                                        "Unix time since which the oldest of them waits, or 0."},
    [METER_REFILLING] = {"refilling", "1 while the archive may have what the store lacks."},
    [METER_AWAITING_REFILL] = {"awaiting_refill", "Recordings yet to be fetched from the archive."},
    [METER_DISK_FULL] = {"disk_full", "1 while there is no room for recordings."},
    [METER_STORE_DAMAGED] = {"store_damaged", "1 from damage to the file until its repair."},
    [METER_STORE_BYTES] = {"store_bytes", "Size of the store on disk."},
    [METER_FREE_BYTES] = {"disk_free_bytes", "Free space on the store's file system."},
    [METER_LAST_UPLOAD_SECONDS] = {"last_upload_time_seconds", "Unix time of the last upload."},
    [METER_START_SECONDS] = {"start_time_seconds", "Unix time at which the shard started."},
};

static void write_metrics(struct shard_state *state, struct buffer *out)
{
    for (enum meter meter = 0; meter < METER_COUNT; meter++) {
        const struct meter_spec *spec = &meter_specs[meter];
        uint64_t value = meter_read(state, meter);

        buffer_printf(out, "# HELP hitmap_%s %s\n# TYPE hitmap_%s %s\nhitmap_%s ", spec->name,
                      spec->help, spec->name, strstr(spec->name, "_total") ? "counter" : "gauge",
                      spec->name);
        if (meter == METER_QUERY_MS) {
            buffer_printf(out, "%" PRIu64 ".%03" PRIu64 "\n", value / 1000, value % 1000);
        } else {
            buffer_printf(out, "%" PRIu64 "\n", value);
        }
    }
}

/* A probe that fails takes the shard out of service, so one that can still answer passes. */
static const char *write_health(struct shard_state *state, struct buffer *out)
{
    CLEANUP(buffer_release) struct buffer problems = {0};
    bool is_damaged = meter_read(state, METER_STORE_DAMAGED);

    health_describe(state, HEALTH_COUNTS_ONLY, &problems);
    buffer_printf(out, "%s%s\n", problems.size > 0 ? "ailing: " : "ok", buffer_text(&problems));
    out->failed |= problems.failed;
    return is_damaged ? "503 Service Unavailable" : "200 OK";
}

static bool asks_for(const char *request, const char *start)
{
    return text_starts_with(request, start) && strchr(" ?", request[strlen(start)]);
}

/* The response is a few KiB, which a new socket's buffer takes at once. */
static void respond(struct shard_state *state, const char *request, int descriptor)
{
    CLEANUP(buffer_release) struct buffer body = {0};
    CLEANUP(buffer_release) struct buffer response = {0};
    const char *status = "200 OK";

    if (asks_for(request, "GET /metrics") || asks_for(request, "HEAD /metrics")) {
        write_metrics(state, &body);
    } else if (asks_for(request, "GET /healthz") || asks_for(request, "HEAD /healthz")) {
        status = write_health(state, &body);
    } else {
        status = "404 Not Found";
        buffer_append_text(&body, "This shard serves GET /metrics and GET /healthz.\n");
    }
    buffer_printf(&response,
                  "HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                  "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                  status, body.size, text_starts_with(request, "HEAD ") ? "" : buffer_text(&body));
    if (!body.failed && !response.failed) {
        (void)send(descriptor, response.bytes, response.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    }
}

static void dismiss(struct pollfd *watched)
{
    close_descriptor_at(&watched->fd);
    *watched = (struct pollfd){.fd = -1, .events = POLLIN};
}

static void hear_visitor(struct prometheus_server *server, size_t index)
{
    struct pollfd *watched = &server->watched[WATCH_VISITORS + index];
    struct visitor *visitor = &server->visitors[index];
    ssize_t got = recv(watched->fd, visitor->request + visitor->size,
                       REQUEST_LIMIT_BYTES - visitor->size, MSG_DONTWAIT);

    if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
        return;
    }
    visitor->size += got > 0 ? (size_t)got : 0;
    visitor->request[visitor->size] = '\0';
    bool is_whole = strstr(visitor->request, "\r\n\r\n") || strstr(visitor->request, "\n\n");
    if (is_whole) {
        respond(server->state, visitor->request, watched->fd);
    }
    if (is_whole || got <= 0 || visitor->size == REQUEST_LIMIT_BYTES) {
        dismiss(watched);
    }
}

/* Places are reused in turn, so visitors that say nothing cannot keep the next one out. */
static void greet_visitor(struct prometheus_server *server)
{
    int descriptor = accept4(server->watched[WATCH_LISTENER].fd, NULL, NULL, SOCK_CLOEXEC);

    if (descriptor < 0) {
        (void)poll(&server->watched[WATCH_STOP], 1, ACCEPT_FAILURE_PAUSE_MS);
        return;
    }
    size_t index = server->next_visitor++ % VISITOR_LIMIT;
    dismiss(&server->watched[WATCH_VISITORS + index]);
    server->watched[WATCH_VISITORS + index].fd = descriptor;
    server->visitors[index].size = 0;
}

static void *serve_visitors(void *argument)
{
    struct prometheus_server *server = argument;

    while (!server->watched[WATCH_STOP].revents) {
        if (poll(server->watched, LENGTH_OF(server->watched), -1) <= 0) {
            continue;
        }
        for (size_t i = 0; i < VISITOR_LIMIT; i++) {
            if (server->watched[WATCH_VISITORS + i].revents) {
                hear_visitor(server, i);
            }
        }
        if (server->watched[WATCH_LISTENER].revents) {
            greet_visitor(server);
        }
    }
    return NULL;
}

static bool launch(struct prometheus_server *server, const char *address, struct error *error)
{
    for (size_t i = 0; i < LENGTH_OF(server->watched); i++) {
        server->watched[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    }
    server->watched[WATCH_STOP].fd = eventfd(0, EFD_CLOEXEC);
    if (server->watched[WATCH_STOP].fd < 0) {
        return failure_errno(error, "cannot make an eventfd");
    }
    if (!listener_open("--metrics", address, false, &server->watched[WATCH_LISTENER].fd, error)) {
        return false;
    }
    errno = pthread_create(&server->thread, NULL, serve_visitors, server);
    server->is_running = errno == 0;
    return server->is_running || failure_errno(error, "cannot start a thread");
}

bool prometheus_start(struct shard_state *state, const char *address,
                      struct prometheus_server **server, struct error *error)
{
    struct prometheus_server *started = calloc(1, sizeof(*started));

    if (!started) {
        return failure_memory(error);
    }
    started->state = state;
    if (!launch(started, address, error)) {
        prometheus_stop(started);
        return false;
    }
    *server = started;
    return true;
}

void prometheus_stop(struct prometheus_server *server)
{
    if (!server) {
        return;
    }
    if (server->is_running) {
        (void)eventfd_write(server->watched[WATCH_STOP].fd, 1);
        (void)pthread_join(server->thread, NULL);
    }
    for (size_t i = 0; i < LENGTH_OF(server->watched); i++) {
        dismiss(&server->watched[i]);
    }
    free(server);
}
