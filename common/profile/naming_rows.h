/*
 * What a collector that lacked debug files keeps, so that a reporter that has them can add the
 * names. rows.h has the conventions.
 */
#ifndef COMMON_PROFILE_NAMING_ROWS_H
#define COMMON_PROFILE_NAMING_ROWS_H

#include "common/profile/rows.h"

enum {
    STORED_STEP_LIMIT = 8
};

enum place_kind {
    PLACE_NOWHERE, /* in no binary that could be named */
    PLACE_IN_FILE,
    PLACE_IN_KERNEL,
    PLACE_KIND_COUNT,
};

/* What the `address` of a place counts from. */
enum address_base {
    ADDRESS_UNKNOWN,
    ADDRESS_IN_IMAGE,   /* it is an address in the ELF file */
    ADDRESS_IN_FILE,    /* an offset in the file */
    ADDRESS_FROM_CODE,  /* as if the map of the file's code reached that far */
    ADDRESS_FROM_TEXT,  /* _text */
    ADDRESS_FROM_STEXT, /* _stext */
    ADDRESS_BASE_COUNT,
};

/* What was found of a binary. */
enum binary_part {
    BINARY_CODE = 1 << 0,
    BINARY_SYMBOLS = 1 << 1, /* more than the exported ones */
    BINARY_DWARF = 1 << 2,
};

/* A place in a build, and what the collector made of it. */
struct place_row {
    uint64_t kind;
    string_id object;
    string_id path;
    string_id build_id;
    uint64_t address_base;
    uint64_t address;
    uint64_t parts;
    /* The rest is for a step of a call path. */
    string_id symbol;
    uint64_t passes_arguments;
    uint64_t argument; /* in a library: the register that the address came in, plus one */
    uint64_t argument_offset;
    uint64_t argument_stride;
};

enum line_site_flag {
    LINE_SITE_IN_FILE_MAP = 1 << 0,
    LINE_SITE_SKIDS = 1 << 1,
    LINE_SITE_IN_COPIED_TEXT = 1 << 2,
};

/* The accesses of a line that has a variant, by their offset in it and their way there. */
struct line_site_row {
    row_id line;
    uint64_t offset;
    row_id site; /* these three as in access_row; with no site, it has no steps */
    row_id callers;
    uint64_t width_bytes;
    row_id steps[STORED_STEP_LIMIT]; /* places, from the access outward */
    row_id data;                     /* these three are the same in all rows of a line */
    row_id process;
    uint64_t flags;
    /* Values */
    uint64_t naming_instances; /* those in which it was busy enough to name the line */
    uint64_t most_threads;
    uint64_t most_cpus;
    uint64_t samples;
    uint64_t reads;
    uint64_t writes;
    uint64_t stalls;
    struct access_counts counts;
};

/* Who uses which bytes of such a line, in the instances that were or may have been shared. */
struct line_actor_row {
    row_id line;
    uint64_t actor;
    uint64_t offset;
    uint64_t width_bytes;
    /* Values */
    uint64_t writes;
    uint64_t contended;
    uint64_t needed;
    uint64_t sampled_reads;
    uint64_t sampled_writes;
};

#endif
