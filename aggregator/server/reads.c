/* What reporters call. */
#include <inttypes.h>

#include "aggregator/server/health.h"
#include "aggregator/server/operations.h"
#include "aggregator/server/recovery.h"
#include "aggregator/store/answer.h"
#include "aggregator/store/damage.h"
#include "aggregator/store/history.h"
#include "aggregator/store/ledger.h"
#include "aggregator/store/locations.h"
#include "common/cluster/packed_totals.h"
#include "common/util/timestamp.h"

bool operation_ping(struct lane_worker *worker, struct job *job, struct error *error)
{
    (void)worker;
    buffer_append_text(&job->reply, role_name(job->role));
    return buffer_check(&job->reply, error);
}

static bool add_to_listing(void *context, const struct ledger_entry *entry, struct error *error)
{
    stored_copy_list *copies = context;

    if (copies->count == LISTING_LIMIT) {
        return failure_refused(error, "the selection is over the limit of %d recordings on a shard",
                               LISTING_LIMIT);
    }
    return ARRAY_PUSH(copies, entry->copy) || failure_memory(error);
}

/* The current run has no end, since an upload may be noted elsewhere before the reply is used. */
static bool describe_history(struct lane_worker *worker, struct job *job, Wire__History **history,
                             struct error *error)
{
    AUTO_ARRAY run_list runs = {0};

    return history_read(&worker->store, &runs, error) &&
           (ARRAY_PUSH(&runs, (struct run){worker->state->run, INT64_MAX}) ||
            failure_memory(error)) &&
           history_pack(&runs, &job->arena, history, error);
}

bool operation_list(struct lane_worker *worker, struct job *job, struct error *error)
{
    struct membership membership = state_membership(worker->state);
    Wire__Listing reply = WIRE__LISTING__INIT;
    AUTO_ARRAY stored_copy_list copies = {0};
    struct selection selection;

    reply.has_refilling = reply.refilling = meter_read(worker->state, METER_REFILLING) != 0;
    if (reply.refilling && job->format < 3) {
        return failure(error, "is refilling from its archive");
    }
    reply.generation = membership.generation;
    reply.shards = membership.shards;
    reply.n_shards = membership.count;
    return wire_to_selection(job->request, &selection, error) &&
           ledger_scan(&worker->store, &selection, add_to_listing, &copies, error) &&
           describe_history(worker, job, &reply.history, error) &&
           stored_copies_pack(&copies, job->format, &job->arena, &reply, error) &&
           wire_pack(&reply.base, &job->reply, error);
}

/* What only prepares for a read, or is one service of it, is not a query of its own. */
static void account_for_merge(struct lane_worker *worker, const struct job *job,
                              const struct question *question, const struct answer *answer,
                              uint64_t elapsed_ms)
{
    meter_add(worker->state, METER_QUERIES,
              question->kind == ASK_PROFILE && question->scope.rows != SCOPE_PART);
    meter_add(worker->state, METER_QUERY_MS, elapsed_ms);
    meter_add(worker->state, METER_ROLLUPS_SEALED, answer->rollups_sealed);
    if (question->kind == ASK_SERVICES) {
        return;
    }
    meter_add(worker->state, METER_ROLLUPS_READ, answer->rollups_read);
    meter_add(worker->state, METER_RECORDINGS_READ, answer->recordings_read);
    state_log(worker->state, LOG_DETAIL,
              "merged %" PRIu64 " roll-ups and %" PRIu64 " recordings in %" PRIu64 " ms for %s",
              answer->rollups_read, answer->recordings_read, elapsed_ms, job->caller);
    for (size_t i = 0; i < answer->problems.lines.count; i++) {
        state_log(worker->state, LOG_WARNING, "%s", answer->problems.lines.items[i]);
    }
}

static void note_damage(struct lane_worker *worker, const struct answer *answer)
{
    struct error error;

    if (answer->damaged_recordings.count + answer->damaged_rollups.count == 0 ||
        worker->store.is_damaged) {
        return;
    }
    if (answer->damaged_rollups.count > 0) {
        state_log(worker->state, LOG_WARNING, "%zu roll-ups are damaged, and will be made again",
                  answer->damaged_rollups.count);
    }
    if (!damage_note(&worker->store, &answer->damaged_recordings, &answer->damaged_rollups,
                     &error)) {
        state_log(worker->state, LOG_WARNING, "%s", error.message);
    }
    atomic_fetch_add(&worker->state->changes, 1);
}

/* The question borrows from the request, and from `kept`. */
static bool read_question(const Wire__Merge *request, struct question *question,
                          struct row_set *kept, struct error *error)
{
    struct profile_scope *scope = &question->scope;

    if (request->n_serials > LISTING_LIMIT || request->n_services > HOST_PATTERN_LIMIT) {
        return failure_refused(error, "over the limit of %d recordings, or of %d services",
                               LISTING_LIMIT, HOST_PATTERN_LIMIT);
    }
    question->serials = request->serials;
    question->serial_count = request->n_serials;
    question->exact = request->exact;
    question->span = request->double_lines ? SPAN_DOUBLE : SPAN_SINGLE;
    scope->needs =
        (struct profile_needs){request->tables & ALL_TABLES, request->dimensions & DIMENSION_ALL};
    scope->services = (string_list){(const char **)request->services, request->n_services, 0};
    scope->is_for_encoding = true;
    scope->part = request->part ? request->part : "";
    scope->findings = request->kept ? kept : NULL;
    for (size_t i = 0; request->kept && i < request->kept->n_keys; i++) {
        if (!row_set_upsert(kept, &request->kept->keys[i])) {
            return failure_memory(error);
        }
    }
    switch (request->subject) {
    case WIRE__SUBJECT__ALL_ROWS:
        return true;
    case WIRE__SUBJECT__RECORDINGS:
        scope->rows = SCOPE_RECORDINGS;
        return true;
    case WIRE__SUBJECT__PART:
        scope->rows = SCOPE_PART;
        scope->services.count = 0;
        return true;
    case WIRE__SUBJECT__SERVICES:
        question->kind = ASK_SERVICES;
        return true;
    case WIRE__SUBJECT__FINDING_TOTALS:
        question->kind = ASK_FINDING_TOTALS;
        scope->needs = finding_totals_needs(question->span);
        return true;
    default:
        return failure_refused(error, "this shard does not know what the query asks for");
    }
}

bool operation_merge(struct lane_worker *worker, struct job *job, struct error *error)
{
    CLEANUP(answer_release) struct answer answer = {0};
    CLEANUP(row_set_release) struct row_set kept = row_set_empty(1, 1);
    Wire__Merged reply = WIRE__MERGED__INIT;
    uint64_t started_ns = timestamp_monotonic();
    struct question question = {
        .reader_format = job->format,
        .may_seal = !meter_read(worker->state, METER_STORE_DAMAGED),
        .cancel = &job->cancelled,
    };

    if (!read_question(job->request, &question, &kept, error)) {
        return false;
    }
    if (!answer_question(&worker->store, &question, &answer, error)) {
        return false;
    }
    if (answer.is_stale) {
        job_decline(job, OUTCOME_STALE, "a listed recording was replaced or removed");
        return true;
    }
    note_damage(worker, &answer);
    account_for_merge(worker, job, &question, &answer,
                      (timestamp_monotonic() - started_ns) / NS_PER_MS);
    reply.profile = wire_bytes(answer.profile.bytes, answer.profile.size);
    reply.problems = (char **)answer.problems.lines.items;
    reply.n_problems = answer.problems.lines.count;
    reply.services = service_list_pack(&answer.services, &job->arena);
    reply.n_services = answer.services.services.count;
    return (reply.services || failure_memory(error)) &&
           (question.kind != ASK_FINDING_TOTALS ||
            packed_totals_make(&answer.totals, &job->arena, &reply.totals, error)) &&
           wire_pack(&reply.base, &job->reply, error);
}

static bool pack_locations(const host_location_list *found, struct job *job, struct error *error)
{
    Wire__HostLocations reply = WIRE__HOST_LOCATIONS__INIT;
    Wire__HostLocation *entries = arena_alloc(&job->arena, found->count, sizeof(*entries));

    reply.locations = arena_alloc(&job->arena, found->count, sizeof(Wire__HostLocation *));
    if (!entries || !reply.locations) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < found->count; i++) {
        wire__host_location__init(&entries[i]);
        entries[i].host = wire_text(found->items[i].host);
        entries[i].shard = found->items[i].shard;
        entries[i].filed_ns = found->items[i].filed_ns;
        entries[i].labels = wire_bytes(NULL, 0);
        entries[i].has_run = entries[i].has_serial = found->items[i].receipt.id != 0;
        entries[i].run = found->items[i].receipt.id;
        entries[i].serial = found->items[i].receipt.last_serial;
        reply.locations[reply.n_locations++] = &entries[i];
    }
    return wire_pack(&reply.base, &job->reply, error);
}

bool operation_list_locations(struct lane_worker *worker, struct job *job, struct error *error)
{
    const Wire__LocationQuery *request = job->request;
    AUTO_ARRAY host_location_list found = {0};
    struct selection selection;

    if (request->n_shards > SHARD_LIMIT) {
        return failure_refused(error, "over the limit of %d shards", SHARD_LIMIT);
    }
    if (!wire_to_selection(request->selection, &selection, error)) {
        return false;
    }
    for (size_t i = 0; i < request->n_shards; i++) {
        if (!locations_find(&worker->store, request->shards[i], &selection, &job->arena, &found,
                            error)) {
            return false;
        }
    }
    return pack_locations(&found, job, error);
}

bool operation_find_lost(struct lane_worker *worker, struct job *job, struct error *error)
{
    const Wire__LossQuery *request = job->request;
    AUTO_ARRAY host_location_list found = {0};
    struct selection selection;

    if (request->n_shards > SHARD_LIMIT || request->n_histories != request->n_shards) {
        return failure_refused(error, "expected a history for each of at most %d shards",
                               SHARD_LIMIT);
    }
    if (!wire_to_selection(request->selection, &selection, error)) {
        return false;
    }
    for (size_t i = 0; i < request->n_shards; i++) {
        AUTO_ARRAY run_list runs = {0};

        if (!history_unpack(request->histories[i], &runs, error) ||
            !locations_find_lost(&worker->store, request->shards[i], &runs, &selection, &job->arena,
                                 &found, error)) {
            return false;
        }
    }
    return pack_locations(&found, job, error);
}

static bool describe_hosts(const host_summary_list *hosts, struct job *job, Wire__Status *reply,
                           struct error *error)
{
    Wire__HostStatus *entries = arena_alloc(&job->arena, hosts->count, sizeof(*entries));

    reply->hosts = arena_alloc(&job->arena, hosts->count, sizeof(Wire__HostStatus *));
    if (!entries || !reply->hosts) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < hosts->count; i++) {
        wire__host_status__init(&entries[i]);
        entries[i].name = wire_text(hosts->items[i].name);
        entries[i].recordings = hosts->items[i].recordings;
        entries[i].latest_ns = hosts->items[i].latest_ns;
        entries[i].problem = wire_text(hosts->items[i].problem);
        entries[i].key_name = wire_text(hosts->items[i].key_name);
        entries[i].version = wire_text(hosts->items[i].version);
        entries[i].has_from_the_future = true;
        entries[i].from_the_future = hosts->items[i].from_the_future;
        reply->hosts[reply->n_hosts++] = &entries[i];
    }
    return true;
}

/* The two come from different indexes, so a scan that damage cut short shows. */
static bool count_and_compare(struct store *store, struct arena *arena,
                              struct ledger_totals *totals, host_summary_list *hosts,
                              struct error *error)
{
    uint64_t of_hosts = 0;

    if (!ledger_count(store, totals, error) || !ledger_hosts(store, arena, hosts, error)) {
        return false;
    }
    for (size_t i = 0; i < hosts->count; i++) {
        of_hosts += hosts->items[i].recordings;
    }
    store->is_damaged |= of_hosts != totals->recordings;
    return of_hosts == totals->recordings || failure(error, "the store is damaged");
}

/* A store that stays damaged tells what it can, since a drain begins with this. */
static bool count_recordings(struct lane_worker *worker, struct job *job,
                             struct ledger_totals *totals, host_summary_list *hosts,
                             struct error *error)
{
    struct store *store = &worker->store;
    uint64_t draining;

    if (store_begin_reading(store, error) &&
        store_end(store, count_and_compare(store, &job->arena, totals, hosts, error), error)) {
        return true;
    }
    if (!store->is_damaged || recovery_may_repair(worker->state) ||
        !store_number(store, "SELECT count(*) FROM recordings NOT INDEXED", &totals->recordings,
                      error) ||
        !store_number(store, "SELECT draining FROM state", &draining, error)) {
        return false;
    }
    meter_set(worker->state, METER_STORE_DAMAGED, 1);
    totals->draining = draining != 0;
    hosts->count = 0;
    return true;
}

bool operation_status(struct lane_worker *worker, struct job *job, struct error *error)
{
    Wire__Status reply = WIRE__STATUS__INIT;
    CLEANUP(buffer_release) struct buffer problems = {0};
    AUTO_ARRAY host_summary_list hosts = {0};
    struct ledger_totals totals = {0};
    struct store_space space;

    reply.has_refilling = reply.refilling = meter_read(worker->state, METER_REFILLING) != 0;
    if (!count_recordings(worker, job, &totals, &hosts, error) ||
        !store_measure(&worker->store, &space, error) ||
        !describe_hosts(&hosts, job, &reply, error) ||
        !describe_history(worker, job, &reply.history, error)) {
        return false;
    }
    health_note_measures(worker->state, &totals, &space);
    health_describe(worker->state, HEALTH_WITH_CAUSES, &problems);
    reply.version = wire_text(HITMAP_VERSION);
    reply.uptime_ns = timestamp_monotonic() - worker->state->started_ns;
    reply.recordings = totals.recordings;
    reply.rollups = totals.rollups;
    reply.awaiting_rollup = totals.awaiting_rollup;
    reply.store_bytes = space.store_bytes;
    reply.free_bytes = space.free_bytes;
    reply.draining = totals.draining;
    reply.problem = wire_text(buffer_text(&problems));
    reply.has_damaged = reply.has_expiry_waiting = true;
    reply.damaged = totals.damaged;
    reply.expiry_waiting = meter_read(worker->state, METER_EXPIRY_WAITING);
    reply.has_awaiting_archive = worker->state->options.archive != NULL;
    reply.awaiting_archive = totals.archive_lag.copies + totals.archive_lag.deletions;
    reply.has_awaiting_archive_since_ns = reply.has_awaiting_archive && reply.awaiting_archive > 0;
    reply.awaiting_archive_since_ns = totals.archive_lag.since_seconds * NS_PER_SECOND;
    return buffer_check(&problems, error) && wire_pack(&reply.base, &job->reply, error);
}
