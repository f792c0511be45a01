#include "common/profile/file_set.h"

#include "common/profile/parts.h"
#include "common/profile/services.h"
#include "common/profile/sum.h"
#include "common/util/file.h"
#include "common/util/parallel.h"

enum {
    /* Decoding a member this many times costs less than dividing it. */
    FEW_SERVICES = 2
};

struct file_set file_set_empty(size_t thread_count)
{
    return (struct file_set){
        .thread_count = thread_count, .lock = PTHREAD_MUTEX_INITIALIZER, .scratch = -1};
}

void file_set_release(struct file_set *set)
{
    for (size_t i = 0; i < set->members.count; i++) {
        free(set->members.items[i].services);
    }
    free(set->members.items);
    service_list_release(&set->services);
    close_descriptor_at(&set->scratch);
    *set = file_set_empty(set->thread_count);
}

static bool list_member(struct file_set *set, struct set_member member,
                        const struct service_list *own)
{
    for (size_t i = 0; i < own->services.count; i++) {
        struct listed_service service = own->services.items[i];
        size_t index;

        if (!service_list_add(&set->services, service) ||
            !service_list_index(&set->services, service.name, &index)) {
            return false;
        }
        member.services[member.service_count++] = (uint32_t)index;
        member.has_parts = service.part_bytes > 0;
    }
    return ARRAY_PUSH(&set->members, member);
}

bool file_set_add(struct file_set *set, const struct profile_file *file, const char *name,
                  struct error *error)
{
    AUTO_SERVICE_LIST struct service_list own = {0};

    if (!profile_file_list_services(file, &own, error)) {
        return name && failure_within(error, "%s", name);
    }
    struct set_member member = {*file, name,
                                .services = array_new(own.services.count, sizeof(uint32_t))};
    pthread_mutex_lock(&set->lock);
    bool added = member.services && list_member(set, member, &own);
    pthread_mutex_unlock(&set->lock);
    if (!added) {
        free(member.services);
    }
    return added || failure_memory(error);
}

static bool read_scratch(const struct profile_file *file, uint64_t offset, void *bytes, size_t size,
                         struct error *error)
{
    const struct file_set *set = file->source;

    return file_read_at(set->scratch, file->number + offset, bytes, size) ||
           failure_errno(error, "%s: cannot read a scratch file", file_temporary_folder());
}

static bool keep_bytes(struct file_set *set, const struct buffer *bytes, struct profile_file *file,
                       struct error *error)
{
    pthread_mutex_lock(&set->lock);
    bool kept = (set->scratch >= 0 || file_open_scratch(&set->scratch, error)) &&
                (file_write_all(set->scratch, bytes->bytes, bytes->size) ||
                 failure_errno(error, "%s: cannot write a scratch file", file_temporary_folder()));
    *file = (struct profile_file){read_scratch, set, set->scratch_bytes, .size = bytes->size};
    set->scratch_bytes += bytes->size;
    pthread_mutex_unlock(&set->lock);
    return kept;
}

bool file_set_add_profile(struct file_set *set, const struct profile *profile, const char *name,
                          struct error *error)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};
    struct profile_file file;

    return profile_encode_for(profile, PROFILE_FORMAT, COMPRESS_FAST, &bytes, error) &&
           keep_bytes(set, &bytes, &file, error) && file_set_add(set, &file, name, error);
}

static bool blame(struct file_set *set, const struct set_member *member, struct error *error)
{
    set->unreadable = member;
    return member->name && failure_within(error, "%s", member->name);
}

static bool check_not_cancelled(const struct file_set *set, struct error *error)
{
    return !set->cancel || !atomic_load(set->cancel) || failure(error, "it was cancelled");
}

struct division {
    struct file_set *set;
    struct profile_scope scope;
};

static bool divide_member(void *context, size_t worker, size_t index, struct error *error)
{
    const struct division *division = context;
    struct set_member *member = &division->set->members.items[index];
    struct profile_scope of_recordings = division->scope;
    AUTO_PROFILE struct profile *whole = NULL;
    AUTO_PROFILE struct profile *recordings = NULL;
    AUTO_PARTS struct parts *parts = NULL;
    CLEANUP(buffer_release) struct buffer bytes = {0};
    struct profile_file divided;

    (void)worker;
    if (member->has_parts || member->service_count <= FEW_SERVICES) {
        return true;
    }
    if (!check_not_cancelled(division->set, error)) {
        return false;
    }
    if (!profile_file_read(&member->file, &division->scope, &whole, error)) {
        return blame(division->set, member, error);
    }
    const struct fleet alone = fleet_of_profile(whole);
    of_recordings.rows = SCOPE_RECORDINGS;
    member->has_parts = true;
    return fleet_read(&alone, &of_recordings, &recordings, error) &&
           parts_make(&alone, recordings, &parts, error) &&
           parts_complete(parts, recordings, &divided, error) &&
           profile_file_contents(&divided, &bytes, error) &&
           keep_bytes(division->set, &bytes, &member->file, error);
}

bool file_set_divide(struct file_set *set, struct profile_needs needs, struct error *error)
{
    struct division division = {set, {.needs = needs}};

    division.scope.needs.tables |= SERVICE_TABLES;
    division.scope.needs.dimensions |= DIMENSION_SERVICE;
    return parallel_run(set->thread_count, set->members.count, divide_member, &division, error);
}

/* One pass over the members that have what a scope takes. */
struct set_pass {
    struct file_set *set;
    const struct profile_scope *scope;
    bool *takes_service;
    size_t threads_per_member;
    struct profile_sum *sums;      /* one for each thread */
    struct finding_totals *totals; /* instead of those */
};

static bool takes_member(const struct set_pass *pass, const struct set_member *member)
{
    for (size_t i = 0; i < member->service_count; i++) {
        if (pass->takes_service[member->services[i]]) {
            return true;
        }
    }
    return pass->scope->rows != SCOPE_PART && pass->scope->services.count == 0;
}

static bool add_to_totals(void *context, struct profile **profile, struct error *error)
{
    const struct set_pass *pass = context;

    pthread_mutex_lock(&pass->set->lock);
    bool added = finding_totals_add_profile(pass->totals, *profile, error);
    pthread_mutex_unlock(&pass->set->lock);
    return added;
}

static bool visit_member(void *context, size_t worker, size_t index, struct error *error)
{
    struct set_pass *pass = context;
    const struct set_member *member = &pass->set->members.items[index];
    struct profile_file file = member->file;
    AUTO_PROFILE struct profile *profile = NULL;

    if (!takes_member(pass, member)) {
        return true;
    }
    if (!check_not_cancelled(pass->set, error)) {
        return false;
    }
    file.thread_count = pass->threads_per_member;
    if (!(pass->totals ? profile_file_visit(&file, pass->scope, add_to_totals, pass, error)
                       : profile_file_read(&file, pass->scope, &profile, error))) {
        return blame(pass->set, member, error);
    }
    return !profile || profile_sum_add(&pass->sums[worker], &profile, error);
}

static bool run_pass(struct set_pass *pass, size_t thread_count, struct error *error)
{
    const struct service_list *list = &pass->set->services;
    AUTO_FREE bool *takes_service = array_new(list->services.count, sizeof(*takes_service));

    if (!takes_service) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < list->services.count; i++) {
        takes_service[i] = scope_takes_service(pass->scope, list->services.items[i].name);
    }
    pass->takes_service = takes_service;

    size_t taken = 0;
    for (size_t i = 0; i < pass->set->members.count; i++) {
        taken += takes_member(pass, &pass->set->members.items[i]);
    }
    for (size_t i = 0; pass->sums && i < thread_count; i++) {
        pass->sums[i].expected_parts = taken / thread_count;
    }
    pass->threads_per_member = thread_count / max_u64(taken, 1);
    return parallel_run(thread_count, pass->set->members.count, visit_member, pass, error);
}

static bool read_set(void *context, size_t worker, const struct profile_scope *scope,
                     struct profile **profile, struct error *error)
{
    struct file_set *set = context;
    size_t thread_count = scope->rows == SCOPE_PART ? 1 : set->thread_count;
    CLEANUP(profile_sums_release) struct profile_sums sums;
    struct set_pass pass = {set, scope, .sums = sums.of_worker};

    (void)worker;
    profile_sums_init(&sums, scope_result_needs(scope), thread_count);
    return run_pass(&pass, thread_count, error) && profile_sums_take(&sums, profile, error);
}

static bool add_up_set(void *context, const string_list *services, struct finding_totals *totals,
                       struct error *error)
{
    struct file_set *set = context;
    const struct profile_scope scope = {finding_totals_needs(totals->span), .services = *services};
    struct set_pass pass = {set, &scope, .totals = totals};

    return run_pass(&pass, set->thread_count, error);
}

struct fleet file_set_as_fleet(struct file_set *set)
{
    return (struct fleet){read_set, add_up_set, set,
                          min_u64(set->thread_count, FLEET_WORKER_LIMIT)};
}
