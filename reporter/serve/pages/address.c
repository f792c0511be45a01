#include "reporter/serve/pages/address.h"

#include <string.h>

#include "common/util/text.h"

const char *address_time(struct serve_page *page, uint64_t time_ns)
{
    return document_printf(
        &page->document, "%s",
        (time_ns % NS_PER_DAY ? timestamp_format(time_ns) : timestamp_format_day(time_ns)).text);
}

static void append_list(struct buffer *url, const char *name, string_list list)
{
    for (size_t i = 0; i < list.count; i++) {
        serve_request_append_parameter(url, name, list.items[i]);
    }
}

static void append_recordings(struct serve_page *page, struct buffer *url,
                              const struct selection *selection, bool is_old)
{
    /* No time at all would stand for the newest days, or for the new side's. */
    bool needs_time = !selection->until_ns && (page->site->is_cluster || is_old);

    if (selection->since_ns || needs_time) {
        serve_request_append_parameter(url, is_old ? "old-since" : "since",
                                       address_time(page, selection->since_ns));
    }
    if (selection->until_ns) {
        serve_request_append_parameter(url, is_old ? "old-until" : "until",
                                       address_time(page, selection->until_ns));
    }
    append_list(url, is_old ? "old-host" : "host", selection->hosts);
    append_list(url, is_old ? "old-label" : "label", selection->labels);
}

static void append_selection(struct serve_page *page, struct buffer *url,
                             const struct selection *selection)
{
    append_list(url, "service", selection->services);
    append_recordings(page, url, selection, false);
}

static const char *root_of(const struct serve_page *page)
{
    return text_starts_with(page->request->path, ROUTE_FINDINGS_PATH) ? "../" : "./";
}

static bool takes_span(const char *path)
{
    return strcmp(path, "api/mem") != 0 && strcmp(path, "api/report") != 0;
}

const char *address_of(struct serve_page *page, const char *path, const struct selection *selection)
{
    CLEANUP(buffer_release) struct buffer url = {0};

    buffer_printf(&url, "%s%s", root_of(page), path);
    if (selection) {
        append_selection(page, &url, selection);
    }
    if (selection && page->span == SPAN_DOUBLE && takes_span(path)) {
        serve_request_append_parameter(&url, "double-cl", "1");
    }
    return document_copy(&page->document, &url);
}

const char *address_with(struct serve_page *page, const char *address, const char *name,
                         const char *value)
{
    CLEANUP(buffer_release) struct buffer url = {0};

    buffer_append_text(&url, address);
    serve_request_append_parameter(&url, name, value);
    return document_copy(&page->document, &url);
}

const char *address_with_old_side(struct serve_page *page, const char *address,
                                  const struct selection *old)
{
    CLEANUP(buffer_release) struct buffer url = {0};

    buffer_append_text(&url, address);
    append_recordings(page, &url, old, true);
    return document_copy(&page->document, &url);
}

struct value address_download(struct serve_page *page, const char *address, const char *format,
                              const char *words)
{
    return document_link(&page->document, value_text(words),
                         address_with(page, address, "format", format));
}

struct finding_links address_of_findings(struct serve_page *page, const struct selection *selection)
{
    const char *query = strchr(address_of(page, "", selection), '?');

    return (struct finding_links){address_of(page, &ROUTE_FINDINGS_PATH[1], NULL),
                                  query ? query : ""};
}

const char *address_literal(struct serve_page *page, const char *name)
{
    CLEANUP(buffer_release) struct buffer glob = {0};

    for (; *name; name++) {
        buffer_append_text(&glob, strchr("*?[\\", *name) ? "\\" : "");
        buffer_append(&glob, name, 1);
    }
    return document_copy(&page->document, &glob);
}

string_list address_list_of(struct serve_page *page, const char *item)
{
    const char **items = document_alloc(&page->document, 1, sizeof(*items));

    if (items) {
        *items = item;
    }
    return (string_list){.items = items, .count = items ? 1 : 0};
}
