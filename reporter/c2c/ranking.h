/*
 * Which cache lines a c2c report shows, in which order, and the totals around them. Every part of
 * the report starts from this.
 *
 * One recording lists its instances, as perf does. Several list each fleet line once, or with
 * --instances the kept instances of the fleet lines that pass the cut-off: among many hosts, no
 * instance would pass it alone.
 */
#ifndef REPORTER_C2C_RANKING_H
#define REPORTER_C2C_RANKING_H

#include "common/util/array.h"
#include "reporter/c2c/display.h"

/* Pointers are borrowed from the profile. */
struct ranked_line {
    row_id line;                         /* its fleet identity; 0 if it was given none */
    const struct instance_row *instance; /* NULL for a line summed over hosts */
    const struct c2c_counts *counts;
    uint64_t address;
    uint64_t metric;
};

/* Some contended lines that are not listed. */
struct omission {
    uint64_t lines;
    uint64_t metric;
};

/* Borrows the profile and the options. */
struct ranking {
    const struct profile *profile;
    const struct c2c_options *options;
    enum c2c_display display; /* never automatic */
    const struct display_mode *mode;
    struct coalescing coalescing;
    bool is_fleet;
    bool lists_instances;

    struct c2c_counts all_samples;
    struct c2c_counts shared; /* over every contended line, shown or not */
    uint64_t shared_lines;
    uint64_t shared_instances;
    uint64_t total_metric;

    ARRAY_OF(struct ranked_line) lines; /* owned: those shown, in order */
    struct omission below_cutoff;
    struct omission not_kept; /* instances that a merged profile no longer has */
};

/* Release it after a failure too. */
MUST_CHECK bool ranking_make(const struct profile *profile, const struct c2c_options *options,
                             struct ranking *ranking, struct error *error);
void ranking_release(struct ranking *ranking);

/* The table for the line size asked for. */
static inline enum table_id ranking_table(const struct ranking *ranking, enum table_id single)
{
    return line_span_table(single, c2c_span(ranking->options));
}

#endif
