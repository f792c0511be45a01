/* Any two times, builds or groups of hosts, set against each other as `hitmap diff` does. */
#include <string.h>

#include "common/util/text.h"
#include "reporter/diff/view.h"
#include "reporter/serve/pages/address.h"
#include "reporter/serve/pages/frame.h"
#include "reporter/serve/pages/host_groups.h"
#include "reporter/serve/pages/pages.h"
#include "reporter/serve/recent.h"

static bool is_given(const struct serve_page *page, const char *name)
{
    return serve_request_value(page->request, name) != NULL;
}

static bool has_old_time(const struct serve_page *page)
{
    return is_given(page, "old-since") || is_given(page, "old-until");
}

static bool has_old_group(const struct serve_page *page)
{
    return is_given(page, "old-host") || is_given(page, "old-label") || is_given(page, "old-build");
}

/* The old side takes from the new whatever it does not give: the time, or else the hosts. */
static bool read_old_side(struct serve_page *page, struct selection *old, struct error *error)
{
    if (!serve_page_read_selection(page, "old-", old, error)) {
        return false;
    }
    if (!has_old_time(page)) {
        old->since_ns = page->selection.since_ns;
        old->until_ns = page->selection.until_ns;
    }
    if (!has_old_group(page)) {
        old->hosts = page->selection.hosts;
        old->labels = page->selection.labels;
    }
    return !is_given(page, "old-build") ||
           host_groups_of_build(page, "old-build", old, NULL, error);
}

static bool choose_sides(struct serve_page *page, struct selection sides[SIDE_COUNT],
                         struct error *error)
{
    const char *against = serve_request_value(page->request, "against");
    bool takes_rest = !has_old_time(page) && !has_old_group(page);

    if (against && strcmp(against, "rest") != 0) {
        return failure_usage(error, "against: '%.100s' is not rest", against);
    }
    sides[SIDE_NEW] = page->selection;
    if (is_given(page, "build") &&
        !host_groups_of_build(page, "build", &sides[SIDE_NEW], takes_rest ? &sides[SIDE_OLD] : NULL,
                              error)) {
        return false;
    }
    if (!takes_rest) {
        return read_old_side(page, &sides[SIDE_OLD], error);
    }
    return is_given(page, "build") ||
           host_groups_rest(page, &sides[SIDE_NEW], &sides[SIDE_OLD], error);
}

static bool is_by_time_alone(const struct serve_page *page)
{
    return !has_old_group(page) && !is_given(page, "build") &&
           (has_old_time(page) || !is_given(page, "against"));
}

static bool compare_as_asked(struct serve_page *page, struct recent_changes *compared,
                             struct error *error)
{
    const struct diff_options options = {DEFAULT_MINIMUM_CHANGE_PERCENT,
                                         .any_host = !is_by_time_alone(page)};

    if (!choose_sides(page, compared->selections, error)) {
        return false;
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (!serve_page_load_findings(page, &compared->selections[side], &compared->sides[side],
                                      error) ||
            !serve_page_require_recordings(page, compared->sides[side], error)) {
            return failure_within(error, "%s side", side == SIDE_OLD ? "old" : "new");
        }
    }
    return recent_changes_compare(page, &options, compared, error);
}

static bool compare_with_before(struct serve_page *page, struct recent_changes *compared,
                                struct error *error)
{
    struct serve_data *data;

    if (!serve_page_load_findings(page, &page->selection, &data, error) ||
        !serve_page_require_recordings(page, data, error) ||
        !recent_changes_find(page, data, compared, error)) {
        return false;
    }
    if (!compared->obstacle) {
        return true;
    }
    page->is_not_found = true;
    frame_add(page, "compare", data);
    return failure(error, "%s. Choose an old side above", compared->obstacle);
}

static const char *address_of_request(struct serve_page *page)
{
    const char *address = address_of(page, "compare", NULL);

    for (size_t i = 0; i < page->request->parameters.count; i++) {
        const struct serve_parameter *parameter = &page->request->parameters.items[i];

        if (*parameter->value && strcmp(parameter->name, "format") != 0) {
            address = address_with(page, address, parameter->name, parameter->value);
        }
    }
    return address;
}

/* A list of many hosts is too long for an address, which then stays the wider one that was asked
 * for. */
static const struct selection *selection_to_link(const struct serve_page *page,
                                                 const struct selection *side)
{
    return side->hosts.count <= SERVE_PARAMETER_LIMIT / 2 ? side : &page->selection;
}

static void add_sides(struct serve_page *page, const struct recent_changes *compared)
{
    static const char *const builds[SIDE_COUNT] = {[SIDE_OLD] = "old-build", [SIDE_NEW] = "build"};
    struct document *document = &page->document;
    struct section *facts =
        document_add_facts(document, &document->root, STYLE(.only = FORMAT_HTML));

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct selection *selection = &compared->selections[side];
        const char *build = serve_request_value(page->request, builds[side]);
        const char *words =
            document_printf(document, "%s%.12s%s%s", build ? "build " : "", build ? build : "",
                            build ? ": " : "", frame_describe(page, selection));

        document_add_fact(document, facts, side == SIDE_OLD ? "Old side" : "New side", NULL,
                          document_link(document, value_text(words),
                                        selection_to_link(page, selection) == selection
                                            ? address_of(page, "", selection)
                                            : NULL));
    }
}

static void add_commands(struct serve_page *page, const struct recent_changes *compared)
{
    struct document *document = &page->document;
    struct section *lines =
        document_add_verbatim(document, &document->root,
                              STYLE(.title = "In a terminal", .anchor = "commands",
                                    .flags = SECTION_COMMAND, .only = FORMAT_HTML));

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        document_add_line(
            document, lines, "hitmap merge %s -o %s.hitmap",
            page->site->name_sources(page->site->context, document, &compared->selections[side]),
            side == SIDE_OLD ? "old" : "new");
    }
    document_add_line(document, lines, "hitmap diff old.hitmap new.hitmap --all%s %s",
                      compared->changes.options.any_host ? " --any-host" : "",
                      document->origin.finding_options);
}

static bool join_gaps(const struct recent_changes *compared, struct gaps *gaps, struct error *error)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const string_list *lines = &compared->sides[side]->gaps.lines;

        for (size_t i = 0; i < lines->count; i++) {
            if (!gaps_add(gaps, error, "%s side: %s", side == SIDE_OLD ? "old" : "new",
                          lines->items[i])) {
                return false;
            }
        }
    }
    return true;
}

bool pages_fill_comparison(struct serve_page *page, struct error *error)
{
    CLEANUP(recent_changes_release) struct recent_changes compared = {0};
    struct document *document = &page->document;
    bool is_asked = has_old_time(page) || has_old_group(page) || is_given(page, "build") ||
                    is_given(page, "against");

    page->needs_every_finding =
        page->format != FORMAT_HTML || serve_request_has_flag(page->request, "all");
    if (!(is_asked ? compare_as_asked : compare_with_before)(page, &compared, error) ||
        !join_gaps(&compared, &page->gaps, error)) {
        return false;
    }
    const struct diff_view_options options = {
        .format = page->format,
        .all = serve_request_has_flag(page->request, "all"),
        .links = {address_of_findings(page,
                                      selection_to_link(page, &compared.selections[SIDE_OLD])),
                  address_of_findings(page,
                                      selection_to_link(page, &compared.selections[SIDE_NEW]))},
    };
    if (page->format != FORMAT_HTML) {
        diff_add_coverage(document, &compared.changes, &page->gaps);
        diff_add_changes(document, &document->root, &compared.changes, &options);
        return true;
    }
    struct section *links = frame_add(page, "compare", compared.sides[SIDE_NEW]);
    frame_add_downloads(page, links, address_of_request(page));
    add_sides(page, &compared);

    struct section *group =
        diff_add_changes(document, &document->root, &compared.changes, &options);
    if (!options.all) {
        document_add_fact(document, document_add_facts(document, group, NO_STYLE), "Show", NULL,
                          document_link(document, value_text("minor findings too"),
                                        address_with(page, address_of_request(page), "all", "1")));
    }
    diff_add_coverage(document, &compared.changes, &page->gaps);
    add_commands(page, &compared);
    return true;
}
