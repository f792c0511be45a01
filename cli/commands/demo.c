#include <stdio.h>
#include <sys/resource.h>

#include "cli/options.h"
#include "collector/record/record.h"
#include "common/util/timestamp.h"
#include "demo/sandbox.h"
#include "demo/simulated_shop.h"

extern const struct command demo_command;

enum {
    HOST_COUNT = 4,
    TIMED_RUN_COUNT = 3,
};

struct demo_options {
    bool simulate;
    bool keep;
};

static const struct option_spec specs[] = {
    {0, "simulate", NULL, OPTION_FLAG, offsetof(struct demo_options, simulate),
     "use simulated recordings, and do not run the program"},
    {0, "keep", NULL, OPTION_FLAG, offsetof(struct demo_options, keep),
     "keep the temporary folder, to try other commands on it"},
    {0},
};

struct demo {
    struct sandbox sandbox;
    struct workload_cpus cpus;
    bool runs_program;
    bool records_program;
    struct record_request request;
    struct record_plan plan;
};

static void choose_how_to_record(struct demo *demo, const struct demo_options *options)
{
    const char *obstacle = NULL;
    const char *trial[] = {workload_path(WORKLOAD_PLAIN)};
    struct error error;

    /* The timer even where there is hardware sampling: it gives the same story everywhere. */
    demo->request = (struct record_request){
        .method = RECORD_TIMER,
        .command = {.items = trial, .count = LENGTH_OF(trial)},
        .is_transient = true,
        .is_silent = true,
    };
    if (options->simulate) {
        obstacle = "--simulate was given";
    } else if (!workload_choose_cpus(&demo->cpus)) {
        obstacle = "sharing needs a second CPU, and only one is available";
    } else if (!child_program_exists(trial[0])) {
        obstacle = "programs may not run from the temporary folder; TMPDIR can name another";
    } else {
        demo->runs_program = true;
        obstacle = record_plan_find(&demo->request, &demo->plan, &error) ? NULL : error.message;
    }
    demo->request.command = (string_list){0};
    demo->records_program = !obstacle;
    if (obstacle) {
        sandbox_say("\nThe recordings below are SIMULATED: their samples are drawn at random, not "
                    "measured.\nThe reason: %s.\n",
                    obstacle);
    }
}

static bool record_program(struct demo *demo, enum workload_build build, const char *path,
                           struct error *error)
{
    const char *command[] = {workload_path(build), demo->cpus.first, demo->cpus.second};
    struct record_request request = demo->request;
    struct record_plan plan = demo->plan;
    struct record_outcome outcome;

    request.command = (string_list){.items = command, .count = LENGTH_OF(command)};
    request.output = path;
    plan.request = &request;
    if (!record_run(&plan, demo->sandbox.stop_descriptor, &outcome, error)) {
        return false;
    }
    if (outcome.was_stopped) {
        return failure(error, "interrupted");
    }
    return outcome.command_status == 0 ||
           failure(error, "%s ended with status %d", command[0], outcome.command_status);
}

static bool record_host(struct demo *demo, enum workload_build build, int number,
                        struct error *error)
{
    const char *name = workload_name(build);
    bool is_shown = number == 1;
    char host[16];
    char path[64];
    char label[32];

    (void)snprintf(host, sizeof(host), "web-%d", number);
    (void)snprintf(path, sizeof(path), "%s/%s.data", name, host);
    (void)snprintf(label, sizeof(label), "build=%s", name);
    if (is_shown && demo->records_program) {
        sandbox_say("$ hitmap record --method timer -o %s -- %s %s %s\n", path,
                    workload_path(build), demo->cpus.first, demo->cpus.second);
    }
    uint64_t seed = (uint64_t)number + (uint64_t)build * HOST_COUNT;
    return (demo->records_program ? record_program(demo, build, path, error)
                                  : simulated_shop_write(build, host, seed, path, error)) &&
           sandbox_run(&demo->sandbox, is_shown ? SANDBOX_ECHO_COMMAND : SANDBOX_ECHO_NOTHING,
                       COMMAND_LINE("hitmap", "collect", path, "--cluster", "collector.conf",
                                    "--set-host", host, "--set-label", label),
                       error);
}

/* Ends with BUILD.hitmap, which holds what the shards made of all the hosts. */
static bool record_fleet(struct demo *demo, enum workload_build build, struct error *error)
{
    char label[32];
    char merged[32];

    for (int number = 1; number <= HOST_COUNT; number++) {
        if (!record_host(demo, build, number, error)) {
            return false;
        }
    }
    sandbox_say("  ...and the same for web-2 to web-%d.\n", HOST_COUNT);
    (void)snprintf(label, sizeof(label), "build=%s", workload_name(build));
    (void)snprintf(merged, sizeof(merged), "%s.hitmap", workload_name(build));
    return sandbox_run(&demo->sandbox, SANDBOX_ECHO_COMMAND,
                       COMMAND_LINE("hitmap", "merge", "--cluster", "reporter.conf", "--label",
                                    label, "-o", merged),
                       error);
}

struct run_time {
    double wall_seconds;
    double cpu_seconds;
};

static int compare_wall_times(const void *left, const void *right)
{
    const struct run_time *a = left;
    const struct run_time *b = right;

    return (a->wall_seconds > b->wall_seconds) - (a->wall_seconds < b->wall_seconds);
}

static struct run_time read_clocks(void)
{
    struct rusage children = {0};

    (void)getrusage(RUSAGE_CHILDREN, &children);
    return (struct run_time){
        .wall_seconds = (double)timestamp_monotonic() / (double)NS_PER_SECOND,
        .cpu_seconds = (double)children.ru_utime.tv_sec + (double)children.ru_utime.tv_usec / 1e6,
    };
}

static bool measure_median_run(struct demo *demo, enum workload_build build,
                               struct run_time *median, struct error *error)
{
    struct run_time runs[TIMED_RUN_COUNT];

    for (size_t i = 0; i < TIMED_RUN_COUNT; i++) {
        struct run_time before = read_clocks();

        if (!sandbox_run(&demo->sandbox, SANDBOX_ECHO_NOTHING,
                         COMMAND_LINE(workload_path(build), demo->cpus.first, demo->cpus.second),
                         error)) {
            return false;
        }
        runs[i] = read_clocks();
        runs[i].wall_seconds -= before.wall_seconds;
        runs[i].cpu_seconds -= before.cpu_seconds;
    }
    array_sort(runs, TIMED_RUN_COUNT, sizeof(*runs), compare_wall_times);
    *median = runs[TIMED_RUN_COUNT / 2];
    return true;
}

static bool show_run_times(struct demo *demo, struct error *error)
{
    static const double least_busy_cpus = 1.4; /* of the two that the program keeps busy */
    struct run_time plain;
    struct run_time padded;

    if (!demo->runs_program) {
        sandbox_say("\nThe program was not run, so there are no run times to compare.\n");
        return true;
    }
    if (!measure_median_run(demo, WORKLOAD_PLAIN, &plain, error) ||
        !measure_median_run(demo, WORKLOAD_PADDED, &padded, error)) {
        return false;
    }
    sandbox_say("\nRun times measured on this machine, without perf (median of %d):\n"
                "  plain   %.2f s\n"
                "  padded  %.2f s   (%.1f times the speed)\n",
                TIMED_RUN_COUNT, plain.wall_seconds, padded.wall_seconds,
                plain.wall_seconds / padded.wall_seconds);
    if (plain.cpu_seconds < least_busy_cpus * plain.wall_seconds) {
        sandbox_say("The machine is busy and the threads often did not run side by side, so these "
                    "times say little.\n");
    }
    return true;
}

static bool hunt(struct demo *demo, const char *label, struct error *error)
{
    return sandbox_run(
        &demo->sandbox, SANDBOX_ECHO_ALL,
        COMMAND_LINE("hitmap", "hunt", "--cluster", "reporter.conf", "--label", label), error);
}

static bool find_the_sharing(struct demo *demo, struct error *error)
{
    sandbox_say("\n== 1. Start %d aggregator shards on loopback\n\n", SANDBOX_SHARD_COUNT);
    if (!sandbox_start_shards(&demo->sandbox, error)) {
        return false;
    }
    sandbox_say("\n== 2. %s the program as %d hosts, and send each to its shard\n\n",
                demo->records_program ? "Record" : "Simulate", HOST_COUNT);
    if (!record_fleet(demo, WORKLOAD_PLAIN, error)) {
        return false;
    }
    sandbox_say("\n== 3. Read the merged report, and hunt\n");
    return sandbox_run(&demo->sandbox, SANDBOX_ECHO_ALL,
                       COMMAND_LINE("hitmap", "report", "--cluster", "reporter.conf", "--group",
                                    "--percent-limit", "1"),
                       error) &&
           hunt(demo, "build=plain", error);
}

static bool confirm_the_fix(struct demo *demo, struct error *error)
{
    sandbox_say("\n== 4. Give each field a line of its own, and %s that build\n\n",
                demo->records_program ? "record" : "simulate");
    if (!record_fleet(demo, WORKLOAD_PADDED, error) ||
        !sandbox_run(&demo->sandbox, SANDBOX_ECHO_ALL,
                     COMMAND_LINE("hitmap", "diff", "plain.hitmap", "padded.hitmap"), error) ||
        !show_run_times(demo, error)) {
        return false;
    }
    sandbox_say("\n== 5. Hunt again\n");
    return hunt(demo, "build=padded", error);
}

static bool perform(struct demo *demo, const struct demo_options *options, struct error *error)
{
    if (!sandbox_open(&demo->sandbox, options->keep, error) || !workload_unpack(error)) {
        return false;
    }
    if (setenv("HITMAP_PAGER", "cat", 1) != 0) {
        return failure_memory(error);
    }
    sandbox_say(
        "A small program, shop, has two threads. Each counts packets in its own field of one "
        "struct.\nThis machine plays the whole fleet that runs it.\n");
    choose_how_to_record(demo, options);
    if (!find_the_sharing(demo, error) || !confirm_the_fix(demo, error)) {
        return false;
    }
    sandbox_say("\nNow try your own program: hitmap record -- COMMAND, then hitmap hunt\n");
    return true;
}

static int run(int argc, char **argv)
{
    struct demo_options options = {0};
    struct option_group group = {"Options", specs, &options};
    struct demo demo = {0};
    struct error error;
    int status;

    if (!options_parse(&demo_command, &group, 1, argc, argv, NULL, &status)) {
        return status;
    }
    status = perform(&demo, &options, &error) ? EXIT_DONE : command_fail(&error);
    if (!sandbox_close(&demo.sandbox, &error)) {
        command_warn("%s", error.message);
    }
    return status;
}

const struct command demo_command = {
    .name = "demo",
    .summary = "find and fix false sharing in a small fleet, all on this machine",
    .usage = "[OPTION]...",
    .description =
        "Starts shards on loopback, records a small program with false sharing as several hosts, "
        "and\n"
        "hunts; then does the same with the padded build and compares. Needs no input and no PMU.\n"
        "Where perf or a second CPU is unavailable, it says so and uses simulated recordings.",
    .examples = "hitmap demo\n"
                "hitmap demo --simulate --keep",
    .run = run,
};
