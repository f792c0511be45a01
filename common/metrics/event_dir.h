/*
 * What --event-dir names, and which CPU models it describes. It is one of:
 *
 * - a copy of Intel's perfmon repository, with mapfile.csv at its top;
 * - a folder, possibly the same one, of `perf list -j` outputs called MODEL.json;
 * - one such output, which is then taken for every model.
 */
#ifndef COMMON_METRICS_EVENT_DIR_H
#define COMMON_METRICS_EVENT_DIR_H

#include "common/metrics/catalog.h"

struct event_dir;

MUST_CHECK bool event_dir_open(const char *path, struct event_dir **dir, struct error *error);
void event_dir_free(struct event_dir *dir); /* accepts NULL */

static inline void event_dir_free_at(struct event_dir **dir)
{
    event_dir_free(*dir);
}

/*
 * The model's name, given that name in any case or a CPU id such as GenuineIntel-6-8F-8. NULL if
 * its files are not there. Borrowed from the folder, and one pointer for each model.
 */
const char *event_dir_find_model(const struct event_dir *dir, const char *wanted);

/* NULL unless there are files for exactly one model. */
const char *event_dir_only_model(const struct event_dir *dir);

/* Says that `wanted` is not there, and which models are. Returns false. */
bool event_dir_refuse_model(const struct event_dir *dir, const char *wanted, struct error *error);

/* The caller owns the catalog. */
MUST_CHECK bool event_dir_load(const struct event_dir *dir, const char *wanted, bool smt_off,
                               struct catalog **catalog, struct error *error);

#endif
