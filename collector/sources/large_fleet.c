#include "collector/sources/large_fleet.h"

#include "collector/sources/named_fleet.h"
#include "common/profile/file_set.h"
#include "common/profile/services.h"
#include "common/util/parallel.h"

static bool read_leading(const struct fleet *fleet, const struct leading_request *leading,
                         const struct profile_scope *scope, struct loaded_sources *loaded,
                         struct error *error)
{
    AUTO_FINDING_TOTALS struct finding_totals totals = finding_totals_empty(leading->choice.span);
    CLEANUP(row_set_release) struct row_set own_keys = row_set_empty(1, 1);
    struct row_set *keys = leading->keys ? leading->keys : &own_keys;
    const struct profile_scope narrowed = {leading->needs, scope->services, .findings = keys};

    return fleet->add_up(fleet->context, &scope->services, &totals, error) &&
           finding_totals_choose(&totals, &leading->choice, keys, error) &&
           fleet_read_leading(fleet, &narrowed, &totals, &leading->choice, &loaded->profile, error);
}

/* Names regroup the findings, so which of them lead shows only once all have theirs. */
static bool read_leading_named(const struct fleet *named, const struct leading_request *leading,
                               const struct profile_scope *scope, struct loaded_sources *loaded,
                               struct error *error)
{
    const struct profile_scope of_findings = {leading->needs, .services = scope->services};
    AUTO_PROFILE struct profile *recordings = NULL;
    AUTO_PARTS struct parts *parts = NULL;
    AUTO_FILE_SET struct file_set set = file_set_empty(1);
    const struct fleet stored = file_set_as_fleet(&set);
    struct profile_file file;

    return parts_read_fleet(named, &of_findings, &recordings, &parts, error) &&
           parts_complete(parts, recordings, &file, error) &&
           file_set_add(&set, &file, NULL, error) &&
           read_leading(&stored, leading, scope, loaded, error);
}

bool large_fleet_read(const struct fleet *stored, const struct source_request *request,
                      const struct symbol_options *symbols, const struct profile_scope *scope,
                      struct loaded_sources *loaded, struct error *error)
{
    CLEANUP(named_fleet_release)
    struct named_fleet named = {stored, symbols, .warnings = &loaded->warnings};

    loaded->is_large = true;
    if (!named_fleet_start(&named, &scope->services, error)) {
        return false;
    }
    const struct fleet fleet = named.namer ? named_fleet_as_fleet(&named) : *stored;
    if (request->for_storing) {
        return parts_read_fleet(&fleet, scope, &loaded->profile, &loaded->parts, error);
    }
    if (!request->leading) {
        return fleet_read_by_service(&fleet, scope, &loaded->profile, error);
    }
    return (named.namer ? read_leading_named : read_leading)(&fleet, request->leading, scope,
                                                             loaded, error);
}

struct file_listing {
    struct source_job *job;
    struct file_set set;
};

static void file_listing_release(struct file_listing *listing)
{
    file_set_release(&listing->set);
}

static bool list_stored(void *context, size_t worker, size_t index, struct error *error)
{
    struct file_listing *listing = context;
    const struct source *source = &listing->job->list.sources.items[index];
    struct profile_file file;

    (void)worker;
    return source->kind != SOURCE_PROFILE || source->skipped ||
           (source_as_file(source, &file, error) &&
            file_set_add(&listing->set, &file, source->path, error));
}

static bool keep_collected(void *context, size_t worker, const struct source *source,
                           struct profile **profile, struct error *error)
{
    (void)worker;
    return file_set_add_profile(context, *profile, source->path, error);
}

/* They are read several times, so they are collected once, whole, into the set. */
static bool collect_recordings(struct file_listing *listing, struct error *error)
{
    struct source_job *job = listing->job;
    const struct profile_scope scope = job->scope;

    for (size_t i = 0; i < job->list.sources.count; i++) {
        job->list.sources.items[i].skipped |= job->list.sources.items[i].kind == SOURCE_PROFILE;
    }
    job->scope.services.count = 0;
    job->scope.needs.tables |= SERVICE_TABLES;
    job->scope.needs.dimensions |= DIMENSION_SERVICE;

    bool collected = source_job_run(job, keep_collected, NULL, &listing->set, error);
    job->scope = scope;
    return collected;
}

bool large_fleet_read_files(struct source_job *job, struct loaded_sources *loaded,
                            struct error *error)
{
    const struct source_request *request = job->request;
    CLEANUP(file_listing_release)
    struct file_listing listing = {job, file_set_empty(job->thread_count)};
    AUTO_SERVICE_LIST struct service_list selected = {0};

    if ((!request->for_storing && !request->leading) || job->is_single) {
        return true;
    }
    if (!parallel_run(job->thread_count, job->list.sources.count, list_stored, &listing, error)) {
        return false;
    }
    if (!service_list_add_list(&selected, &listing.set.services, &job->scope.services)) {
        return failure_memory(error);
    }
    if (!service_list_is_large(&selected)) {
        return true;
    }
    const struct fleet fleet = file_set_as_fleet(&listing.set);
    struct profile_scope scope = job->scope;

    if (!collect_recordings(&listing, error)) {
        return false;
    }
    scope.needs.tables |= TABLE_BIT(TABLE_BINARIES);
    scope.needs.dimensions |= request->for_storing ? DIMENSION_ALL & ~(uint64_t)DIMENSION_HOST : 0;
    return (!request->for_storing || file_set_divide(&listing.set, scope.needs, error)) &&
           large_fleet_read(&fleet, request, &job->options->reading.symbols, &scope, loaded, error);
}

bool large_fleet_divide(struct loaded_sources *loaded, struct error *error)
{
    AUTO_SERVICE_LIST struct service_list services = {0};

    if (!service_list_add_profile(&services, loaded->profile)) {
        return failure_memory(error);
    }
    if (loaded->parts || !profile_is_of_several(loaded->profile) ||
        !service_list_is_large(&services)) {
        return true;
    }
    AUTO_PROFILE struct profile *whole = TAKE(loaded->profile);
    const struct fleet fleet = fleet_of_profile(whole);
    return parts_read_fleet(&fleet, &(struct profile_scope){.needs = whole->has}, &loaded->profile,
                            &loaded->parts, error);
}

bool large_fleet_note_findings(const struct leading_request *leading, const struct profile *profile,
                               struct error *error)
{
    return !leading || !leading->keys ||
           finding_totals_list_keys(profile, leading->choice.span, leading->keys, error);
}
