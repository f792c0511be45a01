#include "collector/record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "collector/jvm/watch.h"
#include "collector/record/budget.h"
#include "collector/record/build_ids.h"
#include "collector/record/child.h"
#include "collector/record/kept_files.h"
#include "collector/record/perf_command.h"
#include "collector/record/refusal.h"
#include "collector/record/service_watch.h"
#include "common/util/cursor.h"
#include "common/util/timestamp.h"

enum {
    DATA_SIZE_OFFSET = 48, /* in the header of perf.data; perf fills it in last */
    POLL_MS = 20,
};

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
    struct service_watch *services; /* NULL: the recording has no end to keep them at */
    struct jvm_watch *jvms;         /* NULL: they are left alone */
};

static bool take_map(void *context, const struct watched_map *map)
{
    struct map_takers *takers = context;
    struct error no_memory;

    return held_files_add(takers->held, map) &&
           (!takers->services || service_watch_add_map(takers->services, map, &no_memory)) &&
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

static bool is_any_running(const char *pids)
{
    for (char *end; *pids; pids = end + strspn(end, ",")) {
        pid_t pid = (pid_t)strtol(pids, &end, 10);

        if (pid > 0 && (kill(pid, 0) == 0 || errno != ESRCH)) {
            return true;
        }
    }
    return false;
}

/* An old perf has no limit on size, and none ends with processes that it was not told of. */
static bool must_be_ended(const struct record_plan *plan)
{
    const char *pids = plan->request->pids;

    return budget_is_spent(plan) || (plan->is_widened && pids && !is_any_running(pids));
}

/* Returns when perf has ended or is to be stopped. */
static bool attend(const struct record_plan *plan, struct child *perf, struct map_watch *watch,
                   int stop_descriptor, struct map_takers takers, struct error *error)
{
    struct pollfd watched[] = {{.fd = stop_descriptor, .events = POLLIN},
                               {.fd = watch->descriptor, .events = POLLIN}};
    bool is_ending = false;

    held_files_make_room(takers.held);
    for (bool is_over = false; !is_over;) {
        is_over = child_has_ended(perf) || watched[0].revents;
        if (!is_over && !is_ending && must_be_ended(plan)) {
            is_ending = kill(perf->pid, SIGINT) == 0;
        }
        if (!map_watch_read(watch, take_map, &takers)) {
            return failure_memory(error);
        }
        (void)poll(watched, LENGTH_OF(watched), is_over ? 0 : POLL_MS);
    }
    takers.held->missed_some = watch->missed_some;
    return true;
}

static bool run_perf(const struct record_plan *plan, struct child *perf, int stop_descriptor,
                     struct map_takers takers, struct record_outcome *outcome, struct error *error)
{
    const struct record_request *request = plan->request;
    bool has_others = request->pids || record_plan_is_system_wide(plan);
    CLEANUP(perf_command_release) struct perf_command command = {0};
    CLEANUP(map_watch_release) struct map_watch watch = {.descriptor = -1};

    if (!map_watch_start(&watch, has_others ? MAP_WATCH_ALL : MAP_WATCH_CHILDREN,
                         plan->is_widened ? NULL : request->pids)) {
        return failure_memory(error);
    }
    if (!perf_command_build(&command, plan, PERF_TO_RECORD, error) ||
        !child_start(perf, command.words.items,
                     request->is_silent ? CHILD_CAPTURED : CHILD_INHERITS, error) ||
        !attend(plan, perf, &watch, stop_descriptor, takers, error)) {
        return false;
    }
    outcome->was_stopped = child_wait(perf, stop_descriptor);
    return true;
}

static void keep_services(struct service_watch *services, struct record_outcome *outcome)
{
    struct error error;

    if (!service_watch_finish(services, &error)) {
        outcome->keeping_problem = error;
    }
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
    CLEANUP(service_watch_release) struct service_watch services = service_watch_empty(plan);
    CLEANUP(buffer_release) struct buffer output = {0};
    const struct record_request *request = plan->request;
    const char *path = record_request_output(request);
    struct stat before = {0};

    (void)stat(path, &before);
    *outcome =
        (struct record_outcome){.started_at_ns = timestamp_now(), .binaries = held_files_empty()};
    if (!kept_files_set_aside(path, error) || !watch_jvms(request, &jvms, error)) {
        return false;
    }
    struct map_takers takers = {&outcome->binaries, is_stream(path) ? NULL : &services, jvms};
    if (!run_perf(plan, &perf, stop_descriptor, takers, outcome, error)) {
        return false;
    }
    if (was_written(path, &before, outcome->was_stopped ? 0 : perf.status)) {
        bool ran_to_end = request->command.count > 0 && !outcome->was_stopped;

        outcome->command_status = ran_to_end ? perf.status : 0;
        outcome->reached_limit = budget_is_spent(plan);
        if (takers.services) {
            keep_services(&services, outcome);
        }
        if (jvms) {
            jvm_watch_finish(jvms, budget_room_left(plan), &outcome->jvm_problem);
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
