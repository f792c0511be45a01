/*
 * The one place that decides what an output may replace: never an input of the command, unless it
 * is a profile that loses nothing, and never a recording, a profile or the like unless that is what
 * the command writes. Files are told by their inode and content, so links and spellings make no
 * difference.
 */
#ifndef CLI_OVERWRITE_H
#define CLI_OVERWRITE_H

#include "common/profile/profile.h"
#include "common/util/array.h"
#include "common/util/error.h"

enum file_kind {
    FILE_KIND_OTHER, /* such as a report: any output may replace it */
    FILE_KIND_RECORDING,
    FILE_KIND_PROFILE,
    FILE_KIND_COUNTS,
    FILE_KIND_PROGRAM,
    FILE_KIND_STORE,
};

/* `inputs` are the files and folders that the command reads; "-" is standard input or output. */
MUST_CHECK bool overwrite_check(const char *path, enum file_kind written, const string_list *inputs,
                                struct error *error);

struct profile_output {
    const char *path;
    bool precedes_inputs; /* on the command line, with nothing in between */
    bool was_read;        /* as a source, such as one that was found in a folder */
};

/*
 * What is left to check once the profile to write is known: that an input loses nothing, and that
 * the output was not meant to be one.
 */
MUST_CHECK bool overwrite_check_result(const struct profile_output *output,
                                       const struct profile *result, const string_list *inputs,
                                       struct error *error);

/* As overwrite_check, for every file that a run of nightly could replace or prune in `folder`. */
MUST_CHECK bool overwrite_check_nights(const char *folder, const string_list *inputs,
                                       struct error *error);

#endif
