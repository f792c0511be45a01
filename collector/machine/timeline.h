/*
 * What each key's value was at every moment. Values are set in time order; after timeline_finish
 * they can be looked up at any time, from any thread, in logarithmic time.
 */
#ifndef COLLECTOR_MACHINE_TIMELINE_H
#define COLLECTOR_MACHINE_TIMELINE_H

#include "common/util/array.h"
#include "common/util/row_set.h"

struct timeline_change {
    uint64_t from_ns;
    uint64_t value;
    size_t key_row;
};

struct timeline {
    struct row_set keys;
    ARRAY_OF(struct timeline_change) changes;
};

/* The value is 0 where none was set. */
struct timeline_span {
    uint64_t from_ns;
    uint64_t until_ns;
    uint64_t value;
};

struct timeline timeline_empty(void);

/* A key's times must not decrease. False when memory runs out. */
MUST_CHECK bool timeline_set(struct timeline *timeline, uint64_t key, uint64_t time_ns,
                             uint64_t value);

/* The value set last, or 0. */
uint64_t timeline_latest(const struct timeline *timeline, uint64_t key);

/* Nothing may be set afterwards. False when memory runs out. */
MUST_CHECK bool timeline_finish(struct timeline *timeline);

struct timeline_span timeline_at(const struct timeline *timeline, uint64_t key, uint64_t time_ns);

void timeline_release(struct timeline *timeline);

#endif
