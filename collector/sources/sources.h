/* From the SOURCE arguments of a command, or from a cluster, to one merged profile. */
#ifndef COLLECTOR_SOURCES_SOURCES_H
#define COLLECTOR_SOURCES_SOURCES_H

#include "collector/collect/collect.h"
#include "common/profile/gaps.h"
#include "common/profile/parts.h"
#include "common/profile/selection.h"
#include "common/util/parallel.h"

/* How recordings are read. Starts zeroed. */
struct reading_options {
    struct symbol_options symbols;
    uint64_t thread_count; /* 0: one per CPU */
    bool quiet;
};

static inline size_t reading_thread_count(const struct reading_options *reading)
{
    return reading->thread_count ? min_u64(reading->thread_count, PARALLEL_WORKER_LIMIT)
                                 : parallel_cpu_count();
}

/* Starts zeroed. */
struct source_options {
    string_list paths; /* -i; pass it to options_parse for the arguments too */
    const char *cluster;
    uint64_t timeout_ns; /* 0: the default */
    struct selection selection;
    bool replace;
    struct reading_options reading;
};

/* For a caller that shows only the leading findings, so that a large fleet's others are added up.
 */
struct leading_request {
    struct profile_needs needs; /* instead of the request's, in that case */
    struct finding_choice choice;
    /* Borrowed, or NULL: keys of findings to keep as well. It gains those that the result has. */
    struct row_set *keys;
};

struct source_request {
    struct profile_needs needs;
    uint64_t tables_if_single;             /* also wanted if it comes to exactly one recording */
    struct sample_filter filter;           /* refused for sources that are not recordings */
    enum inlined_frames inlined_frames;    /* of recordings */
    bool skip_source_lines;                /* a saving: profiles have them all the same */
    struct hist_savings hists;             /* likewise */
    bool cutoff_if_single;                 /* likewise: see only_lines_above_cutoff */
    bool for_storing;                      /* seal what is collected */
    bool may_be_empty;                     /* a selection that takes nothing is no error */
    bool without_future;                   /* even if the selection reaches that far */
    size_t profile_limit_bytes;            /* of each file; 0: PROFILE_FILE_LIMIT_BYTES */
    const struct recording_stamp *stamp;   /* borrowed; NULL for none */
    const char *output;                    /* borrowed; a file that is to be written, or NULL */
    const struct leading_request *leading; /* borrowed; NULL if every finding is wanted */
};

/* Told how much of the reading is done, from any thread but by one at a time. May be all zero. */
struct source_progress {
    void (*report)(void *context, double fraction);
    void *context;
};

/* Starts zeroed, and owns everything. */
struct loaded_sources {
    struct profile *profile; /* finished; see its `has` for the dimensions that it could keep */
    /* For storing, the rows of a large fleet's services; the profile then has only its recordings.
     */
    struct parts *parts;
    bool is_large; /* it was not read all at once */
    struct gaps gaps;
    struct gaps warnings; /* worth telling, though nothing is missing */
    bool has_read_output; /* the request's output is one of the sources */
};

/*
 * The profile has every table that was asked for, though perhaps from only some recordings. Fails
 * if nothing could be read at all; the gaps and warnings then still explain why. Recordings from
 * the future bring a warning, and a selection with a start but no end leaves them out.
 */
MUST_CHECK bool sources_read(const struct source_options *options,
                             const struct source_request *request, struct source_progress progress,
                             struct loaded_sources *loaded, struct error *error);

/* It can be used again. */
void loaded_sources_release(struct loaded_sources *loaded);

#endif
