#include "collector/perfdata/names.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#define NAME_AT(names, index, otherwise) \
    ((index) < LENGTH_OF(names) && (names)[index] ? (names)[index] : (otherwise))

static const char *hardware_name(uint32_t config)
{
    static const char *const names[] = {
        "cycles",
        "instructions",
        "cache-references",
        "cache-misses",
        "branches",
        "branch-misses",
        "bus-cycles",
        "stalled-cycles-frontend",
        "stalled-cycles-backend",
        "ref-cycles",
    };

    return NAME_AT(names, config, "unknown-hardware");
}

static const char *software_name(uint64_t config)
{
    static const char *const names[] = {
        "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
    };

    return NAME_AT(names, config, "unknown-software");
}

static void append_cache_name(uint64_t config, struct buffer *name)
{
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const accesses[] = {"loads", "stores", "prefetches"};
    static const char *const misses[] = {"load-misses", "store-misses", "prefetch-misses"};
    uint8_t cache = (uint8_t)config;
    uint8_t operation = (uint8_t)(config >> 8);
    bool missed = (uint8_t)(config >> 16) == PERF_COUNT_HW_CACHE_RESULT_MISS;

    buffer_printf(name, "%s-%s", NAME_AT(caches, cache, "unknown-cache"),
                  missed ? NAME_AT(misses, operation, "misses")
                         : NAME_AT(accesses, operation, "accesses"));
}

static void append_modifiers(const struct event *event, struct buffer *name)
{
    bool no_kernel = event_has_flag(event, ATTR_EXCLUDE_KERNEL);
    bool no_user = event_has_flag(event, ATTR_EXCLUDE_USER);
    bool no_hypervisor = event_has_flag(event, ATTR_EXCLUDE_HV);
    bool no_host = event_has_flag(event, ATTR_EXCLUDE_HOST);
    bool no_guest = event_has_flag(event, ATTR_EXCLUDE_GUEST);
    size_t bare_size = name->size;

    buffer_append_text(name, ":");
    if (no_kernel || no_user || no_hypervisor) {
        buffer_printf(name, "%s%s%s", no_kernel ? "" : "k", no_user ? "" : "u",
                      no_hypervisor ? "" : "h");
    }
    buffer_append_repeated(name, 'p', event_precise_ip(event));
    if (no_host != no_guest) {
        buffer_append_text(name, no_guest ? "H" : "G");
    }
    if (name->size == bare_size + 1) {
        buffer_truncate(name, bare_size);
    }
}

void names_of_event(const struct event *event, struct buffer *name)
{
    switch (event->type) {
    case PERF_TYPE_HARDWARE:
        /* On hybrid CPUs the upper half says which PMU. */
        buffer_append_text(name, hardware_name((uint32_t)event->config));
        break;
    case PERF_TYPE_SOFTWARE:
        buffer_append_text(name, software_name(event->config));
        break;
    case PERF_TYPE_TRACEPOINT:
        buffer_printf(name, "tracepoint %" PRIu64, event->config);
        return;
    case PERF_TYPE_HW_CACHE:
        append_cache_name(event->config, name);
        break;
    case PERF_TYPE_RAW:
        buffer_printf(name, "raw 0x%" PRIx64, event->config);
        break;
    case PERF_TYPE_BREAKPOINT:
        buffer_printf(name, "mem:0x%" PRIx64 ":%s%s%s", event->config1,
                      event->breakpoint_type & HW_BREAKPOINT_R ? "r" : "",
                      event->breakpoint_type & HW_BREAKPOINT_W ? "w" : "",
                      event->breakpoint_type & HW_BREAKPOINT_X ? "x" : "");
        break;
    default:
        buffer_printf(name, "unknown attr type: %" PRIu32, event->type);
        return;
    }
    append_modifiers(event, name);
}

const char *names_of_record_type(uint64_t type)
{
    static const char *const names[] = {
        [1] = "MMAP",
        "LOST",
        "COMM",
        "EXIT",
        "THROTTLE",
        "UNTHROTTLE",
        "FORK",
        "READ",
        "SAMPLE",
        "MMAP2",
        "AUX",
        "ITRACE_START",
        "LOST_SAMPLES",
        "SWITCH",
        "SWITCH_CPU_WIDE",
        "NAMESPACES",
        "KSYMBOL",
        "BPF_EVENT",
        "CGROUP",
        "TEXT_POKE",
        "AUX_OUTPUT_HW_ID",
        "CALLCHAIN_DEFERRED",
        [RECORD_FIRST_OF_PERF] = "ATTR",
        "EVENT_TYPE",
        "TRACING_DATA",
        "BUILD_ID",
        "FINISHED_ROUND",
        "ID_INDEX",
        "AUXTRACE_INFO",
        "AUXTRACE",
        "AUXTRACE_ERROR",
        "THREAD_MAP",
        "CPU_MAP",
        "STAT_CONFIG",
        "STAT",
        "STAT_ROUND",
        "EVENT_UPDATE",
        "TIME_CONV",
        "FEATURE",
        "COMPRESSED",
        "FINISHED_INIT",
        "COMPRESSED2",
        "BPF_METADATA",
        "SCHEDSTAT_CPU",
        "SCHEDSTAT_DOMAIN",
    };

    return NAME_AT(names, type, "UNKNOWN");
}
