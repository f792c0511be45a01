/* The files of the nightly folder, which are the only ones that the server hands out. */
#ifndef REPORTER_SERVE_NIGHT_FILES_H
#define REPORTER_SERVE_NIGHT_FILES_H

#include "common/util/timestamp.h"

#define NIGHT_FILES_PATH "/nightly/"

/*
 * Opens a night's file or an index by its path below the folder; a path that is empty or ends with
 * a slash means the index. It follows no link and enters no hidden folder, so it cannot leave the
 * folder. Gives a descriptor that the caller closes, or -1. `extension` is then a constant.
 */
int night_files_open(const char *folder, const char *path, uint64_t *bytes, const char **extension);

/* Whether the folder, which may be NULL, has a page for this day. */
bool night_files_have_day(const char *folder, const char *day);

/* The start of the newest day before the future that has a page; 0 if there is none. */
uint64_t night_files_last_day(const char *folder);

#endif
