/* Boils a recording down to a profile. */
#ifndef COLLECTOR_COLLECT_COLLECT_H
#define COLLECTOR_COLLECT_COLLECT_H

#include "collector/perfdata/recording.h"
#include "collector/symbols/image.h"
#include "common/profile/narrow_hists.h"

/* The symbols and types that recordings share. Safe from many threads. */
struct collector;

/* Borrows the options, which must outlive it. */
MUST_CHECK bool collector_new(const struct symbol_options *options, struct collector **collector,
                              struct error *error);
void collector_free(struct collector *collector); /* accepts NULL */

/* Discards samples before anything is counted. Both are borrowed, and NULL takes all. */
struct sample_filter {
    const char *times; /* as perf's --time: "START,END" in seconds, or slices such as "10%/2" */
    const char *cpus;  /* such as "0-3,8" */
};

/* The host of a recording that names none. */
#define COLLECT_UNKNOWN_HOST "unknown"

/* What the user says about a recording. All borrowed. */
struct recording_stamp {
    const char *host;        /* NULL: the recorded one */
    string_list labels;      /* as labels_validate accepts them */
    uint64_t recorded_at_ns; /* 0: the recorded time, if there is one */
};

/* Where inlined functions get frames of their own. */
enum inlined_frames {
    INLINED_IN_UNWOUND_STACKS,
    INLINED_IN_ALL_STACKS,
    INLINED_IN_NO_STACKS,
};

struct collect_options {
    struct profile_needs needs;
    struct recording_stamp stamp;
    struct sample_filter filter;
    size_t thread_count;
    enum inlined_frames inlined_frames;
    struct hist_savings hists; /* never for a profile that will be stored */
    bool skip_source_lines;
    /* Lines below perf's cut-off are added up in lines that have no name and no instances. Never
     * for a profile that will be merged or stored. */
    bool only_lines_above_cutoff;
    /* Called from any of the threads as work is done. May be NULL. */
    void (*on_progress)(void *context, double fraction);
    void *progress_context;
};

/* Makes a finished profile, which the caller owns. Seal it before it is stored. */
MUST_CHECK bool collect_recording(struct collector *collector, const struct recording *recording,
                                  const struct collect_options *options, struct profile **profile,
                                  struct error *error);

/*
 * Adds a recording's row and labels to an empty profile, with the stamp applied. For profiles that
 * come from something other than perf.data.
 */
MUST_CHECK bool collect_add_recording(struct profile *profile, const struct recording_row *row,
                                      const struct recording_stamp *stamp, row_id *id,
                                      struct error *error);

#endif
