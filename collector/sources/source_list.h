/* From SOURCE arguments to a list of files, told apart by their content. */
#ifndef COLLECTOR_SOURCES_SOURCE_LIST_H
#define COLLECTOR_SOURCES_SOURCE_LIST_H

#include "common/profile/gaps.h"
#include "common/profile/profile_file.h"
#include "common/util/buffer.h"

enum source_kind {
    SOURCE_RECORDING,
    SOURCE_PROFILE,
    SOURCE_COUNTS
};

struct source {
    enum source_kind kind;
    const char *path;
    size_t limit_bytes; /* for all but a recording */
    /* A pipe can be read only once: `head` is what has been, which for all but a recording is
     * everything. The descriptor is -1 for a file. */
    int descriptor;
    struct buffer head;
    bool skipped; /* see distinct.h */
};

struct source_search {
    bool with_counts; /* also take the perf stat output that is in a folder */
    size_t profile_limit_bytes;
};

/* Starts zeroed, and owns everything. */
struct source_list {
    ARRAY_OF(struct source) sources;
    struct arena paths;
};

/*
 * Searches folders, in name order, passing over hidden entries and files of other kinds. What was
 * named, or is named like a recording or profile, and cannot be used becomes a gap.
 */
MUST_CHECK bool source_list_find(const string_list *arguments, struct source_search search,
                                 struct source_list *list, struct gaps *gaps, struct error *error);

/* Whether the file at `path` is one of the sources, under any name. */
bool source_list_has_file(const struct source_list *list, const char *path);

void source_list_release(struct source_list *list);

/* The whole of a profile or of perf stat output: borrowed from the source, or from `storage`. */
MUST_CHECK bool source_contents(const struct source *source, struct buffer *storage,
                                const struct buffer **contents, struct error *error);

/* For a profile. The file borrows from the source; errors name it. */
MUST_CHECK bool source_as_file(const struct source *source, struct profile_file *file,
                               struct error *error);

#endif
