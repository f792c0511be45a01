#include <string.h>

#include "cli/findings/gate_options.h"
#include "cli/origin.h"
#include "cli/output.h"
#include "cli/sources.h"
#include "common/util/timestamp.h"
#include "reporter/diff/view.h"

struct diff {
    struct source_options sources;
    struct output_options output;
    struct gate_options judging;
    struct diff_view_options view;
    const char *baseline;
    struct source_options side_sources[SIDE_COUNT]; /* they borrow from `sources` */
    struct loaded_sources loaded[SIDE_COUNT];
    struct findings findings[SIDE_COUNT];
    struct gaps gaps; /* of both sides */
    struct changes changes;
};

static const struct option_spec diff_specs[] = {
    {0, "baseline", "FROM..TO", OPTION_TEXT, offsetof(struct diff, baseline),
     "the old side is what was recorded from FROM until just before TO;\n"
     "the new side is --since (default: TO) to --until"},
    {0, "top", "N", OPTION_NUMBER, offsetof(struct diff, view.top), "show the first N rows"},
    {0, "percent-limit", "PERCENT", OPTION_REAL, offsetof(struct diff, view.percent_limit),
     "leave out findings with a smaller share on both sides"},
    {0, "all", NULL, OPTION_FLAG, offsetof(struct diff, view.all), "list minor findings too"},
    {0},
};

extern const struct command diff_command;

static bool parse_period(const char *text, struct selection *selection, struct error *error)
{
    CLEANUP(buffer_release) struct buffer from = {0};
    const char *dots = strstr(text, "..");
    uint64_t now_ns = timestamp_now();

    if (!dots) {
        return failure_usage(error, "'%s' is not FROM..TO, such as 2026-01-01..2026-01-02", text);
    }
    buffer_append(&from, text, (size_t)(dots - text));
    if (!buffer_check(&from, error) ||
        !timestamp_parse(buffer_text(&from), now_ns, &selection->since_ns, error) ||
        !timestamp_parse(dots + strlen(".."), now_ns, &selection->until_ns, error)) {
        return false;
    }
    return selection->since_ns < selection->until_ns ||
           failure_usage(error, "'%s' is empty: TO is the first moment after the period", text);
}

static bool split_by_time(struct diff *diff, struct error *error)
{
    struct selection *old = &diff->side_sources[SIDE_OLD].selection;
    struct selection *new = &diff->side_sources[SIDE_NEW].selection;

    if (!diff->sources.cluster && diff->sources.paths.count == 0) {
        return failure_usage(error,
                             "--baseline needs --cluster, or sources that span both periods");
    }
    if (!parse_period(diff->baseline, old, error)) {
        return failure_within(error, "--baseline");
    }
    if (!new->since_ns && (!new->until_ns || new->until_ns > old->until_ns)) {
        new->since_ns = old->until_ns;
    }
    return true;
}

static bool choose_sides(struct diff *diff, struct error *error)
{
    const string_list *paths = &diff->sources.paths;

    diff->side_sources[SIDE_OLD] = diff->sources;
    diff->side_sources[SIDE_NEW] = diff->sources;
    if (diff->baseline) {
        return split_by_time(diff, error);
    }
    if (diff->sources.cluster) {
        return failure_usage(error, "with --cluster, give the old side as --baseline FROM..TO");
    }
    if (paths->count != SIDE_COUNT) {
        return failure_usage(error, "diff takes two sources, OLD and NEW; each may be a folder");
    }
    if (strcmp(paths->items[SIDE_OLD], "-") == 0 && strcmp(paths->items[SIDE_NEW], "-") == 0) {
        return failure_usage(error, "only one side can come from standard input");
    }
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        diff->side_sources[side].paths = (string_list){.items = &paths->items[side], .count = 1};
    }
    return true;
}

static const char *side_name(enum side side)
{
    return side == SIDE_OLD ? "old side" : "new side";
}

static bool read_side(struct diff *diff, enum side side, const struct leading_request *leading,
                      struct error *error)
{
    const struct source_options *sources = &diff->side_sources[side];
    /* A service may be new, or have gone, but must be on one of the sides. */
    bool may_be_on_other =
        side == SIDE_OLD || profile_count(diff->loaded[SIDE_OLD].profile, TABLE_RECORDINGS);
    const struct source_request request = {
        .needs = findings_needs(diff->judging.gate.span),
        .leading = leading,
        .may_be_empty = may_be_on_other && sources->selection.services.count > 0,
    };

    loaded_sources_release(&diff->loaded[side]);
    return sources_load(sources, &request, &diff->loaded[side], error) ||
           failure_within(error, "%s", side_name(side));
}

/* A finding that leads on either side is read on both. */
static bool read_sides(struct diff *diff, struct error *error)
{
    const struct gate *gate = &diff->judging.gate;
    CLEANUP(row_set_release) struct row_set keys = row_set_empty(1, 1);
    struct leading_request leading = {findings_needs(gate->span), gate_finding_choice(gate), &keys};
    bool shows_every_row = !diff->view.top && (diff->view.all || diff->view.format & FOR_PROGRAMS);

    leading.choice.count = diff->view.top;
    if (!read_side(diff, SIDE_OLD, shows_every_row ? NULL : &leading, error)) {
        return false;
    }
    size_t known = keys.count;
    return read_side(diff, SIDE_NEW, shows_every_row ? NULL : &leading, error) &&
           (keys.count == known || !diff->loaded[SIDE_OLD].profile->has_only_leading ||
            read_side(diff, SIDE_OLD, &leading, error));
}

static bool find_on_side(struct diff *diff, enum side side, struct error *error)
{
    const char *name = side_name(side);
    struct loaded_sources *loaded = &diff->loaded[side];

    if (!gate_build_findings(&diff->judging.gate, loaded->profile, &diff->findings[side],
                             &loaded->gaps, error)) {
        return failure_within(error, "%s", name);
    }
    for (size_t i = 0; i < loaded->gaps.lines.count; i++) {
        if (!gaps_add(&diff->gaps, error, "%s: %s", name, loaded->gaps.lines.items[i])) {
            return false;
        }
    }
    return true;
}

static bool compare(struct diff *diff, struct error *error)
{
    if (!output_validate(&diff->output, &diff->view.format, error) ||
        !gate_options_prepare(&diff->judging, error) || !choose_sides(diff, error) ||
        !read_sides(diff, error) || !find_on_side(diff, SIDE_OLD, error) ||
        !find_on_side(diff, SIDE_NEW, error) ||
        !binaries_check_match(&diff->judging.gate.binaries, &diff->findings[SIDE_NEW],
                              &diff->findings[SIDE_OLD], error)) {
        return false;
    }
    if (!diff->sources.reading.quiet) {
        gate_options_warn_of_unused_rules(&diff->judging, &diff->findings[SIDE_NEW]);
    }
    return changes_build(&diff->findings[SIDE_OLD], &diff->findings[SIDE_NEW], &diff->judging.diff,
                         &diff->changes, error);
}

static void describe_origin(const struct diff *diff, struct document *document)
{
    const struct diff_options *options = &diff->judging.diff;
    const struct selection *old = &diff->side_sources[SIDE_OLD].selection;
    const char *baseline = "";

    origin_describe(document, diff->view.format, &diff->side_sources[SIDE_NEW], &diff->judging);
    if (!document->origin.sources) {
        return;
    }
    if (diff->baseline) {
        baseline =
            document_printf(document, " --baseline %s..%s", timestamp_format(old->since_ns).text,
                            timestamp_format(old->until_ns).text);
    }
    document->origin.compared = document_printf(
        document, "%s%s --min-change %g%s", origin_of_sources(document, &diff->sources), baseline,
        options->minimum_change_percent, options->any_host ? " --any-host" : "");
}

static bool report(const struct diff *diff, struct error *error)
{
    AUTO_DOCUMENT struct document document = {.title = "hitmap diff"};

    describe_origin(diff, &document);
    diff_add_coverage(&document, &diff->changes, &diff->gaps);
    diff_add_changes(&document, &document.root, &diff->changes, &diff->view);
    return output_document(&diff->output, &document, error);
}

static void release(struct diff *diff)
{
    changes_release(&diff->changes);
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        findings_release(&diff->findings[side]);
        loaded_sources_release(&diff->loaded[side]);
    }
    gaps_release(&diff->gaps);
    gate_options_release(&diff->judging);
    source_options_release(&diff->sources);
}

static int run_diff(int argc, char **argv)
{
    struct diff diff = {0};
    const struct option_group groups[] = {
        {"What to compare and show", diff_specs, &diff},
        gate_options_for_changes(&diff.judging),
        source_option_group(&diff.sources),
        source_reading_option_group(&diff.sources.reading),
        output_option_group(&diff.output),
    };
    struct error error;
    int status;

    if (options_parse(&diff_command, groups, LENGTH_OF(groups), argc, argv, &diff.sources.paths,
                      &status)) {
        if (!compare(&diff, &error) || !report(&diff, &error)) {
            status = command_fail(&error);
        } else {
            status = gate_options_exit_status(gate_match_changes(&diff.judging.gate, &diff.changes),
                                              &diff.gaps, diff.sources.reading.quiet);
        }
    }
    release(&diff);
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "say which findings appeared, grew, shrank or went away",
    .usage = "[OPTION]... (OLD NEW | --cluster FILE --baseline FROM..TO)",
    .description =
        "Matches the findings of two sets of recordings by id, and compares their cost per "
        "recorded\n"
        "second. A change must be beyond sampling noise and the minimum change. A finding whose\n"
        "hosts or program were not recorded on both sides is unknown.",
    .examples =
        "hitmap diff before.data after.data\n"
        "hitmap diff main.hitmap branch.hitmap --any-host --fail-on new,worse\n"
        "hitmap diff --cluster reporter.conf --baseline 2026-01-01..2026-01-08 --since yesterday",
    .run = run_diff,
};
