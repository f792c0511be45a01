#include "collector/record/map_watch.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "collector/record/pmu.h"
#include "collector/record/ring.h"
#include "common/util/timestamp.h"

enum {
    RING_PAGES = 8,
    MAP_RECORD_LIMIT_BYTES = PATH_MAX + 256,
};

static size_t ring_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE) * (1 + RING_PAGES);
}

/* perf takes all the memory that a user may lock for events, so ours counts against the limit. */
static bool leaves_room_for_perf(long cpu_count)
{
    struct rlimit limit;

    return pmu_holds_capability(CAP_IPC_LOCK) ||
           (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
            limit.rlim_cur >= (size_t)cpu_count * ring_bytes());
}

static int open_event(enum map_watch_scope scope, int cpu)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attr),
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .inherit = scope == MAP_WATCH_CHILDREN,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .mmap = 1,
        .mmap2 = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_REALTIME,
        .watermark = 1,
        .wakeup_watermark = 1,
    };

    return (int)syscall(SYS_perf_event_open, &attr, scope == MAP_WATCH_ALL ? -1 : 0, cpu, -1,
                        PERF_FLAG_FD_CLOEXEC);
}

/* There must be room in `rings`. */
static bool watch_cpu(struct map_watch *watch, enum map_watch_scope scope, int cpu)
{
    struct epoll_event readable = {.events = EPOLLIN};
    struct map_ring ring = {.descriptor = open_event(scope, cpu)};

    if (ring.descriptor < 0) {
        return errno == ENODEV; /* it is offline */
    }
    ring.header = mmap(NULL, ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, ring.descriptor, 0);
    if (ring.header == MAP_FAILED) {
        (void)close(ring.descriptor);
        return false;
    }
    watch->rings.items[watch->rings.count++] = ring;
    return epoll_ctl(watch->descriptor, EPOLL_CTL_ADD, ring.descriptor, &readable) == 0;
}

static void stop_listening(struct map_watch *watch)
{
    for (size_t i = 0; i < watch->rings.count; i++) {
        (void)munmap(watch->rings.items[i].header, ring_bytes());
        (void)close(watch->rings.items[i].descriptor);
    }
    watch->rings.count = 0;
}

bool map_watch_start(struct map_watch *watch, enum map_watch_scope scope, const char *pids)
{
    long cpu_count = sysconf(_SC_NPROCESSORS_CONF);

    *watch = (struct map_watch){.descriptor = epoll_create1(EPOLL_CLOEXEC), .pids = pids};
    bool listens = watch->descriptor >= 0 && cpu_count > 0 && leaves_room_for_perf(cpu_count);
    if (listens && !ARRAY_RESERVE(&watch->rings, (size_t)cpu_count)) {
        return false;
    }
    for (int cpu = 0; listens && cpu < cpu_count; cpu++) {
        listens = watch_cpu(watch, scope, cpu);
    }
    if (!listens) {
        stop_listening(watch);
        watch->missed_some = true;
    } else if (scope == MAP_WATCH_CHILDREN) {
        watch->next_scan_ns = UINT64_MAX;
    }
    return true;
}

void map_watch_release(struct map_watch *watch)
{
    stop_listening(watch);
    free(watch->rings.items);
    close_descriptor_at(&watch->descriptor);
}

static bool is_file_name(const char *path)
{
    return path[0] == '/' && path[1] != '/';
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH". False unless it is a file's code. */
static bool parse_code_map(char *line, struct watched_map *map)
{
    char *next = line;

    line[strcspn(line, "\n")] = '\0';
    map->start = strtoull(next, &next, 16);
    map->end = *next == '-' ? strtoull(next + 1, &next, 16) : 0;
    if (strlen(next) < strlen(" r-xp") || next[3] != 'x') {
        return false;
    }
    (void)strtoull(next + strlen(" r-xp"), &next, 16);
    map->device = strtoull(next, &next, 16) << 32;
    map->device |= *next == ':' ? strtoull(next + 1, &next, 16) : 0;
    map->inode = strtoull(next, &next, 10);
    map->path = next + strspn(next, " ");
    return is_file_name(map->path);
}

static bool scan_process(pid_t pid, map_watch_visitor *visit, void *context)
{
    struct watched_map map = {.pid = pid, .tid = pid};
    char line[MAP_RECORD_LIMIT_BYTES];
    bool visited = true;

    (void)snprintf(line, sizeof(line), "/proc/%d/maps", pid);
    FILE *maps = fopen(line, "re");
    if (!maps) {
        return errno != ENOMEM;
    }
    while (visited && fgets(line, sizeof(line), maps)) {
        visited = !parse_code_map(line, &map) || visit(context, &map);
    }
    (void)fclose(maps);
    return visited;
}

static bool scan_processes(const char *pids, map_watch_visitor *visit, void *context)
{
    bool visited = true;

    if (pids) {
        for (char *end; visited && *pids; pids = end + (*end != '\0')) {
            visited = scan_process((pid_t)strtol(pids, &end, 10), visit, context);
        }
        return visited;
    }
    DIR *proc = opendir("/proc");
    if (!proc) {
        return errno != ENOMEM;
    }
    for (const struct dirent *entry; visited && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

        visited = pid <= 0 || scan_process(pid, visit, context);
    }
    (void)closedir(proc);
    return visited;
}

static bool visit_record(struct cursor body, map_watch_visitor *visit, void *context)
{
    struct watched_map map = {.pid = (pid_t)cursor_u32(&body)};
    size_t length;

    map.tid = (pid_t)cursor_u32(&body);
    map.start = cursor_u64(&body);
    map.end = map.start + cursor_u64(&body);
    cursor_skip(&body, sizeof(uint64_t)); /* the offset in the file */
    map.device = (uint64_t)cursor_u32(&body) << 32;
    map.device |= cursor_u32(&body);
    map.inode = cursor_u64(&body);
    map.inode_generation = cursor_u64(&body);
    cursor_skip(&body, 2 * sizeof(uint32_t)); /* protection and flags */
    map.path = cursor_until(&body, '\0', &length);
    cursor_seek(&body, body.size - sizeof(uint64_t));
    map.mapped_at_ns = cursor_u64(&body);
    return body.overrun || !is_file_name(map.path) || visit(context, &map);
}

static bool read_ring(struct map_watch *watch, struct perf_event_mmap_page *ring,
                      map_watch_visitor *visit, void *context)
{
    uint64_t head = ring_head(ring);
    uint8_t copy[MAP_RECORD_LIMIT_BYTES];
    struct record_header header;
    struct cursor body;

    while (ring_take(ring, head, copy, sizeof(copy), &header, &body)) {
        if (header.type == PERF_RECORD_LOST) {
            watch->missed_some = true;
            watch->next_scan_ns =
                min_u64(watch->next_scan_ns, timestamp_monotonic() + NS_PER_SECOND);
        } else if (header.type == PERF_RECORD_MMAP2 && !visit_record(body, visit, context)) {
            return false;
        }
    }
    return true;
}

bool map_watch_read(struct map_watch *watch, map_watch_visitor *visit, void *context)
{
    for (size_t i = 0; i < watch->rings.count; i++) {
        if (!read_ring(watch, watch->rings.items[i].header, visit, context)) {
            return false;
        }
    }
    if (timestamp_monotonic() < watch->next_scan_ns) {
        return true;
    }
    bool scanned = scan_processes(watch->pids, visit, context);
    watch->next_scan_ns = watch->rings.count ? UINT64_MAX : timestamp_monotonic() + NS_PER_SECOND;
    return scanned;
}
