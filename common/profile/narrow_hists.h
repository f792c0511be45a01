/*
 * Most of a hist's key is dimensions that few profiles keep, and merging hists is bound by memory.
 * So a profile that is read only to be merged and encoded again may hold them as rows of less than
 * half the size. Code that goes by profile_schema works on both kinds; `struct hist_row` is only
 * for wide ones. Both have the same order, and the same encoding.
 */
#ifndef COMMON_PROFILE_NARROW_HISTS_H
#define COMMON_PROFILE_NARROW_HISTS_H

#include "common/profile/profile.h"

/* Whether narrow rows can hold hists with these dimensions. */
static inline bool narrow_hists_suit(uint64_t dimensions)
{
    return !(dimensions & ~(uint64_t)DIMENSION_SERVICE);
}

/* These change no id, and do nothing if the rows are of that kind already. */
MUST_CHECK bool narrow_hists_narrow(struct profile *profile, struct error *error);
MUST_CHECK bool narrow_hists_widen(struct profile *profile, struct error *error);

/* Gives both the same kind, so that they can be merged. */
MUST_CHECK bool narrow_hists_match(struct profile *a, struct profile *b, struct error *error);

#endif
