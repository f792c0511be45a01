/* Which day a nightly report is about, and that day's recordings. */
#ifndef CLI_FINDINGS_NIGHT_SOURCES_H
#define CLI_FINDINGS_NIGHT_SOURCES_H

#include "cli/sources.h"

/*
 * Loads every table of one day's recordings. `day_ns` is any moment of the day that the user asked
 * for, or 0; it becomes the start of the day that was taken. docs/nightly.md has the rules.
 */
MUST_CHECK bool night_sources_load(const struct source_options *options, uint64_t *day_ns,
                                   struct loaded_sources *loaded, struct error *error);

#endif
