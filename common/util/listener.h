/* A TCP socket that listens. */
#ifndef COMMON_UTIL_LISTENER_H
#define COMMON_UTIL_LISTENER_H

#include "common/util/error.h"

/*
 * `address` is HOST:PORT, [ADDRESS]:PORT, or :PORT or *:PORT for every address; `option` gave it.
 * With `may_pick_port`, port 0 stands for any free one. The socket does not block. The caller
 * closes it, even after a failure, unless it is -1.
 */
MUST_CHECK bool listener_open(const char *option, const char *address, bool may_pick_port,
                              int *listener, struct error *error);

struct listener_place {
    char address[80]; /* as in a URL: 127.0.0.1:7471 or [::1]:7471 */
    bool is_loopback;
};

MUST_CHECK bool listener_locate(int listener, struct listener_place *place, struct error *error);

#endif
