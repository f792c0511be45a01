/*
 * The rows of a profile: who recorded what, the dictionaries, and the hists. sharing_rows.h has
 * the contended lines, and count_rows.h the perf stat counts.
 *
 * proto/profile.proto says what each row and field means, and how it merges; the comments here add
 * only what code must know. Every field is a uint64_t, and those above "Values" are the key. Enums,
 * references and string ids are checked when a file is read. In the last two, 0 means none.
 */
#ifndef COMMON_PROFILE_ROWS_H
#define COMMON_PROFILE_ROWS_H

#include "common/profile/counters.h"
#include "common/profile/dimension.h"
#include "common/profile/latency_bucket.h"
#include "common/util/string_pool.h"

/* A row of another table: its index plus one. */
typedef uint64_t row_id;

struct wide_sum {
    uint64_t low;
    uint64_t high;
};

static inline uint128 wide_value(struct wide_sum sum)
{
    return (uint128)sum.high << 64 | sum.low;
}

static inline void wide_add(struct wide_sum *sum, uint128 more)
{
    uint128 total;

    if (__builtin_add_overflow(wide_value(*sum), more, &total)) {
        total = ~(uint128)0;
    }
    *sum = (struct wide_sum){.low = (uint64_t)total, .high = (uint64_t)(total >> 64)};
}

/* What took the samples. Periods of different samplers have different units. */
enum sampler {
    SAMPLER_OTHER, /* not memory accesses, or not known to be */
    SAMPLER_PEBS,  /* and any other hardware that reports a data source */
    SAMPLER_IBS,
    SAMPLER_SPE,
    SAMPLER_TIMER, /* cpu-clock or task-clock: the period is nanoseconds of CPU time */
    SAMPLER_COUNT,
};

/* How an access got its name. */
enum naming {
    NAMING_NONE,      /* only its code site and its offset in the line are known */
    NAMING_SYMBOL,    /* a symbol table gave the variable, with no type */
    NAMING_VARIABLE,  /* DWARF describes the static variable at that address */
    NAMING_REGISTER,  /* the instruction's base register holds a typed variable */
    NAMING_FOLLOWED,  /* the base register was traced through loads and moves in the function */
    NAMING_STACK,     /* a variable in the function's frame */
    NAMING_FILE,      /* an offset in a shared file, with no type */
    NAMING_NEIGHBOUR, /* another instruction's access to the same line gave the object's type */
    NAMING_COUNT,
};

enum recording_flag {
    RECORDING_DAMAGED = 1 << 0,       /* only a part was salvaged; `problem` says why */
    RECORDING_CANNOT_SAMPLE = 1 << 1, /* the host could not record at all; `problem` says why */
    RECORDING_SIMULATED = 1 << 2,
    RECORDING_BRANCH_STACKS = 1 << 3,
    RECORDING_CALL_STACKS = 1 << 4, /* the samples had them, whether or not they were kept */
    RECORDING_COUNTS_ONLY = 1 << 5, /* perf stat output: it was never meant to have samples */
    RECORDING_WILD_TIME = 1 << 6,
    RECORDING_WILD_PERIOD = 1 << 7,
    RECORDING_SPE_SNOOPS = 1 << 8, /* its SPE tells snoops, although its CPU id does not say so */
};

/* A recording is in a profile once, so these values are never added up. */
struct recording_row {
    uint64_t id_high; /* a hash of the recording's content */
    uint64_t id_low;
    /* Values */
    uint64_t digest_high; /* a hash of its profile, as collected; 0 in one that is never stored */
    uint64_t digest_low;
    string_id host;
    uint64_t start_ns; /* wall clock; 0 if undated */
    uint64_t duration_ns;
    string_id arch;
    string_id cpu_id;
    string_id cpu_description;
    string_id os_release;
    uint64_t cpu_count;
    uint64_t node_count;
    uint64_t line_bytes;
    uint64_t sampler; /* behind its sharing evidence; SAMPLER_OTHER if it can give none */
    uint64_t flags;
    string_id problem;
    string_id note; /* worth telling but no fault, such as trace data that was skipped */
    uint64_t samples;
    uint64_t usable_samples; /* with a data address, measured or inferred */
    uint64_t cpu_time_ns;    /* the timer's periods */
    uint64_t lost_samples;
    uint64_t lost_records;
    struct c2c_counts counts; /* over all samples; needs a table of lines to have been asked for */
    uint64_t missing_tables;  /* TABLE_BIT of those that the profile has, but not from it */
    uint64_t older_format;    /* if not 0, columns that came after that format are unknown for it */
    uint64_t first_sample_hash;
};

/* Its duration, less the part whose samples were lost. */
uint64_t recording_row_sampled_ns(const struct recording_row *recording);

/* In TABLE_LABELS, what the user set; in TABLE_FACTS, what is known about the machine. */
struct label_row {
    row_id recording;
    string_id name;
    string_id value;
};

enum tally_kind {
    TALLY_RECORD,    /* `number` is the record type, and `name` is as in perf report --stats */
    TALLY_DISCARDED, /* samples left out of everything; `name` is the reason */
    TALLY_UNUSABLE,  /* samples that count but give no sharing evidence; `name` is the reason */
    TALLY_KIND_COUNT,
};

struct tally_row {
    row_id recording;
    uint64_t kind;
    uint64_t number;
    string_id name;
    /* Values */
    uint64_t count;
};

/* A binary in which samples fell. */
struct binary_row {
    row_id recording;
    string_id name;
    string_id path;
    string_id build_id;
    string_id problem; /* why it has no symbols; none if it has */
    uint64_t has_dwarf;
    /* Values */
    uint64_t samples;
    uint64_t unsymbolized; /* samples with no function name */
};

struct missed_function_row {
    string_id object;
    string_id name;
    string_id reason;
    string_id service; /* DIMENSION_SERVICE */
    /* Values */
    uint64_t cpu_time_ns;
};

/* A slow timer that hitmap record adds to the timer method. Its periods are the kernel's time. */
#define KERNEL_TIME_EVENT "kernel_time"

struct event_row {
    string_id name;
    uint64_t occurrence;     /* how many earlier events of its recording have this name */
    string_id group;         /* its recorded group's members, joined by ", "; none if in none */
    string_id group_name;    /* none if the group is unnamed */
    uint64_t group_position; /* 0 for the leader */
    uint64_t sampler;
    /* Values */
    uint64_t position;    /* least: its index in the recording */
    uint64_t sample_type; /* union */
    uint64_t recordings;
    uint64_t samples;
    uint64_t period;
    uint64_t lost_samples;
    uint64_t filtered_samples;
    uint64_t wild_period;
};

/* Names and no addresses, so that one function is one row in every build. */
#define FUNCTION_INLINED                                                    \
    UINT64_MAX /* the ordinal of an inlined function, which is only a frame \
                */

struct function_row {
    string_id object; /* short name; none if the address had no map */
    string_id name;   /* none if unresolved */
    uint64_t ordinal; /* tells apart the object's symbols of one name */
    uint64_t address; /* map-relative, and only if unresolved */
    uint64_t mode;    /* PERF_RECORD_MISC_KERNEL, PERF_RECORD_MISC_USER, ... */
    string_id path;
    /* These two only if unresolved, and with TABLE_PLACES. */
    string_id build_id;
    uint64_t kernel_offset; /* from the kernel's _text, plus one */
    /* Values */
    uint64_t start; /* the symbol's address; 0 in a profile of several recordings */
};

/* The letter in perf's "[k]" or "[.]" before a symbol. */
char function_row_mode_tag(const struct function_row *function);

/* One instruction. */
struct site_row {
    row_id function;
    string_id build_id;
    uint64_t address; /* in the ELF file; map-relative if that was not found */
    uint64_t symbol_offset;
    string_id source;         /* "file.c:12" */
    uint64_t runtime_address; /* only where an instance refers to it */
};

/* A call stack is its innermost frame. */
struct frame_row {
    uint64_t depth; /* its caller's plus one; 0 for the outermost */
    row_id caller;
    row_id function;
};

enum data_flag {
    DATA_MAPPED = 1 << 0,
    DATA_SYMBOL_IS_OBJECT = 1 << 1, /* so perf prints an offset after it */
    DATA_SHARED_NO_DEVICE = 1 << 2, /* perf's "s" tag on dcacheline */
};

struct hist_row {
    row_id event;
    row_id function;
    string_id comm;
    uint64_t data_src;
    string_id data_object; /* the map's short name; for static data, its program's */
    string_id data_symbol;
    uint64_t data_page_bytes;
    /* The rest of the key is zero unless its dimension is kept. Ids are sign-extended. */
    row_id recording;         /* DIMENSION_HOST */
    uint64_t pid;             /* DIMENSION_PID */
    string_id process_name;   /* DIMENSION_PID: the final one */
    uint64_t tid;             /* DIMENSION_TID */
    string_id thread_name;    /* DIMENSION_TID: the final one */
    uint64_t cpu;             /* DIMENSION_CPU; UINT64_MAX if unknown */
    uint64_t socket;          /* DIMENSION_CPU; UINT64_MAX if unknown */
    string_id source;         /* DIMENSION_SRCLINE: "file.c:12" */
    uint64_t exact_weight[3]; /* DIMENSION_WEIGHT: weight, instruction and retire latency */
    uint64_t data_address;    /* DIMENSION_DATA_ADDRESS, like the next four */
    uint64_t data_symbol_offset;
    uint64_t data_line;  /* the map-relative address, rounded down to a line */
    uint64_t data_space; /* the pid if the memory is a process's own, else 0 */
    uint64_t data_flags;
    row_id stack;                /* DIMENSION_STACK: the innermost frame, the sample's own */
    uint64_t code_address;       /* DIMENSION_CODE_ADDRESS */
    uint64_t code_symbol_offset; /* DIMENSION_CODE_ADDRESS */
    uint64_t physical_address;   /* DIMENSION_PHYSICAL */
    string_id type;              /* DIMENSION_TYPE, like the next two; none if unknown */
    uint64_t type_offset;
    string_id field;
    string_id service; /* DIMENSION_SERVICE */
    /* Values */
    uint64_t samples;
    uint64_t period;
    uint64_t weight[3];
    uint64_t weightless;           /* samples of weight 0; perf mem's cost is weight[0] plus this */
    struct wide_sum period_weight; /* period x max(weight, 1), for samples with a data source */
};

/* The same without the optional dimensions but the service. See narrow_hists.h. */
struct narrow_hist_row {
    row_id event;
    row_id function;
    string_id comm;
    uint64_t data_src;
    string_id data_object;
    string_id data_symbol;
    uint64_t data_page_bytes;
    string_id service;
    /* Values */
    uint64_t samples;
    uint64_t period;
    uint64_t weight[3];
    uint64_t weightless;
    struct wide_sum period_weight;
};

/* A bucket of a latency histogram. Samples of weight 0 are in none. */
struct latency_row {
    row_id owner; /* a hist, or a line, whose histogram is of its contended loads */
    uint64_t bucket;
    /* Values */
    uint64_t samples;
};

#endif
