#include "collector/jvm/watch.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <time.h>

#include "collector/jvm/capture.h"
#include "collector/jvm/processes.h"
#include "collector/perfdata/appendix.h"
#include "common/util/timestamp.h"

enum {
    JVM_LIMIT = 128,
    PROBED_THREAD_LIMIT = 512, /* of all JVMs together */
    ANCESTOR_LIMIT = 64,
    OPENING_ATTEMPTS = 100,
    /* So that a thread that fills its ring as we empty it is left again. */
    PROBES_AT_ONCE = 64,
    /* After working for some time, the thread rests for this many times as long. */
    REST_FACTOR = 4,
};

#define PROBE_INTERVAL_NS (NS_PER_SECOND / 100)
#define THREAD_INTERVAL_NS (NS_PER_SECOND / 10)

struct watched_jvm {
    int memory; /* owned, or -1 */
    uint64_t library;
    unsigned attempts;
    struct hotspot vm;
    struct jvm_probes probes;
    struct jvm_capture *capture; /* owned; NULL until it could be opened */
    struct jvm_snapshot snapshot;
    struct error problem; /* why it is not being captured; else empty */
};

struct jvm_watch {
    struct jvm_watch_request request;
    struct timespec written_before; /* what was at the recording's path, if anything */
    pthread_t thread;
    bool is_running;
    atomic_bool must_stop;
    /* A JVM is the thread's from when it is counted until the thread is joined. */
    struct watched_jvm *jvms[JVM_LIMIT];
    atomic_size_t jvm_count;
    bool lacked_memory;   /* the thread's */
    struct error problem; /* why some JVM is missing; else empty */
};

/* Once the JVM has ended its memory reads as nothing, and its pid may be another's. */
static bool is_alive(const struct watched_jvm *jvm)
{
    return jvm_read_number(jvm->memory, jvm->library, 1) != 0;
}

static bool open_jvm(struct watched_jvm *jvm, struct error *error)
{
    if (jvm->capture || jvm->attempts++ >= OPENING_ATTEMPTS || !is_alive(jvm) ||
        !hotspot_open(&jvm->vm, jvm->memory, jvm->library, &jvm->problem)) {
        return true;
    }
    jvm->problem.message[0] = '\0';
    return jvm_capture_new(&jvm->vm, &jvm->snapshot, &jvm->capture, error);
}

static void choose_threads(struct watched_jvm *jvm, size_t limit)
{
    if (!is_alive(jvm)) {
        jvm_probes_release(&jvm->probes);
    } else if (jvm_probes_choose_threads(&jvm->probes, limit, &jvm->problem)) {
        jvm->problem.message[0] = '\0';
    }
}

static bool take_probes(struct watched_jvm *jvm, uint64_t now_ns, struct error *error)
{
    struct jvm_probe probe;

    for (size_t thread = 0; thread < jvm->probes.threads.count; thread++) {
        for (size_t i = 0; i < PROBES_AT_ONCE && jvm_probes_take(&jvm->probes, thread, &probe);
             i++) {
            if (!jvm_capture_add_probe(jvm->capture, &probe, now_ns, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool visit_jvms(struct jvm_watch *watch, bool renews_threads, uint64_t now_ns,
                       struct error *error)
{
    for (size_t i = 0; i < watch->jvm_count; i++) {
        struct watched_jvm *jvm = watch->jvms[i];

        if (!take_probes(jvm, now_ns, error) || (renews_threads && !open_jvm(jvm, error))) {
            return false;
        }
        if (renews_threads && jvm->capture) {
            choose_threads(jvm, PROBED_THREAD_LIMIT / watch->jvm_count);
        }
    }
    return true;
}

/*
 * perf writes its header once it has its buffers. Ours count against the same limit, so they wait.
 */
static bool perf_has_begun(const struct jvm_watch *watch)
{
    struct stat now;

    return stat(watch->request.recording_path, &now) == 0 && now.st_size > 0 &&
           (now.st_mtim.tv_sec != watch->written_before.tv_sec ||
            now.st_mtim.tv_nsec != watch->written_before.tv_nsec);
}

static uint64_t own_cpu_time(void)
{
    struct timespec time = {0};

    (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static void rest(const struct jvm_watch *watch, uint64_t worked_ns)
{
    const struct timespec interval = {.tv_nsec = PROBE_INTERVAL_NS};

    for (uint64_t ns = 0; ns <= worked_ns * REST_FACTOR && !watch->must_stop;
         ns += PROBE_INTERVAL_NS) {
        (void)nanosleep(&interval, NULL);
    }
}

static void *watch_jvms(void *context)
{
    struct jvm_watch *watch = context;
    uint64_t renew_at_ns = 0;
    struct error error;

    while (!watch->must_stop && !perf_has_begun(watch)) {
        rest(watch, 0);
    }
    while (!watch->must_stop && !watch->lacked_memory) {
        uint64_t cpu_time_ns = own_cpu_time();
        uint64_t now_ns = timestamp_monotonic();
        bool renews_threads = now_ns >= renew_at_ns;

        renew_at_ns = renews_threads ? now_ns + THREAD_INTERVAL_NS : renew_at_ns;
        watch->lacked_memory = !visit_jvms(watch, renews_threads, now_ns, &error);
        rest(watch, own_cpu_time() - cpu_time_ns);
    }
    return NULL;
}

struct jvm_watch *jvm_watch_new(const struct jvm_watch_request *request)
{
    struct jvm_watch *watch = calloc(1, sizeof(*watch));
    struct stat before;

    if (watch) {
        watch->request = *request;
        watch->written_before =
            stat(request->recording_path, &before) == 0 ? before.st_mtim : (struct timespec){0};
    }
    return watch;
}

static bool is_listed(const char *pids, int32_t pid)
{
    for (char *end = NULL; *pids; pids = *end ? end + 1 : end) {
        if (strtol(pids, &end, 10) == pid) {
            return true;
        }
    }
    return false;
}

static bool is_recorded(const struct jvm_watch_request *request, const struct watched_map *map)
{
    /* With a command, the kernel announces only the maps of our descendants, daemons included. */
    if (request->whole_system || (!request->pids && map->mapped_at_ns)) {
        return true;
    }
    for (int32_t pid = map->pid, depth = 0; pid > 0 && depth < ANCESTOR_LIMIT; depth++) {
        if (request->pids ? is_listed(request->pids, pid) : pid == getpid()) {
            return true;
        }
        pid = jvm_processes_parent(pid);
    }
    return false;
}

static bool is_watched(const struct jvm_watch *watch, int32_t pid)
{
    for (size_t i = 0; i < watch->jvm_count; i++) {
        if (watch->jvms[i]->snapshot.pid == pid) {
            return true;
        }
    }
    return false;
}

bool jvm_watch_add_map(struct jvm_watch *watch, const struct watched_map *map)
{
    if (map->pid <= 0 || !jvm_processes_is_library(map->path) || is_watched(watch, map->pid) ||
        !is_recorded(&watch->request, map)) {
        return true;
    }
    if (watch->jvm_count == JVM_LIMIT) {
        error_set(&watch->problem, ERROR_FAILED, "only the first %d JVMs were captured", JVM_LIMIT);
        return true;
    }
    watch->is_running =
        watch->is_running || pthread_create(&watch->thread, NULL, watch_jvms, watch) == 0;

    struct watched_jvm *jvm = watch->is_running ? calloc(1, sizeof(*jvm)) : NULL;
    if (!jvm) {
        return false;
    }
    jvm->library = jvm_processes_find_library(map->pid);
    jvm->probes.pid = map->pid;
    jvm->snapshot.pid = map->pid;
    jvm->memory = jvm_processes_open_memory(map->pid);
    if (jvm->memory < 0 && errno != ENOENT && errno != ESRCH) {
        error_set_errno(&jvm->problem, "its memory cannot be opened without CAP_SYS_PTRACE");
    }
    watch->jvms[watch->jvm_count] = jvm;
    watch->jvm_count++;
    return true;
}

static void stop(struct jvm_watch *watch)
{
    watch->must_stop = true;
    if (watch->is_running) {
        (void)pthread_join(watch->thread, NULL);
    }
    watch->is_running = false;
}

/* The problem goes into the snapshot, so that every report on the recording can state it. */
static bool finish_jvm(struct jvm_watch *watch, struct watched_jvm *jvm, struct error *error)
{
    struct jvm_snapshot *snapshot = &jvm->snapshot;

    if (jvm->capture && !jvm_capture_finish(jvm->capture, error)) {
        return false;
    }
    if (!jvm->problem.message[0]) {
        return true;
    }
    error_set(&watch->problem, ERROR_FAILED, "the JVM with pid %" PRId32 " could not be read: %s",
              snapshot->pid, jvm->problem.message);
    snapshot->problem =
        arena_printf(&snapshot->arena, "the JVM could not be read: %s", jvm->problem.message);
    return snapshot->problem || failure_memory(error);
}

static bool keep_snapshots(struct jvm_watch *watch, uint64_t room_bytes, struct error *error)
{
    CLEANUP(buffer_release) struct buffer snapshots = {0};

    if (watch->lacked_memory) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < watch->jvm_count; i++) {
        size_t kept_bytes = snapshots.size;

        if (!finish_jvm(watch, watch->jvms[i], error)) {
            return false;
        }
        if (watch->jvms[i]->capture || watch->jvms[i]->snapshot.problem) {
            jvm_snapshot_append(&watch->jvms[i]->snapshot, &snapshots);
        }
        if (snapshots.size > room_bytes) {
            buffer_truncate(&snapshots, kept_bytes);
            error_set(&watch->problem, ERROR_FAILED, "some JVMs did not fit in the scratch limit");
        }
    }
    return buffer_check(&snapshots, error) &&
           (!snapshots.size ||
            appendix_write(watch->request.recording_path, APPENDIX_JVMS, &snapshots, error));
}

void jvm_watch_finish(struct jvm_watch *watch, uint64_t room_bytes, struct error *problem)
{
    stop(watch);
    if (keep_snapshots(watch, room_bytes, problem)) {
        *problem = watch->problem;
    } else {
        error_prefix(problem, "no JVM was captured");
    }
}

void jvm_watch_free_at(struct jvm_watch **watch)
{
    if (!*watch) {
        return;
    }
    stop(*watch);
    for (size_t i = 0; i < (*watch)->jvm_count; i++) {
        struct watched_jvm *jvm = (*watch)->jvms[i];

        jvm_probes_release(&jvm->probes);
        jvm_capture_free(jvm->capture);
        jvm_snapshot_release(&jvm->snapshot);
        close_descriptor_at(&jvm->memory);
        free(jvm);
    }
    free(TAKE(*watch));
}
