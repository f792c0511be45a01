/*
 * The samples of one group of events, added up by the layout's keys and put in order.
 *
 * There is a level for each level of the layout, and an entry in it for each row. Entries are named
 * by their index in their level. A report can have millions, so each is small.
 */
#ifndef REPORTER_HISTS_TALLY_H
#define REPORTER_HISTS_TALLY_H

#include "reporter/hists/chains.h"
#include "reporter/hists/entries.h"

struct tally_level {
    ARRAY_OF(uint128) sums;   /* for each entry and member: the used sums, then the buckets */
    struct row_set latencies; /* while adding */
    uint32_t *order;          /* the entries by parent, then as they are shown */
    size_t *first_child;      /* where in `order` each parent's entries start, and one more */
};

struct member_totals {
    uint128 cost;
    uint128 period;
    uint64_t samples;
};

enum {
    SUM_UNUSED = UINT8_MAX
};

/* Starts zeroed, and borrows the context and the group. */
struct tally {
    const struct report_context *context;
    const struct event_group *group;
    uint8_t slot_of_sum[SUM_COUNT + 1]; /* or SUM_UNUSED; the last is that of the first bucket */
    size_t sums_per_member;
    struct entries entries;
    struct tally_level levels[MOST_FIELDS];
    struct member_totals *totals; /* by member */
    bool *bucket_used;            /* by member, then bucket */
    struct chains chains;         /* of the leading member */
};

/* Release it even after a failure. */
MUST_CHECK bool tally_build(struct tally *tally, const struct report_context *context,
                            const struct event_group *group, struct error *error);
void tally_release(struct tally *tally);

/* Indexed by slot. */
static inline uint128 *tally_slots(const struct tally *tally, size_t level, size_t entry,
                                   size_t member)
{
    size_t cell = entry * tally->group->member_count + member;

    return tally->levels[level].sums.items + cell * tally->sums_per_member;
}

/* 0 for a sum that the report neither shows nor sorts by. */
static inline uint128 tally_sum(const struct tally *tally, const uint128 *slots,
                                enum measure_sum sum)
{
    return tally->slot_of_sum[sum] == SUM_UNUSED ? 0 : slots[tally->slot_of_sum[sum]];
}

static inline uint128 tally_bucket(const struct tally *tally, const uint128 *slots, size_t bucket)
{
    return slots[tally->slot_of_sum[SUM_COUNT] + bucket];
}

/* Fills `order` and `first_child` of every level. False when memory runs out. */
MUST_CHECK bool tally_sort(struct tally *tally);

#endif
