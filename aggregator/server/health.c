#include "aggregator/server/health.h"

#include <inttypes.h>

#include "common/util/timestamp.h"

#define SHORTAGE_REMEMBERED_NS (60 * NS_PER_SECOND)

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
}

static const char *separator(const struct buffer *out)
{
    return out->size > 0 ? "; " : "";
}

void health_describe(struct shard_state *state, enum health_detail detail, struct buffer *out)
{
    struct error write_failure = state_write_failure(state);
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
    for (size_t i = 0; i < LENGTH_OF(counted_problems); i++) {
        uint64_t count = meter_read(state, counted_problems[i].meter);

        if (count > 0) {
            buffer_printf(out, "%s%" PRIu64 " %s", separator(out), count,
                          counted_problems[i].words);
        }
    }
}
