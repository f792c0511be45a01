#include "collector/record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "collector/jvm/watch.h"
#include "collector/record/build_ids.h"
#include "collector/record/child.h"
#include "collector/record/kept_files.h"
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
    POLL_MS = 20,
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

static bool try_once(struct record_plan *plan, struct error *error)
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
        plan->has_old_perf |=
            strstr(buffer_text(&output), "unknown option `no-buildid-mmap") != NULL;
        refusal_explain(plan, buffer_text(&output), perf.status, error);
    }
    return perf.status == 0;
}

static bool try_plan(struct record_plan *plan, struct error *error)
{
    bool was_known_old = plan->has_old_perf;

    return try_once(plan, error) || (plan->has_old_perf != was_known_old && try_once(plan, error));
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

static bool is_stream(const char *path)
{
    struct stat status;

    return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

/* perf passes on the status of its command, so only the file tells whether perf itself failed. */
static bool was_written(const char *path, const struct stat *before, int status)
{
    struct stat after;
    uint8_t header[DATA_SIZE_OFFSET + sizeof(uint64_t)];

    if (is_stream(path)) {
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

/* What is taken from the recorded processes while they run. */
struct map_takers {
    struct held_files *held;
    struct jvm_watch *jvms; /* NULL: they are left alone */
};

static bool take_map(void *context, const struct watched_map *map)
{
    struct map_takers *takers = context;

    return held_files_add(takers->held, map) &&
           (!takers->jvms || jvm_watch_add_map(takers->jvms, map));
}

/* A recording that goes to a stream has no end to which a capture could be added. */
static bool watch_jvms(const struct record_request *request, struct jvm_watch **watch,
                       struct error *error)
{
    const struct jvm_watch_request watching = {
        .recording_path = record_request_output(request),
        .whole_system = record_request_is_system_wide(request),
        .pids = request->pids,
    };
    const char *variable = getenv("HITMAP_NO_JVM");

    if (request->skips_jvms || (variable && *variable) || is_stream(watching.recording_path)) {
        return true;
    }
    *watch = jvm_watch_new(&watching);
    return *watch || failure_memory(error);
}

/* Returns when perf has ended or is to be stopped. */
static bool hold_binaries(struct child *perf, struct map_watch *watch, int stop_descriptor,
                          struct map_takers takers, struct error *error)
{
    struct pollfd watched[] = {{.fd = stop_descriptor, .events = POLLIN},
                               {.fd = watch->descriptor, .events = POLLIN}};

    held_files_make_room(takers.held);
    for (bool is_over = false; !is_over;) {
        is_over = child_has_ended(perf) || watched[0].revents;
        if (!map_watch_read(watch, take_map, &takers)) {
            return failure_memory(error);
        }
        (void)poll(watched, LENGTH_OF(watched), is_over ? 0 : POLL_MS);
    }
    takers.held->missed_some = watch->missed_some;
    return true;
}

static bool run_perf(const struct record_plan *plan, struct child *perf, int stop_descriptor,
                     struct jvm_watch *jvms, struct record_outcome *outcome, struct error *error)
{
    const struct record_request *request = plan->request;
    bool has_others = request->pids || record_request_is_system_wide(request);
    CLEANUP(perf_command_release) struct perf_command command = {0};
    CLEANUP(map_watch_release) struct map_watch watch = {.descriptor = -1};

    if (!map_watch_start(&watch, has_others ? MAP_WATCH_ALL : MAP_WATCH_CHILDREN, request->pids)) {
        return failure_memory(error);
    }
    if (!perf_command_build(&command, plan, PERF_TO_RECORD, error) ||
        !child_start(perf, command.words.items,
                     request->is_silent ? CHILD_CAPTURED : CHILD_INHERITS, error) ||
        !hold_binaries(perf, &watch, stop_descriptor, (struct map_takers){&outcome->binaries, jvms},
                       error)) {
        return false;
    }
    outcome->was_stopped = child_wait(perf, stop_descriptor);
    return true;
}

/* The recording is whole even if this fails. */
static void keep_binaries(const struct record_request *request, struct record_outcome *outcome)
{
    const char *path = record_request_output(request);
    const struct held_files *held = &outcome->binaries;
    struct error error;

    if (!build_ids_write(path, held, &error) ||
        (!request->is_transient && !kept_files_copy(path, held, &error))) {
        outcome->keeping_problem = error;
    }
}

bool record_run(const struct record_plan *plan, int stop_descriptor, struct record_outcome *outcome,
                struct error *error)
{
    CLEANUP(child_release) struct child perf = {0};
    CLEANUP(jvm_watch_free_at) struct jvm_watch *jvms = NULL;
    CLEANUP(buffer_release) struct buffer output = {0};
    const struct record_request *request = plan->request;
    const char *path = record_request_output(request);
    struct stat before = {0};

    (void)stat(path, &before);
    *outcome =
        (struct record_outcome){.started_at_ns = timestamp_now(), .binaries = held_files_empty()};
    if (!kept_files_set_aside(path, error) || !watch_jvms(request, &jvms, error) ||
        !run_perf(plan, &perf, stop_descriptor, jvms, outcome, error)) {
        return false;
    }
    if (was_written(path, &before, outcome->was_stopped ? 0 : perf.status)) {
        bool ran_to_end = request->command.count > 0 && !outcome->was_stopped;

        outcome->command_status = ran_to_end ? perf.status : 0;
        if (jvms) {
            jvm_watch_finish(jvms, &outcome->jvm_problem);
        }
        if (!is_stream(path)) {
            keep_binaries(request, outcome);
        }
        return true;
    }
    if (outcome->was_stopped) {
        return failure(error, "%s: stopped before anything was recorded", path);
    }
    child_read_output(&perf, &output);
    refusal_explain(plan, buffer_text(&output), perf.status, error);
    return failure_within(error, "%s", path);
}

void record_outcome_release(struct record_outcome *outcome)
{
    held_files_release(&outcome->binaries);
}
