/* The numbers of the perf.data format that <linux/perf_event.h> lacks, or had not in Linux 6.1. */
#ifndef COLLECTOR_PERFDATA_FORMAT_H
#define COLLECTOR_PERFDATA_FORMAT_H

#include <linux/perf_event.h>
#include <stdint.h>

enum {
    MAGIC_BYTES = 8,
    PIPE_HEADER_BYTES = 16,
    FILE_HEADER_BYTES = 104,
    FEATURELESS_HEADER_BYTES = 72,
    SECTION_BYTES = 16,
    RECORD_HEADER_BYTES = 8,
    FEATURE_BITS = 256,
};

enum record_type {
    RECORD_CALLCHAIN_DEFERRED = 22,
    RECORD_FIRST_OF_PERF = 64, /* perf writes these itself; they have no sample_id trailer */
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_TIME_CONV = 79,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
};

enum feature {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_NRCPUS = 7,
    FEATURE_CPUDESC = 8,
    FEATURE_CPUID = 9,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_CPU_TOPOLOGY = 13,
    FEATURE_NUMA_TOPOLOGY = 14,
    FEATURE_PMU_MAPPINGS = 16,
    FEATURE_GROUP_DESC = 17,
    FEATURE_CACHE = 20,
    FEATURE_MEM_TOPOLOGY = 22,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_E_MACHINE = 33,
    FEATURE_CLN_SIZE = 34,
};

/* Bit numbers in the flag word of a perf_event_attr. */
enum attr_flag {
    ATTR_INHERIT = 1,
    ATTR_EXCLUDE_USER = 4,
    ATTR_EXCLUDE_KERNEL = 5,
    ATTR_EXCLUDE_HV = 6,
    ATTR_MMAP = 8,
    ATTR_FREQ = 10,
    ATTR_PRECISE_IP = 15, /* two bits */
    ATTR_SAMPLE_ID_ALL = 18,
    ATTR_EXCLUDE_HOST = 19,
    ATTR_EXCLUDE_GUEST = 20,
    ATTR_DEFER_CALLCHAIN = 38,
};

enum {
    MISC_BUILD_ID_SIZE = 1 << 15,
    MISC_LOST_TO_BPF = 1 << 15,
    BRANCH_HAS_COUNTERS = 1 << 19,
    REGISTERS_HAVE_SIMD = 1 << 2,
};

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* Every field says "not available". */
#define DATA_SRC_UNKNOWN UINT64_C(0x1e05080021)

/* The first word of the recorded command line, where hitmap simulated the recording. */
#define FEATURE_SIMULATED_COMMAND "hitmap-simulated-recording"

#endif
