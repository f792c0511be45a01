/* Downloads binaries and debug files from the servers in $DEBUGINFOD_URLS. */
#ifndef COLLECTOR_SYMBOLS_DEBUGINFOD_H
#define COLLECTOR_SYMBOLS_DEBUGINFOD_H

#include <stdbool.h>

#include "common/util/build_id.h"

enum debuginfod_part {
    DEBUGINFOD_EXECUTABLE,
    DEBUGINFOD_DEBUG_FILE,
};

bool debuginfod_is_configured(void);

/* The path of the file in libdebuginfod's cache, which the caller frees; or NULL. Unless the
 * servers merely lack it, `*problem` then gets the static cause. */
char *debuginfod_fetch(const struct build_id *id, enum debuginfod_part part, const char **problem);

#endif
