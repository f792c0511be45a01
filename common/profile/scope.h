/*
 * Which rows of profiles a reader wants. Applying a scope and merging can be done in either order,
 * so it is applied to each input, and memory follows the question and not the fleet.
 */
#ifndef COMMON_PROFILE_SCOPE_H
#define COMMON_PROFILE_SCOPE_H

#include "common/profile/profile.h"
#include "common/util/array.h"

enum scope_rows {
    SCOPE_ALL_ROWS,
    /* Those of schema_tables_of_recordings. The result still has all the tables. */
    SCOPE_RECORDINGS,
    /* The others that have one service key. Recordings and events are bare keys there. */
    SCOPE_PART,
};

/* Sets of keys that narrow a choice of findings to what a few of them need. */
struct scope_narrowing {
    struct row_set programs; /* the static variables of other programs are minor too */
    struct row_set layouts;  /* the hashes of the types that keep their fields */
};

/* All borrowed. With only `needs` set, it takes every row. */
struct profile_scope {
    struct profile_needs needs;
    string_list services; /* globs: only these services' rows, and the recordings that have them */
    enum scope_rows rows;
    const char *part; /* the key, for SCOPE_PART */
    /*
     * If not NULL, the keys of the findings to keep, beside those of static variables. The lines of
     * all others are added up into one, which has its hosts and services and nothing else.
     */
    const struct row_set *findings;
    const struct scope_narrowing *narrowing; /* may be NULL; this and the next are not for shards */
    /* Leaves out the bulk that only describes findings: callers, threads and types' fields. */
    bool is_outline;
    bool is_for_encoding; /* the result may have narrow hists */
};

/* What a profile must have for the scope to be applied to it. */
struct profile_needs scope_input_needs(const struct profile_scope *scope);

/* What it has afterwards: with the totals by service, if there is a selection to restate. */
struct profile_needs scope_result_needs(const struct profile_scope *scope);

/* Whether the scope takes rows with this service key. */
bool scope_takes_service(const struct profile_scope *scope, const char *key);

/* Gives the caller a new profile, which is not finished. */
MUST_CHECK bool scope_copy(const struct profile_scope *scope, const struct profile *profile,
                           struct profile **copy, struct error *error);

/* Replaces the profile, which may then not be finished. Copies nothing if it can. */
MUST_CHECK bool scope_apply(const struct profile_scope *scope, struct profile **profile,
                            struct error *error);

#endif
