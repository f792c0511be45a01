#include "cli/metrics/subcommands.h"
#include "cli/output.h"
#include "cli/sources.h"
#include "reporter/coverage/view.h"
#include "reporter/metrics/view.h"

struct report_options {
    struct metrics_options metrics;
    bool per_host;
    struct source_options sources;
    struct output_options output;
};

#define FIELD(name) offsetof(struct report_options, name)

static const struct option_spec report_specs[] = {
    {0, "event-dir", "DIR", OPTION_TEXT, FIELD(metrics.event_dir),
     "a copy of github.com/intel/perfmon, a folder of 'perf list -j'\n"
     "outputs called MODEL.json, or one such file"},
    {'M', "metrics", "LIST", OPTION_LIST, FIELD(metrics.lists),
     "metrics, groups, TopdownL1 to TopdownL6, contention or all\n"
     "(default: those that have a value)"},
    {0, "cpu-model", "MODEL", OPTION_TEXT, FIELD(metrics.cpu_model),
     "for counts that do not name a model that DIR has"},
    {0, "constant", "NAME=N", OPTION_LIST, FIELD(metrics.constants),
     "for counts that do not state it, such as THREADS_PER_CORE=2"},
    {0, "per-host", NULL, OPTION_FLAG, FIELD(per_host), "also show each host's value"},
    {0},
};

static void report_options_release(struct report_options *options)
{
    free(options->metrics.lists.items);
    free(options->metrics.constants.items);
    source_options_release(&options->sources);
}

static bool evaluate(const struct report_options *options, struct loaded_sources *loaded,
                     struct metrics_results *results, struct error *error)
{
    CLEANUP(gaps_release) struct gaps gaps = {0};

    if (!metrics_evaluate(loaded->profile, &options->metrics, &gaps, results, error)) {
        return false;
    }
    if (results->models.count == 0) {
        return failure(error, "the sources hold no counts; 'hitmap metrics record' makes them, and "
                              "so does perf stat");
    }
    for (size_t i = 0; i < gaps.lines.count; i++) {
        command_warn("%s", gaps.lines.items[i]);
        if (!gaps_add(&loaded->gaps, error, "%s", gaps.lines.items[i])) {
            return false;
        }
    }
    gaps_sort(&loaded->gaps);
    return true;
}

static int run(int argc, char **argv)
{
    CLEANUP(report_options_release) struct report_options options = {0};
    CLEANUP(loaded_sources_release) struct loaded_sources loaded = {0};
    CLEANUP(metrics_results_release) struct metrics_results results = {0};
    CLEANUP(coverage_release) struct coverage coverage = {0};
    AUTO_DOCUMENT struct document document = {.title = "hitmap metrics"};
    const struct source_request request = {.needs.tables = METRICS_TABLES};
    const struct option_group groups[] = {{"Metrics", report_specs, &options},
                                          source_option_group(&options.sources),
                                          output_option_group(&options.output),
                                          source_reading_option_group(&options.sources.reading)};
    struct error error;
    int status;

    if (!options_parse(&metrics_report_command, groups, LENGTH_OF(groups), argc, argv,
                       &options.sources.paths, &status)) {
        return status;
    }
    if (!options.metrics.event_dir) {
        command_warn("--event-dir is required: a copy of https://github.com/intel/perfmon, or the "
                     "output of 'perf list -j'");
        return EXIT_USAGE;
    }
    if (options.sources.paths.count == 0 && !options.sources.cluster &&
        !ARRAY_PUSH(&options.sources.paths, DEFAULT_COUNTS_FILE)) {
        command_warn("out of memory");
        return EXIT_FAILED;
    }
    if (!output_validate(&options.output, NULL, &error) ||
        !sources_load(&options.sources, &request, &loaded, &error) ||
        !evaluate(&options, &loaded, &results, &error) ||
        !coverage_measure(loaded.profile, &coverage, &error)) {
        return command_fail(&error);
    }
    coverage_add_opening(&document, &coverage, &loaded.gaps);
    metrics_add_view(&document, &document.root, &results, options.per_host);
    return output_document(&options.output, &document, &error) ? sources_exit_status(&loaded)
                                                               : command_fail(&error);
}

const struct command metrics_report_command = {
    .name = "metrics report",
    .summary = "evaluate metrics per host, and pool them for each CPU model",
    .usage = "[SOURCE...] --event-dir DIR [-M LIST] [OPTIONS]",
    .description =
        "A SOURCE is the output of 'hitmap metrics record' (default: " DEFAULT_COUNTS_FILE
        ") or of\nperf stat, a .hitmap file, or a folder of them. The pooled value is "
        "the\n"
        "formula over summed counts. A missing count gives no value.",
    .examples = "hitmap metrics report counts/ --event-dir perfmon -M TopdownL3\n"
                "hitmap metrics report --cluster reporter.conf --since 1d --event-dir perfmon -M "
                "contention",
    .run = run,
};
