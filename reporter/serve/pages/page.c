#include "reporter/serve/pages/page.h"

#include <string.h>

#include "common/profile/label.h"
#include "common/util/text.h"
#include "reporter/serve/pages/frame.h"

static bool read_time(struct serve_page *page, const char *name, uint64_t *time_ns,
                      struct error *error)
{
    const char *text = serve_request_value(page->request, name);

    return !text || timestamp_parse(text, timestamp_now(), time_ns, error) ||
           failure_within(error, "%s", name);
}

/* A form sends its empty fields too, and those select nothing. */
static string_list read_list(struct serve_page *page, const char *name)
{
    const struct serve_request *request = page->request;
    string_list list = {
        .items = document_alloc(&page->document, request->parameters.count, sizeof(*list.items))};

    for (size_t i = 0; list.items && i < request->parameters.count; i++) {
        const struct serve_parameter *parameter = &request->parameters.items[i];

        if (*parameter->value && strcmp(parameter->name, name) == 0) {
            list.items[list.count++] = parameter->value;
        }
    }
    return list;
}

bool serve_page_read_selection(struct serve_page *page, const char *prefix,
                               struct selection *selection, struct error *error)
{
    struct document *document = &page->document;
    const char *since = document_printf(document, "%ssince", prefix);
    const char *until = document_printf(document, "%suntil", prefix);
    const char *label = document_printf(document, "%slabel", prefix);

    *selection = (struct selection){
        .hosts = read_list(page, document_printf(document, "%shost", prefix)),
        .labels = read_list(page, label),
        .services = read_list(page, "service"),
    };
    if (!document_check(document, error) || !read_time(page, since, &selection->since_ns, error) ||
        !read_time(page, until, &selection->until_ns, error) ||
        !labels_validate(&selection->labels, label, error)) {
        return false;
    }
    return !serve_request_value(page->request, until) ||
           selection->since_ns < selection->until_ns ||
           failure_usage(error, "%s must be earlier than %s", since, until);
}

bool serve_page_read_number(const struct serve_page *page, const char *name, uint64_t *number,
                            struct error *error)
{
    const char *text = serve_request_value(page->request, name);

    return !text || text_parse_u64(text, number) ||
           failure_usage(error, "%s: '%.100s' is not a whole number", name, text);
}

static bool read_format(struct serve_page *page, struct error *error)
{
    const char *name = serve_request_value(page->request, "format");

    if (name && strcmp(name, "json") == 0) {
        page->format = FORMAT_JSON;
    } else if (name && strcmp(name, "csv") == 0) {
        page->format = FORMAT_CSV;
    } else if (name && strcmp(name, "html") != 0) {
        return failure_usage(error, "format: '%.100s' is not one of: html, json, csv", name);
    }
    return true;
}

/* Whole days, which the shards answer from their roll-ups. */
static bool choose_recent_days(struct serve_page *page, struct error *error)
{
    struct selection recent = {.since_ns = serve_day_of(timestamp_now()) - NS_PER_DAY};
    struct serve_data *data;

    page->selection.since_ns = recent.since_ns;
    /* Alerts must see that nothing has come lately. */
    if (page->route->write_metrics) {
        return true;
    }
    if (!serve_page_load(page, &recent, (struct serve_needs){0}, &data, error)) {
        return false;
    }
    if (serve_data_is_empty(data) && data->gaps.lines.count == 0) {
        struct selection earlier = {.until_ns = recent.since_ns};

        if (!serve_page_load(page, &earlier, (struct serve_needs){0}, &data, error)) {
            return false;
        }
        uint64_t last_day_ns = serve_day_of(data->findings.coverage.last_ns);
        page->selection.since_ns = last_day_ns - min_u64(last_day_ns, NS_PER_DAY);
    }
    serve_data_release(data);
    return true;
}

bool serve_page_open(struct serve_page *page, struct error *error)
{
    bool has_time =
        serve_request_value(page->request, "since") || serve_request_value(page->request, "until");

    page->started_ns = timestamp_monotonic();
    page->format = FORMAT_HTML;
    page->span = serve_request_has_flag(page->request, "double-cl") ? SPAN_DOUBLE : SPAN_SINGLE;
    page->choice.span = page->span;
    page->keys = row_set_empty(1, 1);
    return read_format(page, error) &&
           serve_page_read_selection(page, "", &page->selection, error) &&
           (has_time || !page->site->is_cluster || choose_recent_days(page, error));
}

void serve_data_release(struct serve_data *data)
{
    findings_release(&data->findings);
    profile_free(TAKE(data->profile));
    gaps_release(&data->gaps);
}

void serve_page_release(struct serve_page *page)
{
    for (struct serve_data *data = page->loaded; data; data = data->next) {
        serve_data_release(data);
    }
    gaps_release(&page->gaps);
    row_set_release(&page->keys);
    document_release(&page->document);
}

static bool add_data(struct serve_page *page, struct serve_data **data, struct error *error)
{
    *data = document_alloc(&page->document, 1, sizeof(**data));
    if (!*data) {
        return failure_memory(error);
    }
    (*data)->next = page->loaded;
    page->loaded = *data;
    return true;
}

static bool read_profile(struct serve_page *page, const struct selection *selection,
                         struct serve_needs needs, struct serve_data *data, struct error *error)
{
    bool is_read =
        page->site->load(page->site->context, selection, needs, &data->profile, &data->gaps, error);

    page->is_partial |= data->gaps.lines.count > 0;
    return is_read;
}

bool serve_page_load(struct serve_page *page, const struct selection *selection,
                     struct serve_needs needs, struct serve_data **data, struct error *error)
{
    return add_data(page, data, error) && read_profile(page, selection, needs, *data, error) &&
           coverage_measure((*data)->profile, &(*data)->findings.coverage, error);
}

static bool read_findings(struct serve_page *page, const struct selection *selection,
                          struct serve_data *data, struct error *error)
{
    const struct serve_needs needs = {
        .needs = findings_needs(page->span),
        .leading = page->needs_every_finding ? NULL : &page->choice,
        .keys = &page->keys,
    };

    if (!read_profile(page, selection, needs, data, error) ||
        !findings_build(data->profile, page->span, &data->findings, error)) {
        return false;
    }
    suppressions_apply(page->site->suppressions, &data->findings);
    data->known_keys = page->keys.count;
    return true;
}

bool serve_page_load_findings(struct serve_page *page, const struct selection *selection,
                              struct serve_data **data, struct error *error)
{
    return add_data(page, data, error) && read_findings(page, selection, *data, error);
}

bool serve_page_catch_up(struct serve_page *page, const struct selection *selection,
                         struct serve_data *data, struct error *error)
{
    if (!data->profile->has_only_leading || data->known_keys == page->keys.count) {
        return true;
    }
    serve_data_release(data);
    return read_findings(page, selection, data, error);
}

bool serve_page_require_recordings(struct serve_page *page, const struct serve_data *data,
                                   struct error *error)
{
    if (!serve_data_is_empty(data)) {
        return true;
    }
    if (data->gaps.lines.count > 0) {
        return failure(error, "no recording of this selection could be read: %s",
                       data->gaps.lines.items[0]);
    }
    page->is_not_found = true;
    return failure(error, "no recording is in this selection, so nothing is known about it");
}

bool serve_page_has_time(const struct serve_page *page)
{
    return timestamp_monotonic() - page->started_ns < page->site->query_time_ns / 3;
}

void serve_page_show_failure(struct serve_page *page, const char *message)
{
    if (!page->has_frame) {
        frame_add(page, "no answer", NULL);
    }
    document_add_paragraph(&page->document, &page->document.root,
                           STYLE(.tone = TONE_BAD, .anchor = "failure"),
                           "This cannot be shown: %s.", message);
}
