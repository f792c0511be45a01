#include "aggregator/server/archiver.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>

#include "aggregator/server/archive_link.h"
#include "common/cluster/backoff.h"

#define GRACE_NS (5 * NS_PER_SECOND) /* at the start, at the stop, and for each deletion */
#define COMPARISON_PAUSE_NS (3600 * NS_PER_SECOND)
#define FIRST_RETRY ((struct backoff){200 * NS_PER_MS, 4 * NS_PER_SECOND})

enum {
    TURN_MS = 100,
    WAITING_TURN_MS = 10,
    COMPARING_SHARE = 20 /* of the time, while the archive keeps failing */
};

struct archiver {
    struct archive_link link;
    pthread_t thread;
    bool is_running;
    atomic_bool is_ending;
    atomic_bool has_had_a_turn;
    bool is_prepared;
    uint64_t next_comparison_ns;
    uint64_t soonest_comparison_ns;
    uint64_t repairs; /* these two are the meters, as it last saw them */
    uint64_t damaged;
    uint64_t retry_ns;
    struct backoff retry;
};

static bool compare(struct archiver *archiver, struct error *error)
{
    uint64_t started_ns = timestamp_monotonic();

    if (!refill_compare(&archiver->link, error)) {
        return false;
    }
    uint64_t now_ns = timestamp_monotonic();
    archiver->soonest_comparison_ns = now_ns + (now_ns - started_ns) * COMPARING_SHARE;
    archiver->next_comparison_ns = now_ns + COMPARISON_PAUSE_NS;
    atomic_store(&archiver->link.state->has_read_archive, true);
    return true;
}

static bool queue_new_damage(struct archiver *archiver, struct error *error)
{
    struct archive_link *link = &archiver->link;
    uint64_t damaged = meter_read(link->state, METER_DAMAGED);
    AUTO_LOAN struct store_loan loan = {0};

    if (damaged > 0 && damaged != archiver->damaged &&
        !(recovery_take_loan(link->state, &link->store, &loan, error) &&
          archive_queue_add_damaged(&link->store, error))) {
        return false;
    }
    archiver->damaged = damaged;
    return true;
}

static bool take_turn(struct archiver *archiver, bool *is_behind, struct error *error)
{
    struct archive_link *link = &archiver->link;
    uint64_t repairs = meter_read(link->state, METER_REPAIRS);

    if (meter_read(link->state, METER_STORE_DAMAGED)) {
        return failure(error, "it waits for the store's repair");
    }
    if (repairs != archiver->repairs) {
        archiver->repairs = repairs;
        archiver->next_comparison_ns = 0;
    }
    bool is_due = timestamp_monotonic() >= archiver->next_comparison_ns;
    if (is_due && !refill_begin(link, error)) {
        return false;
    }
    bool is_new = link->stage == ARCHIVE_UNSEEN || link->stage == ARCHIVE_UNSEEN_EMPTY;
    if ((is_due || !archiver->is_prepared) &&
        !link->objects->prepare(link->objects, is_new, error)) {
        return false;
    }
    archiver->is_prepared = true;
    return (!is_due || compare(archiver, error)) && queue_new_damage(archiver, error) &&
           archive_round_run(link, is_behind, error);
}

/* What comes back after an outage may not be what went away. */
static void note_failure(struct archiver *archiver, const struct error *error)
{
    struct shard_state *state = archiver->link.state;

    if (!state_failure(state, FAILURE_OF_ARCHIVE).message[0]) {
        state_log(state, LOG_WARNING, "archive: %s", error->message);
    }
    state_set_failure(state, FAILURE_OF_ARCHIVE, error);
    meter_add(state, METER_ARCHIVE_FAILURES, 1);
    archiver->is_prepared = false;
    archiver->next_comparison_ns =
        min_u64(archiver->next_comparison_ns, archiver->soonest_comparison_ns);
    archiver->retry_ns = timestamp_monotonic() + backoff_next(&archiver->retry);
}

static void note_success(struct archiver *archiver)
{
    struct shard_state *state = archiver->link.state;

    if (state_failure(state, FAILURE_OF_ARCHIVE).message[0]) {
        state_log(state, LOG_NOTICE, "the archive works again");
    }
    state_set_failure(state, FAILURE_OF_ARCHIVE, NULL);
    archiver->retry = FIRST_RETRY;
}

/* Whether there may be more to do at once. */
static bool work(struct archiver *archiver)
{
    bool is_behind = false;
    struct error error;

    if (take_turn(archiver, &is_behind, &error)) {
        note_success(archiver);
    } else {
        note_failure(archiver, &error);
        is_behind = false;
    }
    atomic_store(&archiver->has_had_a_turn, true);
    return is_behind;
}

static void *keep_in_step(void *argument)
{
    struct archiver *archiver = argument;

    while (!atomic_load(&archiver->is_ending)) {
        if (timestamp_monotonic() < archiver->retry_ns || !work(archiver)) {
            (void)poll(NULL, 0, TURN_MS);
        }
    }
    while (work(archiver)) {
    }
    return NULL;
}

bool archiver_open(struct shard_state *state, const struct shard_address *self,
                   struct archiver **archiver, struct error *error)
{
    struct archiver *opened = calloc(1, sizeof(*opened));
    char subfolder[sizeof("shard-4294967295")];

    if (!opened) {
        return failure_memory(error);
    }
    opened->link.state = state;
    opened->link.owner = self->public_key;
    opened->link.give_up_ns = UINT64_MAX;
    opened->retry = FIRST_RETRY;
    (void)snprintf(subfolder, sizeof(subfolder), "shard-%u", self->number);
    if (!object_store_open(state->options.archive, subfolder, &opened->link.give_up_ns,
                           &opened->link.objects, error)) {
        free(opened);
        return failure_within(error, "--archive");
    }
    meter_set(state, METER_REFILLING, 1); /* until the store says otherwise, nothing expires */
    *archiver = opened;
    return true;
}

bool archiver_start(struct archiver *archiver, struct error *error)
{
    uint64_t deadline_ns = timestamp_monotonic() + GRACE_NS;

    if (!recovery_open_worker_store(archiver->link.state, &archiver->link.store, error)) {
        return false;
    }
    errno = pthread_create(&archiver->thread, NULL, keep_in_step, archiver);
    archiver->is_running = errno == 0;
    if (!archiver->is_running) {
        return failure_errno(error, "cannot start a thread");
    }
    while (!atomic_load(&archiver->has_had_a_turn) && timestamp_monotonic() < deadline_ns) {
        (void)poll(NULL, 0, WAITING_TURN_MS);
    }
    return true;
}

void archiver_stop(struct archiver *archiver)
{
    if (!archiver) {
        return;
    }
    if (archiver->is_running) {
        atomic_store(&archiver->link.give_up_ns, timestamp_monotonic() + GRACE_NS);
        atomic_store(&archiver->is_ending, true);
        (void)pthread_join(archiver->thread, NULL);
    }
    object_store_close(archiver->link.objects);
    store_close(&archiver->link.store);
    buffer_release(&archiver->link.history);
    free(archiver);
}

bool archiver_await_deletions(struct shard_state *state, struct store *store, uint64_t *left,
                              struct error *error)
{
    uint64_t deadline_ns = 0;
    struct archive_lag lag;

    for (*left = UINT64_MAX; archive_queue_measure(store, &lag, error);) {
        if (lag.deletions < *left) {
            deadline_ns = timestamp_monotonic() + GRACE_NS;
        }
        *left = lag.deletions;
        if (*left == 0 || timestamp_monotonic() > deadline_ns || atomic_load(&state->stopping)) {
            return true;
        }
        (void)poll(NULL, 0, TURN_MS);
    }
    return false;
}
