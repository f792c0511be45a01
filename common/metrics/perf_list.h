/* The output of `perf list -j`, read into a catalog. It has formulas, but no constraints. */
#ifndef COMMON_METRICS_PERF_LIST_H
#define COMMON_METRICS_PERF_LIST_H

#include "common/metrics/catalog.h"

MUST_CHECK bool perf_list_load(struct catalog *catalog, const char *path, struct error *error);

#endif
