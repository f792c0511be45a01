/*
 * The one timestamp or period of a recording that is far from all the others, as after a flipped
 * bit. Left alone, it would set the duration or outweigh every other sample.
 */
#ifndef COLLECTOR_COLLECT_OUTLIERS_H
#define COLLECTOR_COLLECT_OUTLIERS_H

#include "collector/collect/filter.h"

/* The two ends of many numbers. It does not depend on their order. */
struct outliers {
    uint64_t count;
    uint128 sum;
    uint64_t least[2]; /* the outermost first */
    uint64_t greatest[2];
};

#define OUTLIERS_NONE ((struct outliers){.least = {UINT64_MAX, UINT64_MAX}})

static inline void outliers_add(struct outliers *numbers, uint64_t number)
{
    numbers->count++;
    numbers->sum += number;
    if (number < numbers->least[1]) {
        numbers->least[1] = max_u64(numbers->least[0], number);
        numbers->least[0] = min_u64(numbers->least[0], number);
    }
    if (number > numbers->greatest[1]) {
        numbers->greatest[1] = min_u64(numbers->greatest[0], number);
        numbers->greatest[0] = max_u64(numbers->greatest[0], number);
    }
}

void outliers_absorb(struct outliers *numbers, const struct outliers *more);

/* From the first time to the last, without a wild one at either end. */
struct time_range outliers_usual_times(const struct outliers *times);

struct usual_period {
    uint64_t limit; /* a period above it is wild */
    uint64_t mean;  /* of the others */
};

struct usual_period outliers_usual_period(const struct outliers *periods);

#endif
