#include "reporter/metrics/spread.h"

#include <math.h>

#define DEVIATIONS_PER_MAD 1.4826 /* for a normal distribution */
#define OUTLIER_DEVIATIONS 3.5
#define OUTLIER_FRACTION 0.1

enum {
    FEWEST_FOR_OUTLIERS = 3
};

static int compare_reals(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;

    return (a > b) - (a < b);
}

static int compare_farther_first(const void *left, const void *right)
{
    const struct outlier *a = left;
    const struct outlier *b = right;
    int order = compare_reals(&b->distance, &a->distance);

    return order ? order : compare_u64(a->host, b->host);
}

static double quantile(const double *sorted, size_t count, double fraction)
{
    if (count == 0) {
        return NAN;
    }
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position;
    size_t above = min_u64(below + 1, count - 1);
    return sorted[below] + (sorted[above] - sorted[below]) * (position - (double)below);
}

bool spread_of(const double *values, size_t count, double least_distance, struct spread *spread)
{
    AUTO_FREE double *sorted = array_new(count, sizeof(*sorted));

    *spread = (struct spread){0};
    if (!sorted) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!isnan(values[i])) {
            sorted[spread->count++] = values[i];
        }
    }
    array_sort(sorted, spread->count, sizeof(*sorted), compare_reals);
    spread->min = quantile(sorted, spread->count, 0);
    spread->lower_quartile = quantile(sorted, spread->count, 0.25);
    spread->median = quantile(sorted, spread->count, 0.5);
    spread->upper_quartile = quantile(sorted, spread->count, 0.75);
    spread->max = quantile(sorted, spread->count, 1);
    if (spread->count < FEWEST_FOR_OUTLIERS) {
        return true;
    }
    for (size_t i = 0; i < spread->count; i++) {
        sorted[i] = fabs(sorted[i] - spread->median);
    }
    array_sort(sorted, spread->count, sizeof(*sorted), compare_reals);

    double deviation = DEVIATIONS_PER_MAD * quantile(sorted, spread->count, 0.5);
    double far = fmax(fmax(OUTLIER_DEVIATIONS * deviation, OUTLIER_FRACTION * fabs(spread->median)),
                      least_distance);
    for (size_t i = 0; i < count; i++) {
        struct outlier outlier = {i, values[i], fabs(values[i] - spread->median)};

        if (outlier.distance > far && !ARRAY_PUSH(&spread->outliers, outlier)) {
            return false;
        }
    }
    ARRAY_SORT(&spread->outliers, compare_farther_first);
    return true;
}
