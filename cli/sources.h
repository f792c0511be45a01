/* The options that choose and read a command's sources, and what the user is told about them. */
#ifndef CLI_SOURCES_H
#define CLI_SOURCES_H

#include "cli/options.h"
#include "collector/sources/sources.h"

/* --buildid-dir, --symfs, --kallsyms, --vmlinux, --btf, --no-demangle, -j and --quiet */
struct option_group source_reading_option_group(struct reading_options *options);
void source_reading_options_release(struct reading_options *options);

/* -i, --cluster, --timeout, --since, --until, --host, --label, --service and --replace */
struct option_group source_option_group(struct source_options *options);
void source_options_release(struct source_options *options); /* `reading` too */

/*
 * As sources_read and day_read_sources, with progress on a terminal. They warn on standard error
 * about each gap and about missing symbols.
 */
MUST_CHECK bool sources_load(const struct source_options *options,
                             const struct source_request *request, struct loaded_sources *loaded,
                             struct error *error);
MUST_CHECK bool sources_load_day(const struct source_options *options, uint64_t *day_ns,
                                 struct loaded_sources *loaded, struct error *error);

/* EXIT_PARTIAL if there are gaps, else EXIT_DONE. */
int sources_exit_status(const struct loaded_sources *loaded);

#endif
