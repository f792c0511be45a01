#include "common/profile/fleet.h"

#include <pthread.h>

#include "common/profile/codec.h"
#include "common/profile/services.h"
#include "common/profile/sum.h"
#include "common/util/parallel.h"

static bool read_profile(void *context, size_t worker, const struct profile_scope *scope,
                         struct profile **profile, struct error *error)
{
    AUTO_PROFILE struct profile *copy = NULL;

    (void)worker;
    if (!scope_copy(scope, context, &copy, error) || !profile_finish(copy, error)) {
        return false;
    }
    *profile = TAKE(copy);
    return true;
}

static bool add_up_profile(void *context, const string_list *services,
                           struct finding_totals *totals, struct error *error)
{
    const struct profile_scope scope = {finding_totals_needs(totals->span), .services = *services};
    AUTO_PROFILE struct profile *copy = NULL;

    return scope_copy(&scope, context, &copy, error) &&
           finding_totals_add_profile(totals, copy, error);
}

struct fleet fleet_of_profile(const struct profile *profile)
{
    return (struct fleet){read_profile, add_up_profile, (void *)profile, 1};
}

bool fleet_read_part(const struct fleet *fleet, size_t worker, struct profile_scope scope,
                     struct profile **part, struct error *error)
{
    scope.rows = SCOPE_PART;
    if (!fleet->read(fleet->context, worker, &scope, part, error)) {
        return false;
    }
    /* The recordings say which of them lack a table. */
    (*part)->has = scope.needs;
    (*part)->is_part = true;
    return true;
}

struct service_reading {
    const struct fleet *fleet;
    struct profile_needs has;
    struct service_list services;
    struct profile_sum sum;
    pthread_mutex_t lock;
};

static void service_reading_release(struct service_reading *reading)
{
    service_list_release(&reading->services);
    profile_sum_release(&reading->sum);
}

static bool add_service(void *context, size_t worker, size_t index, struct error *error)
{
    struct service_reading *reading = context;
    const struct profile_scope scope = {reading->has,
                                        .part = reading->services.services.items[index].name};
    AUTO_PROFILE struct profile *part = NULL;

    if (!fleet_read_part(reading->fleet, worker, scope, &part, error)) {
        return false;
    }
    pthread_mutex_lock(&reading->lock);
    bool added = profile_sum_add(&reading->sum, &part, error);
    pthread_mutex_unlock(&reading->lock);
    return added;
}

bool fleet_read_by_service(const struct fleet *fleet, const struct profile_scope *scope,
                           struct profile **profile, struct error *error)
{
    struct profile_scope of_recordings = *scope;
    CLEANUP(service_reading_release)
    struct service_reading reading = {
        .fleet = fleet,
        .sum.memory_limit_bytes = PROFILE_MEMORY_LIMIT_BYTES,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };

    of_recordings.rows = SCOPE_RECORDINGS;
    of_recordings.needs.tables |= TABLE_BIT(TABLE_SERVICES);
    of_recordings.needs.dimensions |= DIMENSION_SERVICE;
    if (!fleet_read(fleet, &of_recordings, &reading.sum.profile, error)) {
        return false;
    }
    reading.sum.profile->has.dimensions &= scope->needs.dimensions;
    reading.has = reading.sum.profile->has;
    if (!service_list_add_profile(&reading.services, reading.sum.profile)) {
        return failure_memory(error);
    }
    return parallel_run(fleet->worker_count, reading.services.services.count, add_service, &reading,
                        error) &&
           profile_sum_take(&reading.sum, profile, error);
}

bool fleet_read_leading(const struct fleet *fleet, const struct profile_scope *scope,
                        const struct finding_totals *totals, const struct finding_choice *choice,
                        struct profile **profile, struct error *error)
{
    if (!fleet_read(fleet, scope, profile, error)) {
        return false;
    }
    (*profile)->has_only_leading = true;
    finding_totals_count_others(totals, choice, scope->findings, (*profile)->minor_findings);
    return true;
}
