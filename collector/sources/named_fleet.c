#include "collector/sources/named_fleet.h"

#include <assert.h>

bool named_fleet_start(struct named_fleet *named, const string_list *services, struct error *error)
{
    const struct profile_scope scope = {
        {TABLE_BIT(TABLE_BINARIES), 0}, *services, .rows = SCOPE_RECORDINGS};

    return !namer_is_asked_for(named->symbols) ||
           (fleet_read(named->stored, &scope, &named->binaries, error) &&
            (!namer_could_help(named->symbols, named->binaries) ||
             namer_new(named->symbols, &named->namer, error)));
}

void named_fleet_release(struct named_fleet *named)
{
    namer_free(named->namer);
    profile_free(named->binaries);
}

static bool read_named(void *context, size_t worker, const struct profile_scope *scope,
                       struct profile **profile, struct error *error)
{
    const struct named_fleet *named = context;
    struct profile_scope stored = *scope;
    AUTO_PROFILE struct profile *rows = NULL;
    uint64_t wanted = scope->needs.tables;

    assert(scope->rows != SCOPE_ALL_ROWS);
    if (scope->rows == SCOPE_PART) {
        stored.is_for_encoding = false;
        stored.needs = namer_needs(named->symbols, scope->needs);
    }
    if (!named->stored->read(named->stored->context, worker, &stored, &rows, error) ||
        !(scope->rows == SCOPE_PART
              ? namer_name_rows(named->namer, rows, named->binaries, wanted, error)
              : namer_update_binaries(named->namer, rows, wanted, named->warnings, error))) {
        return false;
    }
    *profile = TAKE(rows);
    return true;
}

struct fleet named_fleet_as_fleet(struct named_fleet *named)
{
    return (struct fleet){read_named, NULL, named, named->stored->worker_count};
}
