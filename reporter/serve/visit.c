#include "reporter/serve/visit.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "common/util/text.h"
#include "reporter/serve/night_files.h"

#define BEARER "Bearer "

static bool add_headers(const struct http_library *http, struct MHD_Response *response,
                        const struct answer_head *head)
{
    char disposition[sizeof(head->file_name) + 32];

    (void)snprintf(disposition, sizeof(disposition), "attachment; filename=\"%s\"",
                   head->file_name);

    const struct {
        bool applies;
        const char *name;
        const char *value;
    } headers[] = {
        {true, "Content-Type", head->content_type},
        {true, "Cache-Control", "private, no-cache"},
        {true, "X-Content-Type-Options", "nosniff"},
        {true, "X-Frame-Options", "DENY"},
        {true, "Referrer-Policy", "no-referrer"},
        {head->file_name[0] != '\0', "Content-Disposition", disposition},
        {head->is_partial, "Hitmap-Incomplete", "true"},
        {head->status == SERVE_MOVED, "Location", &NIGHT_FILES_PATH[1]},
        {head->status == SERVE_UNAUTHORIZED, "WWW-Authenticate",
         "Basic realm=\"hitmap: the password is the token\""},
        {head->status == SERVE_BAD_METHOD, "Allow", "GET, HEAD"},
    };
    for (size_t i = 0; i < LENGTH_OF(headers); i++) {
        if (headers[i].applies &&
            http->add_response_header(response, headers[i].name, headers[i].value) != MHD_YES) {
            return false;
        }
    }
    return true;
}

/* Takes the response, which may be NULL. */
static enum MHD_Result send_response(const struct serve_desk *desk, struct serve_visit *visit,
                                     const struct answer_head *head, struct MHD_Response *response)
{
    if (!response) {
        return MHD_NO;
    }
    bool queued = add_headers(&desk->http, response, head) &&
                  desk->http.queue_response(visit->connection, head->status, response) == MHD_YES;
    desk->http.destroy_response(response);
    visit->is_sending = true;
    visit->since_ns = timestamp_monotonic();
    return queued ? MHD_YES : MHD_NO;
}

static enum MHD_Result send_message(const struct serve_desk *desk, struct serve_visit *visit,
                                    unsigned status, const char *parameter, const char *message)
{
    CLEANUP(buffer_release) struct buffer body = {0};
    struct answer_head head = {0};

    answer_refusal(visit->path, status, parameter, message, &head, &body);
    return send_response(desk, visit, &head,
                         body.failed ? NULL
                                     : desk->http.create_response_from_buffer(
                                           body.size, body.bytes, MHD_RESPMEM_MUST_COPY));
}

/* Takes the descriptor, which may be -1. */
static enum MHD_Result send_file(const struct serve_desk *desk, struct serve_visit *visit,
                                 const struct answer_head *head, int file, uint64_t bytes)
{
    struct MHD_Response *response =
        file < 0 ? NULL : desk->http.create_response_from_fd64(bytes, file);

    if (!response) {
        close_descriptor_at(&file);
    }
    return send_response(desk, visit, head, response);
}

static enum MHD_Result send_answer(const struct serve_desk *desk, struct serve_visit *visit)
{
    const struct serve_query *query = visit->query;

    if (query->head.status == 0) {
        return send_message(desk, visit, query->timed_out ? SERVE_TIMED_OUT : SERVE_UNAVAILABLE,
                            NULL, query->failure);
    }
    return send_file(desk, visit, &query->head, fcntl(query->file, F_DUPFD_CLOEXEC, 0),
                     query->bytes);
}

static enum MHD_Result send_night_file(const struct serve_desk *desk, struct serve_visit *visit)
{
    struct answer_head head = {.status = SERVE_OK};
    const char *extension;
    uint64_t bytes;
    int file = night_files_open(desk->queries.site->nightly, visit->path + strlen(NIGHT_FILES_PATH),
                                &bytes, &extension);

    if (file < 0) {
        return send_message(desk, visit, SERVE_NOT_FOUND, NULL,
                            desk->queries.site->nightly
                                ? "the nightly folder has no such report"
                                : "this server was started without --nightly");
    }
    (void)snprintf(head.content_type, sizeof(head.content_type), "%s",
                   answer_content_type(extension));
    return send_file(desk, visit, &head, file, bytes);
}

static const char *header_of(const struct serve_desk *desk, const struct serve_visit *visit,
                             const char *name)
{
    return desk->http.lookup_connection_value(visit->connection, MHD_HEADER_KIND, name);
}

/* A program sends it as a bearer's; a browser asks for it as a password, with any user name. */
static bool has_token(const struct serve_desk *desk, const struct serve_visit *visit)
{
    const char *header = header_of(desk, visit, MHD_HTTP_HEADER_AUTHORIZATION);
    char *password = NULL;

    if (header && strncasecmp(header, BEARER, strlen(BEARER)) == 0) {
        return serve_access_takes_token(desk->access, header + strlen(BEARER));
    }
    char *user = desk->http.basic_auth_get_username_password(visit->connection, &password);
    bool is_right = serve_access_takes_token(desk->access, password);
    desk->http.free(user);
    desk->http.free(password);
    return is_right;
}

struct parameter_reader {
    struct serve_request *request;
    struct error *error;
    bool failed;
    const char *name; /* of the last parameter that it met */
};

static enum MHD_Result read_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      size_t name_bytes, const char *value, size_t value_bytes)
{
    struct parameter_reader *reader = context;

    (void)kind;
    reader->failed = true;
    reader->name = name;
    if (strlen(name) != name_bytes || (value && strlen(value) != value_bytes)) {
        error_set(reader->error, ERROR_USAGE, "%.100s: it holds a NUL", name);
    } else if (reader->request->parameters.count == SERVE_PARAMETER_LIMIT) {
        error_set(reader->error, ERROR_USAGE, "%.100s: a request takes at most %d parameters", name,
                  SERVE_PARAMETER_LIMIT);
    } else if ((*name || value) && !serve_request_add(reader->request, name, value ? value : "")) {
        error_set(reader->error, ERROR_NO_MEMORY, "out of memory");
    } else {
        reader->failed = false;
    }
    return reader->failed ? MHD_NO : MHD_YES;
}

static enum MHD_Result begin_query(struct serve_desk *desk, struct serve_visit *visit,
                                   const struct serve_route *route)
{
    CLEANUP(serve_request_release) struct serve_request request = {0};
    struct error error;
    struct parameter_reader reader = {&request, &error, false, NULL};

    request.path = arena_strdup(&request.text, visit->path);
    if (!request.path) {
        return MHD_NO;
    }
    (void)desk->http.get_connection_values_n(visit->connection, MHD_GET_ARGUMENT_KIND,
                                             read_parameter, &reader);
    if (reader.failed || !serve_route_check(route, &request, &reader.name, &error)) {
        return send_message(desk, visit,
                            error.kind == ERROR_USAGE ? SERVE_BAD_REQUEST : SERVE_UNAVAILABLE,
                            reader.name, error.message);
    }
    visit->query = serve_queries_ask(&desk->queries, route, &request);
    if (!visit->query) {
        return send_message(desk, visit, SERVE_UNAVAILABLE, NULL,
                            "too many queries are waiting; try again");
    }
    if (visit->query->is_done) {
        return send_answer(desk, visit);
    }
    if (desk->places_to_wait == 0) {
        serve_query_drop(TAKE(visit->query));
        return send_message(desk, visit, SERVE_UNAVAILABLE, NULL,
                            "too many readers are waiting; try again");
    }
    desk->places_to_wait--;
    visit->is_suspended = true;
    desk->http.suspend_connection(visit->connection);
    return MHD_YES;
}

static enum MHD_Result route_request(struct serve_desk *desk, struct serve_visit *visit)
{
    const struct serve_route *route = serve_route_find(visit->path);

    if (!serve_access_takes_host(desk->access, header_of(desk, visit, MHD_HTTP_HEADER_HOST))) {
        return send_message(
            desk, visit, SERVE_FORBIDDEN, NULL,
            "the Host header is not a name of this server; add it with --allow-host");
    }
    if (strcmp(visit->path, "/healthz") == 0) {
        return send_message(desk, visit, SERVE_OK, NULL, "ok");
    }
    if (desk->access->token.size > 0 && !has_token(desk, visit)) {
        return send_message(desk, visit, SERVE_UNAUTHORIZED, NULL,
                            "send the token as a password, or as Authorization: Bearer TOKEN");
    }
    if (strcmp(visit->path, "/nightly") == 0) {
        return send_message(desk, visit, SERVE_MOVED, NULL, "see " NIGHT_FILES_PATH);
    }
    if (text_starts_with(visit->path, NIGHT_FILES_PATH)) {
        return send_night_file(desk, visit);
    }
    return route ? begin_query(desk, visit, route)
                 : send_message(desk, visit, SERVE_NOT_FOUND, NULL,
                                "there is nothing at this address; start at /");
}

enum MHD_Result serve_visit_handle(struct serve_desk *desk, struct serve_visit *visit,
                                   const char *method, const char *path)
{
    visit->path = path;
    if (visit->query) {
        return send_answer(desk, visit);
    }
    if (visit->has_headers) {
        return route_request(desk, visit);
    }
    /* An answer to this first call closes the connection, so that no body is ever read. */
    visit->has_headers = true;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0) {
        return send_message(desk, visit, SERVE_BAD_METHOD, NULL, "this server only reads");
    }
    const char *length = header_of(desk, visit, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if ((length && strcmp(length, "0") != 0) ||
        header_of(desk, visit, MHD_HTTP_HEADER_TRANSFER_ENCODING)) {
        return send_message(desk, visit, SERVE_BAD_REQUEST, NULL, "a request has no body");
    }
    return MHD_YES;
}

void serve_visit_end_request(struct serve_visit *visit)
{
    serve_query_drop(visit->query);
    *visit =
        (struct serve_visit){.connection = visit->connection, .since_ns = timestamp_monotonic()};
}
