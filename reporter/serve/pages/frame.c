#include "reporter/serve/pages/frame.h"

#include <string.h>

#include "common/profile/services.h"
#include "common/util/text.h"
#include "reporter/hunt/wording.h"
#include "reporter/serve/night_files.h"
#include "reporter/serve/pages/address.h"

enum {
    MOST_CHOICES = 1000,
    MOST_NAMED = 3,
    MOST_GAPS_SHOWN = 10,
};

struct choices {
    struct value services;
    struct value hosts;
    struct value labels;
};

static void append_names(struct buffer *text, const char *lead, string_list names,
                         const char *plural)
{
    if (names.count > MOST_NAMED) {
        buffer_printf(text, "%s%s %s", lead, text_grouped(names.count).text, plural);
        return;
    }
    for (size_t i = 0; i < names.count; i++) {
        buffer_printf(text, "%s%s", i ? wording_list_separator(i, names.count) : lead,
                      names.items[i]);
    }
}

const char *frame_describe(struct serve_page *page, const struct selection *selection)
{
    CLEANUP(buffer_release) struct buffer text = {0};

    buffer_append_text(&text, selection->services.count ? "" : "all services");
    append_names(&text, "", selection->services, "services");
    if (selection->since_ns) {
        buffer_printf(&text, ", from %s", address_time(page, selection->since_ns));
    }
    if (selection->until_ns) {
        buffer_printf(&text, "%s before %s", selection->since_ns ? " until just" : ",",
                      address_time(page, selection->until_ns));
    }
    append_names(&text, ", on ", selection->hosts, "hosts");
    append_names(&text, ", with ", selection->labels, "labels");
    return document_copy(&page->document, &text);
}

static void add_site_links(struct serve_page *page)
{
    static const char *const views[][2] = {
        {"", "Overview"},           {"compare", "Compare"}, {"c2c", "Cache lines"},
        {"functions", "Functions"}, {"mem", "Memory"},      {"report", "Events"},
    };
    struct document *document = &page->document;

    document->page.site = value_empty_list();
    for (size_t i = 0; i < LENGTH_OF(views); i++) {
        bool is_here = strcmp(page->request->path + 1, views[i][0]) == 0;

        document_append(
            document, &document->page.site,
            document_link(document, value_text(views[i][1]),
                          is_here ? NULL : address_of(page, views[i][0], &page->selection)));
    }
    if (page->site->nightly) {
        document_append(document, &document->page.site,
                        document_link(document, value_text("Nights"),
                                      address_of(page, &NIGHT_FILES_PATH[1], NULL)));
    }
}

/* Whether the pair is new, and there is room to offer it. */
static bool is_new_choice(struct document *document, struct row_set *seen, string_id first,
                          string_id second)
{
    size_t count = seen->count;

    if (count == MOST_CHOICES) {
        return false;
    }
    document->failed |= !row_set_upsert(seen, (uint64_t[]){first, second});
    return seen->count > count;
}

static struct choices list_choices(struct document *document, const struct serve_data *data)
{
    CLEANUP(row_set_release) struct row_set seen = row_set_empty(2, 2);
    struct choices choices = {value_empty_list(), value_empty_list(), value_empty_list()};
    const struct profile *profile = data->profile;
    const struct coverage *coverage = &data->findings.coverage;
    const struct service_row *services = profile_rows(profile, TABLE_SERVICES);
    const struct label_row *labels = profile_rows(profile, TABLE_LABELS);

    for (size_t i = 0; i < profile_count(profile, TABLE_SERVICES); i++) {
        const char *name = profile_text(profile, services[i].name);

        if (is_new_choice(document, &seen, services[i].name, 0) && !services_key_is_joint(name)) {
            document_append(document, &choices.services, value_text(name));
        }
    }
    row_set_clear(&seen);
    for (size_t i = 0; i < profile_count(profile, TABLE_LABELS); i++) {
        if (is_new_choice(document, &seen, labels[i].name, labels[i].value)) {
            document_append(document, &choices.labels,
                            DOCUMENT_TEXT(document, "%s=%s", profile_text(profile, labels[i].name),
                                          profile_text(profile, labels[i].value)));
        }
    }
    for (size_t i = 0; i < min_u64(coverage->hosts.count, MOST_CHOICES); i++) {
        document_append(document, &choices.hosts, value_text(coverage->hosts.items[i].name));
    }
    return choices;
}

static bool is_among(const struct form_field *fields, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(fields[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* A parameter that was given several times has a field for each, and any other one is sent on. */
static void add_form(struct serve_page *page, struct choices choices)
{
    const struct form_field all[] = {
        {"Service", "service", .hint = "all", .choices = choices.services},
        {"Since", "since", .hint = "2026-01-31, 7d"},
        {"Until", "until", .hint = "now"},
        {"Host", "host", .hint = "web-*", .choices = choices.hosts},
        {"Label", "label", .hint = "name=value", .choices = choices.labels},
        {"Build", "build", .hint = "a build-id's start"},
        {"Old side: since", "old-since", .hint = "as the new side", .starts_row = true},
        {"Old side: until", "old-until", .hint = "as the new side"},
        {"Old side: host", "old-host", .choices = choices.hosts},
        {"Old side: label", "old-label", .choices = choices.labels},
        {"Old side: build", "old-build", .hint = "a build-id's start"},
    };
    const size_t on_every_page = 5;
    const struct serve_request *request = page->request;
    size_t shown = strcmp(request->path, "/compare") == 0 ? LENGTH_OF(all) : on_every_page;
    struct form_field *fields =
        document_alloc(&page->document, shown + request->parameters.count, sizeof(*fields));
    size_t count = 0;

    for (size_t i = 0; fields && i < shown; i++) {
        size_t first = count;

        for (size_t j = 0; j < request->parameters.count; j++) {
            if (*request->parameters.items[j].value &&
                strcmp(request->parameters.items[j].name, all[i].name) == 0) {
                fields[count] = all[i];
                fields[count].starts_row &= count == first;
                fields[count++].value = request->parameters.items[j].value;
            }
        }
        if (count == first) {
            bool is_default = strcmp(all[i].name, "since") == 0 && page->selection.since_ns;

            fields[count] = all[i];
            fields[count++].value =
                is_default ? address_time(page, page->selection.since_ns) : NULL;
        }
    }
    for (size_t j = 0; fields && j < request->parameters.count; j++) {
        const struct serve_parameter *parameter = &request->parameters.items[j];

        if (!is_among(all, shown, parameter->name)) {
            fields[count++] =
                (struct form_field){.name = parameter->name, .value = parameter->value};
        }
    }
    document_add_form(&page->document, &page->document.root,
                      (struct page_form){fields, count, "Show"});
}

/* This page with another selection, and its other parameters as they are. */
static struct value link_here(struct serve_page *page, const char *words,
                              const struct selection *selection)
{
    const char *address = address_of(page, page->request->path + 1, selection);

    for (size_t i = 0; i < page->request->parameters.count; i++) {
        const struct serve_parameter *parameter = &page->request->parameters.items[i];

        if (!serve_route_selects(parameter->name) && strcmp(parameter->name, "double-cl") != 0) {
            address = address_with(page, address, parameter->name, parameter->value);
        }
    }
    return document_link(&page->document, value_text(words), address);
}

/* Each range ends where this one does, or else with the newest recording. */
static void add_ranges(struct serve_page *page, struct section *links,
                       const struct serve_data *data)
{
    static const struct {
        const char *words;
        uint64_t days;
    } ranges[] = {{"last day", 1}, {"7 days", 7}, {"30 days", 30}};
    struct document *document = &page->document;
    struct selection selection = page->selection;
    uint64_t last_ns =
        data && data->findings.coverage.last_ns ? data->findings.coverage.last_ns : timestamp_now();
    uint64_t end_ns = selection.until_ns ? selection.until_ns : serve_day_of(last_ns) + NS_PER_DAY;
    struct value list = value_empty_list();

    for (size_t i = 0; i < LENGTH_OF(ranges); i++) {
        selection.since_ns = end_ns - min_u64(end_ns, ranges[i].days * NS_PER_DAY);
        document_append(document, &list, link_here(page, ranges[i].words, &selection));
    }
    selection.since_ns = 0;
    selection.until_ns = 0;
    document_append(document, &list, link_here(page, "all time", &selection));
    selection = (struct selection){.since_ns = page->selection.since_ns,
                                   .until_ns = page->selection.until_ns};
    bool is_group = page->selection.hosts.count || page->selection.labels.count;
    /* The whole fleet leaves no rest to compare with. */
    if ((page->selection.services.count || is_group) &&
        !serve_request_value(page->request, "against")) {
        document_append(document, &list, link_here(page, "the whole fleet", &selection));
    }
    document_add_fact(document, links, "Show", NULL, list);
}

static void add_warnings(struct serve_page *page, const struct serve_data *data)
{
    struct document *document = &page->document;
    const struct coverage *coverage = &data->findings.coverage;
    const string_list *gaps = &data->gaps.lines;

    for (size_t i = 0; i < min_u64(gaps->count, MOST_GAPS_SHOWN); i++) {
        document_add_paragraph(document, &document->root, STYLE(.tone = TONE_BAD),
                               "Missing from this page: %s", gaps->items[i]);
    }
    if (gaps->count > MOST_GAPS_SHOWN) {
        document_add_paragraph(document, &document->root, STYLE(.tone = TONE_BAD),
                               "And %zu more, which the JSON lists.",
                               gaps->count - MOST_GAPS_SHOWN);
    }
    if (coverage->simulated_recordings > 0) {
        document_add_paragraph(document, &document->root, STYLE(.tone = TONE_WARNING),
                               "Simulated data, not measured.");
    }
    /* A build narrows the time by itself. */
    if (page->site->is_cluster && !page->selection.until_ns &&
        !serve_request_value(page->request, "build") && coverage->last_ns &&
        coverage->last_ns + NS_PER_DAY < timestamp_now()) {
        document_add_paragraph(document, &document->root, STYLE(.tone = TONE_WARNING),
                               "Nothing has been recorded here since %s.",
                               timestamp_format(coverage->last_ns).text);
    }
}

static const char *name_finding_options(struct serve_page *page)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    const string_list *paths = &page->site->suppression_paths;

    buffer_append_text(&text, page->span == SPAN_DOUBLE ? "--double-cl" : "");
    for (size_t i = 0; i < paths->count; i++) {
        buffer_append_text(&text, text.size ? " " : "");
        text_append_command_line(&text,
                                 (const char *const[]){"--suppressions", paths->items[i], NULL});
    }
    return document_copy(&page->document, &text);
}

struct section *frame_add(struct serve_page *page, const char *title, const struct serve_data *data)
{
    struct document *document = &page->document;

    page->has_frame = true;
    document->title = document_printf(document, "hitmap: %s", title);
    document->origin.sources =
        page->site->name_sources(page->site->context, document, &page->selection);
    document->origin.finding_options = name_finding_options(page);
    add_site_links(page);
    add_form(page, data ? list_choices(document, data) : (struct choices){0});

    struct section *links =
        document_add_facts(document, &document->root, STYLE(.only = FORMAT_HTML));
    add_ranges(page, links, data);
    if (data) {
        add_warnings(page, data);
    }
    return links;
}

void frame_add_downloads(struct serve_page *page, struct section *links, const char *address)
{
    const struct value formats[] = {address_download(page, address, "json", "JSON"),
                                    address_download(page, address, "csv", "CSV")};

    document_add_fact(&page->document, links, "Download", NULL,
                      document_list(&page->document, formats, LENGTH_OF(formats)));
}
