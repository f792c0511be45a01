#include "collector/agent/isolated_round.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "collector/record/child.h"
#include "common/util/file.h"

enum {
    COLLECTING_LIMIT_SECONDS = 3600, /* for a file system that hangs */
};

/* The outcome comes back through a file in memory: this, and then the profile. */
struct round_report {
    bool is_done;
    struct error error;
    struct round_notes notes;
};

struct round_task {
    const struct round_options *options;
    int report;
};

static void lower_limit(unsigned resource, uint64_t value)
{
    struct rlimit limit;

    if (getrlimit(resource, &limit) == 0 && value < limit.rlim_cur) {
        limit.rlim_cur = value;
        (void)setrlimit(resource, &limit);
    }
}

static void set_limits(const struct round_options *options)
{
    /* The sanitizer reserves terabytes, which this limit would count. */
#ifndef __SANITIZE_ADDRESS__
    lower_limit(RLIMIT_DATA, options->memory_limit_bytes);
#endif
    lower_limit(RLIMIT_CORE, 0);
    (void)alarm((unsigned)min_u64(
        options->record.duration_ns / NS_PER_SECOND + COLLECTING_LIMIT_SECONDS, INT32_MAX));
}

static int run_in_child(void *context)
{
    const struct round_task *task = context;
    CLEANUP(round_result_release) struct round_result result = {0};
    struct round_report report = {0};

    set_limits(task->options);
    /* So all scratch files are on the disk whose room was checked. */
    report.is_done = setenv("TMPDIR", task->options->scratch_folder, true) == 0
                         ? round_run(task->options, &result, &report.error)
                         : failure_memory(&report.error);
    report.notes = result.notes;
    return file_write_all(task->report, &report, sizeof(report)) &&
                   file_write_all(task->report, result.profile.bytes, result.profile.size)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

static bool explain_end(int status, struct error *error)
{
    if (status > CHILD_STATUS_SIGNAL_BASE) {
        return failure(error, "the round was ended by a signal: %s",
                       strsignal(status - CHILD_STATUS_SIGNAL_BASE));
    }
    /* That is how an allocation that fails inside a library ends it. */
    return failure_memory(error);
}

static bool run_and_wait(const struct round_options *options, struct round_result *result,
                         struct error *error)
{
    AUTO_CLOSE int descriptor = memfd_create("round", MFD_CLOEXEC);
    struct round_task task = {options, descriptor};
    CLEANUP(child_release) struct child round = {0};
    struct round_report report;

    if (descriptor < 0) {
        return failure_errno(error, "cannot start the round");
    }
    if (!child_start_function(&round, run_in_child, &task, error)) {
        return false;
    }
    (void)child_wait(&round, options->stop_descriptor);
    if (round.status != 0) {
        return explain_end(round.status, error);
    }
    if (lseek(descriptor, 0, SEEK_SET) != 0 ||
        read(descriptor, &report, sizeof(report)) != sizeof(report)) {
        return failure_errno(error, "cannot read the round's outcome");
    }
    result->notes = report.notes;
    if (!report.is_done) {
        *error = report.error;
        return false;
    }
    return file_read_descriptor(descriptor, "the round's profile", SIZE_MAX / 2, &result->profile,
                                error);
}

bool isolated_round_run(const struct round_options *options, struct round_result *result,
                        struct error *error)
{
    struct error problem;
    bool sampled = run_and_wait(options, result, &problem);

    if (!file_remove_tree(options->scratch_folder, error)) {
        round_warn(&result->notes, "%s", error->message);
    }
    if (sampled) {
        return true;
    }
    if (problem.kind == ERROR_NO_MEMORY) {
        error_set(&problem, ERROR_FAILED,
                  "the round ran out of memory; its --memory-limit is %" PRIu64 " MiB",
                  options->memory_limit_bytes >> 20);
    }
    return round_report_inability(options, &problem, result, error);
}
