/*
 * Writes what `perf c2c record` would on an Intel server, for a workload that is only described.
 *
 * The samples are drawn at random, not measured, and the recording is marked so by its command
 * line. The same description gives the same bytes. The seed also sets the pids and where everything
 * is loaded, so recordings with different seeds differ as hosts do. All is borrowed.
 */
#ifndef DEMO_SIMULATE_SIMULATE_H
#define DEMO_SIMULATE_SIMULATE_H

#include "common/util/basics.h"
#include "common/util/build_id.h"
#include "common/util/error.h"

/* A PT_LOAD. */
struct simulated_segment {
    uint64_t file_offset;
    uint64_t address;
    uint64_t file_bytes;
    uint64_t memory_bytes;
    bool writable;
    bool executable;
};

/* One whose first segment is at address 0 is loaded at a random base. */
struct simulated_file {
    const char *path; /* NULL: there is none */
    struct build_id build_id;
    const struct simulated_segment *segments;
    size_t segment_count;
};

enum simulated_region {
    REGION_PROGRAM, /* ELF addresses, like the next */
    REGION_LIBRARY,
    REGION_HEAP,   /* offsets below SIMULATED_HEAP_BYTES */
    REGION_KERNEL, /* offsets from _text, below SIMULATED_KERNEL_BYTES */
    REGION_COUNT,
};

#define SIMULATED_HEAP_BYTES (UINT64_C(1) << 38)
#define SIMULATED_KERNEL_BYTES (UINT64_C(1) << 26)

/* One address, or with a `count`, one of first, first + stride, and so on. */
struct simulated_addresses {
    enum simulated_region region;
    uint64_t first;
    uint64_t count;
    uint64_t stride;
    bool skewed; /* the n-th is drawn about 1/n as often as the first */
};

/* Each cache line is then touched by one thread alone. */
#define THREAD_OF_LINE UINT32_MAX

struct simulated_access {
    uint32_t thread; /* below thread_count, or THREAD_OF_LINE */
    struct simulated_addresses code;
    struct simulated_addresses data;
    bool is_store;
    uint32_t contended_percent; /* of its loads, those that are HITM */
    uint32_t weight;            /* how often it is sampled, against the others */
};

struct simulation {
    const char *host;
    uint64_t seed;
    uint64_t sample_count;
    uint64_t start_ns; /* wall clock; 0 leaves it undated */
    uint64_t duration_ns;
    struct simulated_file program;
    struct simulated_file library;
    struct build_id kernel_build_id;
    uint32_t process_count; /* each runs the program, at addresses of its own; 0 means 1 */
    uint32_t thread_count;  /* in each */
    uint32_t stack_depth;   /* 0: no call chains. Callers are the code of other accesses. */
    const struct simulated_access *accesses;
    size_t access_count;
};

/* Creates or overwrites the file; on failure it is removed. */
MUST_CHECK bool simulate_recording(const struct simulation *simulation, const char *path,
                                   struct error *error);

#endif
