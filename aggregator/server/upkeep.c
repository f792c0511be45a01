#include "aggregator/server/upkeep.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "aggregator/server/health.h"
#include "aggregator/server/recovery.h"
#include "aggregator/server/retention.h"
#include "aggregator/store/check.h"
#include "aggregator/store/rollup.h"
#include "common/util/timestamp.h"

#define MINUTE_NS (60 * NS_PER_SECOND)
#define QUIET_GROUP_NS (5 * MINUTE_NS)      /* a part of a batch is sealed after this */
#define LULL_NS NS_PER_SECOND               /* without uploads */
#define LONGEST_DEFERRAL_NS (5 * MINUTE_NS) /* of heavy tasks, while there is no lull */

enum {
    TURN_MS = 100,
    FAILURE_PAUSE_MS = 10000,
    MEASURING_SHARE = 50
};

/* A task that is repeated when the ledger has changed, and now and then in any case. */
struct periodic_task {
    uint64_t changes; /* as of its last run that left nothing to do */
    uint64_t done_ns;
};

struct upkeep {
    struct shard_state *state;
    struct store store;
    pthread_t thread;
    bool is_running;
    int stop_signal;
    uint64_t changes;
    uint64_t changed_ns;
    uint64_t next_expiry_ns;
    uint64_t next_measure_ns;
    uint64_t next_sealing_ns;
    uint64_t damaged; /* recordings, when they were last counted; UINT64_MAX before that */
    struct periodic_task sealing[ROLLUP_KIND_COUNT];
    struct periodic_task measuring;
    uint64_t summarized_ns;
    uint64_t summarized[METER_COUNT];
};

static bool is_due(const struct upkeep *upkeep, const struct periodic_task *task)
{
    return task->done_ns == 0 || task->changes != upkeep->changes ||
           timestamp_monotonic() - task->done_ns > MINUTE_NS;
}

static void mark_done(const struct upkeep *upkeep, struct periodic_task *task)
{
    *task = (struct periodic_task){upkeep->changes, timestamp_monotonic()};
}

static bool expire(struct upkeep *upkeep, struct error *error)
{
    uint64_t retain_ns = upkeep->state->options.retain_ns;

    /* Whether an expiry takes an unusual part of the store shows only once all of it is there. */
    if (retain_ns == 0 || timestamp_monotonic() < upkeep->next_expiry_ns ||
        meter_read(upkeep->state, METER_REFILLING)) {
        return true;
    }
    if (!retention_apply(upkeep->state, &upkeep->store, error)) {
        return false;
    }
    /* An expiry that waits is looked at often, since the clock may be put right. */
    uint64_t longest_ns = meter_read(upkeep->state, METER_EXPIRY_WAITING) ? MINUTE_NS : UINT64_MAX;
    upkeep->next_expiry_ns =
        timestamp_monotonic() + min_u64(retention_pause_ns(retain_ns), longest_ns);
    return true;
}

/* Finding what is due reads a day's entries, so looking in vain gets a small share of the time. */
static bool make_rollups(struct upkeep *upkeep, enum rollup_kind kind,
                         const struct rollup_policy *policy, uint64_t *sealed, struct error *error)
{
    uint64_t started_ns = timestamp_monotonic();

    if (kind == ROLLUP_SHARING && !rollup_seal_due(&upkeep->store, policy, sealed, error)) {
        return false;
    }
    if (kind == ROLLUP_SHARING && *sealed == 0) {
        upkeep->next_sealing_ns =
            started_ns + (timestamp_monotonic() - started_ns) * MEASURING_SHARE;
    }
    return rollup_renew(&upkeep->store, kind, policy, sealed, error);
}

/* Works for about a second, so that the other tasks get their turn. */
static bool seal(struct upkeep *upkeep, enum rollup_kind kind, bool *is_behind, struct error *error)
{
    struct shard_state *state = upkeep->state;
    struct store_space space;
    uint64_t sealed = 0;
    struct rollup_policy policy = {
        .batch = state->options.rollup_batch ? state->options.rollup_batch : DEFAULT_ROLLUP_BATCH,
        .quiet_before_ns = timestamp_now() - QUIET_GROUP_NS,
        .deadline_ns = timestamp_monotonic() + NS_PER_SECOND,
        .cancel = &state->stopping,
    };

    if (!is_due(upkeep, &upkeep->sealing[kind]) ||
        timestamp_monotonic() < upkeep->next_sealing_ns) {
        return true;
    }
    if (!store_measure(&upkeep->store, &space, error) ||
        (space.room_bytes > 0 && !make_rollups(upkeep, kind, &policy, &sealed, error))) {
        return false;
    }
    meter_add(state, METER_ROLLUPS_SEALED, sealed);
    if (sealed > 0) {
        upkeep->measuring.changes--;
    }
    *is_behind = timestamp_monotonic() > policy.deadline_ns && sealed > 0;
    if (!*is_behind) {
        mark_done(upkeep, &upkeep->sealing[kind]);
    }
    return true;
}

/* Counting reads a whole index, so it gets a small share of the time however large that is. */
static bool measure(struct upkeep *upkeep, struct error *error)
{
    struct shard_state *state = upkeep->state;
    uint64_t started_ns = timestamp_monotonic();
    struct ledger_totals totals;
    struct store_space space;

    if (!is_due(upkeep, &upkeep->measuring) || started_ns < upkeep->next_measure_ns) {
        return true;
    }
    if (!ledger_count(&upkeep->store, &totals, error) ||
        !store_measure(&upkeep->store, &space, error)) {
        return false;
    }
    health_note_measures(state, &totals, &space);
    mark_done(upkeep, &upkeep->measuring);
    upkeep->next_measure_ns =
        started_ns + (upkeep->measuring.done_ns - started_ns) * MEASURING_SHARE;

    /* A profile that cannot be found may be whole, behind a damaged page. */
    bool has_new_damage = totals.damaged > upkeep->damaged;
    upkeep->damaged = totals.damaged;
    return !has_new_damage || store_check_pages(&upkeep->store, error);
}

static uint64_t growth_of(struct upkeep *upkeep, enum meter meter)
{
    uint64_t before = upkeep->summarized[meter];

    upkeep->summarized[meter] = meter_read(upkeep->state, meter);
    return upkeep->summarized[meter] - before;
}

static void summarize(struct upkeep *upkeep)
{
    if (timestamp_monotonic() - upkeep->summarized_ns < MINUTE_NS) {
        return;
    }
    uint64_t stored = growth_of(upkeep, METER_STORED);
    uint64_t repeated = growth_of(upkeep, METER_DUPLICATES);
    uint64_t lost =
        growth_of(upkeep, METER_UPLOADS_REFUSED) + growth_of(upkeep, METER_UPLOADS_FAILED);
    uint64_t queries = growth_of(upkeep, METER_QUERIES);

    upkeep->summarized_ns = timestamp_monotonic();
    if (stored + repeated + lost + queries > 0) {
        state_log(upkeep->state, LOG_NOTICE,
                  "last minute: %" PRIu64 " uploads stored, %" PRIu64 " repeated, %" PRIu64
                  " not taken, %" PRIu64 " queries; %" PRIu64 " recordings in %" PRIu64 " MiB",
                  stored, repeated, lost, queries, meter_read(upkeep->state, METER_RECORDINGS),
                  meter_read(upkeep->state, METER_STORE_BYTES) / MIB);
    }
}

/* Renewing full roll-ups costs more than the uploads did, so a burst of those goes first. */
static bool do_heavy_tasks(struct upkeep *upkeep, bool *is_behind, struct error *error)
{
    uint64_t now_ns = timestamp_monotonic();
    bool is_lull = now_ns - upkeep->changed_ns >= LULL_NS;
    uint64_t done_ns = max_u64(upkeep->sealing[ROLLUP_FULL].done_ns, upkeep->state->started_ns);

    if (!is_lull && now_ns - done_ns < LONGEST_DEFERRAL_NS) {
        return true;
    }
    return (!is_lull || !is_due(upkeep, &upkeep->sealing[ROLLUP_FULL]) ||
            store_shrink(&upkeep->store, error)) &&
           seal(upkeep, ROLLUP_FULL, is_behind, error);
}

static bool take_turn(struct upkeep *upkeep, bool *is_behind, struct error *error)
{
    uint64_t changes = atomic_load(&upkeep->state->changes);

    if (changes != upkeep->changes) {
        upkeep->changes = changes;
        upkeep->changed_ns = timestamp_monotonic();
    }
    summarize(upkeep);
    if (!recovery_tend(upkeep->state, &upkeep->store, error)) {
        return false;
    }
    /* Writing to a damaged file could only make it worse. */
    if (meter_read(upkeep->state, METER_STORE_DAMAGED)) {
        return true;
    }
    return measure(upkeep, error) && expire(upkeep, error) &&
           seal(upkeep, ROLLUP_SHARING, is_behind, error) &&
           (*is_behind || do_heavy_tasks(upkeep, is_behind, error));
}

static void *keep_up(void *argument)
{
    struct upkeep *upkeep = argument;
    struct pollfd stop = {.fd = upkeep->stop_signal, .events = POLLIN};

    while (!atomic_load(&upkeep->state->stopping)) {
        bool is_behind = false;
        struct error error;

        if (!take_turn(upkeep, &is_behind, &error)) {
            state_log(upkeep->state, LOG_WARNING, "upkeep: %s", error.message);
            (void)poll(&stop, 1, upkeep->store.is_damaged ? TURN_MS : FAILURE_PAUSE_MS);
        } else if (!is_behind) {
            (void)poll(&stop, 1, TURN_MS);
        }
    }
    return NULL;
}

static bool launch(struct upkeep *upkeep, struct error *error)
{
    struct shard_state *state = upkeep->state;

    upkeep->stop_signal = eventfd(0, EFD_CLOEXEC);
    if (upkeep->stop_signal < 0) {
        return failure_errno(error, "cannot make an eventfd");
    }
    if (!recovery_open_store(state, &upkeep->store, error)) {
        return false;
    }
    /* A shard whose disk is too full even to delete can still answer queries. */
    if (!meter_read(state, METER_STORE_DAMAGED) &&
        !(expire(upkeep, error) && rollup_retry_too_new(&upkeep->store, error))) {
        state_log(state, LOG_WARNING, "upkeep: %s", error->message);
    }
    if (!measure(upkeep, error)) {
        state_log(state, LOG_WARNING, "upkeep: %s", error->message);
    }
    errno = pthread_create(&upkeep->thread, NULL, keep_up, upkeep);
    upkeep->is_running = errno == 0;
    return upkeep->is_running || failure_errno(error, "cannot start a thread");
}

bool upkeep_start(struct shard_state *state, struct upkeep **upkeep, struct error *error)
{
    struct upkeep *started = calloc(1, sizeof(*started));

    if (!started) {
        return failure_memory(error);
    }
    started->state = state;
    started->damaged = UINT64_MAX;
    started->summarized_ns = state->started_ns;
    if (!launch(started, error)) {
        upkeep_stop(started);
        return false;
    }
    *upkeep = started;
    return true;
}

void upkeep_stop(struct upkeep *upkeep)
{
    if (!upkeep) {
        return;
    }
    if (upkeep->is_running) {
        (void)eventfd_write(upkeep->stop_signal, 1);
        (void)pthread_join(upkeep->thread, NULL);
    }
    close_descriptor_at(&upkeep->stop_signal);
    store_close(&upkeep->store);
    free(upkeep);
}
