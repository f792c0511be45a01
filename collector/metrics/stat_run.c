#include "collector/metrics/stat_run.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "collector/metrics/stat_text.h"
#include "collector/record/child.h"
#include "collector/record/perf_command.h"
#include "common/util/file.h"
#include "common/util/host_file.h"

enum {
    SHORTEST_TIMEOUT_MS = 100, /* perf warns below this */
    POLL_MS = 10,
    GRACE_MS = 500,
};

struct arguments {
    string_list words;
    char descriptor[16];
    char timeout_ms[32];
};

static bool add_pair(string_list *words, const char *first, const char *second)
{
    return ARRAY_PUSH(words, first) && ARRAY_PUSH(words, second);
}

static bool build_arguments(const struct counter_plan *plan, const struct stat_run_options *options,
                            int descriptor, struct arguments *arguments)
{
    string_list *words = &arguments->words;
    const char *perf = record_request_perf(&(struct record_request){.perf = options->perf});
    uint64_t timeout_ms = max_u64(options->duration_ns / 1000000, SHORTEST_TIMEOUT_MS);

    (void)snprintf(arguments->descriptor, sizeof(arguments->descriptor), "%d", descriptor);
    (void)snprintf(arguments->timeout_ms, sizeof(arguments->timeout_ms), "%" PRIu64,
                   min_u64(timeout_ms, INT32_MAX));

    /* The locale is left alone, as the command inherits it; with ';' a decimal comma is harmless.
     */
    bool built = add_pair(words, perf, "stat") && add_pair(words, "-x", ";") &&
                 add_pair(words, "--log-fd", arguments->descriptor) &&
                 (!options->all_cpus || ARRAY_PUSH(words, "-a")) &&
                 (!options->duration_ns || add_pair(words, "--timeout", arguments->timeout_ms));
    /* perf would fuse two groups with slots that shared one -e. */
    for (size_t i = 0; built && i < plan->groups.count; i++) {
        built = add_pair(words, "-e", plan->groups.items[i].perf_event);
    }
    built = built && ARRAY_PUSH(words, "--");
    for (size_t i = 0; built && i < options->command.count; i++) {
        built = ARRAY_PUSH(words, options->command.items[i]);
    }
    return built && ARRAY_PUSH(words, NULL);
}

static void terminate_command(pid_t perf)
{
    int64_t command;
    char path[64];

    (void)snprintf(path, sizeof(path), "/proc/%d/task/%d/children", perf, perf);
    if (host_file_read_number(path, &command) && command > 0) {
        (void)kill((pid_t)command, SIGTERM);
    }
}

/*
 * Returns whether it was stopped. perf stat prints nothing until its command has ended. A Ctrl-C
 * has reached the command too, so that gets a moment to end by itself.
 */
static bool wait_for_perf(struct child *perf, int stop_descriptor)
{
    while (!child_wait_readable(stop_descriptor, POLL_MS)) {
        if (child_has_ended(perf)) {
            return false;
        }
    }
    (void)kill(perf->pid, SIGINT);
    for (int waited_ms = 0; waited_ms < GRACE_MS && !child_has_ended(perf); waited_ms += POLL_MS) {
        (void)child_wait_readable(-1, POLL_MS);
    }
    if (!child_has_ended(perf)) {
        terminate_command(perf->pid);
    }
    (void)child_wait(perf, -1);
    return true;
}

bool stat_run(const struct counter_plan *plan, const struct stat_run_options *options,
              int stop_descriptor, struct buffer *output, int *exit_status, struct error *error)
{
    AUTO_CLOSE int scratch = -1;
    CLEANUP(child_release) struct child perf = {0};
    struct arguments arguments = {0};

    if (!file_open_scratch(&scratch, error)) {
        return false;
    }
    if (fcntl(scratch, F_SETFD, 0) != 0) {
        return failure_errno(error, "cannot hand perf a file to write to");
    }
    bool started = (build_arguments(plan, options, scratch, &arguments) || failure_memory(error)) &&
                   child_start(&perf, arguments.words.items, CHILD_INHERITS, error);
    free(arguments.words.items);
    if (!started) {
        return false;
    }
    bool was_stopped = wait_for_perf(&perf, stop_descriptor);
    *exit_status = was_stopped ? 0 : perf.status;
    return (lseek(scratch, 0, SEEK_SET) == 0 || failure_errno(error, "cannot read the counts")) &&
           file_read_descriptor(scratch, "perf's output", STAT_TEXT_SIZE_LIMIT, output, error);
}
