/*
 * perf stat's table, CSV (-x) or JSON (-j), as people save it, turned into a profile of counts.
 * Intervals, CPUs and sockets are summed; copies of an event from several groups are kept apart.
 */
#ifndef COLLECTOR_METRICS_STAT_TEXT_H
#define COLLECTOR_METRICS_STAT_TEXT_H

#include "collector/collect/collect.h"

enum {
    STAT_TEXT_SNIFF_BYTES = 256 << 10, /* a workload's own output may come before the counts */
    STAT_TEXT_SIZE_LIMIT = 1 << 30,
};

/* Whether the start of a file, up to STAT_TEXT_SNIFF_BYTES of it, holds a line of perf stat's. */
bool stat_text_sniff(const void *head, size_t size);

/*
 * Makes a finished, unsealed profile, which the caller owns. `path` is for messages, and names the
 * host if neither the text nor the stamp, which may be NULL, does.
 */
MUST_CHECK bool stat_text_collect(const char *path, const void *bytes, size_t size,
                                  const struct recording_stamp *stamp, struct profile_needs needs,
                                  struct profile **profile, struct error *error);

#endif
