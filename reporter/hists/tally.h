/*
 * The samples of one group of events, added up by the layout's keys and put in order.
 *
 * There is a level for each level of the layout, and an entry in it for each row. Entries are named
 * by their index in their level.
 */
#ifndef REPORTER_HISTS_TALLY_H
#define REPORTER_HISTS_TALLY_H

#include "reporter/hists/report_context.h"

struct tally_entry {
    const struct hist_row *hist; /* one of its samples, for its labels */
    row_id function;
    bool is_caller;
    const struct hist_row *last_counted; /* in Children, which recursion must not count twice */
    size_t deepest_chain;
};

/* Part of a stack that is shown under an entry of the last level. */
struct tally_chain {
    uint64_t entry;
    row_id stack;
    uint64_t position; /* of the entry's frame, from the innermost; 0 for its own samples */
    /* Values */
    struct wide_sum cost;
    uint64_t samples;
};

struct tally_level {
    struct row_set keys; /* the parent entry, then the words of the level's keys */
    ARRAY_OF(struct tally_entry) entries;
    ARRAY_OF(uint128)
    sums; /* for each entry and member: every `enum measure_sum`, then the buckets */
    struct row_set latencies; /* while adding */
    size_t *order;            /* the entries by parent, then as they are shown */
    size_t *first_child;      /* where in `order` each parent's entries start, and one more */
};

struct member_totals {
    uint128 cost;
    uint128 period;
    uint64_t samples;
};

/* Starts zeroed, and borrows the context and the group. */
struct tally {
    const struct report_context *context;
    const struct event_group *group;
    size_t sums_per_member;
    struct tally_level levels[MOST_FIELDS];
    struct member_totals *totals; /* by member */
    bool *bucket_used;            /* by member, then bucket */
    struct row_set chains;        /* sorted, in the end */
};

/* Release it even after a failure. */
MUST_CHECK bool tally_build(struct tally *tally, const struct report_context *context,
                            const struct event_group *group, struct error *error);
void tally_release(struct tally *tally);

static inline uint128 *tally_sums(const struct tally *tally, size_t level, size_t entry,
                                  size_t member)
{
    size_t cell = entry * tally->group->member_count + member;

    return tally->levels[level].sums.items + cell * tally->sums_per_member;
}

/* What the key in the field at `index` looks at. */
struct keyed_samples tally_samples_of(const struct tally *tally, const struct tally_entry *entry,
                                      size_t index);

/* Fills `order` and `first_child` of every level. False when memory runs out. */
MUST_CHECK bool tally_sort(struct tally *tally);

#endif
