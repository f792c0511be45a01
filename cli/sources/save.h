/* What `collect -o` and `merge` have in common. */
#ifndef CLI_SOURCES_SAVE_H
#define CLI_SOURCES_SAVE_H

#include "cli/sources.h"

#define KEEP_HELP                                                  \
    "also keep these, which multiply rows: host, pid, tid, cpu,\n" \
    "srcline, weight, daddr, iaddr, phys, stack, type; or all"

/* The request for a profile that will be stored. `keep` holds the --keep lists. */
MUST_CHECK bool sources_storing_request(const string_list *keep, struct source_request *request,
                                        struct error *error);

/* Merges the sources into the file at `output.path` ("-": standard output). Returns the exit
 * status. */
int sources_save(const struct source_options *options, struct source_request request,
                 struct profile_output output);

#endif
