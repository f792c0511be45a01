/*
 * A profile in parts: its recordings, and then one profile with the rows of each service. It is
 * made one service at a time, in a scratch file.
 */
#ifndef COMMON_PROFILE_PARTS_H
#define COMMON_PROFILE_PARTS_H

#include "common/profile/fleet.h"
#include "common/profile/profile_file.h"

struct parts;

/* Reads the part of every service that `recordings` lists. It is from a read of SCOPE_RECORDINGS.
 */
MUST_CHECK bool parts_make(const struct fleet *fleet, const struct profile *recordings,
                           struct parts **parts, struct error *error);

/*
 * Puts the finished recordings before the parts. They may have been amended, and this may be
 * repeated. The file is borrowed from `parts`, and is good until the next call.
 */
MUST_CHECK bool parts_complete(struct parts *parts, const struct profile *recordings,
                               struct profile_file *file, struct error *error);

/* Reads what the scope takes of the fleet's recordings, and then makes their parts. */
MUST_CHECK bool parts_read_fleet(const struct fleet *fleet, const struct profile_scope *scope,
                                 struct profile **recordings, struct parts **parts,
                                 struct error *error);

void parts_free(struct parts *parts); /* accepts NULL */

static inline void parts_free_at(struct parts **parts)
{
    parts_free(*parts);
}
#define AUTO_PARTS CLEANUP(parts_free_at)

#endif
