#include "cli/findings/gate_options.h"
#include "cli/origin.h"
#include "cli/output.h"
#include "cli/sources.h"
#include "reporter/coverage/view.h"
#include "reporter/hunt/view.h"
#include "reporter/page/appendix.h"

struct hunt {
    struct source_options sources;
    struct output_options output;
    struct gate_options judging;
    struct hunt_options view;
    string_list verdicts;
    const char *explain;
    struct loaded_sources loaded;
    struct findings findings;
};

static const struct option_spec list_specs[] = {
    {0, "explain", "ID", OPTION_TEXT, offsetof(struct hunt, explain),
     "print one finding in full; takes its id or its object"},
    {0, "top", "N", OPTION_NUMBER, offsetof(struct hunt, view.top),
     "show the N costliest findings"},
    {0, "percent-limit", "PERCENT", OPTION_REAL, offsetof(struct hunt, view.percent_limit),
     "leave out findings with a smaller share"},
    {0, "verdict", "LIST", OPTION_LIST, offsetof(struct hunt, verdicts),
     "show only findings with these verdicts"},
    {0, "all", NULL, OPTION_FLAG, offsetof(struct hunt, view.all),
     "list minor and suppressed findings too; with --explain, every host"},
    {0},
};

extern const struct command hunt_command;

static bool prepare(struct hunt *hunt, struct error *error)
{
    return output_validate(&hunt->output, &hunt->view.format, error) &&
           gate_options_parse_verdicts("--verdict", &hunt->verdicts, &hunt->view.verdicts, error) &&
           gate_options_prepare(&hunt->judging, error);
}

static bool has_appendix(const struct hunt *hunt)
{
    return hunt->view.format == FORMAT_HTML && !hunt->explain;
}

static struct source_request request_of(const struct hunt *hunt)
{
    struct source_request request = {.needs = findings_needs(hunt->judging.gate.span)};

    if (has_appendix(hunt)) {
        struct profile_needs more = appendix_needs(hunt->judging.double_lines);

        request.needs.tables |= more.tables;
        request.needs.dimensions |= more.dimensions;
        request.tables_if_single = appendix_tables_if_single(hunt->judging.double_lines);
    }
    return request;
}

/* Whether nothing depends on a minor finding but the count of them. */
static bool shows_only_leading(const struct hunt *hunt)
{
    const unsigned of_sharing = (1U << (VERDICT_MIXED + 1)) - 1;
    const struct hunt_options *view = &hunt->view;

    if (hunt->judging.gate.failing & ~of_sharing) {
        return false;
    }
    if (hunt->explain) {
        return finding_id_is_whole(hunt->explain);
    }
    if (view->verdicts) {
        return !(view->verdicts & ~of_sharing);
    }
    return view->top || (!view->all && !(view->format & FOR_PROGRAMS));
}

static bool find(struct hunt *hunt, struct error *error)
{
    struct gate *gate = &hunt->judging.gate;
    struct leading_request leading = {findings_needs(gate->span), gate_finding_choice(gate), NULL};
    struct source_request request = request_of(hunt);

    leading.choice.count = hunt->view.top;
    leading.choice.id = hunt->explain;
    request.leading = shows_only_leading(hunt) ? &leading : NULL;
    if (!sources_load(&hunt->sources, &request, &hunt->loaded, error) ||
        !gate_build_findings(gate, hunt->loaded.profile, &hunt->findings, &hunt->loaded.gaps,
                             error) ||
        !binaries_check_match(&gate->binaries, &hunt->findings, NULL, error)) {
        return false;
    }
    if (!hunt->sources.reading.quiet) {
        gate_options_warn_of_unused_rules(&hunt->judging, &hunt->findings);
    }
    return true;
}

static bool report(const struct hunt *hunt, struct error *error)
{
    AUTO_DOCUMENT struct document document = {.title = "hitmap hunt"};
    const struct finding *chosen = NULL;

    if (hunt->explain && !findings_choose(&hunt->findings, hunt->explain, &chosen, error)) {
        return false;
    }
    origin_describe(&document, hunt->view.format, &hunt->sources, &hunt->judging);
    coverage_add_envelope(&document, &hunt->findings.coverage, &hunt->loaded.gaps);
    hunt_add_coverage(&document, &document.root, &hunt->findings, &hunt->loaded.gaps);
    if (chosen) {
        hunt_add_explanation(&document, &document.root, &hunt->findings, chosen, &hunt->view);
    } else {
        hunt_add_findings(&document, &document.root, &hunt->findings, &hunt->view);
    }
    if (has_appendix(hunt) && !appendix_add(&document, &document.root, &hunt->findings, error)) {
        return false;
    }
    return output_document(&hunt->output, &document, error);
}

static int run_hunt(int argc, char **argv)
{
    struct hunt hunt = {0};
    const struct option_group groups[] = {
        {"What to show", list_specs, &hunt}, gate_options_for_verdicts(&hunt.judging),
        source_option_group(&hunt.sources),  source_reading_option_group(&hunt.sources.reading),
        output_option_group(&hunt.output),
    };
    struct error error;
    int status;

    if (options_parse(&hunt_command, groups, LENGTH_OF(groups), argc, argv, &hunt.sources.paths,
                      &status)) {
        if (!prepare(&hunt, &error) || !find(&hunt, &error) || !report(&hunt, &error)) {
            status = command_fail(&error);
        } else {
            status =
                gate_options_exit_status(gate_match_findings(&hunt.judging.gate, &hunt.findings),
                                         &hunt.loaded.gaps, hunt.sources.reading.quiet);
        }
    }
    findings_release(&hunt.findings);
    loaded_sources_release(&hunt.loaded);
    gate_options_release(&hunt.judging);
    source_options_release(&hunt.sources);
    free(hunt.verdicts.items);
    return status;
}

const struct command hunt_command = {
    .name = "hunt",
    .summary = "rank what is falsely shared, and say how to fix it",
    .usage = "[OPTION]... [SOURCE]...",
    .description =
        "Lists one finding for each cause of cache-line contention, across all hosts: its name,\n"
        "verdict, cost and spread, a picture of the line, and advice. A SOURCE is a recording, a\n"
        ".hitmap profile or a folder of them; the default is ./perf.data.",
    .examples = "hitmap hunt perf.data\n"
                "hitmap hunt recordings/ --buildid-dir symbols/ --format html -o hunt.html\n"
                "hitmap hunt --cluster reporter.conf --since yesterday --explain traffic\n"
                "hitmap hunt perf.data --fail-on false-sharing,mixed --suppressions accepted.txt",
    .run = run_hunt,
};
