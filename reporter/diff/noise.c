#include "reporter/diff/noise.h"

#include <math.h>

#define FALSE_ALARM_RATE 0.002
#define FEWEST_TESTABLE_SAMPLES 10.0

/* A side with no samples of the finding would have weighed them as the other did, by its period. */
static double cost_per_sample(const struct sampler_reading *own,
                              const struct sampler_reading *other)
{
    if (own->samples > 0 && own->cost > 0) {
        return own->cost / own->samples;
    }
    bool periods_known = own->mean_period > 0 && other->mean_period > 0;
    return other->cost / other->samples *
           (periods_known ? own->mean_period / other->mean_period : 1);
}

/* How many samples one unit of cost per second gives each side. False if they do not compare. */
static bool find_yields(const struct readings *readings, size_t sampler, double yields[SIDE_COUNT])
{
    const struct sampler_reading *old = &readings->of[SIDE_OLD][sampler];
    const struct sampler_reading *new = &readings->of[SIDE_NEW][sampler];

    if (old->seconds <= 0 || new->seconds <= 0 || old->cost + new->cost <= 0) {
        return false;
    }
    yields[SIDE_OLD] = old->seconds / cost_per_sample(old, new);
    yields[SIDE_NEW] = new->seconds / cost_per_sample(new, old);
    return isfinite(yields[SIDE_OLD] + yields[SIDE_NEW]);
}

static double log_likelihood_term(double seen, double expected)
{
    return seen > 0 ? seen * log(seen / expected) : 0;
}

/* The surprise of the split if the true ratio is `ratio`, and it is off in the given direction. */
static double surprise_beyond(const struct readings *readings, double ratio, bool rising)
{
    double seen[SIDE_COUNT] = {0};
    double expected[SIDE_COUNT] = {0};
    double yields[SIDE_COUNT];

    for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        if (find_yields(readings, sampler, yields)) {
            double old = readings->of[SIDE_OLD][sampler].samples;
            double new = readings->of[SIDE_NEW][sampler].samples;
            double whole = yields[SIDE_OLD] + ratio * yields[SIDE_NEW];

            seen[SIDE_OLD] += old;
            seen[SIDE_NEW] += new;
            expected[SIDE_OLD] += (old + new) * yields[SIDE_OLD] / whole;
            expected[SIDE_NEW] += (old + new) * ratio * yields[SIDE_NEW] / whole;
        }
    }
    if ((seen[SIDE_NEW] > expected[SIDE_NEW]) != rising) {
        return 0;
    }
    return 2 *
           (log_likelihood_term(seen[SIDE_OLD], expected[SIDE_OLD]) +
            log_likelihood_term(seen[SIDE_NEW], expected[SIDE_NEW])) /
           readings->dispersion;
}

struct comparison noise_compare(const struct readings *readings, double margin)
{
    struct comparison comparison = {.ratio = NAN};
    double weighted[SIDE_COUNT] = {0};
    double yields[SIDE_COUNT];

    /* The Mantel-Haenszel estimate: with one sampler, just the ratio of the costs per second. */
    for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        if (find_yields(readings, sampler, yields)) {
            double old = readings->of[SIDE_OLD][sampler].samples;
            double new = readings->of[SIDE_NEW][sampler].samples;
            double whole = yields[SIDE_OLD] + yields[SIDE_NEW];

            weighted[SIDE_OLD] += old * yields[SIDE_NEW] / whole;
            weighted[SIDE_NEW] += new *yields[SIDE_OLD] / whole;
            comparison.samples += old + new;
        }
    }
    if (comparison.samples > 0) {
        bool rising = weighted[SIDE_NEW] > weighted[SIDE_OLD];

        comparison.ratio =
            weighted[SIDE_OLD] > 0 ? weighted[SIDE_NEW] / weighted[SIDE_OLD] : INFINITY;
        comparison.weight = comparison.samples / readings->dispersion;
        comparison.surprise = surprise_beyond(readings, rising ? margin : 1 / margin, rising);
    }
    return comparison;
}

bool noise_is_testable(const struct comparison *comparison)
{
    return comparison->samples >= FEWEST_TESTABLE_SAMPLES;
}

/* Chernoff's bound gives each of two tails a chance of at most exp(-surprise / 2). */
double noise_threshold(size_t test_count)
{
    return 2 * log(2 * (double)max_u64(test_count, 1) / FALSE_ALARM_RATE);
}
