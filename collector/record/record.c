#include "collector/record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "collector/record/child.h"
#include "collector/record/perf_command.h"
#include "collector/record/refusal.h"
#include "common/util/cursor.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

/* Inference decodes the instructions of these two. */
#if defined(__x86_64__) || defined(__aarch64__)
#define HAS_TIMER_METHOD true
#else
#define HAS_TIMER_METHOD false
#endif

enum {
    DATA_SIZE_OFFSET = 48, /* in the header of perf.data; perf fills it in last */
};

bool record_method_parse(const char *text, enum record_method *method, struct error *error)
{
    static const char *const names[] = {
        [RECORD_AUTO] = "auto", [RECORD_HARDWARE] = "hardware", [RECORD_TIMER] = "timer"};

    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        if (!text || strcmp(text, names[i]) == 0) {
            *method = (enum record_method)i;
            return true;
        }
    }
    return failure_usage(error, "unknown method '%s'; use auto, hardware or timer", text);
}

const char *record_plan_name(const struct record_plan *plan)
{
    static const char *const names[] = {
        [MEMORY_SAMPLER_NONE] = "the timer",
        [MEMORY_SAMPLER_PEBS] = "Intel PEBS",
        [MEMORY_SAMPLER_IBS] = "AMD IBS",
        [MEMORY_SAMPLER_SPE] = "Arm SPE",
    };

    return names[plan->sampler];
}

struct record_plan_summary record_plan_summarize(const struct record_plan *plan)
{
    const struct record_request *request = plan->request;
    bool is_endless = request->command.count == 0 && request->duration_ns == 0;
    struct record_plan_summary summary;
    const char *caveat = "";

    if (plan->sampler == MEMORY_SAMPLER_NONE) {
        caveat = ", from which hunt infers sharing";
    } else if (plan->user_only) {
        caveat = ", in user space only";
    }
    (void)snprintf(summary.text, sizeof(summary.text), "recording %swith %s%s%s",
                   record_request_is_system_wide(request) ? "the whole system " : "",
                   record_plan_name(plan), caveat, is_endless ? "; Ctrl-C ends it" : "");
    return summary;
}

static bool check_request(const struct record_request *request, struct error *error)
{
    if (request->pids && (request->whole_system || request->cpus)) {
        return failure_usage(error, "--pid cannot be combined with --all-cpus or --cpu");
    }
    if (request->pids &&
        (!request->pids[0] || request->pids[strspn(request->pids, "0123456789,")])) {
        return failure_usage(error, "--pid takes numbers with commas between, not '%s'",
                             request->pids);
    }
    if (request->duration_ns > 0 && request->command.count > 0) {
        return failure_usage(error, "--duration cannot be combined with a command, which is "
                                    "recorded until it ends");
    }
    if (request->frequency_hz > 0 && request->period > 0) {
        return failure_usage(error, "give --freq or --count, not both");
    }
    return true;
}

static enum build_id_use best_build_id_use(const struct record_request *request)
{
    bool sees_others = request->pids || record_request_is_system_wide(request);

    if (!request->is_transient) {
        return BUILD_IDS_CACHED;
    }
    /* Kept out of a container, perf gives its binaries the ids of our files at the same paths. */
    return sees_others && !pmu_may_enter_containers() ? BUILD_IDS_NONE : BUILD_IDS_IN_MAPS;
}

bool record_plan_guess(const struct record_request *request, struct record_plan *plan,
                       struct error *error)
{
    int64_t paranoid = 2;

    if (!check_request(request, error)) {
        return false;
    }
    *plan = (struct record_plan){
        .request = request,
        .sampler = request->method == RECORD_TIMER ? MEMORY_SAMPLER_NONE : pmu_memory_sampler(),
        .build_ids = best_build_id_use(request),
    };
    if (plan->sampler == MEMORY_SAMPLER_NONE && request->method == RECORD_HARDWARE) {
        return failure(error,
                       "this machine has no memory sampling (Intel PEBS, AMD IBS or Arm "
                       "SPE), as most virtual machines do not; --method timer works without");
    }
    if (plan->sampler == MEMORY_SAMPLER_NONE && !HAS_TIMER_METHOD) {
        return failure(error, "the timer method needs x86-64 or arm64");
    }
    bool sees_kernel = pmu_is_privileged() || (pmu_paranoid_level(&paranoid) && paranoid <= 1);
    plan->user_only = request->user_only || !sees_kernel || plan->sampler == MEMORY_SAMPLER_NONE;
    return true;
}

static bool try_once(const struct record_plan *plan, struct error *error)
{
    CLEANUP(perf_command_release) struct perf_command command = {0};
    CLEANUP(child_release) struct child perf = {0};
    CLEANUP(buffer_release) struct buffer output = {0};

    if (!perf_command_build(&command, plan, PERF_TO_TRY, error) ||
        !child_start(&perf, command.words.items, CHILD_CAPTURED, error)) {
        return false;
    }
    (void)child_wait(&perf, -1);
    if (perf.status != 0) {
        child_read_output(&perf, &output);
        refusal_explain(plan, buffer_text(&output), perf.status, error);
    }
    return perf.status == 0;
}

/* Build-ids in map records need Linux and perf 5.12. */
static bool try_plan(struct record_plan *plan, struct error *error)
{
    plan->build_ids = best_build_id_use(plan->request);
    if (plan->build_ids == BUILD_IDS_IN_MAPS) {
        if (try_once(plan, error)) {
            return true;
        }
        if (error->kind == ERROR_NO_MEMORY) {
            return false;
        }
        plan->build_ids = BUILD_IDS_NONE;
    }
    return try_once(plan, error);
}

static bool check_targets(const struct record_request *request, struct error *error)
{
    const char *perf = record_request_perf(request);

    if (!child_program_exists(perf)) {
        return failure(error,
                       "cannot find %s, which does the recording: install it (on Debian, apt "
                       "install linux-perf), or name it in HITMAP_PERF",
                       perf);
    }
    if (request->command.count > 0 && !child_program_exists(request->command.items[0])) {
        return failure(error, "%s: no such program, or it may not be run",
                       request->command.items[0]);
    }
    for (const char *next = request->pids; next && *next; next += strspn(next, ",")) {
        char *end;
        long pid = strtol(next, &end, 10);

        if (pid <= 0 || pid > INT32_MAX || (kill((pid_t)pid, 0) != 0 && errno == ESRCH)) {
            return failure(error, "there is no process %ld", pid);
        }
        next = end;
    }
    return true;
}

bool record_plan_find(const struct record_request *request, struct record_plan *plan,
                      struct error *error)
{
    if (!record_plan_guess(request, plan, error) || !check_targets(request, error)) {
        return false;
    }
    if (try_plan(plan, error)) {
        return true;
    }
    /* Kernel lockdown, for one, refuses physical addresses even to root. */
    if (!plan->user_only && error->kind != ERROR_NO_MEMORY) {
        plan->user_only = true;
        if (try_plan(plan, error)) {
            return true;
        }
    }
    if (plan->sampler == MEMORY_SAMPLER_NONE || request->method == RECORD_HARDWARE ||
        !HAS_TIMER_METHOD || error->kind == ERROR_NO_MEMORY) {
        return false;
    }
    (void)snprintf(plan->passed_over, sizeof(plan->passed_over), "%s cannot be used: %.450s",
                   record_plan_name(plan), error->message);
    plan->sampler = MEMORY_SAMPLER_NONE;
    return try_plan(plan, error);
}

void record_plan_append_command(const struct record_plan *plan, struct buffer *text)
{
    CLEANUP(perf_command_release) struct perf_command command = {0};
    struct error ignored;

    if (perf_command_build(&command, plan, PERF_TO_RECORD, &ignored)) {
        text_append_command_line(text, command.words.items);
    } else {
        text->failed = true;
    }
}

/* perf passes on the status of its command, so only the file tells whether perf itself failed. */
static bool was_written(const char *path, const struct stat *before, int status)
{
    struct stat after;
    uint8_t header[DATA_SIZE_OFFSET + sizeof(uint64_t)];

    if (strcmp(path, "-") == 0 || (stat(path, &after) == 0 && !S_ISREG(after.st_mode))) {
        return status == 0;
    }
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || fstat(descriptor, &after) != 0 ||
        (after.st_mtim.tv_sec == before->st_mtim.tv_sec &&
         after.st_mtim.tv_nsec == before->st_mtim.tv_nsec)) {
        return false;
    }
    ssize_t size = read(descriptor, header, sizeof(header));
    struct cursor cursor = cursor_over(header, size > 0 ? (size_t)size : 0);
    cursor_skip(&cursor, DATA_SIZE_OFFSET);
    return cursor_u64(&cursor) != 0 && !cursor.overrun;
}

bool record_run(const struct record_plan *plan, int stop_descriptor, struct record_outcome *outcome,
                struct error *error)
{
    CLEANUP(perf_command_release) struct perf_command command = {0};
    CLEANUP(child_release) struct child perf = {0};
    CLEANUP(buffer_release) struct buffer output = {0};
    const struct record_request *request = plan->request;
    const char *path = record_request_output(request);
    struct stat before = {0};

    (void)stat(path, &before);
    *outcome = (struct record_outcome){.started_at_ns = timestamp_now()};
    if (!perf_command_build(&command, plan, PERF_TO_RECORD, error) ||
        !child_start(&perf, command.words.items,
                     request->is_silent ? CHILD_CAPTURED : CHILD_INHERITS, error)) {
        return false;
    }
    outcome->was_stopped = child_wait(&perf, stop_descriptor);
    if (was_written(path, &before, outcome->was_stopped ? 0 : perf.status)) {
        bool ran_to_end = request->command.count > 0 && !outcome->was_stopped;

        outcome->command_status = ran_to_end ? perf.status : 0;
        return true;
    }
    if (outcome->was_stopped) {
        return failure(error, "%s: stopped before anything was recorded", path);
    }
    child_read_output(&perf, &output);
    refusal_explain(plan, buffer_text(&output), perf.status, error);
    return failure_within(error, "%s", path);
}
