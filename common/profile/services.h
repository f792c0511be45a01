/* The keys by which rows say whose they are. */
#ifndef COMMON_PROFILE_SERVICES_H
#define COMMON_PROFILE_SERVICES_H

#include <string.h>

#include "common/profile/profile.h"
#include "common/util/array.h"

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

static inline bool services_key_is_joint(const char *key)
{
    return strstr(key, SERVICE_SEPARATOR) != NULL;
}

#endif
