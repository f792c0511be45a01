/*
 * Whether two costs per second differ by more than sampling noise.
 *
 * A cost is a sum of samples that arrive at random, so it is treated as a Poisson count, made
 * smaller by how unevenly the samples weigh. Given the total of both sides, the split between them
 * is then binomial, and a likelihood ratio says how surprising it is.
 */
#ifndef REPORTER_DIFF_NOISE_H
#define REPORTER_DIFF_NOISE_H

#include "common/profile/rows.h"

enum side {
    SIDE_OLD,
    SIDE_NEW,
    SIDE_COUNT
};

static inline enum side side_other(enum side side)
{
    return side == SIDE_OLD ? SIDE_NEW : SIDE_OLD;
}

/* What one sampler saw of a finding on one side. */
struct sampler_reading {
    double samples;
    double cost;
    double seconds;     /* 0 if it did not look */
    double mean_period; /* of all its samples; 0 if unknown */
};

struct readings {
    struct sampler_reading of[SIDE_COUNT][SAMPLER_COUNT];
    double dispersion; /* at least 1: how many samples are worth one even, independent one */
};

struct comparison {
    double ratio;    /* new over old; infinite if old is 0; NaN if no sampler saw it comparably */
    double samples;  /* on both sides, of the samplers that both have */
    double weight;   /* `samples`, discounted for their dispersion */
    double surprise; /* twice the log likelihood ratio, against a change within the margin */
};

/* `margin` is at least 1: a ratio from 1 / margin to margin is no surprise at all. */
struct comparison noise_compare(const struct readings *readings, double margin);

/* Whether a comparison rests on enough samples to count among the tests of a diff. */
bool noise_is_testable(const struct comparison *comparison);

/* The surprise that chance gives any of this many tests in under one diff in 500. */
double noise_threshold(size_t test_count);

#endif
