#include "demo/story.h"

#include <sys/resource.h>

#include "collector/record/record.h"
#include "common/util/file.h"
#include "common/util/timestamp.h"
#include "demo/simulated_shop.h"

enum {
    HOST_COUNT = 4,
    TIMED_RUN_COUNT = 3,
};

struct story {
    struct sandbox *sandbox;
    struct workload_cpus cpus;
    bool runs_program;
    bool records_program;
    struct record_request request;
    struct record_plan plan;
};

static void choose_how_to_record(struct story *story, bool simulate)
{
    const char *obstacle = NULL;
    const char *trial[] = {workload_path(WORKLOAD_PLAIN)};
    struct error error;

    /* The timer even where there is hardware sampling: it gives the same story everywhere. */
    story->request = (struct record_request){
        .method = RECORD_TIMER,
        .command = {.items = trial, .count = LENGTH_OF(trial)},
        .is_transient = true,
        .is_silent = true,
    };
    if (simulate) {
        obstacle = "--simulate was given";
    } else if (!workload_choose_cpus(&story->cpus)) {
        obstacle = "sharing needs a second CPU, and only one is available";
    } else if (!child_program_exists(trial[0])) {
        obstacle = "programs may not run from the temporary folder; TMPDIR can name another";
    } else {
        story->runs_program = true;
        obstacle = record_plan_find(&story->request, &story->plan, &error) ? NULL : error.message;
    }
    story->request.command = (string_list){0};
    story->records_program = !obstacle;
    if (obstacle) {
        sandbox_say(story->sandbox,
                    "\nThe recordings below are SIMULATED: their samples are drawn at random, not "
                    "measured.\nThe reason: %s.\n",
                    obstacle);
    }
}

static bool record_program(struct story *story, enum workload_build build, const char *path,
                           struct error *error)
{
    const char *command[] = {workload_path(build), story->cpus.first, story->cpus.second};
    struct record_request request = story->request;
    struct record_plan plan = story->plan;
    CLEANUP(record_outcome_release) struct record_outcome outcome = {0};

    request.command = (string_list){.items = command, .count = LENGTH_OF(command)};
    request.output = path;
    plan.request = &request;
    if (!record_run(&plan, story->sandbox->stop_descriptor, &outcome, error)) {
        return false;
    }
    if (outcome.was_stopped) {
        return failure(error, "interrupted");
    }
    return outcome.command_status == 0 ||
           failure(error, "%s ended with status %d", command[0], outcome.command_status);
}

static bool record_host(struct story *story, enum workload_build build, int number,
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
    if (is_shown && story->records_program) {
        sandbox_say(story->sandbox, "$ hitmap record --method timer -o %s -- %s %s %s\n", path,
                    workload_path(build), story->cpus.first, story->cpus.second);
    }
    uint64_t seed = (uint64_t)number + (uint64_t)build * HOST_COUNT;
    return (story->records_program ? record_program(story, build, path, error)
                                   : simulated_shop_write(build, host, seed, path, error)) &&
           sandbox_run(story->sandbox, is_shown ? SANDBOX_ECHO_COMMAND : SANDBOX_ECHO_NOTHING,
                       COMMAND_LINE("hitmap", "collect", path, "--cluster", "collector.conf",
                                    "--set-host", host, "--set-label", label),
                       error);
}

/* Ends with BUILD.hitmap, which holds what the shards made of all the hosts. */
static bool record_fleet(struct story *story, enum workload_build build, struct error *error)
{
    char label[32];
    char merged[32];

    for (int number = 1; number <= HOST_COUNT; number++) {
        if (!record_host(story, build, number, error)) {
            return false;
        }
    }
    sandbox_say(story->sandbox, "  ...and the same for web-2 to web-%d.\n", HOST_COUNT);
    (void)snprintf(label, sizeof(label), "build=%s", workload_name(build));
    (void)snprintf(merged, sizeof(merged), "%s.hitmap", workload_name(build));
    return sandbox_run(story->sandbox, SANDBOX_ECHO_COMMAND,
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

static bool measure_median_run(struct story *story, enum workload_build build,
                               struct run_time *median, struct error *error)
{
    struct run_time runs[TIMED_RUN_COUNT];

    for (size_t i = 0; i < TIMED_RUN_COUNT; i++) {
        struct run_time before = read_clocks();

        if (!sandbox_run(story->sandbox, SANDBOX_ECHO_NOTHING,
                         COMMAND_LINE(workload_path(build), story->cpus.first, story->cpus.second),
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

static bool show_run_times(struct story *story, struct error *error)
{
    static const double least_busy_cpus = 1.4; /* of the two that the program keeps busy */
    struct run_time plain;
    struct run_time padded;

    if (!story->runs_program) {
        sandbox_say(story->sandbox,
                    "\nThe program was not run, so there are no run times to compare.\n");
        return true;
    }
    if (!measure_median_run(story, WORKLOAD_PLAIN, &plain, error) ||
        !measure_median_run(story, WORKLOAD_PADDED, &padded, error)) {
        return false;
    }
    sandbox_say(story->sandbox,
                "\nRun times measured on this machine, without perf (median of %d):\n"
                "  plain   %.2f s\n"
                "  padded  %.2f s   (%.1f times the speed)\n",
                TIMED_RUN_COUNT, plain.wall_seconds, padded.wall_seconds,
                plain.wall_seconds / padded.wall_seconds);
    if (plain.cpu_seconds < least_busy_cpus * plain.wall_seconds) {
        sandbox_say(story->sandbox,
                    "The machine is busy and the threads often did not run side by side, so these "
                    "times say little.\n");
    }
    return true;
}

static bool hunt(struct story *story, const char *label, struct error *error)
{
    return sandbox_run(
        story->sandbox, SANDBOX_ECHO_ALL,
        COMMAND_LINE("hitmap", "hunt", "--cluster", "reporter.conf", "--label", label), error);
}

static bool find_the_sharing(struct story *story, struct error *error)
{
    sandbox_say(story->sandbox, "\n== 1. Start %d aggregator shards on loopback\n\n",
                SANDBOX_SHARD_COUNT);
    if (!sandbox_start_shards(story->sandbox, error)) {
        return false;
    }
    sandbox_say(story->sandbox,
                "\n== 2. %s the program as %d hosts, and send each to its shard\n\n",
                story->records_program ? "Record" : "Simulate", HOST_COUNT);
    if (!record_fleet(story, WORKLOAD_PLAIN, error)) {
        return false;
    }
    sandbox_say(story->sandbox, "\n== 3. Read the merged report, and hunt\n");
    return sandbox_run(story->sandbox, SANDBOX_ECHO_ALL,
                       COMMAND_LINE("hitmap", "report", "--cluster", "reporter.conf", "--group",
                                    "--percent-limit", "1"),
                       error) &&
           hunt(story, "build=plain", error);
}

/* Where the patched source cannot be built, an equal build that hitmap brings along stands in. */
static bool build_with_patch(struct story *story, struct error *error)
{
    const char *program = workload_path(WORKLOAD_PADDED);
    struct error obstacle;

    if (!file_make_folders(workload_name(WORKLOAD_PADDED), 0700, error)) {
        return false;
    }
    if (!child_program_exists("patch") || !child_program_exists("cc")) {
        error_set(&obstacle, ERROR_FAILED, "that takes patch and cc, and one is not installed");
    } else if (sandbox_run(
                   story->sandbox, SANDBOX_ECHO_COMMAND,
                   COMMAND_LINE("patch", "-p1", "-d", WORKLOAD_SOURCE_FOLDER, "-i", "../fix.patch"),
                   &obstacle) &&
               sandbox_run(story->sandbox, SANDBOX_ECHO_COMMAND,
                           COMMAND_LINE("cc", "-O1", "-g", "-D_GNU_SOURCE", "-pthread",
                                        "-Wl,--build-id", "-o", program, WORKLOAD_SOURCE),
                           &obstacle)) {
        return true;
    }
    sandbox_say(story->sandbox,
                "The patched source was NOT built: %s.\nA build with 56 bytes of padding, which "
                "comes with hitmap, stands in for it.\n",
                obstacle.message);
    return workload_unpack(WORKLOAD_PADDED, error);
}

static bool apply_the_fix(struct story *story, struct error *error)
{
    sandbox_say(story->sandbox, "\n== 4. Ask for the fix, and apply its patch\n");
    if (!sandbox_run(
            story->sandbox, SANDBOX_ECHO_ALL,
            COMMAND_LINE("hitmap", "fix", "plain.hitmap", "--source-dir", WORKLOAD_SOURCE_FOLDER),
            error)) {
        return false;
    }
    sandbox_say(story->sandbox, "\n");
    return sandbox_run(story->sandbox, SANDBOX_ECHO_COMMAND,
                       COMMAND_LINE("hitmap", "fix", "plain.hitmap", "--source-dir",
                                    WORKLOAD_SOURCE_FOLDER, "-o", "fix.patch"),
                       error) &&
           build_with_patch(story, error);
}

static bool confirm_the_fix(struct story *story, struct error *error)
{
    sandbox_say(story->sandbox, "\n== 5. %s that build, compare, and hunt again\n\n",
                story->records_program ? "Record" : "Simulate");
    return record_fleet(story, WORKLOAD_PADDED, error) &&
           sandbox_run(story->sandbox, SANDBOX_ECHO_ALL,
                       COMMAND_LINE("hitmap", "diff", "plain.hitmap", "padded.hitmap"), error) &&
           hunt(story, "build=padded", error) && show_run_times(story, error);
}

bool story_run(struct sandbox *sandbox, bool simulate, struct error *error)
{
    struct story story = {.sandbox = sandbox};

    if (!workload_unpack(WORKLOAD_PLAIN, error)) {
        return false;
    }
    sandbox_say(
        sandbox,
        "A small program, shop, has two threads. Each counts packets in its own field of one "
        "struct.\nThis machine plays the whole fleet that runs it.\n");
    choose_how_to_record(&story, simulate);
    if (!find_the_sharing(&story, error) || !apply_the_fix(&story, error) ||
        !confirm_the_fix(&story, error)) {
        return false;
    }
    sandbox_say(sandbox,
                "\nNow try your own program: hitmap record -- COMMAND, then hitmap hunt\n");
    return true;
}

bool story_serve(struct sandbox *sandbox, const char *address, struct error *error)
{
    sandbox_say(sandbox, "\n== 6. Explore all of it in a browser. Ctrl-C ends the demo\n");
    /* The source as it was before the patch, so that the pages can offer that again. */
    if (!workload_unpack(WORKLOAD_PLAIN, error)) {
        return false;
    }
    return sandbox_run(sandbox, SANDBOX_ECHO_ALL,
                       COMMAND_LINE("hitmap", "serve", "--cluster", "reporter.conf", "--source-dir",
                                    WORKLOAD_SOURCE_FOLDER, address ? "--listen" : NULL, address),
                       error) ||
           child_wait_readable(sandbox->stop_descriptor, 0);
}
