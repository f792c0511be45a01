/* Which day a nightly report is about, and that day's recordings. */
#ifndef COLLECTOR_SOURCES_DAY_H
#define COLLECTOR_SOURCES_DAY_H

#include "collector/sources/sources.h"

/*
 * As sources_read, for every table of one day's recordings. `day_ns` is any moment of the day that
 * the user asked for, or 0; it becomes the start of the day that was taken. docs/nightly.md has the
 * rules.
 */
MUST_CHECK bool day_read_sources(const struct source_options *options,
                                 struct source_progress progress, uint64_t *day_ns,
                                 struct loaded_sources *loaded, struct error *error);

#endif
