#include "collector/collect/service_totals.h"

#include "collector/collect/missed_code.h"
#include "collector/collect/recording_rows.h"
#include "common/profile/services.h"

/* Samples that are alike in all that any total depends on. */
struct alike_samples {
    space_id space;
    uint32_t service;
    uint16_t event; /* a recording has at most 65,536 */
    uint8_t obstacle;
    bool is_idle;
    /* These are in the key only where services are kept. */
    uint64_t data_src;
    uint32_t object; /* its index plus one */
    bool has_symbol;
    bool has_address;
    bool has_no_map;
    bool is_usable;
    /* Values */
    uint64_t samples;
    uint64_t period;
};

struct row_set service_totals_empty(const struct worker *worker)
{
    return worker_keeps_services(worker) ? ROW_SET_OF(struct alike_samples, samples)
                                         : ROW_SET_OF(struct alike_samples, data_src);
}

bool service_totals_add(struct row_set *totals, const struct sample_batch *batch,
                        const struct sample_outcome *outcomes, struct error *error)
{
    struct alike_samples keys[ROW_SET_BATCH];
    uint32_t indexes[ROW_SET_BATCH];

    for (size_t i = 0; i < batch->count; i++) {
        const struct sample *sample = batch->samples[i];
        const struct sample_outcome *outcome = &outcomes[i];

        keys[i] = (struct alike_samples){
            .space = outcome->space,
            .service = outcome->service,
            .event = (uint16_t)sample->event,
            .obstacle = (uint8_t)outcome->obstacle,
            .is_idle = sample->pid == 0,
            .data_src = sample->data_src,
            .object = outcome->object ? outcome->object->index + 1 : 0,
            .has_symbol = outcome->has_symbol,
            .has_address = sample->data_address != 0,
            .has_no_map = outcome->has_no_map,
            .is_usable = outcome->is_usable,
        };
    }
    if (!row_set_upsert_batch(totals, keys, totals->row_words, batch->count, indexes)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < batch->count; i++) {
        struct alike_samples *alike = (struct alike_samples *)totals->words + indexes[i];

        alike->samples++;
        alike->period = add_saturating(alike->period, batch->samples[i]->period);
    }
    return true;
}

static enum sampler sampler_of(const struct worker *worker, const struct alike_samples *alike)
{
    return worker->collection->info->events[alike->event].sampler;
}

static bool add_service(struct worker *worker, const struct alike_samples *alike,
                        const struct activity *activity, struct error *error)
{
    uint64_t samples = alike->is_idle ? 0 : alike->samples;
    bool is_serial = activity_is_serial(activity, alike->space);
    bool is_missed = missed_code_counts((enum stall_obstacle)alike->obstacle);
    bool is_timer = sampler_of(worker, alike) == SAMPLER_TIMER;
    const struct service_row row = {
        .recording = THIS_RECORDING,
        .name = alike->service,
        .samples = samples,
        .serial_samples = is_serial ? samples : 0,
        .missed_samples = is_missed && !is_serial ? samples : 0,
        .cpu_time_ns = is_timer ? collection_timer_ns(worker->collection, samples) : 0,
    };

    return profile_add_row(worker->profile, TABLE_SERVICES, &row, NULL, error);
}

static const char *reason_unusable(const struct worker *worker, const struct alike_samples *alike,
                                   const struct c2c_counts *counts)
{
    enum sampler sampler = sampler_of(worker, alike);

    if (counts->load_no_address || counts->store_no_address) {
        return UNUSABLE_NO_ADDRESS;
    }
    if (alike->obstacle) {
        return stall_obstacle_text((enum stall_obstacle)alike->obstacle);
    }
    bool is_of_memory = sampler != SAMPLER_OTHER && sampler != SAMPLER_TIMER;
    return is_of_memory && !alike->is_usable ? UNUSABLE_NO_OPERATION : NULL;
}

static bool add_parts(struct worker *worker, const struct alike_samples *alike,
                      const row_id *binaries, struct error *error)
{
    struct profile *profile = worker->profile;
    struct c2c_counts each = c2c_counts_classify(alike->data_src, alike->has_address);
    const struct service_event_row event = {alike->service, worker->events[alike->event],
                                            .samples = alike->samples, .period = alike->period,
                                            .position = UINT64_MAX};
    const struct service_binary_row binary = {alike->object ? binaries[alike->object - 1] : 0,
                                              alike->service, alike->samples,
                                              alike->has_symbol ? 0 : alike->samples};
    struct service_tally_row tally = {THIS_RECORDING, alike->service, .count = alike->samples};
    struct service_count_row count = {THIS_RECORDING, alike->service, alike->samples,
                                      .usable_samples = alike->is_usable ? alike->samples : 0};

    each.no_map = alike->has_no_map;
    c2c_counts_add(&count.counts, &each, alike->samples);
    return profile_add_text(profile, reason_unusable(worker, alike, &each), &tally.reason, error) &&
           profile_add_row(profile, TABLE_SERVICE_EVENTS, &event, NULL, error) &&
           profile_add_row(profile, TABLE_SERVICE_COUNTS, &count, NULL, error) &&
           (!tally.reason ||
            profile_add_row(profile, TABLE_SERVICE_TALLIES, &tally, NULL, error)) &&
           (!binary.binary ||
            profile_add_row(profile, TABLE_SERVICE_BINARIES, &binary, NULL, error));
}

static bool wants_parts(const struct profile *profile)
{
    return profile->has.dimensions & DIMENSION_SERVICE &&
           (profile->has.tables & SERVICE_TABLES) == SERVICE_TABLES;
}

bool service_totals_add_rows(const struct row_set *totals, struct worker *worker,
                             const struct activity *activity, const row_id *binaries,
                             struct error *error)
{
    for (size_t i = 0; i < totals->count; i++) {
        const struct alike_samples *alike = row_set_at(totals, i);

        if (!add_service(worker, alike, activity, error) ||
            (wants_parts(worker->profile) && !add_parts(worker, alike, binaries, error))) {
            return false;
        }
    }
    return true;
}

bool service_totals_finish(struct profile *profile, struct error *error)
{
    const struct service_count_row *counts = profile_rows(profile, TABLE_SERVICE_COUNTS);
    size_t service_count = profile_count(profile, TABLE_SERVICE_COUNTS);

    for (size_t i = 0; i < service_count; i++) {
        for (row_id event = 1; event <= profile_count(profile, TABLE_EVENTS); event++) {
            struct service_event_row row = service_event_row_of(
                counts[i].service, event, profile_row(profile, TABLE_EVENTS, event));

            row.recordings = 1;
            if (!profile_add_row(profile, TABLE_SERVICE_EVENTS, &row, NULL, error)) {
                return false;
            }
        }
    }
    /* The recording's own totals say it all. */
    if (service_count == 1) {
        row_set_release(&profile->tables[TABLE_SERVICE_COUNTS]);
        row_set_release(&profile->tables[TABLE_SERVICE_TALLIES]);
        row_set_release(&profile->tables[TABLE_SERVICE_BINARIES]);
    }
    return true;
}
