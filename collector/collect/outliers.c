#include "collector/collect/outliers.h"

enum {
    /* With fewer samples, nothing says what is usual. */
    FEWEST_TIMES = 32,
    FEWEST_PERIODS = 8,
    /* A lone time is wild if it would lengthen the recording by more than one part in this many. */
    WILD_GAP_PARTS = 4,
    /* A lone period is wild if it is over this many times the next. */
    WILD_PERIOD_FACTOR = 8,
};

void outliers_absorb(struct outliers *numbers, const struct outliers *more)
{
    const struct outliers old = *numbers;

    numbers->count += more->count;
    numbers->sum += more->sum;
    numbers->least[0] = min_u64(old.least[0], more->least[0]);
    numbers->least[1] =
        min_u64(max_u64(old.least[0], more->least[0]), min_u64(old.least[1], more->least[1]));
    numbers->greatest[0] = max_u64(old.greatest[0], more->greatest[0]);
    numbers->greatest[1] = max_u64(min_u64(old.greatest[0], more->greatest[0]),
                                   max_u64(old.greatest[1], more->greatest[1]));
}

struct time_range outliers_usual_times(const struct outliers *times)
{
    struct time_range all = {times->least[0], times->greatest[0]};
    struct time_range inner = {times->least[1], times->greatest[1]};

    if (times->count < FEWEST_TIMES) {
        return all;
    }
    uint64_t longest_gap = (inner.last - inner.first) / WILD_GAP_PARTS;
    return (struct time_range){
        inner.first - all.first > longest_gap ? inner.first : all.first,
        all.last - inner.last > longest_gap ? inner.last : all.last,
    };
}

struct usual_period outliers_usual_period(const struct outliers *periods)
{
    const uint64_t *greatest = periods->greatest;

    if (periods->count >= FEWEST_PERIODS && greatest[0] / WILD_PERIOD_FACTOR > greatest[1]) {
        return (struct usual_period){
            greatest[1], (uint64_t)((periods->sum - greatest[0]) / (periods->count - 1))};
    }
    return (struct usual_period){greatest[0],
                                 (uint64_t)(periods->sum / max_u64(periods->count, 1))};
}
