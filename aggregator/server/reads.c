/* What reporters call. */
#include <inttypes.h>

#include "aggregator/server/operations.h"
#include "aggregator/store/answer.h"
#include "aggregator/store/ledger.h"
#include "aggregator/store/locations.h"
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

bool operation_list(struct lane_worker *worker, struct job *job, struct error *error)
{
    struct membership membership = state_membership(worker->state);
    Wire__Listing reply = WIRE__LISTING__INIT;
    AUTO_ARRAY stored_copy_list copies = {0};
    struct selection selection;

    reply.generation = membership.generation;
    reply.shards = membership.shards;
    reply.n_shards = membership.count;
    return wire_to_selection(job->request, &selection, error) &&
           ledger_scan(&worker->store, &selection, add_to_listing, &copies, error) &&
           stored_copies_pack(&copies, job->format, &job->arena, &reply, error) &&
           wire_pack(&reply.base, &job->reply, error);
}

static void account_for_merge(struct lane_worker *worker, const struct job *job,
                              const struct answer *answer, uint64_t elapsed_ms)
{
    meter_add(worker->state, METER_QUERIES, 1);
    meter_add(worker->state, METER_QUERY_MS, elapsed_ms);
    meter_add(worker->state, METER_ROLLUPS_READ, answer->rollups_read);
    meter_add(worker->state, METER_RECORDINGS_READ, answer->recordings_read);
    state_log(worker->state, LOG_DETAIL,
              "merged %" PRIu64 " roll-ups and %" PRIu64 " recordings in %" PRIu64 " ms for %s",
              answer->rollups_read, answer->recordings_read, elapsed_ms, job->caller);
    for (size_t i = 0; i < answer->problems.lines.count; i++) {
        state_log(worker->state, LOG_WARNING, "%s", answer->problems.lines.items[i]);
    }
}

bool operation_merge(struct lane_worker *worker, struct job *job, struct error *error)
{
    const Wire__Merge *request = job->request;
    CLEANUP(answer_release) struct answer answer = {0};
    Wire__Merged reply = WIRE__MERGED__INIT;
    uint64_t started_ns = timestamp_monotonic();
    struct question question = {
        .serials = request->serials,
        .serial_count = request->n_serials,
        .needs = {request->tables & ALL_TABLES, request->dimensions & DIMENSION_ALL},
        .reader_format = job->format,
        .exact = request->exact,
        .cancel = &job->cancelled,
    };

    if (request->n_serials > LISTING_LIMIT) {
        return failure_refused(error, "over the limit of %d recordings", LISTING_LIMIT);
    }
    if (!answer_question(&worker->store, &question, &answer, error)) {
        return false;
    }
    if (answer.is_stale) {
        job_decline(job, OUTCOME_STALE, "a listed recording was replaced or removed");
        return true;
    }
    account_for_merge(worker, job, &answer, (timestamp_monotonic() - started_ns) / NS_PER_MS);
    reply.profile = wire_bytes(answer.profile.bytes, answer.profile.size);
    reply.problems = (char **)answer.problems.lines.items;
    reply.n_problems = answer.problems.lines.count;
    return wire_pack(&reply.base, &job->reply, error);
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

static bool describe_hosts(struct lane_worker *worker, struct job *job, Wire__Status *reply,
                           struct error *error)
{
    AUTO_ARRAY host_summary_list hosts = {0};

    if (!ledger_hosts(&worker->store, &job->arena, &hosts, error)) {
        return false;
    }
    Wire__HostStatus *entries = arena_alloc(&job->arena, hosts.count, sizeof(*entries));
    reply->hosts = arena_alloc(&job->arena, hosts.count, sizeof(Wire__HostStatus *));
    if (!entries || !reply->hosts) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < hosts.count; i++) {
        wire__host_status__init(&entries[i]);
        entries[i].name = wire_text(hosts.items[i].name);
        entries[i].recordings = hosts.items[i].recordings;
        entries[i].latest_ns = hosts.items[i].latest_ns;
        entries[i].problem = wire_text(hosts.items[i].problem);
        reply->hosts[reply->n_hosts++] = &entries[i];
    }
    return true;
}

bool operation_status(struct lane_worker *worker, struct job *job, struct error *error)
{
    Wire__Status reply = WIRE__STATUS__INIT;
    struct error problem = state_write_failure(worker->state);
    struct ledger_totals totals;
    struct store_space space;

    if (!ledger_count(&worker->store, &totals, error) ||
        !store_measure(&worker->store, &space, error) ||
        !describe_hosts(worker, job, &reply, error)) {
        return false;
    }
    if (!problem.message[0] && space.room_bytes == 0) {
        error_set(&problem, ERROR_FAILED, "the disk is full");
    } else if (!problem.message[0] && totals.damaged > 0) {
        error_set(&problem, ERROR_FAILED,
                  "%" PRIu64 " recordings are damaged: 'hitmap cluster check' names them",
                  totals.damaged);
    } else if (!problem.message[0] && totals.too_new > 0) {
        error_set(&problem, ERROR_FAILED,
                  "%" PRIu64 " recordings need a newer hitmap: upgrade this shard", totals.too_new);
    }
    reply.version = wire_text(HITMAP_VERSION);
    reply.uptime_ns = timestamp_monotonic() - worker->state->started_ns;
    reply.recordings = totals.recordings;
    reply.rollups = totals.rollups;
    reply.awaiting_rollup = totals.awaiting_rollup;
    reply.store_bytes = space.store_bytes;
    reply.free_bytes = space.free_bytes;
    reply.draining = totals.draining;
    reply.problem = problem.message;
    return wire_pack(&reply.base, &job->reply, error);
}
