/* What only an admin key may call. */
#include "aggregator/server/archiver.h"
#include "aggregator/server/operations.h"
#include "aggregator/server/recovery.h"
#include "aggregator/server/retention.h"
#include "aggregator/store/history.h"
#include "aggregator/store/ledger.h"
#include "aggregator/store/locations.h"
#include "common/util/string_pool.h"
#include "common/util/text.h"

struct forgetting {
    const Wire__Forget *request;
    serial_list serials;
    struct string_pool hosts;
    bool has_nameless_host;
};

static void forgetting_release(struct forgetting *forgetting)
{
    free(forgetting->serials.items);
    string_pool_release(&forgetting->hosts);
}

static bool is_named(const Wire__Forget *request, struct fingerprint id)
{
    struct fingerprint_text digits = fingerprint_format(id);

    for (size_t i = 0; i < request->n_ids; i++) {
        if (request->ids[i][0] && text_starts_with(digits.text, request->ids[i])) {
            return true;
        }
    }
    return request->n_ids == 0;
}

static bool note_to_forget(void *context, const struct ledger_entry *entry, struct error *error)
{
    struct forgetting *forgetting = context;
    string_id host;

    if (!is_named(forgetting->request, entry->copy.id)) {
        return true;
    }
    forgetting->has_nameless_host |= !entry->host[0];
    return (ARRAY_PUSH(&forgetting->serials, entry->copy.serial) &&
            string_pool_add(&forgetting->hosts, entry->host, &host)) ||
           failure_memory(error);
}

static bool delete_noted(struct lane_worker *worker, const struct job *job,
                         const struct forgetting *forgetting, const struct selection *selection,
                         struct error *error)
{
    bool deleted = ledger_delete(&worker->store, &forgetting->serials, error);

    atomic_fetch_add(&worker->state->changes, 1);
    if (!deleted) {
        return false;
    }
    state_log(worker->state, LOG_NOTICE, "forgot %zu recordings for %s", forgetting->serials.count,
              job->caller);
    return forgetting->request->n_ids > 0 || locations_forget(&worker->store, selection, error);
}

/* Says in the reply why a refill could bring some back, if it could. */
static bool await_archive(struct lane_worker *worker, struct job *job, bool had_read_archive,
                          Wire__Forgotten *reply, struct error *error)
{
    uint64_t left;

    if (!archiver_await_deletions(worker->state, &worker->store, &left, error)) {
        return false;
    }
    if (left == 0 && had_read_archive) {
        return true;
    }
    reply->unfinished = wire_text("its archive is slow or down, and may still have them");
    return job->format >= 3 || failure(error, "forgot them, but %s", reply->unfinished);
}

bool operation_forget(struct lane_worker *worker, struct job *job, struct error *error)
{
    const Wire__Forget *request = job->request;
    CLEANUP(forgetting_release) struct forgetting forgetting = {.request = request};
    Wire__Forgotten reply = WIRE__FORGOTTEN__INIT;
    struct selection selection;

    if (!wire_to_selection(request->selection, &selection, error)) {
        return false;
    }
    if (request->n_ids > HOST_PATTERN_LIMIT ||
        (request->n_ids == 0 && selection_is_everything(&selection))) {
        return failure_refused(error, "name a selection, or at most %d recordings, to forget",
                               HOST_PATTERN_LIMIT);
    }
    bool had_read_archive = atomic_load(&worker->state->has_read_archive);
    if (meter_read(worker->state, METER_REFILLING)) {
        return failure(error, "forgets nothing until it has refilled from its archive");
    }
    if (!ledger_scan(&worker->store, &selection, note_to_forget, &forgetting, error) ||
        (!request->dry_run && !delete_noted(worker, job, &forgetting, &selection, error))) {
        return false;
    }
    if (!request->dry_run && worker->state->options.archive &&
        !await_archive(worker, job, had_read_archive, &reply, error)) {
        return false;
    }
    reply.recordings = forgetting.serials.count;
    reply.hosts = string_pool_count(&forgetting.hosts) + (forgetting.has_nameless_host ? 1 : 0);
    return wire_pack(&reply.base, &job->reply, error);
}

/* Uploads read the flag in their own transactions, so none is stored after this commits. */
bool operation_drain(struct lane_worker *worker, struct job *job, struct error *error)
{
    const Wire__Drain *request = job->request;
    struct store *store = &worker->store;

    if (!store_begin_writing(store, error) ||
        !store_end(store, ledger_set_draining(store, request->draining, error), error)) {
        return false;
    }
    state_log(worker->state, LOG_NOTICE, "%s, as asked by %s",
              request->draining ? "draining: taking no new recordings" : "taking recordings again",
              job->caller);
    return true;
}

static bool decline_fetch(struct store *store, struct job *job, uint64_t serial,
                          struct error *cause)
{
    AUTO_STATEMENT struct statement entry =
        statement_prepare(store, "SELECT host FROM recordings WHERE serial = ?");

    statement_bind_number(&entry, serial);
    if (statement_next(&entry)) {
        return failure_refused(cause, "it is damaged in the store, and is of %s",
                               statement_text(&entry, 0));
    }
    job_decline(job, OUTCOME_STALE, "the recording was replaced or removed");
    return statement_check(&entry, cause);
}

bool operation_fetch(struct lane_worker *worker, struct job *job, struct error *error)
{
    const Wire__Fetch *request = job->request;

    /* If a repair is coming, the caller tries again after it. */
    if (!ledger_fetch(&worker->store, request->serial, &job->reply, error) &&
        (!worker->store.is_damaged || recovery_may_repair(worker->state))) {
        return false;
    }
    return job->reply.size > 0 || decline_fetch(&worker->store, job, request->serial, error);
}

bool operation_extend_history(struct lane_worker *worker, struct job *job, struct error *error)
{
    AUTO_ARRAY run_list runs = {0};

    if (!history_unpack(job->request, &runs, error) ||
        !history_adopt(&worker->store, &runs, error)) {
        return false;
    }
    state_log(worker->state, LOG_NOTICE, "took %zu earlier runs into its history, as asked by %s",
              runs.count, job->caller);
    return true;
}

bool operation_allow_expiry(struct lane_worker *worker, struct job *job, struct error *error)
{
    Wire__Forgotten reply = WIRE__FORGOTTEN__INIT;

    return retention_allow(worker->state, &worker->store, job->caller, &reply.recordings, error) &&
           wire_pack(&reply.base, &job->reply, error);
}
