#include "collector/collect/recording_rows.h"

#include <assert.h>
#include <linux/perf_event.h>

#include "common/profile/label.h"
#include "common/util/buffer.h"

static bool add_label(struct profile *profile, row_id recording, const char *label,
                      struct error *error)
{
    struct label_row row = {.recording = recording};
    size_t name_length = label_name_length(label);

    assert(label[name_length] == '=');
    if (!string_pool_add_bytes(&profile->strings, label, name_length, &row.name)) {
        return failure_memory(error);
    }
    return profile_add_text(profile, label + name_length + 1, &row.value, error) &&
           profile_add_row(profile, TABLE_LABELS, &row, NULL, error);
}

static bool is_set_again(const string_list *labels, size_t index)
{
    for (size_t later = index + 1; later < labels->count; later++) {
        if (labels_have_same_name(labels->items[index], labels->items[later])) {
            return true;
        }
    }
    return false;
}

bool collect_add_recording(struct profile *profile, const struct recording_row *row,
                           const struct recording_stamp *stamp, row_id *id, struct error *error)
{
    struct recording_row stamped = *row;

    if (stamp && stamp->recorded_at_ns) {
        stamped.start_ns = stamp->recorded_at_ns;
    }
    if ((stamp && stamp->host && !profile_add_text(profile, stamp->host, &stamped.host, error)) ||
        (!stamped.host && !profile_add_text(profile, COLLECT_UNKNOWN_HOST, &stamped.host, error)) ||
        !profile_add_row(profile, TABLE_RECORDINGS, &stamped, id, error)) {
        return false;
    }
    for (size_t i = 0; stamp && i < stamp->labels.count; i++) {
        if (!is_set_again(&stamp->labels, i) &&
            !add_label(profile, *id, stamp->labels.items[i], error)) {
            return false;
        }
    }
    return true;
}

/* A group's members are consecutive, from its leader on. */
static bool add_group_names(const struct recording_info *info, size_t leader,
                            struct profile *profile, struct event_row *row, struct error *error)
{
    CLEANUP(buffer_release) struct buffer members = {0};

    for (size_t i = leader; i < info->event_count && info->events[i].leader == leader; i++) {
        buffer_printf(&members, "%s%s", i > leader ? ", " : "", info->events[i].name);
    }
    return buffer_check(&members, error) &&
           profile_add_text(profile, buffer_text(&members), &row->group, error) &&
           profile_add_text(profile, info->events[leader].group_name, &row->group_name, error);
}

struct event_name_count {
    string_id name;
    uint64_t count;
};

bool recording_rows_add_keys(const struct recording_info *info, struct profile *profile,
                             row_id *events, struct error *error)
{
    CLEANUP(row_set_release) struct row_set names = ROW_SET_OF(struct event_name_count, count);
    struct recording_row recording = {.id_high = info->id_high, .id_low = info->id_low};
    struct event_row group = {0};

    for (size_t i = 0; i < info->event_count; i++) {
        const struct recording_event *event = &info->events[i];

        if (event->leader == i) {
            group = (struct event_row){0};
        }
        if (event->group_name && !add_group_names(info, i, profile, &group, error)) {
            return false;
        }
        struct event_row row = group;
        if (!profile_add_text(profile, event->name, &row.name, error)) {
            return false;
        }
        struct event_name_count *same_name = row_set_upsert(&names, &row.name);
        if (!same_name) {
            return failure_memory(error);
        }
        row.occurrence = same_name->count++;
        row.group_position = row.group ? i - event->leader : 0;
        row.sampler = event->sampler;
        row.position = i;
        row.sample_type = event->sample_type;
        if (!profile_add_row(profile, TABLE_EVENTS, &row, &events[i], error)) {
            return false;
        }
    }
    return profile_add_row(profile, TABLE_RECORDINGS, &recording, NULL, error);
}

bool recording_rows_add_tally(struct profile *profile, const struct recording_tally *tally,
                              struct error *error)
{
    struct tally_row row = {THIS_RECORDING, tally->kind, tally->number, 0, tally->count};

    return !tally->count || !profile_has(profile, TABLE_TALLIES) ||
           (profile_add_text(profile, tally->name, &row.name, error) &&
            profile_add_row(profile, TABLE_TALLIES, &row, NULL, error));
}

static uint64_t flags_of(const struct recording_info *info)
{
    return (info->has_branch_stacks ? RECORDING_BRANCH_STACKS : 0U) |
           (info->damage ? RECORDING_DAMAGED : 0U) |
           (info->spe_tells_snoops ? RECORDING_SPE_SNOOPS : 0U) |
           (info->is_simulated ? RECORDING_SIMULATED : 0U) |
           (info->sample_types & PERF_SAMPLE_CALLCHAIN ? RECORDING_CALL_STACKS : 0U);
}

bool recording_rows_describe(const struct collection *collection, struct profile *profile,
                             const row_id *events, struct error *error)
{
    const struct recording_info *info = collection->info;
    struct recording_row row = {
        .id_high = info->id_high,
        .id_low = info->id_low,
        .cpu_count = info->cpu_count,
        .node_count = info->node_count,
        .line_bytes = info->line_bytes,
        .flags = flags_of(info),
        .lost_records = info->lost_records,
        .first_sample_hash = info->has_times ? info->first_sample_hash : 0,
    };
    CLEANUP(buffer_release) struct buffer note = {0};
    row_id id;

    for (size_t i = 0; i < info->event_count; i++) {
        struct event_row *event = row_set_at(&profile->tables[TABLE_EVENTS], events[i] - 1);

        event->recordings = 1;
        event->lost_samples = info->events[i].lost_samples;
        event->filtered_samples = info->events[i].filtered_samples;
        row.lost_samples = add_saturating(row.lost_samples, event->lost_samples);
    }
    if (info->skipped) {
        buffer_printf(&note, "%s trace data was skipped", info->skipped);
    }
    bool added = buffer_check(&note, error) &&
                 profile_add_text(profile, info->host, &row.host, error) &&
                 profile_add_text(profile, info->arch, &row.arch, error) &&
                 profile_add_text(profile, info->cpu_id, &row.cpu_id, error) &&
                 profile_add_text(profile, info->cpu_description, &row.cpu_description, error) &&
                 profile_add_text(profile, info->os_release, &row.os_release, error) &&
                 profile_add_text(profile, info->damage, &row.problem, error) &&
                 profile_add_text(profile, buffer_text(&note), &row.note, error) &&
                 collect_add_recording(profile, &row, &collection->options->stamp, &id, error);
    for (size_t i = 0; added && i < info->tally_count; i++) {
        added = recording_rows_add_tally(profile, &info->tallies[i], error);
    }
    return added;
}
