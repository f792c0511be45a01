/* Which findings a report lists, describes, and has room for. */
#ifndef REPORTER_HUNT_LISTING_H
#define REPORTER_HUNT_LISTING_H

#include "reporter/hunt/finding_row.h"
#include "reporter/hunt/view.h"

/* How much a format has room for, unless the options say otherwise. */
struct listing_room {
    size_t listed;
    size_t explained;
    bool notable_only;
    bool is_brief;        /* explains briefly, outside the list's part, and only sharing if any */
    bool details_in_rows; /* of a single table */
    enum finding_row_depth row_depth;
};

const struct listing_room *listing_room_in(enum format format);

struct listed_finding {
    const struct finding *finding;
    size_t rank;
    bool explained;
    bool fits;     /* within `limit_bytes` */
    bool is_brief; /* so that it fits */
};

typedef ARRAY_OF(struct listed_finding) listing;

/* Whether a short list has a place for it. */
bool listing_is_notable(const struct finding *finding);

/* Fills an empty list, whose items the caller frees. False when memory runs out. */
MUST_CHECK bool listing_choose(const struct findings *findings, const struct hunt_options *options,
                               listing *list);

/* Sets `fits` and `is_brief`, for `options->limit_bytes`. False when memory runs out. */
MUST_CHECK bool listing_choose_rows_that_fit(const struct findings *findings,
                                             const struct hunt_options *options, listing *list);

struct finding_row_shape listing_row_shape(const listing *list, size_t index,
                                           const struct hunt_options *options);

#endif
