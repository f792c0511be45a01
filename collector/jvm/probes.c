#include "collector/jvm/probes.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "collector/jvm/processes.h"
#include "collector/record/ring.h"

enum {
    /* About 1,000 Hz, and out of step with perf's usual rates. */
    PERIOD_NS = 1013077,
    RING_PAGES = 2,
    RECORD_LIMIT_BYTES = 512,
};

struct probed_thread {
    int32_t tid;
    bool ran;
    struct perf_event_mmap_page *ring; /* owned; it keeps the event open */
};

static size_t mapped_bytes(void)
{
    return (1 + RING_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

/* NULL with errno on failure. */
static struct perf_event_mmap_page *open_ring(int32_t tid)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attr),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = PERIOD_NS,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER,
        .sample_regs_user = JVM_PROBE_REGISTERS,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    AUTO_CLOSE int event =
        (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    void *ring = event < 0
                     ? MAP_FAILED
                     : mmap(NULL, mapped_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);

    return ring == MAP_FAILED ? NULL : ring;
}

static int compare_tids(const void *a, const void *b)
{
    return compare_u64((uint32_t) * (const int32_t *)a, (uint32_t) * (const int32_t *)b);
}

static void drop_threads(struct jvm_probes *probes, const jvm_id_list *tids, size_t limit)
{
    size_t kept = 0;

    for (size_t i = 0; i < probes->threads.count; i++) {
        struct probed_thread thread = probes->threads.items[i];
        bool exists = tids->count &&
                      bsearch(&thread.tid, tids->items, tids->count, sizeof(int32_t), compare_tids);

        if (exists && kept < limit && (thread.ran || tids->count <= limit)) {
            thread.ran = false;
            probes->threads.items[kept++] = thread;
        } else {
            (void)munmap(thread.ring, mapped_bytes());
        }
    }
    probes->threads.count = kept;
}

static bool is_probed(const struct jvm_probes *probes, int32_t tid)
{
    for (size_t i = 0; i < probes->threads.count; i++) {
        if (probes->threads.items[i].tid == tid) {
            return true;
        }
    }
    return false;
}

bool jvm_probes_choose_threads(struct jvm_probes *probes, size_t limit, struct error *error)
{
    AUTO_ARRAY jvm_id_list tids = {0};
    int refusal = 0;

    if (!jvm_processes_list_threads(probes->pid, &tids) ||
        !ARRAY_RESERVE(&probes->threads, limit)) {
        return failure_memory(error);
    }
    ARRAY_SORT(&tids, compare_tids);
    drop_threads(probes, &tids, limit);
    for (size_t i = 0; i < tids.count && probes->threads.count < limit && !refusal; i++) {
        struct probed_thread thread = {.tid = tids.items[probes->next_turn++ % tids.count]};

        if (is_probed(probes, thread.tid)) {
            continue;
        }
        thread.ring = open_ring(thread.tid);
        if (thread.ring) {
            probes->threads.items[probes->threads.count++] = thread;
        } else if (errno != ESRCH) {
            refusal = errno;
        }
    }
    errno = refusal;
    return !refusal || probes->threads.count ||
           failure_errno(error, "its threads cannot be sampled");
}

static bool parse_sample(struct cursor record, struct jvm_probe *probe)
{
    *probe = (struct jvm_probe){.ip = cursor_u64(&record)};

    bool is_64_bit = cursor_u64(&record) == PERF_SAMPLE_REGS_ABI_64;
    for (int i = 0; i < __builtin_popcountll(JVM_PROBE_REGISTERS); i++) {
        probe->registers[i] = cursor_u64(&record);
    }
    return is_64_bit && !record.overrun;
}

bool jvm_probes_take(struct jvm_probes *probes, size_t thread, struct jvm_probe *probe)
{
    struct perf_event_mmap_page *ring = probes->threads.items[thread].ring;
    uint64_t head = ring_head(ring);
    uint8_t copy[RECORD_LIMIT_BYTES];
    struct record_header header;
    struct cursor body;

    while (ring_take(ring, head, copy, sizeof(copy), &header, &body)) {
        if (header.type == PERF_RECORD_SAMPLE && parse_sample(body, probe)) {
            probes->threads.items[thread].ran = true;
            return true;
        }
    }
    return false;
}

void jvm_probes_release(struct jvm_probes *probes)
{
    drop_threads(probes, &(jvm_id_list){0}, 0);
    free(TAKE(probes->threads.items));
    probes->threads.capacity = 0;
}
