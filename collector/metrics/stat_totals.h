/*
 * Sums perf stat's readings over places and intervals, one total for each copy of each event.
 *
 * An interval in which an event that otherwise counts has no value is left out whole, so that all
 * totals cover the same time. Which events those are must be known first: every reading is fed in
 * twice, with stat_totals_end_pass after each pass.
 */
#ifndef COLLECTOR_METRICS_STAT_TOTALS_H
#define COLLECTOR_METRICS_STAT_TOTALS_H

#include "collector/metrics/stat_line.h"
#include "common/metrics/count_name.h"
#include "common/profile/profile.h"

enum {
    STAT_COLUMN_LIMIT = 1 << 18 /* copies of events, times their boxes */
};

struct stat_totals;

/* NULL when memory runs out. */
struct stat_totals *stat_totals_new(void);
void stat_totals_free(struct stat_totals *totals); /* accepts NULL */

static inline void stat_totals_free_at(struct stat_totals **totals)
{
    stat_totals_free(*totals);
}

/* Changes the reading's event name. */
MUST_CHECK bool stat_totals_add(struct stat_totals *totals, struct stat_reading *reading,
                                struct error *error);

/* How long this run took, for where no duration_time event or interval says. */
void stat_totals_set_elapsed(struct stat_totals *totals, uint64_t elapsed_ns);

/* What follows comes from another run of perf, as with --append. */
void stat_totals_end_run(struct stat_totals *totals);

MUST_CHECK bool stat_totals_end_pass(struct stat_totals *totals, struct error *error);

struct stat_summary {
    uint64_t duration_ns; /* 0 if unknown */
    uint64_t intervals;
    uint64_t intervals_left_out;
    const char *model; /* that the events' names carry, or empty; borrowed */
};

/* These two follow the second pass. */
struct stat_summary stat_totals_summary(const struct stat_totals *totals);
MUST_CHECK bool stat_totals_add_rows(const struct stat_totals *totals, struct profile *profile,
                                     row_id recording, struct error *error);

#endif
