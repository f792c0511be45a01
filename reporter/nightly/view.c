#include "reporter/nightly/view.h"

#include <math.h>
#include <string.h>

#include "common/util/text.h"
#include "reporter/coverage/view.h"
#include "reporter/diff/view.h"
#include "reporter/hunt/view.h"
#include "reporter/hunt/wording.h"

enum {
    TRENDS_LISTED = 30,
    NIGHTS_IN_FIGURES = 7,
    MISSING_HOSTS_IN_TEXT = 20,
    MISSING_HOSTS_IN_PAGE = 1000,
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

static void add_trends_for_readers(struct document *document, const struct trends *trends,
                                   const struct row_set *explained)
{
    size_t nights = min_u64(trends->night_count, NIGHTS_IN_FIGURES);
    struct section *group =
        hunt_add_part(document, &document->root, STYLE(.title = "Trends", .anchor = "trends"));

    document_add_paragraph(
        document, group, STYLE(.flags = SECTION_COMPACT),
        "Cost per recorded second since %s, as a part of each finding's worst night. A dot "
        "is a night without it, and ? a night that could not have shown it.",
        trends->days[trends->night_count - 1]);

    struct table *table = add_trend_table(document, group, trends, nights);
    for (size_t i = 0; i < min_u64(trends->list.count, TRENDS_LISTED); i++) {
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
        if (row && row_set_find(explained, &trend->key)) {
            row->link = document_printf(document, "#%s", trend->id.text);
        }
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

static void add_trend_records(struct document *document, const struct trends *trends)
{
    static const struct table_column columns[] = {
        {.key = "id"},      {.key = "dso"},      {.key = "object"},
        {.key = "verdict"}, {.key = "evidence"}, {.key = "nights"},
    };
    struct table *table =
        document_add_table(document, &document->root, STYLE(.key = "trends"), SHAPE(columns, 0));

    for (size_t i = 0; i < trends->list.count; i++) {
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

static void add_missing_hosts(struct document *document, const struct night *night)
{
    static const struct table_column columns[] = {
        {.title = "Host", .key = "host", .flags = COLUMN_LEFT},
        {.title = "Last seen", .key = "last_seen", .flags = COLUMN_LEFT},
        {.title = "Tonight", .key = "reason", .flags = COLUMN_LEFT},
    };
    size_t count = night->missing_hosts.count;
    const char *title = document_printf(document, "Missing hosts (%s)", text_grouped(count).text);
    struct table *table =
        document_add_table(document,
                           hunt_add_part(document, &document->root,
                                         STYLE(.title = title, .only = count ? 0 : FORMAT_JSON,
                                               .tone = TONE_WARNING, .anchor = "missing-hosts")),
                           STYLE(.key = "missing_hosts"), SHAPE(columns, 0));
    for (size_t i = 0; i < count; i++) {
        const struct absent_host *host = &night->missing_hosts.items[i];

        document_add_row(document, table,
                         (struct value[]){value_text(host->name), value_text(host->last_seen),
                                          value_text(host->reason)});
    }
    table_limit_rows(table, MISSING_HOSTS_IN_TEXT, MISSING_HOSTS_IN_PAGE);
}

static void add_lead(struct document *document, const struct night *night, enum format format,
                     const struct row_set *explained)
{
    static const struct table_column no_columns[] = {{.key = "id"}};
    struct section *root = &document->root;
    struct section *days = document_add_facts(document, root, STYLE(.only = FORMAT_JSON));

    document_add_key(document, days, "day", value_text(night->day));
    document_add_key(document, days, "previous_day", value_text(night->previous_day));
    document_add_paragraph(document, root, STYLE(.only = FORMAT_TEXT, .tone = TONE_STRONG), "%s",
                           document->title);
    if (!night->previous_day) {
        document_add_paragraph(document, root, STYLE(.only = FOR_PEOPLE),
                               "There is no earlier night to compare with.");
        document_add_table(document, root, STYLE(.key = "changes", .only = FORMAT_JSON),
                           SHAPE(no_columns, 0));
        return;
    }
    diff_add_changes(
        document, root, &night->changes,
        &(struct diff_view_options){
            .format = format,
            .title = document_printf(document, "Changes since %s", night->previous_day),
            .changed_only = true,
            .explained = explained,
        });
}

void nightly_add_view(struct document *document, const struct night *night, enum format format)
{
    CLEANUP(row_set_release) struct row_set explained = row_set_empty(1, 1);
    const struct hunt_options options = {.format = format};

    document->title = document_printf(document, "hitmap nightly report for %s", night->day);
    document->failed |= !hunt_list_explained(night->findings, &options, &explained);
    coverage_add_envelope(document, &night->findings->coverage, night->gaps);
    add_lead(document, night, format, &explained);
    hunt_add_coverage(document, &document->root, night->findings, night->gaps);
    add_missing_hosts(document, night);
    if (format == FORMAT_JSON) {
        add_trend_records(document, &night->trends);
    } else if (night->previous_day && night->trends.list.count) {
        add_trends_for_readers(document, &night->trends, &explained);
    }
    hunt_add_findings(document, &document->root, night->findings, &options);
}
