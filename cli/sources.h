/* From the SOURCE arguments of a report, or from a cluster, to one merged profile. */
#ifndef CLI_SOURCES_H
#define CLI_SOURCES_H

#include "cli/options.h"
#include "collector/collect/collect.h"
#include "common/profile/gaps.h"
#include "common/profile/selection.h"

/* How recordings are read. Starts zeroed. */
struct reading_options {
    struct symbol_options symbols;
    uint64_t thread_count; /* 0: one per CPU */
    bool quiet;
};

/* --buildid-dir, --symfs, --kallsyms, --vmlinux, --no-demangle, -j and --quiet */
struct option_group reading_option_group(struct reading_options *options);
void reading_options_release(struct reading_options *options);

/* Starts zeroed. */
struct source_options {
    string_list paths; /* -i; pass it to options_parse for the arguments too */
    const char *cluster;
    uint64_t timeout_ns; /* 0: the default */
    struct selection selection;
    bool replace;
    struct reading_options reading;
};

/* -i, --cluster, --timeout, --since, --until, --host, --label and --replace */
struct option_group source_option_group(struct source_options *options);
void source_options_release(struct source_options *options); /* `reading` too */

struct source_request {
    struct profile_needs needs;
    uint64_t tables_if_single;           /* also wanted if it comes to exactly one recording */
    struct sample_filter filter;         /* refused for sources that are not recordings */
    bool skip_source_lines;              /* a saving: profiles have them all the same */
    bool cutoff_if_single;               /* likewise: see only_lines_above_cutoff */
    bool for_storing;                    /* seal what is collected */
    bool may_be_empty;                   /* a selection that takes nothing is no error */
    const struct recording_stamp *stamp; /* borrowed; NULL for none */
};

/* Starts zeroed, and owns both. */
struct loaded_sources {
    struct profile *profile; /* finished; see its `has` for the dimensions that it could keep */
    struct gaps gaps;
};

/*
 * Warns on standard error about each gap and about missing symbols, and shows progress on a
 * terminal. Fails if nothing could be read at all.
 */
MUST_CHECK bool sources_load(const struct source_options *options,
                             const struct source_request *request, struct loaded_sources *loaded,
                             struct error *error);

/* EXIT_PARTIAL if there are gaps, else EXIT_DONE. */
int loaded_sources_status(const struct loaded_sources *loaded);

void loaded_sources_release(struct loaded_sources *loaded);

#endif
