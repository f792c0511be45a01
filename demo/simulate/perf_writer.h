/*
 * The perf.data encoding of a simulated recording: one machine, two events, little-endian. Each
 * function appends to a buffer, whose failure is sticky.
 */
#ifndef DEMO_SIMULATE_PERF_WRITER_H
#define DEMO_SIMULATE_PERF_WRITER_H

#include "common/util/buffer.h"
#include "demo/simulate/simulate.h"

enum {
    WRITER_CPUS = 16,
    WRITER_STACK_LIMIT = 1024
};

/* perf's clock at the start of the recording. */
#define WRITER_START_NS (1000 * NS_PER_SECOND)

struct written_sample {
    uint64_t ip;
    uint64_t time_ns;
    uint64_t address;
    uint64_t physical_address;
    uint64_t data_src;
    uint64_t period;
    uint64_t latency;
    uint32_t pid;
    uint32_t tid;
    uint32_t cpu;
    bool is_store;
    bool in_kernel;
    const uint64_t *callers; /* stack_depth - 1 of them, innermost first */
};

struct written_map {
    uint32_t pid;
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t inode; /* 0 for anonymous memory */
    const char *path;
    bool writable;
    bool executable;
};

/* What comes before the records. Its size does not depend on `record_bytes`. */
void perf_writer_header(struct buffer *out, const struct simulation *simulation,
                        uint64_t record_bytes);

void perf_writer_kernel_map(struct buffer *out, uint64_t text);
void perf_writer_map(struct buffer *out, const struct written_map *map);
void perf_writer_comm(struct buffer *out, uint32_t pid, uint32_t tid, const char *name);
void perf_writer_sample(struct buffer *out, const struct simulation *simulation,
                        const struct written_sample *sample);
void perf_writer_end_of_round(struct buffer *out);

/* What follows the records, which end at `offset`. */
void perf_writer_features(struct buffer *out, const struct simulation *simulation, uint64_t offset);

#endif
