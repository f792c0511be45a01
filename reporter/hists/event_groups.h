/* Which events get a table, and which share one. */
#ifndef REPORTER_HISTS_EVENT_GROUPS_H
#define REPORTER_HISTS_EVENT_GROUPS_H

#include "reporter/hists/filter.h"

struct event_group {
    const row_id *members; /* at least one */
    size_t member_count;
    const char *name;      /* of a recorded group that is shown as one; else NULL */
    size_t recorded_count; /* with the members that are left out */
    /* Rows sort by the leading member, whose call chains they show, then by these others. */
    size_t leading_member;
    size_t first_tie_breaker;
};

/* Starts zeroed. */
struct event_groups {
    ARRAY_OF(struct event_group) groups;
    ARRAY_OF(row_id) members;
};

typedef ARRAY_OF(row_id) event_list;

/* Appends every event, in the order in which they were recorded. False when memory runs out. */
MUST_CHECK bool event_groups_order(const struct profile *profile, event_list *events);

/* Fails, listing the events, if the filter names none of them. */
MUST_CHECK bool event_groups_choose(const struct profile *profile,
                                    const struct hists_options *options,
                                    const struct hist_filter *filter, struct event_groups *chosen,
                                    struct error *error);
void event_groups_release(struct event_groups *groups);

const char *event_groups_event_name(const struct profile *profile, row_id event);

#endif
