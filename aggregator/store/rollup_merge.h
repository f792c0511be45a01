/* The contents of a roll-up, from recordings and from other roll-ups. */
#ifndef AGGREGATOR_STORE_ROLLUP_MERGE_H
#define AGGREGATOR_STORE_ROLLUP_MERGE_H

#include <stdatomic.h>

#include "aggregator/store/stored_profile.h"

/* Stored. A recording is in at most one of each. */
enum rollup_kind {
    /* What hunt, diff and c2c read. It is cheap, and keeps up with the uploads. */
    ROLLUP_SHARING,
    /* It costs as much as a query that reads its members, so the first such query makes it. */
    ROLLUP_FULL,
    ROLLUP_KIND_COUNT,
};

struct profile_needs rollup_merge_contents(enum rollup_kind kind);

/* The caller sets the first four, and releases it. */
struct rollup_merge {
    enum rollup_kind kind;
    serial_list recordings;
    serial_list rollups;
    const atomic_bool *cancel; /* borrowed; may be NULL */

    /* Those that could not be read are moved here. */
    serial_list damaged;
    serial_list too_new;
    serial_list unreadable_rollups;
    struct buffer profile; /* equal members give equal bytes; empty if none is left */
};

/* Holds no snapshot between members, which would keep the log from being reused. */
MUST_CHECK bool rollup_merge_run(struct store *store, struct rollup_merge *merge,
                                 struct error *error);
void rollup_merge_release(struct rollup_merge *merge);
#define AUTO_ROLLUP_MERGE CLEANUP(rollup_merge_release)

#endif
