/*
 * Most of a hist's key is dimensions that few profiles keep, and merging hists is bound by memory.
 * So a profile may hold them as rows of less than half the size, if its reader says so. Code that
 * goes by profile_schema or narrow_hists_read works on both kinds. Both have the same order, and
 * the same encoding.
 */
#ifndef COMMON_PROFILE_NARROW_HISTS_H
#define COMMON_PROFILE_NARROW_HISTS_H

#include <string.h>

#include "common/profile/profile.h"

/* Whether narrow rows can hold hists with these dimensions. */
static inline bool narrow_hists_suit(uint64_t dimensions)
{
    return !(dimensions & ~(uint64_t)DIMENSION_SERVICE);
}

enum hist_key {
    HIST_KEY_COMM = 1 << 0,
    HIST_KEY_DATA_SOURCE = 1 << 1,
    HIST_KEY_DATA = 1 << 2, /* its object, symbol and page size */
};

/* What the one reader of some hists can do without. All zero is nothing. */
struct hist_savings {
    bool may_be_narrow;
    unsigned ignored_keys; /* these may be zero, so that there are fewer rows */
};

/* Leaves the optional dimensions of `wide` alone. */
static inline void narrow_hists_copy_to_wide(const struct narrow_hist_row *narrow,
                                             struct hist_row *wide)
{
    const size_t leading_bytes = offsetof(struct narrow_hist_row, service);

    memcpy(wide, narrow, leading_bytes);
    memcpy((char *)wide + offsetof(struct hist_row, service), (const char *)narrow + leading_bytes,
           sizeof(*narrow) - leading_bytes);
}

/* The hist itself, or a copy in `room`, which starts zeroed and serves for any number of them. */
static inline const struct hist_row *narrow_hists_read(const struct profile *profile, row_id hist,
                                                       struct hist_row *room)
{
    const void *row = row_set_at(&profile->tables[TABLE_HISTS], hist - 1);

    if (profile_has_wide_hists(profile)) {
        return row;
    }
    narrow_hists_copy_to_wide(row, room);
    return room;
}

/* These change no id, and do nothing if the rows are of that kind already. */
MUST_CHECK bool narrow_hists_narrow(struct profile *profile, struct error *error);
MUST_CHECK bool narrow_hists_widen(struct profile *profile, struct error *error);

/* Gives both the same kind, so that they can be merged. */
MUST_CHECK bool narrow_hists_match(struct profile *a, struct profile *b, struct error *error);

#endif
