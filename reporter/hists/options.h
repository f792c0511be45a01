/* What `hitmap report` and `hitmap mem` can be asked for. */
#ifndef REPORTER_HISTS_OPTIONS_H
#define REPORTER_HISTS_OPTIONS_H

#include "reporter/model/table.h"

/* Each is a comma-separated list, or NULL to take everything. */
struct hists_filters {
    /* These discard samples before anything is counted. */
    const char *events;
    const char *cpus;       /* such as "0-3,8" */
    const char *operations; /* load, store */
    bool hide_unresolved;
    /* These hide samples, which stay in the totals unless percentages are relative. */
    const char *comms;
    const char *dsos;
    const char *symbols;
    const char *symbol_part; /* one substring, not a list */
    const char *pids;
    const char *tids;
    const char *sockets;
};

/* All zero is plain perf report. The strings are borrowed, and outlive the document. */
struct hists_options {
    enum format format; /* only what this one format shows is built; 0: text */

    bool memory;          /* a sample costs its weight, not its period */
    bool period_weighted; /* in memory mode: its period times its weight */

    const char *sort;   /* -s */
    const char *fields; /* -F */
    bool hierarchy;
    bool show_samples;
    bool show_period;
    bool show_cpu_modes;
    bool show_percentiles;
    bool full_paths;
    /* These change the default keys of memory mode. */
    bool physical;
    bool page_size;
    bool type_profile;

    bool force_group; /* makes one group of events that were recorded in none */
    bool no_group;
    bool keep_empty;
    uint64_t group_sort_index;

    bool force_children; /* an error, rather than a note, if call stacks were not kept */
    bool no_children;
    const char *call_graph; /* -g */
    bool inverted;
    bool no_inlined;
    uint64_t max_stack; /* 0: no limit of the user's */

    struct hists_filters filters;
    bool relative;
    double percent_limit;
    uint64_t top; /* rows in a table, or under one row of a hierarchy; 0: all */
};

#endif
