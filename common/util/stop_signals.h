/* Lets a command finish its work and clean up when it is told to stop. */
#ifndef COMMON_UTIL_STOP_SIGNALS_H
#define COMMON_UTIL_STOP_SIGNALS_H

#include <signal.h>

#include "common/util/basics.h"
#include "common/util/error.h"

/*
 * From now on SIGINT, SIGTERM and SIGHUP do not end the process, but make the descriptor readable.
 * The caller closes it.
 */
MUST_CHECK bool stop_signals_catch(int *descriptor, struct error *error);

/* The same for a service: SIGHUP and SIGUSR1 are requests, on a descriptor of their own. */
MUST_CHECK bool stop_signals_catch_with_requests(int *descriptor, int *request_descriptor,
                                                 struct error *error);

/* The next signal that waits there, or 0. */
int stop_signals_take_request(int request_descriptor);

/* Between these two calls the three signals wait, unless another thread takes them. */
sigset_t stop_signals_defer(void);
void stop_signals_resume(const sigset_t *before);

/* The same until the end of the scope, for steps that must not be left half done. */
#define STOP_SIGNALS_DEFER_IN_SCOPE                                              \
    __attribute__((unused)) CLEANUP(stop_signals_resume) sigset_t mask_before_ = \
        stop_signals_defer()

#endif
