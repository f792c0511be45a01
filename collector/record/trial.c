#include "collector/record/trial.h"

#include <stdio.h>
#include <string.h>

#include "collector/perfdata/recording.h"
#include "collector/record/child.h"
#include "collector/record/perf_command.h"
#include "collector/record/refusal.h"
#include "common/profile/counters.h"
#include "common/util/file.h"

/* Some 50 ms in user space. Each subshell starts with cold caches. */
#define BUSY_SCRIPT \
    "i=0; while [ $i -lt 25000 ]; do i=$((i + 1)); case $i in *000) (:) ;; esac; done"

static bool run_trial(const struct record_plan *plan, struct buffer *output, struct error *error)
{
    CLEANUP(perf_command_release) struct perf_command command = {0};
    CLEANUP(child_release) struct child perf = {0};

    if (!perf_command_build(&command, plan, PERF_TO_TRY, error) ||
        !child_start(&perf, command.words.items, CHILD_CAPTURED, error)) {
        return false;
    }
    (void)child_wait(&perf, -1);
    child_read_output(&perf, output);
    /* Newer versions go on without an event that does not open. */
    if (perf.status != 0 || strstr(buffer_text(output), "Failure to open event")) {
        refusal_explain(plan, buffer_text(output), perf.status, error);
        return false;
    }
    return buffer_check(output, error);
}

static bool opens_with_some_perf(struct record_plan *plan, struct error *error)
{
    CLEANUP(buffer_release) struct buffer output = {0};
    struct record_request request = *plan->request;
    struct record_plan trial = *plan;
    const char *command[] = {"true"};

    request.whole_system = record_request_is_system_wide(plan->request);
    request.command = (string_list){.items = command, .count = LENGTH_OF(command)};
    request.output = "/dev/null";
    trial.request = &request;
    if (run_trial(&trial, &output, error)) {
        return true;
    }
    if (!strstr(buffer_text(&output), "unknown option `no-buildid-mmap")) {
        return false;
    }
    plan->has_old_perf = true;
    trial.has_old_perf = true;
    buffer_truncate(&output, 0);
    return run_trial(&trial, &output, error);
}

/* perf, the kernel and a security module may each refuse cgroups, in words of their own. */
bool trial_opens(struct record_plan *plan, struct error *error)
{
    if (opens_with_some_perf(plan, error)) {
        return true;
    }
    struct record_plan lesser = *plan;
    lesser.has_cgroups = false;
    if (!plan->has_cgroups || error->kind == ERROR_NO_MEMORY ||
        !opens_with_some_perf(&lesser, error)) {
        return false;
    }
    *plan = lesser;
    return true;
}

struct trial_tally {
    uint64_t samples; /* of the hardware sampler */
    uint64_t timer_samples;
    uint64_t usable_loads;
};

static void count_sample(void *context, const struct recording_info *info,
                         const struct sample *sample)
{
    struct trial_tally *tally = context;
    struct c2c_counts counts = c2c_counts_classify(sample->data_src, sample->data_address != 0);

    if (info->events[sample->event].sampler == SAMPLER_TIMER) {
        tally->timer_samples++;
    } else {
        tally->samples++;
        tally->usable_loads += counts.contended || c2c_counts_total_loads(&counts) > 0;
    }
}

static bool check_samples(const struct record_plan *plan, const struct recording *recording,
                          struct error *error)
{
    struct trial_tally tally = {0};

    if (!sample_reader_visit_all(recording, 0, count_sample, &tally, error)) {
        return false;
    }
    if (plan->sampler == MEMORY_SAMPLER_NONE) {
        return tally.timer_samples > 0 || failure(error, "the timer opens but yields no samples");
    }
    if (tally.samples == 0) {
        return failure(error, "it opens but yields no samples, as in some virtual machines");
    }
    return tally.usable_loads > 0 ||
           failure(error, "its samples have no loads with an address and a data source");
}

bool trial_yields_samples(const struct record_plan *plan, struct error *error)
{
    CLEANUP(buffer_release) struct buffer output = {0};
    const char *command[] = {"sh", "-c", BUSY_SCRIPT};
    struct recording *recording = NULL;
    struct record_plan trial = *plan;
    AUTO_CLOSE int scratch = -1;
    char path[64];

    if (!file_open_scratch(&scratch, error)) {
        return false;
    }
    /* A file with no name leaves nothing behind, whatever ends us. */
    (void)snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), scratch);
    trial.request = &(struct record_request){
        .perf = plan->request->perf,
        .output = path,
        .command = {.items = command, .count = LENGTH_OF(command)},
        .whole_system = record_request_is_system_wide(plan->request),
        .byte_limit = plan->request->byte_limit,
    };
    bool yields =
        run_trial(&trial, &output, error) &&
        recording_open_from(&(struct recording_origin){"the trial", .descriptor = scratch},
                            &recording, error) &&
        check_samples(plan, recording, error);
    recording_close(recording);
    return yields;
}
