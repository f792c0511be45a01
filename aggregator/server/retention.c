#include "aggregator/server/retention.h"

#include <inttypes.h>

#include "aggregator/store/ledger.h"
#include "aggregator/store/locations.h"
#include "common/util/timestamp.h"

#define LONGEST_PAUSE_NS (3600 * NS_PER_SECOND)
#define SHORTEST_LEAP_NS (60 * NS_PER_SECOND)

enum {
    USUAL_SHARE = 10, /* of the time retained, and of the store */
    DELETED_BETWEEN_LOOKS = 1024
};

uint64_t retention_pause_ns(uint64_t retain_ns)
{
    return min_u64(retain_ns / USUAL_SHARE, LONGEST_PAUSE_NS);
}

static bool add_serial(void *serials, const struct ledger_entry *entry, struct error *error)
{
    return ARRAY_PUSH((serial_list *)serials, entry->copy.serial) || failure_memory(error);
}

static bool find_expired(struct store *store, uint64_t cut_off_ns, serial_list *serials,
                         struct error *error)
{
    return ledger_scan(store, &(struct selection){.until_ns = cut_off_ns}, add_serial, serials,
                       error);
}

static bool remember_cut_off(struct store *store, uint64_t cut_off_ns, struct error *error)
{
    AUTO_STATEMENT struct statement update =
        statement_prepare(store, "UPDATE state SET expired_before_ns = ?");

    statement_bind_number(&update, cut_off_ns);
    return store_begin_writing(store, error) &&
           store_end(store, statement_run(&update, error), error);
}

static bool delete_expired(struct shard_state *state, struct store *store, uint64_t cut_off_ns,
                           const serial_list *serials, struct error *error)
{
    atomic_store(&state->expired_before_ns, cut_off_ns);
    for (size_t done = 0; done < serials->count; done += DELETED_BETWEEN_LOOKS) {
        size_t count = min_u64(serials->count - done, DELETED_BETWEEN_LOOKS);

        if (atomic_load(&state->stopping)) {
            return failure(error, "the shard stopped before its expiry was over");
        }
        if (!ledger_delete(store, &(serial_list){serials->items + done, count, count}, error)) {
            return false;
        }
        atomic_fetch_add(&state->changes, 1);
        meter_add(state, METER_EXPIRED, count);
    }
    if (serials->count > 0) {
        state_log(state, LOG_NOTICE, "expired %zu recordings from before %s", serials->count,
                  timestamp_format(cut_off_ns).text);
    }
    atomic_store(&state->waiting_cut_off_ns, 0);
    meter_set(state, METER_EXPIRY_WAITING, 0);
    return remember_cut_off(store, cut_off_ns, error) &&
           locations_forget(store, &(struct selection){.until_ns = cut_off_ns}, error);
}

static bool is_leap(uint64_t from_ns, uint64_t to_ns, uint64_t retain_ns)
{
    uint64_t step_ns = retain_ns / USUAL_SHARE + retention_pause_ns(retain_ns);

    return to_ns > add_saturating(from_ns, max_u64(step_ns, SHORTEST_LEAP_NS));
}

/* The clock is in doubt, so uploads are not refused for their age either. */
static void wait_for_admin(struct shard_state *state, uint64_t cut_off_ns, size_t expired,
                           uint64_t total)
{
    atomic_store(&state->expired_before_ns, 0);
    atomic_store(&state->waiting_cut_off_ns, cut_off_ns);
    if (meter_read(state, METER_EXPIRY_WAITING) != expired) {
        state_log(state, LOG_WARNING,
                  "expiry waits: it would delete %zu of %" PRIu64
                  " recordings, all from before %s. "
                  "If the clock and --retain are right, run 'hitmap cluster expire'",
                  expired, total, timestamp_format(cut_off_ns).text);
    }
    meter_set(state, METER_EXPIRY_WAITING, expired);
}

bool retention_apply(struct shard_state *state, struct store *store, struct error *error)
{
    uint64_t retain_ns = state->options.retain_ns;
    uint64_t now_ns = timestamp_now();
    AUTO_ARRAY serial_list expired = {0};
    uint64_t previous_ns;
    uint64_t total;

    if (retain_ns >= now_ns) {
        return true;
    }
    uint64_t cut_off_ns = now_ns - retain_ns;
    if (!store_number(store, "SELECT expired_before_ns FROM state", &previous_ns, error) ||
        !store_number(store, "SELECT count(*) FROM recordings", &total, error) ||
        !find_expired(store, cut_off_ns, &expired, error)) {
        return false;
    }
    if (is_leap(previous_ns, cut_off_ns, retain_ns) && expired.count > total / USUAL_SHARE) {
        wait_for_admin(state, cut_off_ns, expired.count, total);
        return true;
    }
    return delete_expired(state, store, cut_off_ns, &expired, error);
}

bool retention_allow(struct shard_state *state, struct store *store, const char *admin,
                     uint64_t *deleted, struct error *error)
{
    /* The clock may have been put right since the expiry began to wait. */
    uint64_t now_ns = timestamp_now();
    uint64_t cut_off_ns = min_u64(atomic_load(&state->waiting_cut_off_ns),
                                  now_ns - min_u64(state->options.retain_ns, now_ns));
    AUTO_ARRAY serial_list expired = {0};

    *deleted = 0;
    if (cut_off_ns == 0) {
        return true;
    }
    state_log(state, LOG_NOTICE, "the expiry goes on, as asked by %s", admin);
    if (!find_expired(store, cut_off_ns, &expired, error)) {
        return false;
    }
    *deleted = expired.count;
    return delete_expired(state, store, cut_off_ns, &expired, error);
}
