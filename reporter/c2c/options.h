/* What a c2c report is asked to show, and what that needs from a profile. */
#ifndef REPORTER_C2C_OPTIONS_H
#define REPORTER_C2C_OPTIONS_H

#include "common/profile/profile.h"

/* The loads by which lines are ranked and cut off: perf's -d. */
enum c2c_display {
    DISPLAY_AUTOMATIC, /* perf's choice for one recording; whatever a fleet's hosts report */
    DISPLAY_TOTAL_HITM,
    DISPLAY_LOCAL_HITM,
    DISPLAY_REMOTE_HITM,
    DISPLAY_PEER,
    DISPLAY_CONTENDED, /* HITM or peer, which perf never combines */
    DISPLAY_COUNT,
};

enum coalesce_key {
    COALESCE_PID,
    COALESCE_TID,
    COALESCE_IADDR,
    COALESCE_DSO,
    COALESCE_KEY_COUNT,
};

/* What tells Pareto rows apart besides their offset, in sort order. Empty means iaddr. */
struct coalescing {
    enum coalesce_key keys[COALESCE_KEY_COUNT];
    size_t count;
};

enum c2c_part {
    C2C_LINES,     /* summary blocks, line table and Pareto */
    C2C_STATS,     /* summary blocks alone */
    C2C_FUNCTIONS, /* the function view */
};

/* Zeroed, it asks for what `perf c2c report --stdio` shows. */
struct c2c_options {
    enum c2c_part part;
    enum c2c_display display;
    struct coalescing coalescing;
    uint64_t node_info;   /* how often -N was given */
    uint64_t depth;       /* levels of the function view left unfolded; 0: all */
    uint64_t top;         /* most lines, or functions, to list; 0: no limit */
    double percent_limit; /* on a function's cycles, or in place of the lines' cut-off; 0: none */
    unsigned formats;     /* a saving: the `enum format`s that will be rendered; 0: any */
    bool double_lines;
    bool show_all;
    bool instances;
    bool full_symbols;
    bool no_source;
    bool no_callers;
    bool no_summary;     /* the line table without the blocks before it */
    bool code_addresses; /* in the function view */
};

MUST_CHECK bool c2c_parse_display(const char *name, enum c2c_display *display, struct error *error);

/* A comma-separated list of pid, tid, iaddr and dso. */
MUST_CHECK bool c2c_parse_coalescing(const char *list, struct coalescing *coalescing,
                                     struct error *error);

const char *c2c_display_name(enum c2c_display display); /* as -d takes it */
const char *coalesce_key_name(enum coalesce_key key);

/* The options' keys, with the default filled in. */
struct coalescing c2c_coalescing(const struct c2c_options *options);

bool coalescing_has(const struct coalescing *coalescing, enum coalesce_key key);

/* The tables that these options read in any profile, and the further ones for one recording. */
uint64_t c2c_tables(const struct c2c_options *options);
uint64_t c2c_tables_if_single(const struct c2c_options *options);

/* In percent: perf's 0.1, or what the options put in its place. */
double c2c_line_cutoff(const struct c2c_options *options);

/* Whether nothing is shown of the lines below perf's cut-off but their counts. */
bool c2c_keeps_cutoff(const struct c2c_options *options);

static inline enum line_span c2c_span(const struct c2c_options *options)
{
    return options->double_lines ? SPAN_DOUBLE : SPAN_SINGLE;
}

#endif
