/* A small HTTP server for Prometheus and for probes: /metrics and /healthz. It shows only counts.
 */
#ifndef AGGREGATOR_SERVER_METRICS_H
#define AGGREGATOR_SERVER_METRICS_H

#include "aggregator/server/state.h"

struct metrics_server;

/* `address` is HOST:PORT, :PORT or *:PORT. Borrows the state. */
MUST_CHECK bool metrics_server_start(struct shard_state *state, const char *address,
                                     struct metrics_server **server, struct error *error);
void metrics_server_stop(struct metrics_server *server); /* accepts NULL */

#endif
