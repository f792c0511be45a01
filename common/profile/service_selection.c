#include "common/profile/service_selection.h"

#include <string.h>
#include <xxhash.h>

#include "common/util/array.h"

static void restate_events(struct profile *profile)
{
    const struct row_set *events = &profile->tables[TABLE_EVENTS];
    const struct service_event_row *parts = profile_rows(profile, TABLE_SERVICE_EVENTS);

    for (size_t i = 0; i < events->count; i++) {
        struct event_row *event = row_set_at(events, i);

        /* Whose the lost samples were is not known. */
        *event = (struct event_row){event->name,           event->occurrence,     event->group,
                                    event->group_name,     event->group_position, event->sampler,
                                    .position = UINT64_MAX};
    }
    for (size_t i = 0; i < profile_count(profile, TABLE_SERVICE_EVENTS); i++) {
        struct event_row *event = row_set_at(events, parts[i].event - 1);

        event->recordings = min_u64(add_saturating(event->recordings, parts[i].recordings),
                                    profile_count(profile, TABLE_RECORDINGS));
        event->position = min_u64(event->position, parts[i].position);
        event->sample_type |= parts[i].sample_type;
        event->samples = add_saturating(event->samples, parts[i].samples);
        event->period = add_saturating(event->period, parts[i].period);
    }
}

static uint64_t scaled(uint64_t number, uint64_t part, uint64_t whole)
{
    return part < whole ? (uint64_t)((uint128)number * part / whole) : number;
}

/* Returns whether it had samples of other services. */
static bool restate_recording(struct profile *profile, row_id id)
{
    struct recording_row *recording = row_set_at(&profile->tables[TABLE_RECORDINGS], id - 1);
    struct service_count_row sum = {0};
    uint64_t digest = recording->digest_low;
    uint64_t cpu_time_ns = 0;
    size_t count;
    const struct service_count_row *parts =
        profile_rows_of(profile, TABLE_SERVICE_COUNTS, id, &count);

    for (size_t i = 0; i < count; i++) {
        const char *name = profile_text(profile, parts[i].service);

        sum.samples = add_saturating(sum.samples, parts[i].samples);
        sum.usable_samples = add_saturating(sum.usable_samples, parts[i].usable_samples);
        c2c_counts_add(&sum.counts, &parts[i].counts, 1);
        digest = XXH3_64bits_withSeed(name, strlen(name), digest);
    }
    if (count == 0 || sum.samples >= recording->samples) {
        return false;
    }
    const struct service_row *services = profile_rows_of(profile, TABLE_SERVICES, id, &count);
    for (size_t i = 0; i < count; i++) {
        cpu_time_ns = add_saturating(cpu_time_ns, services[i].cpu_time_ns);
    }
    bool has_times = !recording->older_format || cpu_time_ns;
    recording->cpu_time_ns =
        has_times ? cpu_time_ns : scaled(recording->cpu_time_ns, sum.samples, recording->samples);
    /* The part of the time that was not seen stays what it was. */
    recording->lost_samples = scaled(recording->lost_samples, sum.samples, recording->samples);
    recording->lost_records = scaled(recording->lost_records, sum.samples, recording->samples);
    recording->usable_samples = min_u64(sum.usable_samples, recording->usable_samples);
    recording->samples = sum.samples;
    recording->counts = sum.counts;
    recording->digest_low = digest;
    return true;
}

/* An older hitmap did not count these two by service, so its recordings keep theirs. */
static bool has_parts(const struct profile *profile, const bool *is_partial, row_id id)
{
    const struct recording_row *recording = profile_row(profile, TABLE_RECORDINGS, id);

    return is_partial[id] && !recording->older_format;
}

static bool restate_tallies(struct profile *profile, const bool *is_partial, struct error *error)
{
    struct row_set *tallies = &profile->tables[TABLE_TALLIES];
    const struct service_tally_row *parts = profile_rows(profile, TABLE_SERVICE_TALLIES);
    size_t kept = 0;

    for (size_t i = 0; i < tallies->count; i++) {
        const struct tally_row *tally = row_set_at(tallies, i);

        if (tally->kind != TALLY_UNUSABLE || !has_parts(profile, is_partial, tally->recording)) {
            *(struct tally_row *)row_set_at(tallies, kept++) = *tally;
        }
    }
    tallies->count = kept;
    row_set_drop_index(tallies);
    for (size_t i = 0; i < profile_count(profile, TABLE_SERVICE_TALLIES); i++) {
        const struct tally_row row = {parts[i].recording, TALLY_UNUSABLE, 0, parts[i].reason,
                                      parts[i].count};

        if (profile_has(profile, TABLE_TALLIES) && has_parts(profile, is_partial, row.recording) &&
            !profile_add_row(profile, TABLE_TALLIES, &row, NULL, error)) {
            return false;
        }
    }
    return true;
}

/* Rows by service are in the order of their binaries, and follow them as the others close up. */
static void restate_binaries(struct profile *profile, const bool *is_partial)
{
    struct row_set *binaries = &profile->tables[TABLE_BINARIES];
    struct row_set *parts = &profile->tables[TABLE_SERVICE_BINARIES];
    size_t kept = 0;

    for (size_t i = 0, next = 0; i < binaries->count; i++) {
        struct binary_row binary = *(struct binary_row *)row_set_at(binaries, i);
        struct service_binary_row sum = {0};

        for (; next < parts->count && *(row_id *)row_set_at(parts, next) == i + 1; next++) {
            struct service_binary_row *part = row_set_at(parts, next);

            sum.binary = part->binary = kept + 1;
            sum.samples = add_saturating(sum.samples, part->samples);
            sum.unsymbolized = add_saturating(sum.unsymbolized, part->unsymbolized);
        }
        bool is_restated = has_parts(profile, is_partial, binary.recording);
        if (is_restated) {
            binary.samples = sum.samples;
            binary.unsymbolized = min_u64(sum.unsymbolized, binary.unsymbolized);
        }
        if (!is_restated || sum.binary) {
            *(struct binary_row *)row_set_at(binaries, kept++) = binary;
        }
    }
    binaries->count = kept;
    row_set_drop_index(binaries);
    row_set_drop_index(parts);
}

bool service_selection_restate(struct profile *profile, struct error *error)
{
    size_t count = profile_count(profile, TABLE_RECORDINGS);
    AUTO_FREE bool *is_partial = array_new(count + 1, sizeof(*is_partial));
    bool any_is_partial = false;

    if (!is_partial) {
        return failure_memory(error);
    }
    restate_events(profile);
    for (row_id id = 1; id <= count; id++) {
        is_partial[id] = restate_recording(profile, id);
        any_is_partial |= is_partial[id];
    }
    if (!any_is_partial) {
        return true;
    }
    restate_binaries(profile, is_partial);
    return restate_tallies(profile, is_partial, error) && profile_finish(profile, error);
}
