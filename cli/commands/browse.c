#include <inttypes.h>
#include <locale.h>
#include <string.h>

#include "cli/findings/gate_options.h"
#include "cli/sources.h"
#include "common/util/stop_signals.h"
#include "common/util/text.h"
#include "reporter/c2c/c2c.h"
#include "reporter/hists/hists.h"
#include "reporter/hunt/view.h"
#include "reporter/tui/tui.h"

/* In the order of the tabs. */
enum view {
    VIEW_FINDINGS,
    VIEW_LINES,
    VIEW_FUNCTIONS,
    VIEW_HISTS,
    VIEW_MEMORY,
    VIEW_COVERAGE,
    VIEW_COUNT,
};

struct browse {
    const char *view_name;
    const char *display;
    const char *coalesce;
    enum choice children;
    struct c2c_options c2c;
    struct hists_options hists;
    struct gate_options judging;
    struct source_options sources;
    struct loaded_sources loaded;
    struct findings findings;
};

#define FIELD(name) offsetof(struct browse, name)

static const struct option_spec browse_specs[] = {
    {0, "view", "NAME", OPTION_TEXT, FIELD(view_name),
     "start in findings, lines, functions, hists, mem or coverage"},
    {0, "suppressions", "FILE", OPTION_LIST, FIELD(judging.suppression_paths),
     "findings that are accepted, as for hunt"},
    {0, "double-cl", NULL, OPTION_FLAG, FIELD(judging.double_lines),
     "take adjacent pairs of cache lines as one"},
    {'d', "display", "KIND", OPTION_TEXT, FIELD(display), "lines and functions: as for c2c"},
    {'c', "coalesce", "KEYS", OPTION_TEXT, FIELD(coalesce), "lines and functions: as for c2c"},
    {0, "show-all", NULL, OPTION_FLAG, FIELD(c2c.show_all), "lines and functions: as for c2c"},
    {0, "instances", NULL, OPTION_FLAG, FIELD(c2c.instances), "lines: as for c2c"},
    {0, "no-source", NULL, OPTION_FLAG, FIELD(c2c.no_source), "look up no source lines"},
    {'s', "sort", "KEYS", OPTION_TEXT, FIELD(hists.sort), "hists: as for report"},
    {'H', "hierarchy", NULL, OPTION_FLAG, FIELD(hists.hierarchy), "hists: as for report"},
    {0, "group", NULL, OPTION_FLAG, FIELD(hists.force_group), "hists: as for report"},
    {0, "children", NULL, OPTION_CHOICE, FIELD(children), "hists: as for report"},
    {0},
};

static const struct hists_options memory_options = {
    .format = FORMAT_TUI,
    .memory = true,
    .sort = "mem,sym,dso",
    .hierarchy = true,
    .fields = "+p50,p99",
    .call_graph = "none",
};

static bool build_findings(void *context, struct document *document, struct error *error)
{
    const struct browse *browse = context;

    hunt_add_findings(document, &document->root, &browse->findings,
                      &(struct hunt_options){.format = FORMAT_TUI});
    return document_check(document, error);
}

static struct c2c_options c2c_part_of(const struct browse *browse, enum c2c_part part)
{
    struct c2c_options options = browse->c2c;

    options.part = part;
    options.instances &= part == C2C_LINES;
    return options;
}

static bool build_lines(void *context, struct document *document, struct error *error)
{
    const struct browse *browse = context;
    struct c2c_options options = c2c_part_of(browse, C2C_LINES);

    return c2c_add_report(document, &document->root, &browse->findings.coverage, &options, error);
}

static bool build_functions(void *context, struct document *document, struct error *error)
{
    const struct browse *browse = context;
    struct c2c_options options = c2c_part_of(browse, C2C_FUNCTIONS);

    return c2c_add_report(document, &document->root, &browse->findings.coverage, &options, error);
}

static bool build_hists(void *context, struct document *document, struct error *error)
{
    const struct browse *browse = context;

    return hists_add_report(document, &document->root, browse->loaded.profile, &browse->hists,
                            error);
}

static bool build_memory(void *context, struct document *document, struct error *error)
{
    const struct browse *browse = context;

    return hists_add_report(document, &document->root, browse->loaded.profile, &memory_options,
                            error);
}

static bool build_coverage(void *context, struct document *document, struct error *error)
{
    const struct browse *browse = context;

    hunt_add_coverage(document, &document->root, &browse->findings, &browse->loaded.gaps);
    return document_check(document, error);
}

static const struct tui_tab tabs[VIEW_COUNT] = {
    [VIEW_FINDINGS] = {"Findings", build_findings},
    [VIEW_LINES] = {"Lines", build_lines},
    [VIEW_FUNCTIONS] = {"Functions", build_functions},
    [VIEW_HISTS] = {"Hists", build_hists},
    [VIEW_MEMORY] = {"Mem", build_memory},
    [VIEW_COVERAGE] = {"Coverage", build_coverage},
};

static bool find_view(const char *name, size_t *view, struct error *error)
{
    for (*view = 0; *view < VIEW_COUNT; ++*view) {
        if (!name || strcasecmp(name, tabs[*view].title) == 0) {
            return true;
        }
    }
    return failure_usage(
        error, "unknown view '%s'; choose from findings, lines, functions, hists, mem, coverage",
        name);
}

static bool complete_options(struct browse *browse, struct error *error)
{
    browse->c2c.double_lines = browse->judging.double_lines;
    browse->hists.force_children = browse->children == CHOICE_YES;
    browse->hists.no_children = browse->children == CHOICE_NO;
    return (!browse->display || c2c_parse_display(browse->display, &browse->c2c.display, error)) &&
           (!browse->coalesce ||
            c2c_parse_coalescing(browse->coalesce, &browse->c2c.coalescing, error)) &&
           gate_options_prepare(&browse->judging, error);
}

static bool load(struct browse *browse, struct error *error)
{
    struct c2c_options lines = c2c_part_of(browse, C2C_LINES);
    struct c2c_options functions = c2c_part_of(browse, C2C_FUNCTIONS);
    struct source_request request = {
        .needs = findings_needs(browse->judging.gate.span),
        .tables_if_single = c2c_tables_if_single(&lines) | c2c_tables_if_single(&functions),
        .skip_source_lines = browse->c2c.no_source,
    };

    request.needs.tables |= c2c_tables(&lines) | c2c_tables(&functions);
    return hists_needs(&browse->hists, &request.needs, NULL, error) &&
           hists_needs(&memory_options, &request.needs, NULL, error) && tui_check_terminal(error) &&
           sources_load(&browse->sources, &request, &browse->loaded, error) &&
           gate_build_findings(&browse->judging.gate, browse->loaded.profile, &browse->findings,
                               &browse->loaded.gaps, error);
}

/* What must not be overlooked comes first, because a narrow terminal cuts the rest. */
static const char *status_text(struct document *memory, const struct browse *browse)
{
    const struct coverage *coverage = &browse->findings.coverage;

    return document_printf(memory, "%s%s%zu host%s, %" PRIu64 " samples",
                           coverage->simulated_recordings ? "SIMULATED  " : "",
                           browse->loaded.gaps.lines.count ? "PARTIAL: see Coverage  " : "",
                           coverage->hosts.count, text_plural(coverage->hosts.count),
                           coverage->samples);
}

static bool show(struct browse *browse, struct error *error)
{
    struct document memory AUTO_DOCUMENT = {0};
    const char *no_colour = getenv("NO_COLOR");
    int stop AUTO_CLOSE = -1;
    struct tui_options options = {
        .tabs = tabs,
        .tab_count = VIEW_COUNT,
        .context = browse,
        .colour = !(no_colour && *no_colour),
    };

    if (!find_view(browse->view_name, &options.first_tab, error) ||
        !complete_options(browse, error) || !load(browse, error) ||
        !stop_signals_catch(&stop, error)) {
        return false;
    }
    if (!browse->view_name && !hists_have_memory_data(browse->loaded.profile) &&
        browse->findings.count == 0) {
        options.first_tab = VIEW_HISTS;
    }
    options.status = status_text(&memory, browse);
    options.stop_descriptor = stop;
    (void)setlocale(LC_CTYPE, "");
    return document_check(&memory, error) && tui_run(&options, error);
}

static int run_browse(int argc, char **argv);

const struct command browse_command = {
    .name = "browse",
    .summary = "findings, cache lines, functions and hists in a terminal UI",
    .usage = "[OPTION...] [SOURCE...]",
    .description =
        "TAB moves between the views. The keys are perf's: e or + folds a row, E unfolds\n"
        "all, d opens details, / searches, ? lists the keys, and q leaves.",
    .examples = "hitmap browse perf.data\n"
                "hitmap browse --view functions recordings/\n"
                "hitmap browse --cluster reporter.conf --since 24h",
    .run = run_browse,
};

static int run_browse(int argc, char **argv)
{
    struct browse browse = {
        .c2c = {.formats = FORMAT_TUI, .depth = 1, .no_summary = true, .code_addresses = true},
        .hists = {.format = FORMAT_TUI, .show_samples = true},
    };
    const struct option_group groups[] = {
        {"Views", browse_specs, &browse},
        source_option_group(&browse.sources),
        source_reading_option_group(&browse.sources.reading),
    };
    struct error error;
    int status;

    if (options_parse(&browse_command, groups, LENGTH_OF(groups), argc, argv, &browse.sources.paths,
                      &status)) {
        status = show(&browse, &error) ? sources_exit_status(&browse.loaded) : command_fail(&error);
    }
    findings_release(&browse.findings);
    loaded_sources_release(&browse.loaded);
    gate_options_release(&browse.judging);
    source_options_release(&browse.sources);
    return status;
}
