#include "reporter/serve/answer.h"

#include <stdio.h>
#include <string.h>

#include "common/util/file.h"
#include "common/util/text.h"
#include "reporter/render/render.h"
#include "reporter/serve/pages/page.h"

#define MESSAGE_PREFIX "hitmap: "

enum {
    COMMAND_DONE = 0,
    COMMAND_MISUSED = 2,
    COMMAND_PARTIAL = 3,
    MESSAGE_TAIL_BYTES = 16384,
};

const char *answer_content_type(const char *format)
{
    static const char *const types[][2] = {
        {"json", "application/json"},
        {"html", "text/html; charset=utf-8"},
        {"csv", "text/csv; charset=utf-8"},
        {"pprof", "application/octet-stream"},
        {"hitmap", "application/octet-stream"},
        {"metrics", "text/plain; version=0.0.4; charset=utf-8"},
    };

    for (size_t i = 0; i < LENGTH_OF(types); i++) {
        if (strcmp(types[i][0], format) == 0) {
            return types[i][1];
        }
    }
    return "text/plain; charset=utf-8";
}

static void describe(struct answer_head *head, const char *name, const char *format)
{
    bool is_download =
        strcmp(format, "csv") == 0 || strcmp(format, "patch") == 0 || strcmp(format, "pprof") == 0;

    (void)snprintf(head->content_type, sizeof(head->content_type), "%s",
                   answer_content_type(format));
    head->file_name[0] = '\0';
    if (is_download) {
        (void)snprintf(head->file_name, sizeof(head->file_name), "hitmap-%s.%s", name, format);
    }
}

void answer_refusal(const char *path, unsigned status, const char *parameter, const char *message,
                    struct answer_head *head, struct buffer *body)
{
    AUTO_DOCUMENT struct document document = {0};
    bool for_programs = text_starts_with(path, "/api/");

    describe(head, "", for_programs ? "json" : "text");
    if (for_programs) {
        struct section *facts = document_add_facts(&document, &document.root, NO_STYLE);

        document_add_key(&document, facts, "error", value_text(message));
        document_add_key(&document, facts, "parameter", value_text(parameter));
        render_json(&document, body);
        body->failed |= document.failed;
    } else {
        text_append_printable(body, message);
        buffer_append_text(body, "\n");
    }
    head->status = status;
}

/* Replaces whatever standard output holds. */
static bool write_body(const struct buffer *body, struct error *error)
{
    return buffer_check(body, error) &&
           ((ftruncate(STDOUT_FILENO, 0) == 0 && lseek(STDOUT_FILENO, 0, SEEK_SET) == 0 &&
             file_write_all(STDOUT_FILENO, buffer_text(body), body->size)) ||
            failure_errno(error, "cannot keep the answer"));
}

static void refuse(const struct serve_request *request, unsigned status, const char *parameter,
                   const char *message, struct answer_head *head)
{
    CLEANUP(buffer_release) struct buffer body = {0};
    struct error error;

    if (strstr(message, "out of memory")) {
        message = "the query needs more than --query-memory; select a shorter time, or one service";
    }
    answer_refusal(request->path, status, parameter, message, head, &body);
    if (!write_body(&body, &error)) {
        head->status = 0;
    }
}

/* A command ends with its reason. */
static void read_last_message(struct error *error)
{
    char tail[MESSAGE_TAIL_BYTES];
    off_t size = lseek(STDERR_FILENO, 0, SEEK_END);
    off_t start = size >= MESSAGE_TAIL_BYTES ? size - MESSAGE_TAIL_BYTES + 1 : 0;
    ssize_t length = pread(STDERR_FILENO, tail, sizeof(tail) - 1, start);

    tail[length > 0 ? length - 1 : 0] = '\0';

    const char *line = strrchr(tail, '\n') ? strrchr(tail, '\n') + 1 : tail;
    error_set(error, ERROR_FAILED, "%s",
              text_starts_with(line, MESSAGE_PREFIX) ? line + strlen(MESSAGE_PREFIX) : line);
}

static bool names_option(const char *message, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = strstr(message, "--"); at; at = strstr(at + 1, "--")) {
        if (strncmp(at + 2, name, length) == 0 && at[2 + length] != '-') {
            return true;
        }
    }
    return false;
}

static bool quotes_part_of(const char *message, const char *value)
{
    const char *open = strchr(message, '\'');
    const char *close = open ? strchr(open + 1, '\'') : NULL;

    return close && close > open + 1 &&
           memmem(value, strlen(value), open + 1, (size_t)(close - open - 1));
}

/* Messages name the option that is wrong, or quote its value. NULL if this one does neither. */
static const char *blame_parameter(const struct serve_request *request, const char *message)
{
    const char *by_value = NULL;

    for (size_t i = 0; i < request->parameters.count; i++) {
        const struct serve_parameter *parameter = &request->parameters.items[i];

        if (names_option(message, parameter->name)) {
            return parameter->name;
        }
        if (!by_value && quotes_part_of(message, parameter->value)) {
            by_value = parameter->name;
        }
    }
    return by_value;
}

static bool list_words(const struct serve_route *route, const struct serve_request *request,
                       struct arena *arena, string_list *words)
{
    bool listed = ARRAY_PUSH(words, "--format=json");

    for (size_t i = 0; listed && i < request->parameters.count; i++) {
        const char *name = request->parameters.items[i].name;
        const char *value = request->parameters.items[i].value;
        const char *word =
            serve_route_is_flag(route, name)
                ? arena_printf(arena, "--%s%s", serve_request_means_off(value) ? "no-" : "", name)
                : arena_printf(arena, "--%s=%s", name, value);

        listed = word && ARRAY_PUSH(words, word);
    }
    return listed;
}

static void answer_command(const struct serve_site *site, const struct serve_route *route,
                           const struct serve_request *request, struct answer_head *head)
{
    CLEANUP(arena_release) struct arena arena = {0};
    AUTO_ARRAY string_list words = {0};
    const char *format = serve_request_value(request, "format");
    struct error error;

    /* The command would look in our current folder. */
    if (format && strcmp(format, "patch") == 0 && site->source_folders.count == 0) {
        refuse(request, SERVE_BAD_REQUEST, "format",
               "a patch needs the sources: start hitmap serve with --source-dir", head);
        return;
    }
    if (!list_words(route, request, &arena, &words)) {
        return;
    }
    int status = site->run_command(site->context, route->command, &words);
    if (status == COMMAND_DONE || status == COMMAND_PARTIAL) {
        describe(head, route->command, format ? format : "json");
        head->is_partial = status == COMMAND_PARTIAL;
        head->status = SERVE_OK;
        return;
    }
    read_last_message(&error);

    const char *parameter = blame_parameter(request, error.message);
    refuse(request, parameter || status == COMMAND_MISUSED ? SERVE_BAD_REQUEST : SERVE_UNAVAILABLE,
           parameter, error.message, head);
}

static const char *name_format(enum format format)
{
    if (format == FORMAT_HTML) {
        return "html";
    }
    return format == FORMAT_CSV ? "csv" : "json";
}

static unsigned status_of_failure(const struct serve_page *page, const struct error *error)
{
    if (page->is_not_found) {
        return SERVE_NOT_FOUND;
    }
    return error->kind == ERROR_USAGE || blame_parameter(page->request, error->message)
               ? SERVE_BAD_REQUEST
               : SERVE_UNAVAILABLE;
}

static void answer_page(const struct serve_site *site, const struct serve_route *route,
                        const struct serve_request *request, struct answer_head *head)
{
    CLEANUP(serve_page_release)
    struct serve_page page = {.site = site, .route = route, .request = request};
    CLEANUP(buffer_release) struct buffer body = {0};
    unsigned status = SERVE_OK;
    struct error error;
    bool done = serve_page_open(&page, &error) &&
                (route->fill_page ? route->fill_page(&page, &error)
                                  : route->write_metrics(&page, &body, &error));

    if (!done) {
        status = status_of_failure(&page, &error);
    }
    if (!done && route->fill_page && page.format == FORMAT_HTML && error.kind != ERROR_NO_MEMORY) {
        serve_page_show_failure(&page, error.message);
        done = true;
    }
    done = done &&
           (!route->fill_page || render_document(&page.document, page.format,
                                                 (struct text_options){0}, &body, &error)) &&
           write_body(&body, &error);
    if (!done) {
        refuse(request, status == SERVE_OK ? SERVE_UNAVAILABLE : status, NULL, error.message, head);
        return;
    }
    describe(head, "diff", route->fill_page ? name_format(page.format) : "metrics");
    head->is_partial = page.is_partial;
    head->status = status;
}

void answer_write(const struct serve_site *site, const struct serve_route *route,
                  const struct serve_request *request, struct answer_head *head)
{
    if (route->command) {
        answer_command(site, route, request, head);
    } else {
        answer_page(site, route, request, head);
    }
}
