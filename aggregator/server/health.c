#include "aggregator/server/health.h"

#include <inttypes.h>

#include "common/util/timestamp.h"

#define SHORTAGE_REMEMBERED_NS (60 * NS_PER_SECOND)
#define USUAL_ARCHIVE_LAG_NS (10 * NS_PER_SECOND)

static const struct {
    enum meter meter;
    const char *words;
} counted_problems[] = {
    {METER_DAMAGED, "recordings are damaged: 'hitmap cluster check' names them"},
    {METER_TOO_NEW, "recordings need a newer hitmap: upgrade this shard"},
    {METER_EXPIRY_WAITING,
     "recordings are past --retain, which is unusually many: if the clock and "
     "--retain are right, 'hitmap cluster expire' deletes them"},
    {METER_FROM_THE_FUTURE,
     "recordings are dated in the future: their hosts' clock is wrong, or this one"},
};

void health_note_measures(struct shard_state *state, const struct ledger_totals *totals,
                          const struct store_space *space)
{
    meter_set(state, METER_RECORDINGS, totals->recordings);
    meter_set(state, METER_AWAITING_ROLLUP, totals->awaiting_rollup);
    meter_set(state, METER_DAMAGED, totals->damaged);
    meter_set(state, METER_TOO_NEW, totals->too_new);
    meter_set(state, METER_FROM_THE_FUTURE, totals->from_the_future);
    meter_set(state, METER_STORE_BYTES, space->store_bytes);
    meter_set(state, METER_FREE_BYTES, space->free_bytes);
    meter_set(state, METER_DISK_FULL, space->room_bytes == 0);
    if (state->options.archive) {
        const struct archive_lag *lag = &totals->archive_lag;

        meter_set(state, METER_AWAITING_ARCHIVE, lag->copies + lag->deletions);
        meter_set(state, METER_AWAITING_ARCHIVE_SECONDS, lag->since_seconds);
    }
}

static const char *separator(const struct buffer *out)
{
    return out->size > 0 ? "; " : "";
}

static void describe_archive(struct shard_state *state, enum health_detail detail,
                             struct buffer *out)
{
    struct error cause = state_failure(state, FAILURE_OF_ARCHIVE);
    uint64_t waiting = meter_read(state, METER_AWAITING_ARCHIVE);
    uint64_t now_ns = timestamp_now();
    uint64_t since_ns = meter_read(state, METER_AWAITING_ARCHIVE_SECONDS) * NS_PER_SECOND;
    uint64_t lag_ns = now_ns - min_u64(since_ns, now_ns);
    uint64_t to_fetch = meter_read(state, METER_AWAITING_REFILL);

    if (cause.message[0]) {
        buffer_printf(out, "%sthe archive fails: %s", separator(out),
                      detail == HEALTH_WITH_CAUSES ? cause.message : "see the log");
    }
    if (waiting > 0 && (cause.message[0] || lag_ns > USUAL_ARCHIVE_LAG_NS)) {
        buffer_printf(
            out, "%s%" PRIu64 " recordings or deletions wait for the archive, for up to %s",
            separator(out), waiting, timestamp_format_duration(lag_ns, DURATION_ROUGH).text);
    }
    if (to_fetch > 0) {
        buffer_printf(out, "%s%" PRIu64 " recordings are yet to be refilled from the archive",
                      separator(out), to_fetch);
    } else if (meter_read(state, METER_REFILLING)) {
        buffer_printf(out, "%sit has yet to find out what the archive holds", separator(out));
    }
}

void health_describe(struct shard_state *state, enum health_detail detail, struct buffer *out)
{
    struct error write_failure = state_failure(state, FAILURE_OF_UPLOAD);
    uint64_t shortage_ns = atomic_load(&state->out_of_descriptors_ns);

    if (write_failure.message[0]) {
        buffer_append_text(out, detail == HEALTH_WITH_CAUSES ? write_failure.message
                                                             : "uploads cannot be written");
    } else if (meter_read(state, METER_DISK_FULL)) {
        buffer_append_text(out, "the disk is full");
    }
    if (meter_read(state, METER_STORE_DAMAGED)) {
        buffer_printf(out, "%sthe store is damaged, and not yet repaired: see the log",
                      separator(out));
    }
    if (shortage_ns && timestamp_monotonic() - shortage_ns < SHORTAGE_REMEMBERED_NS) {
        buffer_printf(out, "%sout of file descriptors: raise the limit on open files",
                      separator(out));
    }
    describe_archive(state, detail, out);
    for (size_t i = 0; i < LENGTH_OF(counted_problems); i++) {
        uint64_t count = meter_read(state, counted_problems[i].meter);

        if (count > 0) {
            buffer_printf(out, "%s%" PRIu64 " %s", separator(out), count,
                          counted_problems[i].words);
        }
    }
}
