#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "cli/metrics/planning.h"
#include "cli/metrics/subcommands.h"
#include "cli/output.h"
#include "collector/metrics/stat_names.h"
#include "collector/metrics/stat_run.h"
#include "collector/metrics/stat_text.h"
#include "collector/record/child.h"
#include "common/metrics/constants.h"
#include "common/util/stop_signals.h"
#include "common/util/timestamp.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_SECOND)

struct record_options {
    struct stat_run_options run;
    struct output_options output;
    bool quiet;
};

#define FIELD(name) offsetof(struct record_options, name)

static const struct option_spec record_specs[] = {
    {'o', "output", "FILE", OPTION_TEXT, FIELD(output.path),
     "where the counts go (default: " DEFAULT_COUNTS_FILE "); - for standard output"},
    {0, "duration", "TIME", OPTION_DURATION, FIELD(run.duration_ns),
     "how long to count (default: until COMMAND ends, or 10s)"},
    {'a', "all-cpus", NULL, OPTION_FLAG, FIELD(run.all_cpus),
     "the whole machine, which is the default; --no-all-cpus counts\nCOMMAND alone"},
    {0, "perf", "PROGRAM", OPTION_TEXT, FIELD(run.perf), "default: $HITMAP_PERF, or perf"},
    {'q', "quiet", NULL, OPTION_FLAG, FIELD(quiet), "print only warnings and errors"},
    {0},
};

static void record_options_release(struct record_options *options)
{
    free(options->run.command.items);
}

static bool is_standard_output(const struct record_options *options)
{
    return strcmp(options->output.path, "-") == 0;
}

/* Finds out now what would otherwise cost a long run its counts. */
static bool check_options(struct record_options *options, struct error *error)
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

static bool append_facts(const struct planning *planning, const struct record_options *options,
                         struct buffer *text, struct error *error)
{
    CLEANUP(host_facts_release) struct host_facts facts = {0};
    char start[32];

    (void)snprintf(start, sizeof(start), "%" PRIu64, timestamp_now());
    if (!this_machine_add_facts(&planning->plan, &facts, error) ||
        !host_facts_set(&facts, FACT_MODEL, planning->catalog->model, error) ||
        !host_facts_set(&facts, FACT_START_NS, start, error) ||
        !host_facts_set(&facts, FACT_SYSTEM_WIDE, options->run.all_cpus ? "1" : "0", error)) {
        return false;
    }
    host_facts_append_lines(&facts, text);
    return buffer_check(text, error);
}

static bool refuse_run(int perf_status, struct error *error)
{
    return failure(error,
                   "perf stat counted nothing, and exited with status %d; counting the whole "
                   "machine needs root or CAP_PERFMON, and --no-all-cpus does not",
                   perf_status);
}

/* Reads the output back as a report would, so that a useless file is never written. */
static bool check_counts(const struct buffer *text, int perf_status, size_t *count,
                         struct error *error)
{
    AUTO_PROFILE struct profile *profile = NULL;
    struct profile_needs needs = {.tables = TABLE_BIT(TABLE_COUNTS)};
    const char *first_missing = NULL;
    size_t missing = 0;
    size_t clocks = 0;

    if (!stat_text_collect("perf's output", text->bytes, text->size, NULL, needs, &profile,
                           error)) {
        return perf_status != 0 && error->kind != ERROR_NO_MEMORY && refuse_run(perf_status, error);
    }
    const struct recording_row *recording = profile_row(profile, TABLE_RECORDINGS, 1);
    const struct count_row *rows = profile_rows(profile, TABLE_COUNTS);
    *count = profile_count(profile, TABLE_COUNTS);
    for (size_t i = 0; i < *count; i++) {
        const char *event = profile_text(profile, rows[i].event);

        if (stat_name_is_tool(event)) {
            clocks++;
        } else if ((!rows[i].counted || rows[i].not_counted) && missing++ == 0) {
            first_missing = event;
        }
    }
    if (missing > 0 && missing + clocks == *count) {
        return refuse_run(perf_status, error);
    }
    if (missing > 0) {
        command_warn(
            "%zu of %zu events were not counted, such as %s; the run may be too short for "
            "every group to get a turn, or the machine may have fewer counters (--counters)",
            missing, *count, first_missing);
    }
    if (recording->duration_ns == 0) {
        command_warn(
            "this perf gives no duration for a command alone, so rates will have no value");
    }
    if (perf_status) {
        command_warn("the command exited with status %d", perf_status);
    }
    return true;
}

static int run(int argc, char **argv)
{
    CLEANUP(planning_options_release) struct planning_options plan_options = {0};
    CLEANUP(record_options_release)
    struct record_options options = {.run = {.all_cpus = true},
                                     .output = {.path = DEFAULT_COUNTS_FILE}};
    CLEANUP(planning_release) struct planning planning = {0};
    CLEANUP(buffer_release) struct buffer text = {0};
    const struct option_group groups[] = {planning_catalog_option_group(&plan_options),
                                          {"Recording", record_specs, &options},
                                          planning_option_group(&plan_options)};
    AUTO_CLOSE int stop = -1;
    struct error error;
    size_t count = 0;
    int status;

    if (!options_parse(&metrics_record_command, groups, LENGTH_OF(groups), argc, argv,
                       &options.run.command, &status)) {
        return status;
    }
    if (!check_options(&options, &error) ||
        !planning_choose(&plan_options, NULL, &planning, &error) ||
        !planning_plan(&plan_options, true, &planning, &error)) {
        return command_fail(&error);
    }
    planning_warn_of_left_out(&planning);
    if (!append_facts(&planning, &options, &text, &error) || !stop_signals_catch(&stop, &error) ||
        !stat_run(&planning.plan, &options.run, stop, &text, &status, &error) ||
        !check_counts(&text, status, &count, &error) ||
        !output_bytes(&options.output, &text, &error)) {
        return command_fail(&error);
    }
    if (!options.quiet && !is_standard_output(&options)) {
        command_warn("wrote %zu counts to %s; 'hitmap metrics report' and 'hitmap collect' read it",
                     count, options.output.path);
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
};
