#include "collector/metrics/stat_run.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "collector/metrics/stat_text.h"
#include "collector/record/child.h"
#include "collector/record/perf_command.h"
#include "common/util/file.h"

#define LONG_INTERVAL_MS "10000"

enum {
    SHORTEST_TIMEOUT_MS = 100 /* perf warns below this */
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

static bool build_arguments(const struct plan *plan, const struct stat_run_options *options,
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
    /* For one command, perf 7.3 gives a duration_time of 0; an interval's time stamp is right. */
    if (!options->all_cpus && !options->duration_ns) {
        built = built && add_pair(words, "-I", LONG_INTERVAL_MS);
    }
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

bool stat_run(const struct plan *plan, const struct stat_run_options *options, int stop_descriptor,
              struct buffer *output, int *exit_status, struct error *error)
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
    bool was_stopped = child_wait(&perf, stop_descriptor);
    *exit_status = was_stopped ? 0 : perf.status;
    return (lseek(scratch, 0, SEEK_SET) == 0 || failure_errno(error, "cannot read the counts")) &&
           file_read_descriptor(scratch, "perf's output", STAT_TEXT_SIZE_LIMIT, output, error);
}
