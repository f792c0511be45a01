#include <string.h>

#include "cli/origin.h"
#include "cli/output.h"
#include "cli/sources.h"
#include "reporter/c2c/c2c.h"
#include "reporter/coverage/view.h"
#include "reporter/page/legend.h"

extern const struct command c2c_command;

struct c2c_arguments {
    struct c2c_options view;
    const char *display;
    const char *coalesce;
    const char *call_graph;
    enum choice source;
    uint64_t verbose;
    bool stats;
    bool functions;
    struct sample_filter filter;
};

#define FIELD(name) offsetof(struct c2c_arguments, name)

static const struct option_spec c2c_specs[] = {
    {0, "stats", NULL, OPTION_FLAG, FIELD(stats), "print only the summary blocks"},
    {0, "functions", NULL, OPTION_FLAG, FIELD(functions),
     "print the function view: readers, their writers and the lines"},
    {'d', "display", "TYPE", OPTION_TEXT, FIELD(display),
     "rank by tot, lcl or rmt HITMs, by peer loads, or by all of them"},
    {'c', "coalesce", "KEYS", OPTION_TEXT, FIELD(coalesce),
     "tell accesses apart by any of pid,tid,iaddr,dso (default: iaddr)"},
    {'N', "node-info", NULL, OPTION_REPEATS, FIELD(view.node_info),
     "show each node's share; twice, its CPUs"},
    {0, "double-cl", NULL, OPTION_FLAG, FIELD(view.double_lines),
     "treat adjacent pairs of cache lines as one"},
    {0, "show-all", NULL, OPTION_FLAG, FIELD(view.show_all),
     "list every contended line, not only those with 0.1% or more"},
    {0, "percent-limit", "PERCENT", OPTION_REAL, FIELD(view.percent_limit),
     "list only lines, or functions, with at least this share"},
    {0, "top", "N", OPTION_NUMBER, FIELD(view.top), "list only the first N lines or functions"},
    {0, "instances", NULL, OPTION_FLAG, FIELD(view.instances),
     "list a fleet's lines one by one, each with its host and address"},
    {0, "full-symbols", NULL, OPTION_FLAG, FIELD(view.full_symbols), "do not cut long names"},
    {0, "source", NULL, OPTION_CHOICE, FIELD(source),
     "show source lines (the default); --no-source is faster"},
    {'g', "call-graph", "TYPE", OPTION_TEXT, FIELD(call_graph),
     "none hides the callers, which are shown where they were recorded"},
    {0, "depth", "N", OPTION_NUMBER, FIELD(view.depth), "fold the function view below level N"},
    {'v', "verbose", NULL, OPTION_REPEATS, FIELD(verbose),
     "show code addresses in the function view"},
    {0, "time", "RANGE", OPTION_TEXT, FIELD(filter.times),
     "take only samples in START,END seconds, or in slices such as 10%/2"},
    {'C', "cpu", "LIST", OPTION_TEXT, FIELD(filter.cpus), "take only samples on these CPUs"},
    {'f', "force", NULL, OPTION_IGNORED, 0, "accepted, as in perf"},
    {0},
};

/* Any style that perf knows shows callers in our one layout. */
static bool parse_call_graph(const char *text, bool *hidden, struct error *error)
{
    static const char *const styles[] = {"none",   "graph",  "flat",  "fractal",
                                         "folded", "caller", "callee"};
    size_t length = strcspn(text, ",");

    for (size_t i = 0; i < LENGTH_OF(styles); i++) {
        if (strlen(styles[i]) == length && memcmp(text, styles[i], length) == 0) {
            *hidden = i == 0;
            return true;
        }
    }
    return failure_usage(error,
                         "unknown call graph type '%s'; valid: none, graph, flat, fractal, "
                         "folded, caller, callee",
                         text);
}

static bool settle_view(struct c2c_arguments *arguments, struct error *error)
{
    struct c2c_options *view = &arguments->view;

    if (arguments->stats && arguments->functions) {
        return failure_usage(error, "give either --stats or --functions");
    }
    if (view->depth != 0 && !arguments->functions) {
        return failure_usage(error, "--depth folds the function view: add --functions");
    }
    if (arguments->stats || arguments->functions) {
        view->part = arguments->stats ? C2C_STATS : C2C_FUNCTIONS;
    }
    view->no_source = arguments->source == CHOICE_NO;
    view->code_addresses = arguments->verbose > 0;
    if (arguments->display && !c2c_parse_display(arguments->display, &view->display, error)) {
        return false;
    }
    if (arguments->coalesce &&
        !c2c_parse_coalescing(arguments->coalesce, &view->coalescing, error)) {
        return false;
    }
    return !arguments->call_graph ||
           parse_call_graph(arguments->call_graph, &view->no_callers, error);
}

static bool report(struct c2c_arguments *arguments, const struct source_options *sources,
                   const struct output_options *output, int *status, struct error *error)
{
    CLEANUP(loaded_sources_release) struct loaded_sources loaded = {0};
    CLEANUP(coverage_release) struct coverage coverage = {0};
    AUTO_DOCUMENT struct document document = {.title = "hitmap c2c"};
    struct c2c_options *view = &arguments->view;
    enum format format;

    if (!settle_view(arguments, error) || !output_validate(output, &format, error)) {
        return false;
    }
    view->formats = format;
    const struct source_request request = {
        .needs.tables = c2c_tables(view),
        .tables_if_single = c2c_tables_if_single(view),
        .filter = arguments->filter,
        .skip_source_lines = view->no_source || view->part != C2C_LINES,
        .cutoff_if_single = c2c_keeps_cutoff(view),
    };
    if (!sources_load(sources, &request, &loaded, error) ||
        !coverage_measure(loaded.profile, &coverage, error)) {
        return false;
    }
    *status = sources_exit_status(&loaded);
    origin_describe(&document, format, sources, NULL);
    coverage_add_opening(&document, &coverage, &loaded.gaps);
    legend_add_c2c(&document, &document.root, view->part);
    return c2c_add_report(&document, &document.root, &coverage, view, error) &&
           output_document(output, &document, error);
}

static int run_c2c(int argc, char **argv)
{
    CLEANUP(source_options_release) struct source_options sources = {0};
    struct c2c_arguments arguments = {0};
    struct output_options output = {0};
    const struct option_group groups[] = {
        {"Report", c2c_specs, &arguments},
        source_option_group(&sources),
        source_reading_option_group(&sources.reading),
        output_option_group(&output),
    };
    struct error error;
    int status;

    /* For hands that are used to `perf c2c report`. A source of that name is ./report. */
    if (argc > 0 && strcmp(argv[0], "report") == 0) {
        argc--;
        argv++;
    }
    if (!options_parse(&c2c_command, groups, LENGTH_OF(groups), argc, argv, &sources.paths,
                       &status)) {
        return status;
    }
    return report(&arguments, &sources, &output, &status, &error) ? status : command_fail(&error);
}

const struct command c2c_command = {
    .name = "c2c",
    .summary = "contended cache lines and their accesses, like perf c2c report",
    .usage = "[OPTION]... [SOURCE]...",
    .description =
        "One recording is shown as perf shows it. Several show each line once across all hosts,\n"
        "named by the object in it, and count both HITM and peer loads as contention.",
    .examples = "hitmap c2c perf.data\n"
                "hitmap c2c --coalesce tid,iaddr -NN perf.data\n"
                "hitmap c2c --functions --depth 2 recordings/\n"
                "hitmap c2c --cluster reporter.conf --since 24h --instances --top 20",
    .run = run_c2c,
};
