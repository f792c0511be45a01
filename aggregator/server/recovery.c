#include "aggregator/server/recovery.h"

#include <time.h>

#include "aggregator/store/check.h"
#include "aggregator/store/partial_store.h"
#include "aggregator/store/repair.h"
#include "common/util/timestamp.h"

#define REPAIR_PAUSE_NS (3600 * NS_PER_SECOND)

enum {
    WAIT_FOR_REPAIR_SECONDS = 5
};

static bool reopen(struct shard_state *state, struct store *store, struct error *error)
{
    if (store->database ||
        store_open(store, state->options.folder, STORE_EXISTING, &state->write_turn, error)) {
        return true;
    }
    if (store->is_damaged) {
        meter_set(state, METER_STORE_DAMAGED, 1);
    }
    store_close(store);
    return false;
}

/* The error is set if it fails, and has been logged. */
static bool repair(struct shard_state *state, struct store *store, struct error *error)
{
    CLEANUP(buffer_release) struct buffer summary = {0};

    meter_set(state, METER_STORE_DAMAGED, 1);
    state_log(state, LOG_WARNING, "the store is damaged: repairing it");
    (void)pthread_rwlock_wrlock(&state->store_in_use);
    store_close(store);
    for (size_t i = 0; i < state->worker_count; i++) {
        store_close(state->worker_stores[i]);
    }
    bool repaired = repair_store(state->options.folder, &state->stopping, &summary, error);
    if (repaired) {
        meter_set(state, METER_STORE_DAMAGED, 0);
        meter_add(state, METER_REPAIRS, 1);
        state_set_failure(state, FAILURE_OF_UPLOAD, NULL);
        atomic_fetch_add(&state->changes, 1);
    }
    atomic_store(&state->next_repair_ns, timestamp_monotonic() + REPAIR_PAUSE_NS);
    (void)pthread_rwlock_unlock(&state->store_in_use);
    state_log(state, LOG_WARNING, "%s", repaired ? buffer_text(&summary) : error->message);
    return repaired;
}

bool recovery_open_store(struct shard_state *state, struct store *store, struct error *error)
{
    const char *folder = state->options.folder;
    bool opened = store_open(store, folder, STORE_CREATE, &state->write_turn, error);

    partial_store_remove_abandoned(buffer_text(&store->path));
    bool is_sound = opened && store_check_briefly(store, error);
    if (!store->is_damaged && !(opened && repair_take_request(folder))) {
        return is_sound;
    }
    struct error ignored;
    return repair(state, store, error) ? reopen(state, store, error)
                                       : reopen(state, store, &ignored);
}

bool recovery_may_repair(struct shard_state *state)
{
    return timestamp_monotonic() >= atomic_load(&state->next_repair_ns);
}

bool recovery_tend(struct shard_state *state, struct store *store, struct error *error)
{
    if (store->is_damaged) {
        meter_set(state, METER_STORE_DAMAGED, 1);
    }
    if (repair_take_request(state->options.folder) ||
        (meter_read(state, METER_STORE_DAMAGED) && recovery_may_repair(state))) {
        (void)repair(state, store, error);
    }
    return reopen(state, store, error);
}

bool recovery_open_worker_store(struct shard_state *state, struct store *store, struct error *error)
{
    (void)pthread_rwlock_wrlock(&state->store_in_use);
    state->worker_stores[state->worker_count++] = store;
    bool opened = reopen(state, store, error);
    (void)pthread_rwlock_unlock(&state->store_in_use);
    return opened;
}

void recovery_forget_workers(struct shard_state *state)
{
    (void)pthread_rwlock_wrlock(&state->store_in_use);
    state->worker_count = 0;
    (void)pthread_rwlock_unlock(&state->store_in_use);
}

bool recovery_take_loan(struct shard_state *state, struct store *store, struct store_loan *loan,
                        struct error *error)
{
    struct timespec deadline;

    (void)clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += WAIT_FOR_REPAIR_SECONDS;
    if (pthread_rwlock_timedrdlock(&state->store_in_use, &deadline) != 0) {
        return failure(error, "is repairing its store");
    }
    *loan = (struct store_loan){state, store};
    return reopen(state, store, error);
}

void recovery_end_loan(struct store_loan *loan)
{
    if (!loan->store) {
        return;
    }
    if (loan->store->is_damaged) {
        meter_set(loan->state, METER_STORE_DAMAGED, 1);
        loan->store->is_damaged = false;
    }
    (void)pthread_rwlock_unlock(&loan->state->store_in_use);
}
