/*
 * RECORDING.files, the folder beside a recording for what would be gone by the time it is
 * collected. A binary's entry is named by its build-id, or else by the recording's id and its
 * inode, so an entry that is left from another recording does no harm. Other names are free.
 */
#ifndef COLLECTOR_SYMBOLS_RECORDING_FOLDER_H
#define COLLECTOR_SYMBOLS_RECORDING_FOLDER_H

#include <limits.h>

#include "collector/perfdata/recording.h"

/* What may lie next to a binary's entry. */
#define RECORDING_FOLDER_SYMBOLS ".symbols"
#define RECORDING_FOLDER_DWARF ".debug"
#define RECORDING_FOLDER_SHARED_DWARF ".dwz"
#define RECORDING_FOLDER_ROOT ".root" /* a link to the file tree that it came from */

/* A path that is too long for the system stays too long, and does not become another. */
struct recording_folder_path {
    char text[PATH_MAX + NAME_MAX];
};

struct recording_folder_path recording_folder_of(const char *recording_path);

struct recording_folder_path recording_folder_entry(const struct recording_info *info,
                                                    const struct mapped_object *binary,
                                                    const char *suffix);

#endif
