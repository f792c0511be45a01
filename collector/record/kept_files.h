/* Puts held files where collecting finds them: in the folder beside the recording. */
#ifndef COLLECTOR_RECORD_KEPT_FILES_H
#define COLLECTOR_RECORD_KEPT_FILES_H

#include "collector/record/held_files.h"

/* Links that take no room, and work in this process while the files are held. */
MUST_CHECK bool kept_files_link(const char *recording_path, const struct held_files *held,
                                struct error *error);

/*
 * Copies of the sampled binaries, and their debug files, that are neither at their paths on this
 * host nor in a build-id cache. If there are none, there is no folder.
 */
MUST_CHECK bool kept_files_copy(const char *recording_path, const struct held_files *held,
                                struct error *error);

/* As perf does with a recording that it is about to overwrite: the folder goes to NAME.old. */
MUST_CHECK bool kept_files_set_aside(const char *recording_path, struct error *error);

#endif
