/* The keys by which rows say whose they are. */
#ifndef COMMON_PROFILE_SERVICES_H
#define COMMON_PROFILE_SERVICES_H

#include <string.h>

#include "common/profile/profile.h"
#include "common/util/array.h"
#include "common/util/buffer.h"

/* What a selection of services needs, beside DIMENSION_SERVICE. */
#define SERVICE_TABLES                                                    \
    (TABLE_BIT(TABLE_SERVICES) | TABLE_BIT(TABLE_SERVICE_EVENTS) |        \
     TABLE_BIT(TABLE_SERVICE_COUNTS) | TABLE_BIT(TABLE_SERVICE_TALLIES) | \
     TABLE_BIT(TABLE_SERVICE_BINARIES))

/* Adds the name of a program, a cgroup's service or a label as that of a service. */
MUST_CHECK bool services_add_name(struct profile *profile, const char *name, string_id *id,
                                  struct error *error);

/* Adds the key of one or more such names, which it sorts, and gives the recording a row for it. */
MUST_CHECK bool services_add_key(struct profile *profile, row_id recording, string_list *names,
                                 string_id *id, struct error *error);

/*
 * Whether any of the globs matches one of the key's names, with or without ".service". With no
 * globs, every key matches. `globs` may be NULL.
 */
bool services_match(const string_list *globs, const char *key);

/* Whether the key is one that an older hitmap's merge left no way to divide. */
static inline bool services_key_is_undivided(const char *key)
{
    return *key == *SERVICE_SEPARATOR;
}

/* Fails if the globs match only some names of such a key. */
MUST_CHECK bool services_check_undivided(const string_list *globs, const char *key,
                                         struct error *error);

/* Appends a glob that matches just this name. */
void services_append_exact_glob(struct buffer *glob, const char *name);

/* For a table with a service column: whether the row uses it, and has no line to say it. */
bool services_row_has_key(enum table_id table, const void *row);

/* The rows must have had one key, or none, so that they keep their order. */
void services_set_every_key(struct profile *profile, string_id key);

/* Drops DIMENSION_SERVICE if no rows need adding up for that. */
void services_drop_single_key(struct profile *profile);

static inline bool services_key_is_joint(const char *key)
{
    return strstr(key, SERVICE_SEPARATOR) != NULL;
}

#endif
