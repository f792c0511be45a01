/* A cluster as the source of a report: --cluster FILE. */
#ifndef CLI_CLUSTER_SOURCE_H
#define CLI_CLUSTER_SOURCE_H

#include "common/cluster/query.h"

/*
 * Reads the config and runs the query: see query_run for the result. Prints nothing but a warning
 * about a config that others can read; the gaps are the caller's to show.
 */
MUST_CHECK bool cluster_source_load(const char *config_path, const struct query *query,
                                    struct profile **profile, struct gaps *gaps,
                                    struct error *error);

#endif
