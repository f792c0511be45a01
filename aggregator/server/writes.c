/* What collectors call. Each `run` step is part of a transaction that it shares with others. */
#include <string.h>

#include "aggregator/server/operations.h"
#include "aggregator/store/archive_queue.h"
#include "aggregator/store/history.h"
#include "aggregator/store/ledger.h"
#include "aggregator/store/locations.h"
#include "common/util/timestamp.h"

bool operation_prepare_upload(struct lane_worker *worker, struct job *job, struct error *error)
{
    const Wire__Upload *upload = job->request;

    if (!upload_info_read(upload->profile.data, upload->profile.len, UPLOAD_CHECK_ON_ARRIVAL,
                          &job->info, error)) {
        return false;
    }
    if (upload->version && strlen(upload->version) > VERSION_LIMIT_BYTES) {
        return failure_refused(error, "its sender's version is over the limit of %d bytes",
                               VERSION_LIMIT_BYTES);
    }
    uint64_t start_ns = job->info.start_ns;
    if (start_ns && start_ns < atomic_load(&worker->state->expired_before_ns)) {
        return failure_refused(error,
                               "it was recorded at %s, which is before what the shard retains",
                               timestamp_format(start_ns).text);
    }
    return true;
}

static bool file_arrival(struct lane_worker *worker, struct job *job, const struct arrival *arrival,
                         struct error *error)
{
    Wire__Receipt reply = WIRE__RECEIPT__INIT;
    struct receipt receipt;

    if (!ledger_add(&worker->store, arrival, &receipt, error)) {
        return false;
    }
    switch (receipt.filing) {
    case FILING_CONFLICT:
        job_decline(job, OUTCOME_REFUSED,
                    "has recording %s with other content; --replace puts this one in its place",
                    fingerprint_format(job->info.id).text);
        return true;
    case FILING_DRAINING:
        job_decline(job, OUTCOME_DRAINING, "is being drained, and takes no new recordings");
        return true;
    default:
        job->is_duplicate = receipt.filing == FILING_DUPLICATE;
        reply.duplicate = job->is_duplicate;
        reply.filed_ns = receipt.filed_ns;
        reply.arrived_ns = arrival->arrived_ns;
        reply.has_run = reply.has_serial = true;
        reply.run = worker->state->run;
        reply.serial = receipt.serial;
        /* A repeat's receipt is new, and is safe only once the history follows the copy there. */
        if (job->is_duplicate && !arrival->adopted &&
            !archive_queue_add(&worker->store, receipt.serial, error)) {
            return false;
        }
        return (job->is_duplicate ||
                store_check_room(&worker->store, arrival->profile.size, error)) &&
               history_extend(&worker->store, (struct run){reply.run, reply.serial}, error) &&
               wire_pack(&reply.base, &job->reply, error);
    }
}

static struct arrival arrival_of(const struct job *job)
{
    const Wire__Upload *upload = job->request;

    return (struct arrival){
        .info = &job->info,
        .profile = {upload->profile.data, upload->profile.len},
        .arrived_ns = timestamp_now(),
        .replaces = upload->replace,
    };
}

bool operation_upload(struct lane_worker *worker, struct job *job, struct error *error)
{
    const Wire__Upload *upload = job->request;
    struct arrival arrival = arrival_of(job);

    return file_arrival(worker, job, &arrival, error) &&
           (job->outcome != OUTCOME_DONE ||
            ledger_note_sender(&worker->store, job->info.host, job->key_name,
                               upload->version ? upload->version : "", error));
}

bool operation_adopt(struct lane_worker *worker, struct job *job, struct error *error)
{
    const Wire__Upload *upload = job->request;
    struct arrival arrival = arrival_of(job);

    arrival.adopted = true;
    if (upload->arrived_ns > 0 && upload->arrived_ns <= INT64_MAX) {
        arrival.arrived_ns = upload->arrived_ns;
    }
    return file_arrival(worker, job, &arrival, error);
}

void operation_report_upload(struct lane_worker *worker, const struct job *job)
{
    struct shard_state *state = worker->state;
    const Wire__Upload *upload = job->request;

    if (job->outcome != OUTCOME_DONE) {
        meter_add(state,
                  job->outcome == OUTCOME_PASSING ? METER_UPLOADS_FAILED : METER_UPLOADS_REFUSED,
                  1);
        return;
    }
    meter_add(state, job->is_duplicate ? METER_DUPLICATES : METER_STORED, 1);
    meter_add(state, METER_UPLOAD_BYTES, upload->profile.len);
    meter_set(state, METER_LAST_UPLOAD_SECONDS, timestamp_now() / NS_PER_SECOND);
    if (!job->is_duplicate) {
        atomic_fetch_add(&state->changes, 1);
        state_set_failure(state, FAILURE_OF_UPLOAD, NULL);
    }
    if (!job->is_duplicate && job->info.start_ns > timestamp_future()) {
        state_log(state, LOG_WARNING, "recording %s of %s is dated %s, which is in the future",
                  fingerprint_format(job->info.id).text, job->info.host,
                  timestamp_format(job->info.start_ns).text);
    }
    state_log(state, LOG_DETAIL, "%s recording %s of %s (%zu bytes) from %s",
              job->is_duplicate ? "already had" : "stored", fingerprint_format(job->info.id).text,
              job->info.host, upload->profile.len, job->caller);
}

bool operation_prepare_locations(struct lane_worker *worker, struct job *job, struct error *error)
{
    const Wire__HostLocations *request = job->request;

    (void)worker;
    if (request->n_locations > LOCATION_LIMIT) {
        return failure_refused(error, "over the limit of %d locations in a call", LOCATION_LIMIT);
    }
    for (size_t i = 0; i < request->n_locations; i++) {
        if (strlen(request->locations[i]->host) > HOST_NAME_LIMIT_BYTES ||
            request->locations[i]->labels.len > LABELS_LIMIT_BYTES) {
            return failure_refused(error, "a host's name or labels are over their limit");
        }
    }
    return true;
}

bool operation_note_locations(struct lane_worker *worker, struct job *job, struct error *error)
{
    const Wire__HostLocations *request = job->request;

    for (size_t i = 0; i < request->n_locations; i++) {
        const Wire__HostLocation *told = request->locations[i];
        struct host_location location = {
            .shard = told->shard,
            .host = told->host,
            .labels = {told->labels.data, told->labels.len},
            .filed_ns = told->filed_ns,
            .first_ns = told->has_first_ns ? told->first_ns : told->filed_ns,
            .receipt = {told->run, told->serial},
        };

        if (!locations_add(&worker->store, &location, error)) {
            return false;
        }
    }
    return true;
}

bool operation_supersede(struct lane_worker *worker, struct job *job, struct error *error)
{
    const Wire__Supersede *request = job->request;
    const struct stored_copy elsewhere = {
        .id = {request->id_high, request->id_low},
        .digest = {request->digest_high, request->digest_low},
        .arrived_ns = request->arrived_ns,
        .replaces = true,
    };

    return ledger_supersede(&worker->store, &elsewhere, error);
}
