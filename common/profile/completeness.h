/*
 * Which parts of a merged profile come from only some of its recordings, in words such as
 * "line hosts: from 9,120 of 10,000 recordings".
 */
#ifndef COMMON_PROFILE_COMPLETENESS_H
#define COMMON_PROFILE_COMPLETENESS_H

#include "common/profile/gaps.h"
#include "common/profile/profile.h"

enum incompleteness {
    /* The recordings were saved without tables that their format has. That is a fault. */
    INCOMPLETE_BY_OMISSION,
    /* An older hitmap collected or merged them. That is usual in a fleet. */
    INCOMPLETE_BY_AGE,
};

/* Adds a line for each such part of the profile's tables. */
MUST_CHECK bool completeness_describe(const struct profile *profile, enum incompleteness cause,
                                      struct gaps *lines, struct error *error);

/* Whether every recording has these tables, with all that reports show of them. */
bool completeness_is_whole(const struct profile *profile, uint64_t tables);

/* A table that every recording was saved without, or TABLE_COUNT if there is none. */
enum table_id completeness_find_omitted(const struct profile *profile);

#endif
