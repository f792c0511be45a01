/*
 * The rows that describe contended cache lines. rows.h has the conventions.
 *
 * An instance is one contended line in one address space, shared map or kernel, in one recording.
 * A line is all the instances with one fleet identity. Each of these tables, but for the instance
 * accesses, exists twice: for single lines, and for the aligned pairs of --double-cl.
 */
#ifndef COMMON_PROFILE_SHARING_ROWS_H
#define COMMON_PROFILE_SHARING_ROWS_H

#include "common/profile/rows.h"
#include "common/profile/verdict.h"

enum {
    /* A profile of several recordings keeps this many instances per line, the most contended. */
    KEPT_INSTANCES_PER_LINE = 8,
    /* It keeps this many accesses of each, the busiest; the others are marked `minor`. */
    KEPT_ACCESSES_PER_BLOCK = 48,
};

enum evidence {
    EVIDENCE_MEASURED, /* hardware said that the loads were contended */
    EVIDENCE_INFERRED, /* threads stalled there on a timer: `stalls` count, and no c2c counter does
                        */
    EVIDENCE_COUNT,
};

enum line_kind {
    /* `object` holds it; `name` is the symbols in the line, sorted and joined by " + "; `index`
     * counts lines from the one where the first of them starts. */
    LINE_SYMBOLS,
    /* Static data with no symbol: `name` is the build-id of `object`, `index` the line's address.
     */
    LINE_STATIC,
    /* `name` is the path of a shared file, and `index` the line's offset in it. */
    LINE_SHARED_FILE,
    /* Anonymous memory: `name` is its type in the code's `object`; `index` counts lines in it. */
    LINE_TYPE,
    /* Anonymous memory of no known type: `name` is the function in `object` with most contention.
     */
    LINE_FUNCTION,
    /* Nor a symbol for that code: `name` is the build-id of `object`, `index` the code's address.
     */
    LINE_CODE,
    LINE_KIND_COUNT,
};

struct line_row {
    uint64_t evidence;
    uint64_t kind;
    string_id object;
    string_id name;
    uint64_t index;
    uint64_t kernel;   /* accessed in kernel mode */
    string_id service; /* DIMENSION_SERVICE: its block's, which may be a joint key */
    uint64_t variant;  /* with TABLE_PLACES: parts instances that debug files may name apart */
    /* Values */
    uint64_t address;    /* least: the run-time address of an instance */
    uint64_t line_bytes; /* greatest */
    uint64_t instances;
    uint64_t crowded_instances; /* those that held several objects of the type, side by side */
    uint64_t most_threads;      /* greatest: in one instance */
    uint64_t stalls;
    struct c2c_counts counts;
    struct judgement_tally judged;
};

/* The line in which those of a large fleet's minor findings are added up; see scope.h. */
#define LINE_INDEX_OF_MINOR UINT64_MAX

static inline bool line_is_of_minor_findings(const struct line_row *line)
{
    return line->kind == LINE_CODE && !line->object && line->index == LINE_INDEX_OF_MINOR;
}

/* What the lines of one variable, type, file or function have in common: a key for a row_set. */
struct line_object {
    uint64_t words[6];
};

static inline struct line_object line_object_of(const struct line_row *line)
{
    bool is_named_by_address = line->kind == LINE_STATIC || line->kind == LINE_CODE;

    return (struct line_object){{line->evidence, line->kind, line->object, line->name,
                                 is_named_by_address ? line->index : 0, line->kernel}};
}

struct line_host_row {
    row_id line;
    string_id host;
    uint64_t sampler;
    /* Values */
    uint64_t contended;   /* contended loads, or stalls */
    struct wide_sum cost; /* their period x max(weight, 1); for stalls, nanoseconds of CPU time */
};

struct line_service_row {
    row_id line;
    string_id service;
    uint64_t sampler;
    uint64_t judgement;
    /* Values */
    uint64_t instances;
    uint64_t contended; /* contended loads, or stalls */
    struct wide_sum cost;
    uint64_t cpu_time_ns;
    uint64_t atomic_ns;
    struct wide_sum cost_squares;
};

/*
 * Each instance adds its busiest accesses by site. Its others are added up with no site, so every
 * total of a line, and of each offset in it, stays exact.
 */
struct access_row {
    row_id line;
    string_id holder; /* the symbol, or else the type, that `offset` is in; none: the line */
    uint64_t offset;
    string_id field; /* its path within the holder */
    uint64_t naming;
    uint64_t width_bytes; /* 0 if unknown */
    row_id site;
    row_id callers; /* the nearest few, where stacks were recorded; innermost first */
    /* Values */
    uint64_t line_offset;  /* least */
    uint64_t most_threads; /* greatest: in one instance */
    uint64_t most_cpus;    /* greatest */
    uint64_t reads;        /* samples that read, and that wrote: an atomic add does both */
    uint64_t writes;
    uint64_t stalls;
    struct access_counts counts;
};

/* What lies in a line, accessed or not: the leaves of its types, or its bare symbols. */
struct member_row {
    row_id line;
    string_id holder; /* as in access_row */
    uint64_t offset;
    uint64_t bit_offset;
    uint64_t bytes;
    uint64_t bits;   /* 0 unless it is a bit field */
    string_id field; /* none if the holder is the leaf */
    string_id field_type;
    string_id holder_type;
    uint64_t holder_bytes;
    string_id parent_type; /* the type that declares the field */
    string_id file;        /* the field's declaration, or else the variable's */
    uint64_t file_line;
    /* Values */
    uint64_t line_offset; /* least; 0 if it starts in an earlier line */
};

/*
 * The program's own code behind the accesses with this line, holder, offset, site and callers.
 * There is none where the site itself is that code, or where the library's was all that was seen.
 */
struct origin_row {
    row_id line;
    string_id holder;
    uint64_t offset;
    row_id site;
    row_id callers;
    string_id object;
    string_id function;
    string_id source;
    string_id chain; /* a line "FUNCTION\tSOURCE" for each frame, from the access outward */
    /* Values */
    uint64_t reads;
    uint64_t writes;
    uint64_t contended; /* contended loads, or stalls */
};

/* The threads that use a place, in the instances that were judged to be shared. */
struct field_thread_row {
    row_id line;
    string_id holder;
    uint64_t offset;
    string_id name;
    /* Values */
    uint64_t samples;
    uint64_t writes;
};

/* The instances of a line that were judged to be shared, by the build of its object. */
struct line_build_row {
    row_id line;
    string_id build_id;
    uint64_t judgement;
    /* Values */
    uint64_t instances;
    uint64_t contended;
};

/* The key that instances of a line had in format 2, where that gave their finding another id. */
struct former_line_row {
    row_id line;
    uint64_t kind;
    string_id object;
    string_id name;
    uint64_t index; /* 0 but for LINE_CODE */
    /* Values */
    uint64_t contended;
};

/*
 * The function view, joined inside each instance from the accesses that perf's Pareto would show.
 * A row with no writer holds the reader's own loads, once. Pairs would grow as the square of the
 * code, so an instance's lesser writers are added up under a function named OTHER_FUNCTIONS, and
 * its lesser readers have that one writer and no line. Every reader's totals stay exact.
 */
#define OTHER_FUNCTIONS "(other functions)"

struct pair_row {
    row_id line;
    row_id reader;
    row_id writer;
    string_id service; /* DIMENSION_SERVICE, where there is no line to say it */
    /* Values */
    uint64_t reader_weight;
    uint64_t writer_stores;
};

struct thread_row {
    uint64_t pid; /* sign-extended */
    uint64_t tid;
    string_id name;
};

/*
 * A block is an aligned pair of lines in which one is contended. A recording's blocks are numbered
 * in the order in which perf breaks ties between lines. Values are never added up.
 */
struct instance_row {
    row_id recording;
    uint64_t block;
    uint64_t half; /* which line of the block; 0 for a whole pair */
    /* Values */
    row_id line;
    uint64_t address; /* of its first sample, rounded down */
    row_id first_site;
    uint64_t judgement;
    uint64_t stalls;
    uint64_t physical_changes; /* perf's PA cnt */
    uint64_t memory_nodes;     /* a bit for each of the first 64 */
    struct c2c_counts counts;
};

/*
 * Enough to make perf's Pareto under any --coalesce. Where an instruction neither stored to an
 * offset nor met contention there, perf never shows it alone, so those loads are added up under a
 * site that names only their object: it has no address, and its function has no name. In a very
 * large recording, the minor accesses of lines below the cut-off are added up under
 * OTHER_FUNCTIONS.
 */
struct instance_access_row {
    row_id recording;
    uint64_t block;
    uint64_t offset; /* in the block */
    row_id site;
    row_id thread;
    row_id callers;
    uint64_t cpu_node;    /* by position in the topology, plus one; 0 if unknown */
    uint64_t first_cpu;   /* the CPU of bit 0 in `cpus`: a multiple of 64 */
    uint64_t memory_node; /* plus one; 0 if unknown */
    uint64_t physical;    /* numbers the block's distinct physical places from 1; 0 if unknown */
    /* Values */
    uint64_t cpus;  /* union; 0 if the CPU was not sampled */
    uint64_t minor; /* union: not among the KEPT_ACCESSES_PER_BLOCK busiest */
    struct access_counts counts;
};

#endif
