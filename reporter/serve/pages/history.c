#include "reporter/serve/pages/history.h"

#include <math.h>
#include <string.h>

#include "reporter/diff/changes.h"
#include "reporter/hunt/breakdown.h"
#include "reporter/model/suggestion.h"
#include "reporter/nightly/archive.h"
#include "reporter/serve/night_files.h"
#include "reporter/serve/pages/address.h"

enum {
    FEWEST_DAYS = 14,
    MOST_PERIODS = 31,
    MOST_BUILDS_NAMED = 3,
};

struct period {
    struct selection selection;
    const char *day;
    bool has_recordings;
    const char *obstacle; /* why nothing is known of it, or NULL */
    double cost; /* per second, with the samplers weighed as in the page's shares; or NaN */
    uint64_t contention;
    uint64_t hosts;
    const char *builds; /* those that had it, the newest first */
    const char *id;     /* that it went by then; NULL if it was absent */
};

struct history {
    struct serve_page *page;
    const struct serve_data *data;
    const struct finding *finding;
    struct period periods[MOST_PERIODS];
    size_t count;
    uint64_t period_days;
};

/* Divides the days on which the selection has recordings. With none, `count` stays 0. */
static bool plan_periods(struct history *history, struct error *error)
{
    struct serve_page *page = history->page;
    const struct coverage *own = &history->data->findings.coverage;
    struct selection whole = page->selection;
    uint64_t end_ns = serve_day_of(own->last_ns) + NS_PER_DAY;
    struct serve_data *listed;

    whole.since_ns =
        min_u64(serve_day_of(own->first_ns), end_ns - min_u64(end_ns, FEWEST_DAYS * NS_PER_DAY));
    whole.until_ns = end_ns;
    if (!serve_page_load(page, &whole, (struct serve_needs){0}, &listed, error)) {
        return false;
    }
    uint64_t start_ns = max_u64(whole.since_ns, serve_day_of(listed->findings.coverage.first_ns));
    uint64_t days = (end_ns - start_ns) / NS_PER_DAY;
    history->period_days = max_u64((days + MOST_PERIODS - 1) / MOST_PERIODS, 1);
    history->count = (days + history->period_days - 1) / history->period_days;

    uint64_t period_ns = history->period_days * NS_PER_DAY;
    for (size_t i = 0; i < history->count; i++) {
        struct period *period = &history->periods[i];

        *period = (struct period){
            .selection = whole, .obstacle = "no recordings", .cost = NAN, .builds = ""};
        period->selection.since_ns = start_ns + i * period_ns;
        period->selection.until_ns = min_u64(start_ns + (i + 1) * period_ns, end_ns);
        period->day = address_time(page, period->selection.since_ns);
    }
    const struct recording_row *recordings = profile_rows(listed->profile, TABLE_RECORDINGS);
    for (size_t i = 0; i < profile_count(listed->profile, TABLE_RECORDINGS); i++) {
        if (recordings[i].start_ns >= start_ns && recordings[i].start_ns < end_ns) {
            history->periods[(recordings[i].start_ns - start_ns) / period_ns].has_recordings = true;
        }
    }
    serve_data_release(listed);
    return true;
}

static const char *name_builds(struct document *document, const struct findings *findings,
                               const struct finding *finding)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    struct build_costs builds = build_costs_of(document, findings, finding);
    size_t count = 0;

    for (size_t i = 0; i < builds.count; i++) {
        if (builds.items[i].contention > 0 && *builds.items[i].build_id &&
            count++ < MOST_BUILDS_NAMED) {
            buffer_printf(&text, "%s%.*s", text.size ? ", " : "", BREAKDOWN_BUILD_DIGITS,
                          builds.items[i].build_id);
        }
    }
    if (count > MOST_BUILDS_NAMED) {
        buffer_printf(&text, " and %zu more", count - MOST_BUILDS_NAMED);
    }
    return document_copy(document, &text);
}

static void take_change(const struct history *history, const struct changes *changes,
                        const struct change *change, struct period *period)
{
    struct document *document = &history->page->document;
    const struct finding *then = change->of[SIDE_OLD];

    if (!then && change->kind == CHANGE_UNKNOWN) {
        period->obstacle = "could not have shown it";
        return;
    }
    period->obstacle = NULL;
    period->cost = then ? NAN : 0;
    if (!then) {
        return;
    }
    for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        double cost = change->cost_per_second[SIDE_OLD][sampler] *
                      history->data->findings.share_per_cost[sampler];

        if (cost > 0) {
            period->cost = fmax(period->cost, 0) + cost;
        }
    }
    period->contention = then->contention;
    period->hosts = then->host_count;
    period->builds = name_builds(document, changes->sides[SIDE_OLD], then);
    period->id = document_printf(document, "%s", then->id.text);
}

/* A comparison knows the finding's former ids, and whether the period could have shown it. */
static bool measure_period(const struct history *history, struct period *period,
                           struct error *error)
{
    const struct diff_options options = {DEFAULT_MINIMUM_CHANGE_PERCENT, .any_host = true};
    struct changes changes = {0};
    struct serve_data *then = NULL;

    if (!serve_page_has_time(history->page)) {
        period->obstacle = "left out for lack of time";
        return true;
    }
    bool is_compared =
        serve_page_load_findings(history->page, &period->selection, &then, error) &&
        changes_build(&then->findings, &history->data->findings, &options, &changes, error);
    if (!is_compared) {
        period->obstacle = document_printf(&history->page->document, "%s", error->message);
    }
    for (size_t i = 0; is_compared && i < changes.list.count; i++) {
        if (changes.list.items[i].of[SIDE_NEW] == history->finding) {
            take_change(history, &changes, &changes.list.items[i], period);
        }
    }
    if (is_compared && history->page->site->is_cluster && then->gaps.lines.count > 0) {
        period->obstacle = "a part of the cluster is missing";
    }
    changes_release(&changes);
    if (then) {
        serve_data_release(then);
    }
    return is_compared || error->kind != ERROR_NO_MEMORY;
}

static const char *describe_arrival(const struct history *history)
{
    struct document *document = &history->page->document;
    const struct period *without = NULL;

    for (const struct period *period = history->periods; period < history->periods + history->count;
         period++) {
        const char *builds =
            document_printf(document, "%s%s", *period->builds ? ", in build " : "", period->builds);

        if (period->obstacle) {
            continue;
        }
        if (period->contention == 0) {
            without = period;
        } else if (without) {
            return document_printf(document,
                                   "It appeared %s %s%s. The recordings of %s did not show it.",
                                   history->period_days == 1 ? "on" : "in the days from",
                                   period->day, builds, without->day);
        } else {
            return document_printf(
                document, "It was already there on %s%s. No earlier day of this chart can tell.",
                period->day, builds);
        }
    }
    return "No day could be measured by itself.";
}

static double level_of(const struct history *history, const struct period *period)
{
    double highest = 0;

    for (size_t i = 0; i < history->count; i++) {
        highest = fmax(highest, history->periods[i].obstacle ? 0 : history->periods[i].cost);
    }
    if (period->obstacle) {
        return NAN;
    }
    return highest > 0 ? period->cost / highest : period->cost;
}

static const char *link_to_period(const struct history *history, const struct period *period)
{
    struct serve_page *page = history->page;

    if (period->id) {
        return hunt_link_to(&page->document, address_of_findings(page, &period->selection),
                            period->id);
    }
    return period->has_recordings ? address_of(page, "", &period->selection) : NULL;
}

static void add_chart(const struct history *history, struct section *group)
{
    struct document *document = &history->page->document;
    struct chart_bar *bars = document_alloc(document, history->count, sizeof(*bars));

    for (size_t i = 0; bars && i < history->count; i++) {
        const struct period *period = &history->periods[i];

        bars[i] = (struct chart_bar){period->day + min_u64(strlen(period->day), strlen("YYYY-")),
                                     level_of(history, period), link_to_period(history, period)};
    }
    const char *caption =
        history->period_days == 1
            ? "Cost per recorded second, as a part of its worst day's. ? is a day that cannot tell."
            : document_printf(document,
                              "Cost per recorded second in each %zu days, as a part of the worst. "
                              "? is a time that cannot tell.",
                              (size_t)history->period_days);
    document_add_chart(document, group, (struct bar_chart){bars, history->count, caption});
}

static struct value list_links(const struct history *history, const struct period *period)
{
    struct serve_page *page = history->page;
    struct document *document = &page->document;
    struct value links = value_empty_list();

    if (period > history->periods && period->has_recordings && period[-1].has_recordings) {
        const char *address = address_with_old_side(
            page, address_of(page, "compare", &period->selection), &period[-1].selection);

        document_append(document, &links, document_link(document, value_text("changes"), address));
    }
    if (history->period_days == 1 && night_files_have_day(page->site->nightly, period->day)) {
        const char *path =
            document_printf(document, "%s%s/" NIGHT_PAGE_FILE "#%s", &NIGHT_FILES_PATH[1],
                            period->day, history->finding->id.text);

        document_append(document, &links,
                        document_link(document, value_text("that night's report"),
                                      address_of(page, path, NULL)));
    }
    return links;
}

static void add_table(const struct history *history, struct section *group)
{
    static const struct table_column columns[] = {
        {.title = "Day", .flags = COLUMN_LEFT},
        {.title = "Cost/s"},
        {.title = "Samples"},
        {.title = "Hosts"},
        {.title = "Builds that had it", .flags = COLUMN_LEFT},
        {.title = "See", .flags = COLUMN_LEFT},
    };
    struct document *document = &history->page->document;
    struct table *table = document_add_table(document, group, NO_STYLE, SHAPE(columns, 0));

    for (size_t i = history->count; i-- > 0;) {
        const struct period *period = &history->periods[i];

        document_add_toned_row(
            document, table, period->obstacle ? TONE_FAINT : TONE_PLAIN,
            (struct value[]){
                document_link(document, value_text(period->day), link_to_period(history, period)),
                value_percent(100 * level_of(history, period), 0),
                period->obstacle ? value_unknown() : value_count(period->contention),
                period->obstacle ? value_unknown() : value_count(period->hosts),
                value_text(period->obstacle ? period->obstacle : period->builds),
                list_links(history, period),
            });
    }
    suggestion_add_legend(document, group, "Cost/s is as in the chart. Days are in UTC.");
}

static const char *find_obstacle(struct history *history, struct error *error, bool *is_fatal)
{
    struct serve_page *page = history->page;

    if (history->data->findings.coverage.first_ns == 0) {
        return "the recordings have no dates";
    }
    if (page->site->is_cluster && history->data->gaps.lines.count > 0) {
        return "a part of the cluster is missing";
    }
    if (plan_periods(history, error)) {
        return NULL;
    }
    *is_fatal = error->kind == ERROR_NO_MEMORY;
    return error->message;
}

bool history_add(struct serve_page *page, struct section *links, const struct serve_data *data,
                 const struct finding *finding, struct error *error)
{
    struct document *document = &page->document;
    struct history history = {page, data, finding, .count = 0};
    struct section *group =
        hunt_add_part(document, &document->root, STYLE(.title = "Over time", .anchor = "history"));
    bool is_fatal = false;
    const char *obstacle = find_obstacle(&history, error, &is_fatal);

    if (obstacle) {
        document_add_paragraph(document, group, NO_STYLE, "There is no chart: %s.", obstacle);
        return !is_fatal;
    }
    for (size_t i = history.count; i-- > 0;) {
        if (history.periods[i].has_recordings &&
            !measure_period(&history, &history.periods[i], error)) {
            return false;
        }
    }
    const char *arrival = describe_arrival(&history);
    document_add_fact(
        document, links, "History", NULL,
        document_link(document,
                      DOCUMENT_TEXT(document, "%.*s", (int)strcspn(arrival, "."), arrival),
                      "#history"));
    document_add_paragraph(document, group, STYLE(.tone = TONE_STRONG), "%s", arrival);
    add_chart(&history, group);
    add_table(&history, group);
    return true;
}
