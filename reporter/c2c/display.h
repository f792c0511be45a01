/* What each display mode counts, and what its columns are called. */
#ifndef REPORTER_C2C_DISPLAY_H
#define REPORTER_C2C_DISPLAY_H

#include "reporter/c2c/options.h"

/* The family of loads that a mode's columns split into a local and a remote part. */
enum load_family {
    FAMILY_HITM,
    FAMILY_PEER,
    FAMILY_CONTENDED,
};

struct load_split {
    uint64_t local;
    uint64_t remote;
};

struct display_mode {
    enum load_family family;
    bool counts_local; /* towards the metric by which lines rank */
    bool counts_remote;
    const char *title; /* "Total HITMs" */
    const char *noun;  /* "HITMs", for sentences */
};

const struct display_mode *display_mode_of(enum c2c_display display);

/* Settles DISPLAY_AUTOMATIC; `totals` is over all samples. */
enum c2c_display display_choose(const struct profile *profile, const struct c2c_counts *totals);

struct load_split display_line_loads(enum load_family family, const struct c2c_counts *counts);
struct load_split display_row_loads(enum load_family family, const struct access_counts *counts);

/* The count by which the mode ranks. */
uint64_t display_line_metric(const struct display_mode *mode, const struct c2c_counts *counts);
uint64_t display_row_metric(const struct display_mode *mode, const struct access_counts *counts);

/* 0 where the whole is 0. */
static inline double c2c_percent_of(uint64_t part, uint64_t whole)
{
    return whole == 0 ? 0 : 100 * (double)part / (double)whole;
}

#endif
