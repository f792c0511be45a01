#include "reporter/hunt/view.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "reporter/hunt/detail.h"
#include "reporter/hunt/finding_row.h"
#include "reporter/hunt/listing.h"
#include "reporter/hunt/wording.h"
#include "reporter/hunt/worth.h"
#include "reporter/model/suggestion.h"

#define WORTH_LEGEND                                                                              \
    " Hosts are those where it was contended, of those that ran its program. Worth, where it is " \
    "known, is the part of its services' CPU time that a fix would save."
#define MEASURED_LEGEND                                                                           \
    "Share is of the latency of all contended loads in this report, and not of run time. Remote " \
    "is the part of its loads that came from another node." WORTH_LEGEND
#define INFERRED_LEGEND \
    "CPU time is a part of all that the timer sampled in this report." WORTH_LEGEND

struct section *hunt_add_part(struct document *document, struct section *parent,
                              struct section_style style)
{
    return document_add_group(document, document_add_group(document, parent, style),
                              STYLE(.flags = SECTION_INDENTED));
}

const char *hunt_link_to(struct document *document, struct finding_links links, const char *id)
{
    return links.before ? document_printf(document, "%s%s%s", links.before, id, links.after) : NULL;
}

static const struct table_column measured_columns[] = {
    {.title = "#"},
    {.title = "Share", .flags = COLUMN_BAR},
    {.title = "Verdict", .flags = COLUMN_LEFT},
    {.title = "Object", .flags = COLUMN_LEFT, .max_width = 48},
    {.title = "Binary", .flags = COLUMN_LEFT, .max_width = 24},
    {.title = "Hosts"},
    {.title = "Loads"},
    {.title = "Remote"},
    {.title = "Id", .flags = COLUMN_LEFT},
    {.title = "Worth"},
};

static const struct table_column inferred_columns[] = {
    {.title = "#"},
    {.title = "CPU time", .flags = COLUMN_BAR},
    {.title = "Verdict", .flags = COLUMN_LEFT},
    {.title = "Object", .flags = COLUMN_LEFT, .max_width = 48},
    {.title = "Binary", .flags = COLUMN_LEFT, .max_width = 24},
    {.title = "Hosts"},
    {.title = "Stalls"},
    {.title = "Evidence", .flags = COLUMN_LEFT},
    {.title = "Id", .flags = COLUMN_LEFT},
    {.title = "Worth"},
};

static struct table_row *add_list_row(struct document *document, struct table *table,
                                      const struct findings *findings,
                                      const struct finding *finding, size_t rank)
{
    const char *hosts = document_printf(document, "%zu/%zu", finding->host_count,
                                        finding_hosts_seen(findings, finding));
    const char *worth = worth_share_words(document, finding);

    return document_add_toned_row(
        document, table, finding_is_sharing(finding) ? TONE_PLAIN : TONE_FAINT,
        (struct value[]){
            value_count(rank),
            document_shown(document, value_percent(100 * finding->share, 1),
                           wording_percent(document, finding->share)),
            wording_verdict_value(document, finding->conclusion.verdict),
            value_text(finding->object),
            value_text(finding->dso),
            document_shown(document, value_count(finding->host_count), hosts),
            value_count(finding->contention),
            finding->evidence == EVIDENCE_INFERRED
                ? value_text("inferred")
                : value_share((double)finding->remote_contention, (double)finding->contention, 0),
            value_text(finding->id.text),
            worth
                ? document_shown(document, value_percent(100 * finding->worth.cpu_share, 1), worth)
                : value_unknown(),
        });
}

/* It has the last column only if some finding's worth is known. */
static struct table_shape list_shape(const listing *list, bool inferred)
{
    struct table_shape shape = inferred ? SHAPE(inferred_columns, 0) : SHAPE(measured_columns, 0);

    for (size_t i = 0; i < list->count; i++) {
        if (!isnan(list->items[i].finding->worth.cpu_share)) {
            return shape;
        }
    }
    shape.column_count--;
    return shape;
}

static struct section_style finding_style(struct document *document, const struct finding *finding,
                                          const char *number)
{
    return STYLE(.title = document_printf(
                     document, "%s%s: %s%s", number, wording_title(document, finding),
                     wording_verdict(finding->conclusion.verdict),
                     finding->evidence == EVIDENCE_INFERRED ? " (inferred)" : ""),
                 .flags = SECTION_INDENTED, .only = FOR_PEOPLE,
                 .tone = wording_verdict_tone(finding->conclusion.verdict),
                 .anchor = finding->id.text);
}

static void add_lists(struct document *document, struct section *group,
                      const struct findings *findings, const listing *list,
                      const struct hunt_options *options)
{
    const struct listing_room *room = listing_room_in(options->format);
    struct table *table = NULL;

    for (size_t i = 0; i < list->count; i++) {
        const struct finding *finding = list->items[i].finding;
        bool inferred = finding->evidence == EVIDENCE_INFERRED;

        if (i == 0 ||
            (!room->details_in_rows && finding->evidence != list->items[i - 1].finding->evidence)) {
            const char *title = "Inferred from timer samples, by share of CPU time";

            table = document_add_table(document, group, STYLE(.title = inferred ? title : NULL),
                                       list_shape(list, inferred));
        }
        struct table_row *row =
            add_list_row(document, table, findings, finding, list->items[i].rank);
        if (row) {
            row->link = hunt_link_to(document, options->links, finding->id.text);
        }
        if (i + 1 == list->count || finding->evidence != list->items[i + 1].finding->evidence) {
            suggestion_add_legend(document, group, inferred ? INFERRED_LEGEND : MEASURED_LEGEND);
        }
        if (!row || !list->items[i].explained) {
            continue;
        }
        if (room->details_in_rows) {
            struct section *detail =
                document_detached_group(document, finding_style(document, finding, ""));

            detail_add(document, detail, findings, finding, DETAIL_PAGE);
            row->detail = detail;
        } else {
            row->link = document_printf(document, "#%s", finding->id.text);
        }
    }
}

static size_t add_remainder(struct document *document, struct section *group,
                            const struct findings *findings, const listing *list)
{
    CLEANUP(buffer_release) struct buffer verdicts = {0};
    size_t counts[VERDICT_COUNT];
    size_t total = hunt_count_added_up(findings);
    double share = findings->left_out.share;

    memcpy(counts, findings->left_out.counts, sizeof(counts));
    for (size_t i = 0, next = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        if (next < list->count && list->items[next].finding == finding) {
            next++;
        } else if (!finding->suppressed_by) {
            counts[finding->conclusion.verdict]++;
            total++;
            share += finding->evidence == EVIDENCE_MEASURED ? finding->share : 0;
        }
    }
    if (total == 0) {
        return 0;
    }
    wording_append_verdict_counts(counts, &verdicts);
    const char *sentence = document_printf(
        document, "Not listed: %s%s (%s).", wording_counted(document, total, "finding"),
        share > 0
            ? document_printf(document, " with %s of the cost", wording_percent(document, share))
            : "",
        document_copy(document, &verdicts));
    suggestion_add(document, group, 0, sentence, "hunt", "--all");
    return total;
}

static void add_suppressed(struct document *document, struct section *parent,
                           const struct findings *findings, const struct hunt_options *options)
{
    static const struct table_column columns[] = {
        {.title = "Id", .key = "id", .flags = COLUMN_LEFT},
        {.title = "Share"},
        {.key = "share"},
        {.title = "Verdict", .key = "verdict", .flags = COLUMN_LEFT},
        {.title = "Object", .key = "object", .flags = COLUMN_LEFT, .max_width = 48},
        {.key = "dso"},
        {.title = "Rule", .key = "rule", .flags = COLUMN_LEFT},
    };
    struct section_style style = {.title = "Suppressed", .key = "suppressed", .only = FORMAT_JSON};

    for (size_t i = 0; options->all && i < findings->count; i++) {
        style.only |= findings->items[i].suppressed_by ? FOR_PEOPLE : 0;
    }
    struct table *table = document_add_table(document, parent, style, SHAPE(columns, 0));
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        if (!finding->suppressed_by) {
            continue;
        }
        document_add_row(document, table,
                         (struct value[]){
                             value_text(finding->id.text),
                             value_percent(100 * finding->share, 1),
                             value_real(finding->share, 4),
                             wording_verdict_value(document, finding->conclusion.verdict),
                             value_text(finding->object),
                             value_text(finding->dso),
                             value_text(finding->suppressed_by),
                         });
    }
}

static void add_details(struct document *document, struct section *parent,
                        const struct findings *findings, const listing *list,
                        const struct listing_room *room)
{
    const struct finding *unexplained = NULL;
    size_t unexplained_count = 0;

    for (size_t i = 0; i < list->count; i++) {
        const struct finding *finding = list->items[i].finding;

        if (!list->items[i].explained) {
            unexplained = unexplained ? unexplained : finding;
            unexplained_count++;
        } else {
            const char *number = document_printf(document, "%zu. ", list->items[i].rank);
            struct section *detail =
                document_add_group(document, parent, finding_style(document, finding, number));

            detail_add(document, detail, findings, finding,
                       room->is_brief ? DETAIL_BRIEF : DETAIL_PAGE);
        }
    }
    if (document->origin.sources && unexplained) {
        suggestion_add(document, parent, 0,
                       document_printf(document,
                                       "Listed but not described: %s. Each can be, by its id.",
                                       wording_counted(document, unexplained_count, "finding")),
                       "hunt", document_printf(document, "--explain %s", unexplained->id.text));
    } else if (!document->origin.sources && list->count > 0) {
        document_add_paragraph(
            document, parent, STYLE(.only = FORMAT_TEXT, .tone = TONE_FAINT),
            "For all of a finding's lines, code, hosts and latencies, add --explain ID.");
    }
}

static size_t add_rows(struct document *document, struct section *parent,
                       const struct findings *findings, listing *list,
                       const struct hunt_options *options)
{
    size_t left_out = hunt_count_added_up(findings);

    document_add_paragraph(document, parent, STYLE(.key = "summary", .only = FORMAT_JSON), "%s",
                           hunt_headline(document, findings));
    document->failed |= !listing_choose_rows_that_fit(findings, options, list);

    struct table *table = finding_row_add_table(document, parent);
    for (size_t i = 0; i < list->count; i++) {
        if (options->limit_bytes && !list->items[i].fits) {
            left_out++;
        } else {
            finding_row_add(document, table, findings, list->items[i].finding,
                            listing_row_shape(list, i, options));
        }
    }
    return left_out;
}

size_t hunt_add_findings(struct document *document, struct section *parent,
                         const struct findings *findings, const struct hunt_options *options)
{
    const struct listing_room *room = listing_room_in(options->format);
    AUTO_ARRAY listing list = {0};

    assert(__builtin_popcount(options->format) == 1);
    document->failed |= !listing_choose(findings, options, &list);
    if (options->format & FOR_PROGRAMS) {
        size_t left_out = add_rows(document, parent, findings, &list, options);

        add_suppressed(document, parent, findings, options);
        return left_out;
    }
    struct section *group =
        hunt_add_part(document, parent, STYLE(.title = "Findings", .anchor = "findings"));
    document_add_paragraph(
        document, group, STYLE(.flags = SECTION_COMPACT), "%s%s", hunt_headline(document, findings),
        findings->span == SPAN_DOUBLE ? " Lines are taken in adjacent pairs." : "");
    add_lists(document, group, findings, &list, options);

    size_t left_out = add_remainder(document, group, findings, &list);
    add_suppressed(document, group, findings, options);
    if (!room->details_in_rows && !options->links.before) {
        add_details(document, room->is_brief ? parent : group, findings, &list, room);
    }
    return left_out;
}

void hunt_add_explanation(struct document *document, struct section *parent,
                          const struct findings *findings, const struct finding *finding,
                          const struct hunt_options *options)
{
    enum format format = options->format;

    if (format & FOR_PROGRAMS) {
        enum finding_row_depth depth = options->all && format == FORMAT_JSON
                                           ? FINDING_ROW_EVERY_HOST
                                           : listing_room_in(format)->row_depth;

        finding_row_add(document, finding_row_add_table(document, parent), findings, finding,
                        (struct finding_row_shape){.depth = depth});
    } else {
        detail_add(document,
                   document_add_group(document, parent, finding_style(document, finding, "")),
                   findings, finding, options->all ? DETAIL_EVERY_HOST : DETAIL_FULL);
    }
}
