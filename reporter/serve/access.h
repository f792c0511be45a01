/* Who may read: the Host header, and the token. */
#ifndef REPORTER_SERVE_ACCESS_H
#define REPORTER_SERVE_ACCESS_H

#include "common/util/array.h"
#include "common/util/buffer.h"

/* Starts zeroed. */
struct serve_access {
    const char *listen;  /* borrowed: HOST:PORT */
    string_list hosts;   /* borrowed: globs for further names of this server */
    struct buffer token; /* owned; empty if none is needed */
};

MUST_CHECK bool serve_access_read_token(struct serve_access *access, const char *path,
                                        struct error *error);

/*
 * Another site can point a name of its own at this address, and its scripts could then read us. So
 * the header must hold an address, localhost, or a name that we were given. It may be NULL.
 */
bool serve_access_takes_host(const struct serve_access *access, const char *header);

/* Takes as long whichever byte is wrong. `offered` may be NULL. */
bool serve_access_takes_token(const struct serve_access *access, const char *offered);

#endif
