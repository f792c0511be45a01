/*
 * Many recordings that can be read again and again, each time through another scope: files, a
 * cluster, or one profile. This is how a fleet that is too large for memory is merged and reported
 * on.
 */
#ifndef COMMON_PROFILE_FLEET_H
#define COMMON_PROFILE_FLEET_H

#include "common/profile/finding_totals.h"
#include "common/profile/scope.h"

enum {
    /* Each holds one service's rows, so more would cost more memory than they save time. */
    FLEET_WORKER_LIMIT = 2
};

/* Owns nothing. */
struct fleet {
    /*
     * Gives the caller a finished profile. Reads of SCOPE_PART may run side by side, each with its
     * own `worker` below `worker_count`, and follow a read of SCOPE_RECORDINGS. Other reads have
     * worker 0.
     */
    bool (*read)(void *context, size_t worker, const struct profile_scope *scope,
                 struct profile **profile, struct error *error);
    /* Adds the findings of these services, or of all. */
    bool (*add_up)(void *context, const string_list *services, struct finding_totals *totals,
                   struct error *error);
    void *context;
    size_t worker_count;
};

/* Borrows a profile that has whatever the scopes will need. */
struct fleet fleet_of_profile(const struct profile *profile);

MUST_CHECK static inline bool fleet_read(const struct fleet *fleet,
                                         const struct profile_scope *scope,
                                         struct profile **profile, struct error *error)
{
    return fleet->read(fleet->context, 0, scope, profile, error);
}

/* The same, asking for one service at a time. */
MUST_CHECK bool fleet_read_by_service(const struct fleet *fleet, const struct profile_scope *scope,
                                      struct profile **profile, struct error *error);

/* Reads the rows of `scope.part`. Its needs are what the profile of the recordings has. */
MUST_CHECK bool fleet_read_part(const struct fleet *fleet, size_t worker,
                                struct profile_scope scope, struct profile **part,
                                struct error *error);

/*
 * Reads through the scope, whose `findings` are set, and has the profile count the findings of
 * `totals` that were thereby added up.
 */
MUST_CHECK bool fleet_read_leading(const struct fleet *fleet, const struct profile_scope *scope,
                                   const struct finding_totals *totals,
                                   const struct finding_choice *choice, struct profile **profile,
                                   struct error *error);

#endif
