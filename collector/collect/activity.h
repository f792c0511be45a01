/*
 * Whether the busy threads of each process ever ran side by side. If they did not, their sharing
 * could not show. docs/hunt.md has the rule.
 */
#ifndef COLLECTOR_COLLECT_ACTIVITY_H
#define COLLECTOR_COLLECT_ACTIVITY_H

#include "collector/perfdata/recording.h"
#include "common/util/row_set.h"

struct activity_counts {
    uint64_t samples;
    uint64_t timer_samples;
    uint64_t contended_loads;
};

/* One per worker. What they add up to does not depend on which worker saw which sample. */
struct activity {
    struct row_set threads;
    struct row_set slots;
    struct row_set processes;
    bool uses_slots;
};

/* `is_timed` says that timer samples are dense enough to show who ran at each moment. */
void activity_init(struct activity *activity, bool is_timed);
void activity_release(struct activity *activity);

struct active_sample {
    const struct sample *sample;
    space_id space;
    bool is_timer;
    bool is_contended;
};

/* Takes up to ROW_SET_BATCH. */
MUST_CHECK bool activity_add(struct activity *activity, const struct active_sample *samples,
                             size_t count, struct error *error);
MUST_CHECK bool activity_absorb(struct activity *activity, const struct activity *other,
                                struct error *error);

/* Completes `processes`. Call it once, after every sample is added or absorbed. */
MUST_CHECK bool activity_finish(struct activity *activity, struct error *error);

/* Whether the process has several busy threads, and they never ran at the same time. */
bool activity_is_serial(const struct activity *activity, space_id space);

#endif
