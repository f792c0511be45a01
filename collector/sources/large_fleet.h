/* Reading a fleet of many services without holding all their rows at once. */
#ifndef COLLECTOR_SOURCES_LARGE_FLEET_H
#define COLLECTOR_SOURCES_LARGE_FLEET_H

#include "collector/sources/source_job.h"

/* Sets the profile of `loaded`, which has none, and for storing its parts. It adds any names. */
MUST_CHECK bool large_fleet_read(const struct fleet *stored, const struct source_request *request,
                                 const struct symbol_options *symbols,
                                 const struct profile_scope *scope, struct loaded_sources *loaded,
                                 struct error *error);

/*
 * The same for a job whose sources are chosen, if its stored profiles are large and the request can
 * do without some rows in memory. Otherwise it leaves `loaded` alone.
 */
MUST_CHECK bool large_fleet_read_files(struct source_job *job, struct loaded_sources *loaded,
                                       struct error *error);

/* Puts a profile that is to be stored into parts, if it has turned out to be large. */
MUST_CHECK bool large_fleet_divide(struct loaded_sources *loaded, struct error *error);

/* Adds the keys of all the findings of a profile that is whole, if the request collects them. */
MUST_CHECK bool large_fleet_note_findings(const struct leading_request *leading,
                                          const struct profile *profile, struct error *error);

#endif
