/* The front page, and each service's: who loses most, what is new, and what cannot be seen. */
#include <string.h>

#include "common/util/text.h"
#include "reporter/diff/view.h"
#include "reporter/hunt/wording.h"
#include "reporter/model/suggestion.h"
#include "reporter/serve/pages/address.h"
#include "reporter/serve/pages/frame.h"
#include "reporter/serve/pages/label_groups.h"
#include "reporter/serve/pages/pages.h"
#include "reporter/serve/recent.h"
#include "reporter/serve/service_losses.h"

#define ALL_FINDINGS_TOP "5000"

static const char *describe_sight(const struct service_loss *loss)
{
    if (!loss->could_show) {
        return "no usable memory samples";
    }
    return loss->is_unjudged ? "much was not judged" : "";
}

static void add_service_row(struct serve_page *page, struct table *table,
                            const struct service_loss *loss)
{
    struct document *document = &page->document;
    struct selection own = page->selection;
    const struct value unknown = value_unknown();
    size_t false_sharing = loss->findings[VERDICT_FALSE_SHARING] + loss->findings[VERDICT_MIXED];

    own.services = address_list_of(page, address_literal(page, loss->name));
    document_add_row(
        document, table,
        (struct value[]){
            document_link(document, value_text(loss->name), address_of(page, "", &own)),
            value_real(loss->cores, 2),
            value_percent(100 * loss->cpu_share, 1),
            loss->is_measured ? value_percent(100 * loss->share, 1) : unknown,
            loss->could_show ? value_count(false_sharing) : unknown,
            loss->could_show ? value_count(loss->findings[VERDICT_TRUE_SHARING]) : unknown,
            loss->costliest ? document_link(document, value_text(loss->costliest->object),
                                            hunt_link_to(document, address_of_findings(page, &own),
                                                         loss->costliest->id.text))
                            : value_absent(),
            value_text(describe_sight(loss)),
        });
}

static void add_services(struct serve_page *page, const struct findings *findings)
{
    static const struct table_column columns[] = {
        {.title = "Service", .flags = COLUMN_LEFT, .max_width = 40},
        {.title = "Cores lost", .flags = COLUMN_BAR},
        {.title = "Of its CPU"},
        {.title = "Share"},
        {.title = "False", .group = "Sharing"},
        {.title = "True", .group = "Sharing"},
        {.title = "Costliest", .flags = COLUMN_LEFT, .max_width = 40},
        {.title = "Note", .flags = COLUMN_LEFT},
    };
    struct document *document = &page->document;
    AUTO_ARRAY service_losses losses = {0};
    struct table_shape shape = SHAPE(columns, 0);
    bool has_notes = false;

    document->failed |= !service_losses_list(findings, &losses);
    for (size_t i = 0; i < losses.count; i++) {
        has_notes |= *describe_sight(&losses.items[i]) != '\0';
    }
    shape.column_count -= has_notes ? 0 : 1;

    struct section *group =
        hunt_add_part(document, &document->root, STYLE(.title = "Services", .anchor = "services"));
    struct table *table = document_add_table(document, group, NO_STYLE, shape);
    for (size_t i = 0; i < losses.count; i++) {
        add_service_row(page, table, &losses.items[i]);
    }
    suggestion_add_legend(
        document, group,
        "Cores lost adds up what fixing each of a service's sharing findings would save: at most "
        "that much where it is measured, and about that much on the timer. "
        "Of its CPU is the same, as a part of the service's CPU time; a dash means that no CPU "
        "time was recorded. "
        "Share is of all the measured contention on this page. False counts mixed findings too.");
}

static void add_changes(struct serve_page *page, const struct recent_changes *recent)
{
    CLEANUP(row_set_release) struct row_set none = row_set_empty(1, 1);
    struct document *document = &page->document;
    const struct selection *old = &recent->selections[SIDE_OLD];
    const struct selection *new = &recent->selections[SIDE_NEW];

    if (recent->obstacle) {
        document_add_paragraph(document,
                               hunt_add_part(document, &document->root,
                                             STYLE(.title = "What is new", .anchor = "changes")),
                               NO_STYLE, "Nothing was compared: %s.", recent->obstacle);
        return;
    }
    document->origin.compared =
        document_printf(document, "%s --baseline %s..%s",
                        page->site->name_sources(page->site->context, document, new),
                        address_time(page, old->since_ns), address_time(page, old->until_ns));

    struct section *group = diff_add_changes(
        document, &document->root, &recent->changes,
        &(struct diff_view_options){
            .format = FORMAT_HTML,
            .title = document_printf(document, "What is new since %s",
                                     address_time(page, new->since_ns)),
            .changed_only = true,
            .explained = &none,
            .links = {address_of_findings(page, old), address_of_findings(page, &page->selection)},
        });
    const char *whole = address_with_old_side(page, address_of(page, "compare", new), old);
    const char *before =
        document_printf(document, "%s until just before %s", address_time(page, old->since_ns),
                        address_time(page, old->until_ns));
    document_add_fact(document, document_add_facts(document, group, NO_STYLE), "Compared with",
                      NULL, document_link(document, value_text(before), whole));
}

static bool read_list_options(struct serve_page *page, struct hunt_options *options,
                              struct error *error)
{
    const char *wanted = serve_request_value(page->request, "verdict");

    *options = (struct hunt_options){
        .format = FORMAT_HTML,
        .all = serve_request_has_flag(page->request, "all"),
        .links = address_of_findings(page, &page->selection),
    };
    for (enum verdict verdict = 0; wanted && verdict < VERDICT_COUNT; verdict++) {
        options->verdicts |= strcmp(wanted, verdict_name(verdict)) == 0 ? 1U << verdict : 0;
    }
    if (wanted && !options->verdicts) {
        return failure_usage(error,
                             "verdict: '%.100s' is not one of: false-sharing, true-sharing, mixed, "
                             "single-thread, unclear",
                             wanted);
    }
    if (!serve_page_read_number(page, "top", &options->top, error)) {
        return false;
    }
    page->choice.count = options->top;
    page->needs_every_finding =
        (options->all && !options->top) || options->verdicts >= 1U << (VERDICT_MIXED + 1);
    return true;
}

static void add_list_links(struct serve_page *page, struct section *links)
{
    struct document *document = &page->document;
    const char *here = address_of(page, "", &page->selection);
    const char *all =
        address_with(page, address_with(page, here, "all", "1"), "top", ALL_FINDINGS_TOP);
    struct value list = value_empty_list();

    for (enum verdict verdict = 0; verdict <= VERDICT_MIXED; verdict++) {
        const char *address = address_with(page, here, "verdict", verdict_name(verdict));

        document_append(document, &list,
                        document_link(document, value_text(wording_verdict(verdict)),
                                      document_printf(document, "%s#findings", address)));
    }
    document_append(document, &list,
                    document_link(document, value_text("minor ones too"),
                                  document_printf(document, "%s#findings", all)));
    document_add_fact(document, links, "Findings", NULL, list);
}

/* Returns how many there are. */
static size_t add_quiet_hosts(struct serve_page *page, const struct serve_data *data,
                              const struct recent_changes *recent)
{
    static const struct table_column columns[] = {
        {.title = "Host", .flags = COLUMN_LEFT},
        {.title = "Last recording", .flags = COLUMN_LEFT},
    };
    struct document *document = &page->document;
    AUTO_ARRAY quiet_hosts hosts = {0};

    document->failed |=
        !recent_list_quiet_hosts(data, recent, data->findings.coverage.last_ns, &hosts);
    if (hosts.count == 0) {
        return 0;
    }
    const char *title =
        document_printf(document, "Quiet hosts (%s)", text_grouped(hosts.count).text);
    struct section *group =
        hunt_add_part(document, &document->root, STYLE(.title = title, .anchor = "quiet-hosts"));
    document_add_paragraph(document, group, NO_STYLE,
                           "Their last recording here is a day or more older than the newest.");

    struct table *table = document_add_table(document, group, NO_STYLE, SHAPE(columns, 0));
    for (size_t i = 0; i < hosts.count; i++) {
        document_add_row(document, table,
                         (struct value[]){value_text(hosts.items[i].name),
                                          document_time(document, hosts.items[i].last_seen_ns)});
    }
    return hosts.count;
}

/* The hosts of a shard that is down are not quiet, but unknown. */
static void add_hosts(struct serve_page *page, struct section *links, const struct serve_data *data,
                      const struct recent_changes *recent)
{
    const struct coverage *coverage = &data->findings.coverage;
    struct document *document = &page->document;
    struct value list = value_empty_list();

    document_append(document, &list,
                    DOCUMENT_TEXT(document, "%s seen", text_grouped(coverage->hosts.count).text));
    document_append(
        document, &list,
        document_link(document,
                      DOCUMENT_TEXT(document, "%s blind", text_grouped(coverage->blind_hosts).text),
                      coverage->blind_hosts ? "#coverage" : NULL));
    if (!page->site->is_cluster || !page->is_partial) {
        size_t quiet = add_quiet_hosts(page, data, recent);

        document_append(document, &list,
                        document_link(document,
                                      DOCUMENT_TEXT(document, "%s quiet", text_grouped(quiet).text),
                                      "#quiet-hosts"));
    }
    document_add_fact(document, links, "Hosts", NULL, list);
}

bool pages_fill_overview(struct serve_page *page, struct error *error)
{
    CLEANUP(recent_changes_release) struct recent_changes recent = {0};
    struct document *document = &page->document;
    const string_list *services = &page->selection.services;
    struct hunt_options options;
    struct serve_data *data;

    if (!read_list_options(page, &options, error) ||
        !serve_page_load_findings(page, &page->selection, &data, error) ||
        !serve_page_require_recordings(page, data, error) ||
        !recent_changes_find(page, data, &recent, error)) {
        return false;
    }
    struct section *links =
        frame_add(page, services->count == 1 ? services->items[0] : "the fleet", data);
    add_list_links(page, links);
    frame_add_downloads(page, links, address_of(page, "api/hunt", &page->selection));
    document_add_fact(
        document, links, "Changes", NULL,
        document_link(
            document,
            value_text(recent.obstacle ? "not known" : diff_headline(document, &recent.changes)),
            "#changes"));
    add_services(page, &data->findings);
    add_changes(page, &recent);
    (void)hunt_add_findings(document, &document->root, &data->findings, &options);
    label_groups_add(page, data);
    add_hosts(page, links, data, &recent);
    hunt_add_coverage(document, &document->root, &data->findings, NULL);
    return true;
}
