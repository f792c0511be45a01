/*
 * One perf recording, whatever its container.
 *
 * Opening reads it once: headers, features, the content hash, and the side-band records, which
 * become the machine. After that the samples can be read any number of times, in chunks that are
 * independent of each other, from any number of threads. Memory does not grow with the samples.
 * Everything returned is borrowed from the recording.
 */
#ifndef COLLECTOR_PERFDATA_RECORDING_H
#define COLLECTOR_PERFDATA_RECORDING_H

#include "collector/machine/machine.h"
#include "common/profile/rows.h"
#include "common/util/cursor.h"

struct recording;

struct recording_event {
    const char *name;
    uint32_t type; /* these five are from its perf_event_attr */
    uint8_t precise_ip;
    uint64_t config;
    uint64_t sample_type;
    uint64_t user_register_mask;
    enum sampler sampler;
    uint64_t period_scale;  /* 1, but for Arm SPE: perf gives its samples period 1, not this */
    size_t leader;          /* index of its group's leader; its own if it is in no group */
    const char *group_name; /* NULL unless it leads a recorded group; "" if that is unnamed */
    uint64_t lost_samples;
    uint64_t filtered_samples; /* dropped on purpose by a BPF filter */
};

struct recording_tally {
    enum tally_kind kind;
    uint64_t number;
    const char *name;
    uint64_t count;
};

/* Where it does not say, numbers are 0 and strings "", but the three marked "if" are NULL. */
struct recording_info {
    const char *name; /* for messages */
    uint64_t id_high; /* XXH3-128 of the content, after undoing gzip or zstd of the whole file */
    uint64_t id_low;  /* both 0 with `needs_no_id` */
    uint64_t first_sample_hash; /* of its record */
    const char *host;
    const char *os_release;
    const char *arch;
    const char *cpu_id;
    const char *cpu_description;
    const char *kallsyms_path;   /* kcore_dir/kallsyms, if the recording came with it */
    struct cursor jvm_snapshots; /* see appendix.h */
    struct cursor service_facts; /* likewise */
    uint16_t elf_machine;
    uint32_t cpu_count;
    uint32_t node_count;
    uint32_t line_bytes;    /* a power of two from 16 to 512; 64 if unknown */
    bool has_branch_stacks; /* of taken branches; LBR call stacks do not count */
    bool has_times;         /* if not, a sample's time_ns is only its position in the recording */
    bool has_wall_clock;
    bool spe_tells_snoops;        /* a traced core does, although `cpu_id` does not say so */
    bool is_simulated;            /* its samples were made up by a program */
    uint64_t wall_minus_clock_ns; /* add to a sample's time, modulo 2^64 */
    uint64_t lost_records;
    const char *damage;  /* "offset N: cause" if only a part could be salvaged */
    const char *skipped; /* such as "Intel PT", if it has trace data that we do not decode */
    const struct recording_event *events;
    size_t event_count;
    uint64_t sample_types;                 /* the PERF_SAMPLE_* fields that any of them has */
    const struct recording_tally *tallies; /* records by type, and samples discarded on opening */
    size_t tally_count;
};

#define SAMPLE_NO_CPU UINT32_MAX

/* A sample as perf report counts it: one per member under leader sampling, one per SPE record. */
struct sample {
    uint64_t ip;
    uint64_t time_ns;
    uint64_t period;
    uint64_t data_address;
    uint64_t physical_address;
    uint64_t data_src;
    uint64_t data_page_bytes;
    uint64_t weight;
    uint64_t cgroup; /* its id; 0 if unknown */
    uint16_t instruction_latency;
    uint16_t retire_latency;
    uint32_t event; /* index into recording_info.events */
    int32_t pid;
    int32_t tid;
    uint32_t cpu;
    uint8_t mode; /* PERF_RECORD_MISC_CPUMODE_MASK bits */
    bool exact_ip;
    bool stack_has_calls;      /* from LBR: its user entries are calls, not what they return to */
    uint16_t user_stack_words; /* which follow the last of `user_registers` */
    /* In host byte order; valid until the next read. NULL unless present and asked for. */
    const uint64_t *stack; /* innermost first, with PERF_CONTEXT_* markers; perhaps from LBR */
    const uint64_t *user_registers; /* one per bit of the event's mask; 64-bit ABI only */
    size_t stack_depth;
};

enum sample_extras {
    SAMPLE_STACKS = 1,
    SAMPLE_REGISTERS = 2,
    SAMPLE_USER_STACKS = 4, /* with the registers: the words from the stack pointer up */
};

/*
 * Whether a file that starts with these bytes is, or is a compressed copy of, a recording. With too
 * little memory to look inside it says yes, so that a recording is never passed over.
 */
enum {
    RECORDING_SNIFF_BYTES = 256 * 1024
};
bool recording_sniff(const void *bytes, size_t size);

/* Whether the folder is one recording, as --threads and --kcore write. */
bool recording_is_directory(const char *path);

/* Opens a file, a pipe or a recording directory. Errors name the file, the offset and the cause. */
MUST_CHECK bool recording_open(const char *path, struct recording **recording, struct error *error);

/* All borrowed. */
struct recording_origin {
    const char *name; /* the path, if there is no descriptor */
    int descriptor;   /* or -1 */
    const void *head; /* what has been read from its start already */
    size_t head_size;
    bool needs_no_id;    /* a saving: its content is not hashed */
    size_t thread_count; /* that may share the work, if it is not; 0 is as 1 */
};

MUST_CHECK bool recording_open_from(const struct recording_origin *origin,
                                    struct recording **recording, struct error *error);

void recording_close(struct recording *recording); /* accepts NULL */

const struct recording_info *recording_info(const struct recording *recording);
const struct machine *recording_machine(const struct recording *recording);

/* Such as "/system.slice/shop.service". NULL if no record gives it. */
const char *recording_cgroup_path(const struct recording *recording, uint64_t cgroup);

/* Topology. Each returns -1 if unknown. */
int recording_node_of_cpu(const struct recording *recording, uint32_t cpu); /* by position */
int recording_socket_of_cpu(const struct recording *recording, uint32_t cpu);
int recording_node_of_memory(const struct recording *recording, uint64_t physical_address);

/* Chunks are in file order and hold about a megabyte each. */
size_t recording_chunk_count(const struct recording *recording);

/* Holds the buffers of one thread. */
struct sample_reader;

MUST_CHECK bool sample_reader_new(const struct recording *recording, unsigned extras,
                                  struct sample_reader **reader, struct error *error);
void sample_reader_free(struct sample_reader *reader); /* accepts NULL */

/* Lets it leave out samples whose data address does not pass. Borrows the sieve. */
struct address_sieve;
void sample_reader_use_sieve(struct sample_reader *reader, const struct address_sieve *sieve);

MUST_CHECK bool sample_reader_seek(struct sample_reader *reader, size_t chunk, struct error *error);

/* The next few samples of the chunk, borrowed until the next call. None: the chunk is done. */
MUST_CHECK bool sample_reader_next(struct sample_reader *reader, const struct sample **samples,
                                   size_t *count, struct error *error);

/* Every sample in turn, for a caller in no hurry. */
typedef void sample_visitor(void *context, const struct recording_info *info,
                            const struct sample *sample);
MUST_CHECK bool sample_reader_visit_all(const struct recording *recording, unsigned extras,
                                        sample_visitor *visit, void *context, struct error *error);

#endif
