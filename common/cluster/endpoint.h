/* Where a shard is reached: tcp://HOST:PORT or ipc://PATH. */
#ifndef COMMON_CLUSTER_ENDPOINT_H
#define COMMON_CLUSTER_ENDPOINT_H

#include "common/util/error.h"

enum {
    ENDPOINT_LIMIT_BYTES = 280
};

struct endpoint {
    char text[ENDPOINT_LIMIT_BYTES];
};

enum endpoint_use {
    ENDPOINT_TO_CONNECT,
    ENDPOINT_TO_LISTEN, /* the host may be "*" */
};

/* A bare HOST:PORT means TCP. An IPv6 address is in brackets. */
MUST_CHECK bool endpoint_parse(const char *text, enum endpoint_use use, struct endpoint *endpoint,
                               struct error *error);

/* What to bind in order to be reached there: its address, or for a DNS name every interface. */
struct endpoint endpoint_for_listening(const struct endpoint *endpoint);

/* True for "*" too: such a socket also takes IPv4, and libzmq falls back to that if it must. */
bool endpoint_is_ipv6(const struct endpoint *endpoint);

/* Whether its host is a name, which may stand for addresses of either kind. */
bool endpoint_is_name(const struct endpoint *endpoint);

#endif
