#include "reporter/nightly/view.h"

#include <math.h>
#include <string.h>

#include "common/util/text.h"
#include "reporter/coverage/view.h"
#include "reporter/diff/view.h"
#include "reporter/hunt/view.h"
#include "reporter/hunt/wording.h"
#include "reporter/model/suggestion.h"
#include "reporter/nightly/index.h"
#include "reporter/nightly/left_out.h"

enum {
    TRENDS_IN_TEXT = 30,
    NIGHTS_IN_FIGURES = 7,
    MISSING_HOSTS_IN_TEXT = 20,
    TREND_NAME_COLUMNS = 4,
};

static bool has_level(const struct trend_point *point)
{
    return point->known && !isnan(point->level);
}

static const char *draw_sparkline(struct document *document, const struct trends *trends,
                                  const struct trend *trend)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t bar_count = LENGTH_OF(bars);
    CLEANUP(buffer_release) struct buffer text = {0};

    for (size_t age = trends->night_count; age-- > 0;) {
        const struct trend_point *point = &trend->points[age];

        if (!has_level(point)) {
            buffer_append_text(&text, "?");
        } else if (point->contention == 0) {
            buffer_append_text(&text, "·");
        } else {
            size_t height = (size_t)(point->level * (double)bar_count);

            buffer_append_text(&text, bars[min_u64(height, bar_count - 1)]);
        }
    }
    return document_copy(document, &text);
}

static struct table *add_trend_table(struct document *document, struct section *group,
                                     const struct trends *trends, size_t nights)
{
    size_t count = TREND_NAME_COLUMNS + nights;
    struct table_column *columns = document_alloc(document, count, sizeof(*columns));

    if (!columns) {
        return NULL;
    }
    columns[0] = (struct table_column){.title = "Object", .flags = COLUMN_LEFT, .max_width = 40};
    columns[1] = (struct table_column){.title = "Binary", .flags = COLUMN_LEFT, .max_width = 20};
    columns[2] = (struct table_column){.title = "Verdict", .flags = COLUMN_LEFT};
    columns[3] = (struct table_column){.title = "Trend", .flags = COLUMN_LEFT};
    for (size_t i = 0; i < nights; i++) {
        columns[TREND_NAME_COLUMNS + i].title = trends->days[nights - 1 - i] + strlen("YYYY-");
    }
    return document_add_table(document, group, NO_STYLE, (struct table_shape){columns, count, 0});
}

/* No command draws trends, but this one sets tonight's findings against the first night's. */
static const char *suggest_long_diff(struct document *document, const struct trends *trends,
                                     const char *options)
{
    return document_printf(document, "hitmap diff %s/" NIGHT_PROFILE_FILE " %s%s%s %s",
                           trends->days[trends->night_count - 1], document->origin.sources,
                           *document->origin.finding_options ? " " : "",
                           document->origin.finding_options, options);
}

static void add_command(struct document *document, struct section *group, const char *sentence,
                        const char *command)
{
    document_add_paragraph(document, group, STYLE(.only = FOR_PEOPLE, .tone = TONE_FAINT), "%s",
                           sentence);
    document_add_line(
        document,
        document_add_verbatim(document, group,
                              STYLE(.flags = SECTION_COMPACT | SECTION_INDENTED | SECTION_COMMAND,
                                    .only = FOR_PEOPLE)),
        "%s", command);
}

static void link_trend(struct document *document, const struct night *night,
                       const struct trend *trend, const struct row_set *explained,
                       struct table_row *row)
{
    if (row_set_find(explained, &trend->key)) {
        row->link = document_printf(document, "#%s", trend->id.text);
    } else if (trend->described_on) {
        row->link = document_printf(document, "../%s/" NIGHT_PAGE_FILE "#%s", trend->described_on,
                                    trend->id.text);
    }
    /* An old link to a finding that went before last night has nowhere else to lead. */
    if (!findings_find(night->findings, trend->key) &&
        !findings_find(&night->previous_findings, trend->key)) {
        row->anchor = trend->id.text;
    }
}

static void add_trends_for_readers(struct document *document, const struct night *night,
                                   enum format format, const struct row_set *explained)
{
    const struct trends *trends = &night->trends;
    size_t listed =
        min_u64(trends->list.count, format == FORMAT_TEXT ? TRENDS_IN_TEXT : LEFT_OUT_MOST_TRENDS);
    size_t nights = min_u64(trends->night_count, NIGHTS_IN_FIGURES);
    struct section *group =
        hunt_add_part(document, &document->root, STYLE(.title = "Trends", .anchor = "trends"));

    document_add_paragraph(
        document, group, STYLE(.flags = SECTION_COMPACT),
        "Cost per recorded second since %s, as a part of each finding's worst night. A dot "
        "is a night without it, and ? a night that could not have shown it.",
        trends->days[trends->night_count - 1]);

    struct table *table = add_trend_table(document, group, trends, nights);
    for (size_t i = 0; i < listed; i++) {
        const struct trend *trend = &trends->list.items[i];
        struct value cells[TREND_NAME_COLUMNS + NIGHTS_IN_FIGURES] = {
            value_text(trend->object),
            value_text(trend->dso),
            DOCUMENT_TEXT(document, "%s%s", wording_verdict(trend->verdict),
                          trend->evidence == EVIDENCE_INFERRED ? " (inferred)" : ""),
            value_text(draw_sparkline(document, trends, trend)),
        };

        for (size_t age = 0; age < nights; age++) {
            const struct trend_point *point = &trend->points[age];

            cells[TREND_NAME_COLUMNS + nights - 1 - age] =
                has_level(point) ? value_percent(100 * point->level, 0) : value_unknown();
        }
        struct table_row *row = document_add_row(document, table, cells);
        if (row) {
            link_trend(document, night, trend, explained, row);
        }
    }
    if (listed < trends->list.count) {
        add_command(document, group,
                    document_printf(
                        document, "Not listed: %s. To compare every finding with the first night:",
                        wording_counted(document, trends->list.count - listed, "cheaper trend")),
                    suggest_long_diff(document, trends, "--all"));
    }
}

static struct value record_point(struct document *document, const char *day,
                                 const struct trend_point *point)
{
    const struct member members[] = {
        {"day", value_text(day)},
        {"level", has_level(point) ? value_real(point->level, 3) : value_unknown()},
        {"share", point->known ? value_real(point->share, 4) : value_unknown()},
        {"samples", point->known ? value_count(point->contention) : value_unknown()},
        {"hosts", point->known ? value_count(point->hosts) : value_unknown()},
    };

    return OBJECT_OF(document, members);
}

static void add_trend_records(struct document *document, const struct trends *trends,
                              struct value *left_out)
{
    static const struct table_column columns[] = {
        {.key = "id"},      {.key = "dso"},      {.key = "object"},
        {.key = "verdict"}, {.key = "evidence"}, {.key = "nights"},
    };
    struct table *table =
        document_add_table(document, &document->root, STYLE(.key = "trends"), SHAPE(columns, 0));
    size_t listed = min_u64(trends->list.count, LEFT_OUT_MOST_TRENDS);

    left_out_note(document, left_out, "trends", trends->list.count - listed,
                  suggest_long_diff(document, trends, "--format json"));
    for (size_t i = 0; i < listed; i++) {
        const struct trend *trend = &trends->list.items[i];
        struct value nights[TREND_NIGHTS];

        for (size_t age = 0; age < trends->night_count; age++) {
            nights[trends->night_count - 1 - age] =
                record_point(document, trends->days[age], &trend->points[age]);
        }
        document_add_row(document, table,
                         (struct value[]){
                             value_text(trend->id.text),
                             value_text(trend->dso),
                             value_text(trend->object),
                             value_text(verdict_name(trend->verdict)),
                             value_text(finding_evidence_name(trend->evidence)),
                             document_list(document, nights, trends->night_count),
                         });
    }
}

static void add_missing_hosts(struct document *document, const struct night *night,
                              enum format format, struct value *left_out)
{
    static const struct table_column columns[] = {
        {.title = "Host", .key = "host", .flags = COLUMN_LEFT},
        {.title = "Last seen", .key = "last_seen", .flags = COLUMN_LEFT},
        {.title = "Tonight", .key = "reason", .flags = COLUMN_LEFT},
    };
    const struct absent_host *hosts = night->missing_hosts.items;
    size_t count = night->missing_hosts.count;
    size_t listed =
        min_u64(count, format == FORMAT_TEXT ? MISSING_HOSTS_IN_TEXT : LEFT_OUT_MOST_MISSING_HOSTS);
    const char *title = document_printf(document, "Missing hosts (%s)", text_grouped(count).text);
    struct section *group = hunt_add_part(document, &document->root,
                                          STYLE(.title = title, .only = count ? 0 : FORMAT_JSON,
                                                .tone = TONE_WARNING, .anchor = "missing-hosts"));
    struct table *table =
        document_add_table(document, group, STYLE(.key = "missing_hosts"), SHAPE(columns, 0));

    for (size_t i = 0; i < listed; i++) {
        document_add_row(document, table,
                         (struct value[]){value_text(hosts[i].name), value_text(hosts[i].last_seen),
                                          value_text(hosts[i].reason)});
    }
    if (listed < count) {
        const char *command =
            document_printf(document, "hitmap report %s/" NIGHT_PROFILE_FILE " --header-only",
                            hosts[listed].last_seen);

        left_out_note(document, left_out, "missing_hosts", count - listed, command);
        add_command(document, group,
                    document_printf(document, "And %s more%s. To list all the hosts of a night:",
                                    text_grouped(count - listed).text,
                                    count <= LEFT_OUT_MOST_MISSING_HOSTS
                                        ? ", which " NIGHT_JSON_FILE " has"
                                        : ""),
                    command);
    }
}

static void add_lead(struct document *document, const struct night *night)
{
    struct section *root = &document->root;
    struct section *days = document_add_facts(document, root, STYLE(.only = FORMAT_JSON));

    document_add_key(document, days, "day", value_text(night->day));
    document_add_key(document, days, "previous_day", value_text(night->previous_day));
    document_add_paragraph(document, root, STYLE(.only = FORMAT_TEXT, .tone = TONE_STRONG), "%s",
                           document->title);
    document_add_paragraph(
        document, root, STYLE(.flags = SECTION_COMPACT, .only = FOR_PEOPLE, .tone = TONE_FAINT),
        "Run this report's commands in the folder that holds " ARCHIVE_INDEX_FILE ".");
}

static void add_changes(struct document *document, const struct night *night, enum format format,
                        const struct row_set *explained, struct value *left_out)
{
    static const struct table_column no_columns[] = {{.key = "id"}};
    CLEANUP(row_set_release) struct row_set explained_before = row_set_empty(1, 1);
    size_t count = 0;

    if (!night->previous_day) {
        document_add_paragraph(document, &document->root, STYLE(.only = FOR_PEOPLE),
                               "There is no earlier night to compare with.");
        document_add_table(document, &document->root, STYLE(.key = "changes", .only = FORMAT_JSON),
                           SHAPE(no_columns, 0));
        return;
    }
    document->failed |=
        !hunt_list_explained(&night->previous_findings,
                             &(struct hunt_options){.format = FORMAT_HTML}, &explained_before);
    diff_add_changes(
        document, &document->root, &night->changes,
        &(struct diff_view_options){
            .format = format,
            .title = document_printf(document, "Changes since %s", night->previous_day),
            .top = LEFT_OUT_MOST_CHANGES,
            .changed_only = true,
            .explained = explained,
            .links[SIDE_OLD] = {document_printf(document, "../%s/" NIGHT_PAGE_FILE "#",
                                                night->previous_day),
                                ""},
            .explained_before = &explained_before,
        });
    for (enum change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++) {
        count += night->changes.counts[kind];
    }
    left_out_note(document, left_out, "changes",
                  count - min_u64(count, LEFT_OUT_MOST_CHANGES) +
                      hunt_count_added_up(night->findings),
                  suggestion_command(document, "diff", "--format json"));
}

static const char *finding_options_of(struct document *document, const struct night *night)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    const string_list *binaries = &night->gate->binaries;

    buffer_append_text(&text, night->findings->span == SPAN_DOUBLE ? "--double-cl" : "");
    for (size_t i = 0; i < binaries->count; i++) {
        buffer_append_text(&text, text.size ? " " : "");
        text_append_command_line(&text, (const char *const[]){"--dsos", binaries->items[i], NULL});
    }
    return document_copy(document, &text);
}

static void describe_origin(struct document *document, const struct night *night)
{
    const struct diff_options *options = &night->diff_options;
    const char *tonight = document_printf(document, "%s/" NIGHT_PROFILE_FILE, night->day);

    document->origin.sources = tonight;
    document->origin.finding_options = finding_options_of(document, night);
    if (night->previous_day) {
        document->origin.compared = document_printf(
            document, "%s/" NIGHT_PROFILE_FILE " %s%s%s", night->previous_day, tonight,
            options->any_host ? " --any-host" : "",
            options->minimum_change_percent == DEFAULT_MINIMUM_CHANGE_PERCENT
                ? ""
                : document_printf(document, " --min-change %g", options->minimum_change_percent));
    }
}

static void link_to_other_nights(struct document *document, const struct night *night)
{
    const char *const links[][2] = {
        {"All nights", "../" ARCHIVE_INDEX_FILE},
        {"Night before",
         document_printf(document, "../" ARCHIVE_INDEX_FILE "#" INDEX_BEFORE_ANCHOR "%s",
                         night->day)},
        {"Night after",
         document_printf(document, "../" ARCHIVE_INDEX_FILE "#" INDEX_AFTER_ANCHOR "%s",
                         night->day)},
        {"JSON", NIGHT_JSON_FILE},
    };

    document->page.site = value_empty_list();
    for (size_t i = 0; i < LENGTH_OF(links); i++) {
        document_append(document, &document->page.site,
                        document_link(document, value_text(links[i][0]), links[i][1]));
    }
    document->page.absent_anchor =
        document_printf(document,
                        "This night describes no finding {}: it has gone, or costs too little to "
                        "be shown. This tells which: %s",
                        suggestion_command(document, "hunt", "--explain {}"));
}

void nightly_add_view(struct document *document, const struct night *night, enum format format)
{
    CLEANUP(row_set_release) struct row_set explained = row_set_empty(1, 1);
    CLEANUP(row_set_release) struct row_set regressions = row_set_empty(1, 1);
    const struct hunt_options options = {
        .format = format,
        .pinned = format == FORMAT_TEXT ? NULL : &regressions,
        .limit_bytes = LEFT_OUT_FINDING_BYTES,
    };
    struct value left_out = value_empty_list();

    document->title =
        document_printf(document, "hitmap nightly report for %s%s%s", night->day,
                        night->service ? ": " : "", night->service ? night->service : "");
    document->failed |= !diff_list_regressions(&night->changes, &regressions) ||
                        !hunt_list_explained(night->findings, &options, &explained);
    describe_origin(document, night);
    link_to_other_nights(document, night);
    coverage_add_envelope(document, &night->findings->coverage, night->gaps);
    add_lead(document, night);
    add_changes(document, night, format, &explained, &left_out);
    hunt_add_coverage(document, &document->root, night->findings, night->gaps);
    add_missing_hosts(document, night, format, &left_out);
    if (format == FORMAT_JSON) {
        add_trend_records(document, &night->trends, &left_out);
    } else if (night->previous_day && night->trends.list.count) {
        add_trends_for_readers(document, night, format, &explained);
    }
    left_out_note(document, &left_out, "findings",
                  hunt_add_findings(document, &document->root, night->findings, &options),
                  suggestion_command(document, "hunt", "--format json"));
    if (format == FORMAT_JSON) {
        left_out_cut_side_lists(document, &left_out);
        document_add_key(document, document_add_facts(document, &document->root, NO_STYLE),
                         "left_out", left_out.length ? left_out : value_absent());
    }
}
