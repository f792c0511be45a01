/* Lets a command finish its work and clean up when it is told to stop. */
#ifndef COMMON_UTIL_STOP_SIGNALS_H
#define COMMON_UTIL_STOP_SIGNALS_H

#include "common/util/error.h"

/*
 * From now on SIGINT, SIGTERM and SIGHUP do not end the process, but make the descriptor readable.
 * The caller closes it.
 */
MUST_CHECK bool stop_signals_catch(int *descriptor, struct error *error);

#endif
