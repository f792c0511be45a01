/*
 * The HTTP server of `hitmap serve`: one thread, which only passes requests to queries.h and their
 * answers back. Its memory is bounded by the number of connections, whatever is asked.
 */
#ifndef REPORTER_SERVE_SERVER_H
#define REPORTER_SERVE_SERVER_H

#include "reporter/serve/access.h"
#include "reporter/serve/queries.h"

struct serve_server;

/* Borrows the site and the access rules. It takes the listening socket, and sets that to -1. */
MUST_CHECK bool serve_server_start(const struct serve_site *site, const struct serve_access *access,
                                   struct serve_limits limits, int *listener,
                                   struct serve_server **server, struct error *error);

/* Serves until the descriptor is readable. */
MUST_CHECK bool serve_server_run(struct serve_server *server, int stop_descriptor,
                                 struct error *error);

void serve_server_stop(struct serve_server *server); /* accepts NULL */

#endif
