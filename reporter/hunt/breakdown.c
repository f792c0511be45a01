#include "reporter/hunt/breakdown.h"

#include "common/util/timestamp.h"
#include "reporter/hunt/wording.h"
#include "reporter/model/suggestion.h"

static const char *short_build_id(struct document *document, const struct build_cost *build)
{
    return *build->build_id
               ? document_printf(document, "%.*s", BREAKDOWN_BUILD_DIGITS, build->build_id)
               : "(no build-id)";
}

const char *breakdown_sole_build(struct document *document, const struct finding_facts *facts)
{
    const struct build_cost *build = facts->builds.items;

    if (facts->builds.count != 1 || !*build->build_id) {
        return NULL;
    }
    return document_printf(document, "%s, %s%s%s", short_build_id(document, build), build->path,
                           build->first_seen_ns ? ", first seen " : "",
                           build->first_seen_ns ? timestamp_format_day(build->first_seen_ns).text
                                                : "");
}

static struct value part_of_finding(const struct finding *finding, double share)
{
    return value_share(share, finding->share, 1);
}

static void add_note(struct document *document, struct section *group, const char *text)
{
    document_add_paragraph(document, group, STYLE(.flags = SECTION_COMPACT, .tone = TONE_FAINT),
                           "%s", text);
}

static void add_rest(struct document *document, struct section *group, size_t count,
                     const char *noun)
{
    if (count > 0) {
        add_note(document, group,
                 document_printf(document, "And %s.", wording_counted(document, count, noun)));
    }
}

static void add_build_row(struct document *document, struct table *table,
                          const struct finding *finding, const struct build_cost *build)
{
    document_add_row(
        document, table,
        (struct value[]){
            value_text(short_build_id(document, build)),
            build->first_seen_ns
                ? DOCUMENT_TEXT(document, "%s", timestamp_format_day(build->first_seen_ns).text)
                : value_unknown(),
            value_percent(100 * build->level, 0),
            build->is_known ? part_of_finding(finding, build->share) : value_unknown(),
            build->is_known ? value_count(build->contention) : value_unknown(),
            value_count(build->hosts),
            value_text(build->path),
        });
}

static const char *explain_builds(struct document *document, const struct build_costs *builds)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    bool has_unknown = false;

    for (size_t i = 0; i < builds->count; i++) {
        has_unknown |= !builds->items[i].is_known;
    }
    buffer_append_text(&text, "Cost/s is per recorded second, as a part of the costliest build's.");
    if (builds->since_ns) {
        buffer_printf(&text, " First seen looks back to %s.",
                      timestamp_format_day(builds->since_ns).text);
    }
    if (has_unknown) {
        buffer_append_text(&text, " A dash is a build whose recordings cannot tell.");
    }
    if (builds->unplaced) {
        buffer_printf(&text, " For %s, the build is not known.",
                      wording_counted(document, builds->unplaced, "sample"));
    }
    return document_copy(document, &text);
}

struct table *breakdown_add_builds(struct document *document, struct section *group,
                                   const struct finding_facts *facts, size_t limit)
{
    static const struct table_column columns[] = {
        {.title = "Build", .flags = COLUMN_LEFT},
        {.title = "First seen", .flags = COLUMN_LEFT},
        {.title = "Cost/s", .flags = COLUMN_BAR},
        {.title = "Of this finding"},
        {.title = "Samples"},
        {.title = "Hosts"},
        {.title = "Path", .flags = COLUMN_LEFT, .max_width = 48},
    };
    const struct build_costs *builds = &facts->builds;
    size_t shown = min_u64(builds->count, limit);

    struct table *table =
        document_add_table(document, group, STYLE(.flags = SECTION_COMPACT), SHAPE(columns, 0));
    for (size_t i = 0; i < shown; i++) {
        add_build_row(document, table, facts->finding, &builds->items[i]);
    }
    add_rest(document, group, builds->count - shown, "older build");
    add_note(document, group, explain_builds(document, builds));
    return table;
}

struct table *breakdown_add_services(struct document *document, struct section *group,
                                     const struct finding *finding, size_t limit)
{
    static const struct table_column columns[] = {
        {.title = "Service", .flags = COLUMN_LEFT, .max_width = 40},
        {.title = "Verdict", .flags = COLUMN_LEFT},
        {.title = "Of this finding", .flags = COLUMN_BAR},
        {.title = "Samples"},
        {.title = "Of its CPU time"},
        {.title = "Cores"},
    };
    const struct worth *worth = &finding->worth;
    size_t shown = min_u64(worth->service_count, limit);

    struct table *table =
        document_add_table(document, group, STYLE(.flags = SECTION_COMPACT), SHAPE(columns, 0));
    for (size_t i = 0; i < shown; i++) {
        const struct service_part *service = &worth->parts[i];

        document_add_row(
            document, table,
            (struct value[]){
                value_text(worth->services[i]),
                value_text(service->is_judged ? wording_verdict(service->verdict) : NULL),
                part_of_finding(finding, service->share),
                value_known_count(service->contention),
                value_percent(100 * service->cpu_share, 1),
                value_real(service->cores, 2),
            });
    }
    add_rest(document, group, worth->service_count - shown, "more service");
    suggestion_add_legend(
        document, group,
        "The first percentage is the service's part of this finding's cost; the second is the part "
        "of the service's own CPU time that a fix would save.");
    return table;
}

static void add_host_names(struct document *document, struct section *group,
                           const struct finding_facts *facts)
{
    const struct finding *finding = facts->finding;
    size_t count = facts->coverage->hosts.count;
    uint8_t *included = document_alloc(document, (count + 7) / 8, sizeof(*included));

    if (!document->page.names) {
        const char **names = document_alloc(document, count, sizeof(*names));

        for (size_t i = 0; names && i < count; i++) {
            names[i] = facts->coverage->hosts.items[i].name;
        }
        document->page.names = names;
        document->page.name_count = count;
    }
    for (size_t i = 0; included && i < finding->cost_count; i++) {
        included[finding->costs[i].host / 8] |= (uint8_t)(1U << finding->costs[i].host % 8);
    }
    const char *summary =
        document_printf(document, "All %s", wording_counted(document, finding->host_count, "host"));
    document_add_name_set(document, group, (struct name_set){summary, included});
}

struct table *breakdown_add_hosts(struct document *document, struct section *group,
                                  const struct finding_facts *facts)
{
    static const struct table_column columns[] = {
        {.title = "Host", .flags = COLUMN_LEFT},
        {.title = "Of this finding", .flags = COLUMN_BAR},
        {.title = "Of the host's contention"},
        {.title = "Samples"},
    };
    struct host_burdens worst = facts->worst_hosts;
    size_t rest = facts->finding->host_count - worst.count;
    struct table *table =
        document_add_table(document, group, STYLE(.flags = SECTION_COMPACT), SHAPE(columns, 0));

    for (size_t i = 0; i < worst.count; i++) {
        document_add_row(document, table,
                         (struct value[]){
                             value_text(worst.items[i].name),
                             value_percent(100 * worst.items[i].part_of_finding, 1),
                             value_percent(100 * worst.items[i].part_of_host, 1),
                             value_count(worst.items[i].contention),
                         });
    }
    add_rest(document, group, rest, "more host");
    suggestion_add_legend(document, group,
                          "The first percentage is the host's part of this finding's cost; the "
                          "second is this finding's part of all the contention on that host.");
    if (rest > 0) {
        add_host_names(document, group, facts);
    }
    return table;
}
