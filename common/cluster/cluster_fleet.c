#include "common/cluster/cluster_fleet.h"

#include "common/cluster/packed_totals.h"
#include "common/profile/profile_file.h"
#include "common/profile/sum.h"

enum {
    FIRST_FORMAT_WITH_SCOPES = 4
};

void cluster_fleet_start(struct cluster_fleet *cluster)
{
    cluster->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (size_t i = 0; i < cluster->survey->count; i++) {
        cluster->formats[i] = cluster->survey->members[i].reply.format;
    }
}

void cluster_fleet_release(struct cluster_fleet *cluster)
{
    for (size_t i = 0; i < FLEET_WORKER_LIMIT; i++) {
        client_close(cluster->clients[i]);
    }
    free(cluster->owned.items);
    free(cluster->by_service.items);
    service_list_release(&cluster->services);
    gaps_release(&cluster->gaps);
}

static bool is_older(const struct cluster_fleet *cluster, size_t shard)
{
    return cluster->formats[shard] < FIRST_FORMAT_WITH_SCOPES;
}

bool cluster_fleet_takes_scopes(const struct cluster_fleet *cluster)
{
    for (size_t i = 0; i < cluster->owned.count; i++) {
        if (is_older(cluster, cluster->owned.items[i].shard)) {
            return false;
        }
    }
    return true;
}

/* One call to each shard that owns any of the recordings in question. */
struct exchange {
    struct cluster_fleet *cluster;
    struct survey survey;
    ARRAY_OF(uint64_t) serials[SHARD_LIMIT];
    Wire__Merge requests[SHARD_LIMIT];
    Wire__FindingKeys kept;
};

static void exchange_release(struct exchange *exchange)
{
    for (size_t i = 0; i < SHARD_LIMIT; i++) {
        free(exchange->serials[i].items);
    }
    survey_release(&exchange->survey);
}

static bool add_copy(struct exchange *exchange, const struct owned_copy *copy)
{
    return ARRAY_PUSH(&exchange->serials[copy->shard], copy->serial);
}

static bool choose_copies(struct exchange *exchange, const struct profile_scope *scope)
{
    const struct cluster_fleet *cluster = exchange->cluster;
    bool added = true;

    if (scope->rows != SCOPE_PART) {
        for (size_t i = 0; added && i < cluster->owned.count; i++) {
            added = add_copy(exchange, &cluster->owned.items[i]);
        }
        return added;
    }
    const struct listed_service *part = service_list_find(&cluster->services, scope->part);
    for (size_t i = 0; added && part && i < cluster->by_service.count; i++) {
        const struct copy_of_service *entry = &cluster->by_service.items[i];

        added = &cluster->services.services.items[entry->service] != part ||
                add_copy(exchange, entry->copy);
    }
    return added;
}

/* What it takes to tell services apart here. */
static struct profile_needs needs_of_older_shard(const struct profile_scope *scope)
{
    struct profile_needs needs = scope_input_needs(scope);

    needs.tables |= TABLE_BIT(TABLE_BINARIES);
    needs.tables |= scope->services.count ? TABLE_BIT(TABLE_HISTS) : 0;
    needs.dimensions &= ~(uint64_t)DIMENSION_SERVICE;
    return needs;
}

static void prepare_request(struct exchange *exchange, size_t shard, const Wire__Merge *subject,
                            const struct profile_scope *scope)
{
    Wire__Merge *request = &exchange->requests[shard];
    struct profile_needs needs = scope->needs;

    *request = *subject;
    if (is_older(exchange->cluster, shard)) {
        needs = needs_of_older_shard(scope);
        wire__merge__init(request);
    }
    request->serials = exchange->serials[shard].items;
    request->n_serials = exchange->serials[shard].count;
    request->tables = needs.tables;
    request->dimensions = needs.dimensions;
    request->exact = exchange->cluster->exact;
    if (request->n_serials > 0) {
        exchange->survey.members[shard].call =
            (struct call){OPERATION_MERGE, &request->base, &wire__merged__descriptor, 0};
    }
}

static bool begin_survey(struct exchange *exchange, size_t worker, struct error *error)
{
    struct cluster_fleet *cluster = exchange->cluster;
    struct client *first = cluster->survey->client;

    if (worker > 0 && !cluster->clients[worker] &&
        !client_open(client_config(first), cluster->timeout_ns, NO_STOP_DESCRIPTOR,
                     &cluster->clients[worker], error)) {
        return false;
    }
    if (!survey_begin(&exchange->survey, worker > 0 ? cluster->clients[worker] : first, error)) {
        return false;
    }
    pthread_mutex_lock(&cluster->lock);
    for (size_t i = 0; i < exchange->survey.count; i++) {
        exchange->survey.members[i].down = cluster->survey->members[i].down;
    }
    pthread_mutex_unlock(&cluster->lock);
    return true;
}

/* With the lock held. */
static bool note_outcome(struct exchange *exchange, size_t shard, struct error *error)
{
    struct cluster_fleet *cluster = exchange->cluster;
    const struct survey_member *member = &exchange->survey.members[shard];
    const Wire__Merged *merged = member->reply.message;
    struct survey_member *listed = &cluster->survey->members[shard];

    if (member->down && !listed->down) {
        listed->down = true;
        listed->error = member->error;
    }
    if (!merged && exchange->serials[shard].count > 0 && (cluster->exact || !member->down)) {
        cluster->is_unsettled = cluster->exact;
        *error = member->down ? listed->error : member->error;
        return false;
    }
    for (size_t i = 0; merged && i < merged->n_problems; i++) {
        if (!gaps_add(&cluster->gaps, error, "shard %u: %s", member->shard->number,
                      merged->problems[i])) {
            return false;
        }
    }
    return true;
}

static bool ask(struct exchange *exchange, size_t worker, Wire__Merge *subject,
                const struct profile_scope *scope, struct error *error)
{
    bool is_noted = true;

    subject->has_subject = true;
    subject->services = (char **)scope->services.items;
    subject->n_services = scope->services.count;
    subject->part = scope->rows == SCOPE_PART ? wire_text(scope->part) : NULL;
    if (scope->findings) {
        wire__finding_keys__init(&exchange->kept);
        exchange->kept.keys = scope->findings->words;
        exchange->kept.n_keys = scope->findings->count;
        subject->kept = &exchange->kept;
    }
    if (!(choose_copies(exchange, scope) || failure_memory(error)) ||
        !begin_survey(exchange, worker, error)) {
        return false;
    }
    for (size_t i = 0; i < exchange->survey.count; i++) {
        prepare_request(exchange, i, subject, scope);
    }
    if (!survey_ask(&exchange->survey, NULL, error)) {
        return false;
    }
    pthread_mutex_lock(&exchange->cluster->lock);
    for (size_t i = 0; i < exchange->survey.count; i++) {
        struct error later;

        is_noted &= note_outcome(exchange, i, is_noted ? error : &later);
    }
    pthread_mutex_unlock(&exchange->cluster->lock);
    return is_noted;
}

/* `profile` is NULL if the scope takes nothing of it. */
static bool decode_answer(struct exchange *exchange, size_t shard,
                          const struct profile_scope *scope, struct profile **profile,
                          struct error *error)
{
    struct survey_member *member = &exchange->survey.members[shard];
    const Wire__Merged *merged = member->reply.message;
    const struct profile_file file =
        profile_file_in_memory(merged->profile.data, merged->profile.len);
    const struct decoding how = {ALL_TABLES, PROFILE_MEMORY_LIMIT_BYTES, scope->is_for_encoding};

    if (is_older(exchange->cluster, shard)) {
        return profile_file_read(&file, scope, profile, error) &&
               (scope->services.count == 0 ||
                gaps_add(&exchange->cluster->gaps, error,
                         "shard %u is older, and tells services apart only by label or program",
                         member->shard->number));
    }
    if (!profile_decode_tables(merged->profile.data, merged->profile.len, scope_result_needs(scope),
                               how, profile, error)) {
        return false;
    }
    (*profile)->is_part = scope->rows == SCOPE_PART;
    return true;
}

static int compare_copies(const void *id, const void *copy)
{
    return fingerprint_compare(*(const struct fingerprint *)id,
                               ((const struct owned_copy *)copy)->id);
}

static bool index_services(struct cluster_fleet *cluster, const struct profile *recordings)
{
    const struct service_row *rows = profile_rows(recordings, TABLE_SERVICES);

    cluster->by_service.count = 0;
    for (size_t i = 0; i < profile_count(recordings, TABLE_SERVICES); i++) {
        const struct recording_row *recording =
            profile_row(recordings, TABLE_RECORDINGS, rows[i].recording);
        const struct fingerprint id = {recording->id_high, recording->id_low};
        struct copy_of_service entry = {
            .copy = bsearch(&id, cluster->owned.items, cluster->owned.count,
                            sizeof(struct owned_copy), compare_copies),
        };

        if (!service_list_index(&cluster->services, profile_text(recordings, rows[i].name),
                                &entry.service) ||
            (entry.copy && !ARRAY_PUSH(&cluster->by_service, entry))) {
            return false;
        }
    }
    return true;
}

static bool read_cluster(void *context, size_t worker, const struct profile_scope *scope,
                         struct profile **profile, struct error *error)
{
    static const Wire__Subject subjects[] = {
        [SCOPE_ALL_ROWS] = WIRE__SUBJECT__ALL_ROWS,
        [SCOPE_RECORDINGS] = WIRE__SUBJECT__RECORDINGS,
        [SCOPE_PART] = WIRE__SUBJECT__PART,
    };
    CLEANUP(exchange_release) struct exchange exchange = {.cluster = context};
    AUTO_PROFILE_SUM struct profile_sum sum = {scope_result_needs(scope),
                                               .memory_limit_bytes = PROFILE_MEMORY_LIMIT_BYTES};
    AUTO_PROFILE struct profile *total = NULL;
    Wire__Merge subject = WIRE__MERGE__INIT;

    subject.subject = subjects[scope->rows];
    if (!ask(&exchange, worker, &subject, scope, error)) {
        return false;
    }
    for (size_t i = 0; i < exchange.survey.count; i++) {
        struct survey_member *member = &exchange.survey.members[i];
        AUTO_PROFILE struct profile *part = NULL;

        if (member->reply.message && !decode_answer(&exchange, i, scope, &part, error)) {
            return failure_within(error, "the answer of shard %u", member->shard->number);
        }
        reply_release(&member->reply);
        if (part && !profile_sum_add(&sum, &part, error)) {
            return false;
        }
    }
    if (!profile_sum_take(&sum, &total, error)) {
        return false;
    }
    if (scope->rows == SCOPE_RECORDINGS && !index_services(context, total)) {
        return failure_memory(error);
    }
    *profile = TAKE(total);
    return true;
}

static bool add_up_cluster(void *context, const string_list *services,
                           struct finding_totals *totals, struct error *error)
{
    const struct profile_scope scope = {.services = *services};
    CLEANUP(exchange_release) struct exchange exchange = {.cluster = context};
    Wire__Merge subject = WIRE__MERGE__INIT;

    subject.subject = WIRE__SUBJECT__FINDING_TOTALS;
    subject.has_double_lines = subject.double_lines = totals->span == SPAN_DOUBLE;
    if (!ask(&exchange, 0, &subject, &scope, error)) {
        return false;
    }
    for (size_t i = 0; i < exchange.survey.count; i++) {
        struct survey_member *member = &exchange.survey.members[i];
        const Wire__Merged *merged = member->reply.message;

        if (merged && !packed_totals_add(merged->totals, totals, error)) {
            return failure_within(error, "the answer of shard %u", member->shard->number);
        }
        reply_release(&member->reply);
    }
    return true;
}

bool cluster_fleet_list_services(struct cluster_fleet *cluster, const string_list *globs,
                                 struct service_list *services, struct error *error)
{
    const struct profile_scope scope = {.services = *globs};
    CLEANUP(exchange_release) struct exchange exchange = {.cluster = cluster};
    Wire__Merge subject = WIRE__MERGE__INIT;

    subject.subject = WIRE__SUBJECT__SERVICES;
    if (!ask(&exchange, 0, &subject, &scope, error)) {
        return false;
    }
    for (size_t i = 0; i < exchange.survey.count; i++) {
        const Wire__Merged *merged = exchange.survey.members[i].reply.message;

        if (merged && !service_list_unpack(services, merged->services, merged->n_services)) {
            return failure_memory(error);
        }
    }
    return true;
}

struct fleet cluster_fleet_as_fleet(struct cluster_fleet *cluster)
{
    return (struct fleet){read_cluster, add_up_cluster, cluster, cluster->worker_count};
}
