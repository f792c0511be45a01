/*
 * Writes the build-ids of the held files into a finished recording, in place.
 *
 * perf reads ids by path, when the recording begins or ends. If a container has gone, may not be
 * entered, or has had a deploy, that is another file's id. So perf records inodes instead, and
 * each map gets the id of the very file that was mapped, in the form that perf 5.12 and later read.
 * An id in perf's own table that this does not bear out is corrected or erased.
 */
#ifndef COLLECTOR_RECORD_BUILD_IDS_H
#define COLLECTOR_RECORD_BUILD_IDS_H

#include "collector/record/held_files.h"

/* `path` is an uncompressed perf.data file of this host. It stays whole even if this fails. */
MUST_CHECK bool build_ids_write(const char *path, const struct held_files *held,
                                struct error *error);

#endif
