/*
 * A small HTTP server for Prometheus and for probes: /metrics and /healthz. It shows only counts.
 */
#ifndef AGGREGATOR_SERVER_PROMETHEUS_H
#define AGGREGATOR_SERVER_PROMETHEUS_H

#include "aggregator/server/state.h"

struct prometheus_server;

/* `address` is HOST:PORT, :PORT or *:PORT. Borrows the state. */
MUST_CHECK bool prometheus_start(struct shard_state *state, const char *address,
                                 struct prometheus_server **server, struct error *error);
void prometheus_stop(struct prometheus_server *server); /* accepts NULL */

#endif
