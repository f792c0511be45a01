#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "cli/metrics/planning_options.h"
#include "cli/metrics/subcommands.h"
#include "cli/output.h"
#include "collector/metrics/stat_capture.h"
#include "collector/record/child.h"
#include "common/util/stop_signals.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_SECOND)

struct counting_options {
    struct stat_run_options run;
    struct output_options output;
    bool quiet;
};

#define FIELD(name) offsetof(struct counting_options, name)

static const struct option_spec record_specs[] = {
    {'o', "output", "FILE", OPTION_OUTPUT, FIELD(output.path),
     "where the counts go (default: " DEFAULT_COUNTS_FILE "); - for standard output"},
    {0, "duration", "TIME", OPTION_TIME_LIMIT, FIELD(run.duration_ns),
     "how long to count (default: until COMMAND ends, or 10s)"},
    {'a', "all-cpus", NULL, OPTION_FLAG, FIELD(run.all_cpus),
     "the whole machine, which is the default; --no-all-cpus counts\nCOMMAND alone"},
    {0, "perf", "PROGRAM", OPTION_TEXT, FIELD(run.perf), "default: $HITMAP_PERF, or perf"},
    {'q', "quiet", NULL, OPTION_FLAG, FIELD(quiet), "print only warnings and errors"},
    {0},
};

static void counting_options_release(struct counting_options *options)
{
    free(options->run.command.items);
}

static bool is_standard_output(const struct counting_options *options)
{
    return strcmp(options->output.path, "-") == 0;
}

/* Finds out now what would otherwise cost a long run its counts. */
static bool check_options(struct counting_options *options, struct error *error)
{
    const char *path = options->output.path;
    char copy[PATH_MAX];

    if (options->run.command.count == 0 && !options->run.all_cpus) {
        return failure_usage(error, "--no-all-cpus needs a command to count");
    }
    if (options->run.command.count > 0 && !child_program_exists(options->run.command.items[0])) {
        return failure(error, "%s: no such program, or it may not be run",
                       options->run.command.items[0]);
    }
    if (options->run.command.count == 0 && options->run.duration_ns == 0) {
        options->run.duration_ns = DEFAULT_DURATION_NS;
    }
    (void)snprintf(copy, sizeof(copy), "%s", path);
    return is_standard_output(options) || access(path, W_OK) == 0 ||
           access(dirname(copy), W_OK) == 0 || failure_errno(error, "cannot write %s", path);
}

static void warn_about_capture(const struct stat_capture *capture)
{
    if (capture->uncounted > 0) {
        command_warn(
            "%zu of %zu events were not counted, such as %s; the run may be too short for "
            "every group to get a turn, or the machine may have fewer counters (--counters)",
            capture->uncounted, capture->count, capture->first_uncounted);
    }
    if (!capture->has_duration) {
        command_warn(
            "this perf gives no duration for a command alone, so rates will have no value");
    }
    if (capture->status) {
        command_warn("the command exited with status %d", capture->status);
    }
}

static int run(int argc, char **argv)
{
    CLEANUP(planning_options_release) struct planning_options plan_options = {0};
    CLEANUP(counting_options_release)
    struct counting_options options = {.run = {.all_cpus = true},
                                       .output = {.path = DEFAULT_COUNTS_FILE}};
    CLEANUP(planning_release) struct planning planning = {0};
    CLEANUP(stat_capture_release) struct stat_capture capture = {0};
    const struct option_group groups[] = {planning_options_for_catalog(&plan_options),
                                          {"Recording", record_specs, &options},
                                          planning_options_for_counters(&plan_options)};
    AUTO_CLOSE int stop = -1;
    struct error error;
    int status;

    if (!options_parse(&metrics_record_command, groups, LENGTH_OF(groups), argc, argv,
                       &options.run.command, &status)) {
        return status;
    }
    if (!check_options(&options, &error) ||
        !planning_options_choose(&plan_options, NULL, &planning, &error) ||
        !planning_options_plan(&plan_options, true, &planning, &error)) {
        return command_fail(&error);
    }
    planning_options_warn_of_left_out(&planning);
    if (!stop_signals_catch(&stop, &error) ||
        !stat_capture_run(&planning, &options.run, stop, &capture, &error)) {
        return command_fail(&error);
    }
    warn_about_capture(&capture);
    if (!output_bytes(&options.output, &capture.text, &error)) {
        return command_fail(&error);
    }
    if (!options.quiet && !is_standard_output(&options)) {
        command_warn("wrote %zu counts to %s; 'hitmap metrics report' and 'hitmap collect' read it",
                     capture.count, options.output.path);
    }
    return EXIT_DONE;
}

const struct command metrics_record_command = {
    .name = "metrics record",
    .summary = "run the plan with perf stat, and save the counts",
    .usage = "--event-dir DIR -M LIST [OPTIONS] [-- COMMAND...]",
    .description = "Saves perf stat's CSV below comments that give the host's name, CPU model and\n"
                   "topology, which the formulas need. Ctrl-C stops early and keeps the counts.",
    .examples = "hitmap metrics record --event-dir perfmon -M TopdownL2,contention --duration 30s\n"
                "hitmap metrics record --event-dir perfmon -M TopdownL3 --no-all-cpus -- ./bench",
    .run = run,
    .writes = FILE_KIND_COUNTS,
};
