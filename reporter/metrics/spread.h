/* How one metric is distributed over hosts. */
#ifndef REPORTER_METRICS_SPREAD_H
#define REPORTER_METRICS_SPREAD_H

#include "common/util/array.h"

struct outlier {
    size_t host;
    double value;
    double distance; /* from the median */
};

/* Quantiles are interpolated, and NAN if no host has a value. The caller frees `outliers.items`. */
struct spread {
    size_t count; /* hosts with a value */
    double min;
    double lower_quartile;
    double median;
    double upper_quartile;
    double max;
    ARRAY_OF(struct outlier) outliers; /* the farthest first */
};

/*
 * Ignores NANs. Of three or more, an outlier is far from the median in every sense: by more than
 * 3.5 standard deviations as the median absolute deviation estimates them, by more than a tenth of
 * the median, and by more than `least_distance`. False when memory runs out.
 */
MUST_CHECK bool spread_of(const double *values, size_t count, double least_distance,
                          struct spread *spread);

#endif
