#include "collector/perfdata/describe.h"

#include <elf.h>

#include "collector/perfdata/names.h"
#include "common/util/text.h"

enum {
    USUAL_LINE_BYTES = 64,
    SMALLEST_LINE_BYTES = 16,
    LARGEST_LINE_BYTES = 512
};

bool describe_has_times(const struct event_table *table)
{
    bool any = false;

    for (size_t i = 0; i < table->events.count; i++) {
        const struct event *event = &table->events.items[i];
        bool is_timed = event->sample_type & PERF_SAMPLE_TIME;
        bool has_timed_trailer = is_timed && event_has_flag(event, ATTR_SAMPLE_ID_ALL);

        if ((event->has_samples && !is_timed) ||
            (event_has_flag(event, ATTR_MMAP) && !has_timed_trailer)) {
            return false;
        }
        any |= is_timed;
    }
    return any;
}

uint16_t describe_elf_machine_of(const char *arch)
{
    static const struct {
        const char *prefix;
        uint16_t machine;
    } machines[] = {
        {"x86_64", EM_X86_64}, {"amd64", EM_X86_64}, {"aarch64", EM_AARCH64}, {"arm64", EM_AARCH64},
        {"arm", EM_ARM},       {"i386", EM_386},     {"i486", EM_386},        {"i586", EM_386},
        {"i686", EM_386},      {"ppc64", EM_PPC64},  {"ppc", EM_PPC},         {"s390", EM_S390},
        {"riscv", EM_RISCV},   {"mips", EM_MIPS},    {"sparc64", EM_SPARCV9},
    };

    for (size_t i = 0; i < LENGTH_OF(machines); i++) {
        if (text_starts_with(arch, machines[i].prefix)) {
            return machines[i].machine;
        }
    }
    return EM_NONE;
}

static bool is_line_size(uint32_t bytes)
{
    return bytes >= SMALLEST_LINE_BYTES && bytes <= LARGEST_LINE_BYTES &&
           (bytes & (bytes - 1)) == 0;
}

static uint32_t line_bytes_of(const struct recording *recording)
{
    if (is_line_size(recording->declared_line_bytes)) {
        return recording->declared_line_bytes;
    }
    return is_line_size(recording->cache_line_bytes) ? recording->cache_line_bytes
                                                     : USUAL_LINE_BYTES;
}

/* `perf record -d` asks any event for a data source, but only some have one to give. */
static bool reports_data_source(const struct event *event)
{
    if (!(event->sample_type & PERF_SAMPLE_DATA_SRC)) {
        return false;
    }
    switch (event->type) {
    case PERF_TYPE_SOFTWARE:
    case PERF_TYPE_TRACEPOINT:
    case PERF_TYPE_BREAKPOINT:
        return false;
    case PERF_TYPE_HARDWARE:
    case PERF_TYPE_HW_CACHE:
        return event->sample_type & PERF_SAMPLE_WEIGHT_TYPE;
    default:
        return true;
    }
}

static enum sampler sampler_of(const struct recording *recording, const struct event *event)
{
    if (event->type == PERF_TYPE_SOFTWARE &&
        (event->config == PERF_COUNT_SW_CPU_CLOCK || event->config == PERF_COUNT_SW_TASK_CLOCK)) {
        return strcmp(event->name, KERNEL_TIME_EVENT) == 0 ? SAMPLER_OTHER : SAMPLER_TIMER;
    }
    if (!reports_data_source(event)) {
        return SAMPLER_OTHER;
    }
    if (event->period_scale || recording->info.elf_machine == EM_AARCH64) {
        return SAMPLER_SPE;
    }
    bool is_ibs = (recording->ibs_type && event->type == recording->ibs_type) ||
                  text_starts_with(event->name, "ibs_op") ||
                  text_starts_with(recording->info.cpu_id, "AuthenticAMD");
    return is_ibs ? SAMPLER_IBS : SAMPLER_PEBS;
}

static bool ensure_name(struct recording *recording, struct event *event)
{
    CLEANUP(buffer_release) struct buffer name = {0};

    if (!event->name || !*event->name) {
        names_of_event(event, &name);
        event->name = name.failed ? NULL : arena_strdup(&recording->arena, buffer_text(&name));
    }
    return event->name;
}

static bool describe_events(struct recording *recording)
{
    size_t count = recording->events.events.count;
    struct recording_event *described = arena_alloc(&recording->arena, count, sizeof(*described));

    for (size_t i = 0; described && i < count; i++) {
        struct event *event = &recording->events.events.items[i];

        if (!ensure_name(recording, event)) {
            return false;
        }
        described[i] = (struct recording_event){
            .name = event->name,
            .type = event->type,
            .precise_ip = event_precise_ip(event),
            .config = event->config,
            .sample_type = event->sample_type,
            .user_register_mask = event->user_register_mask,
            .sampler = sampler_of(recording, event),
            .period_scale = max_u64(event->period_scale, 1),
            .leader = event->leader,
            .group_name = event->group_name,
            .lost_samples = event->lost_samples,
            .filtered_samples = event->filtered_samples,
        };
        recording->info.sample_types |= event->sample_type;
        recording->info.has_branch_stacks |=
            (event->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
            !(event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
    }
    recording->info.events = described;
    recording->info.event_count = count;
    return described;
}

static bool describe_tallies(struct recording *recording)
{
    const struct row_set *counts = &recording->record_counts;
    const struct recording_tally discards[] = {
        {TALLY_DISCARDED, 0, "no event has the sample's id", recording->ownerless_samples},
        {TALLY_DISCARDED, 0, "the Arm SPE record is malformed", recording->broken_spe_records},
    };
    struct recording_tally *tallies =
        arena_alloc(&recording->arena, counts->count + LENGTH_OF(discards), sizeof(*tallies));
    size_t count = 0;

    if (!tallies) {
        return false;
    }
    for (; count < counts->count; count++) {
        const struct record_count *row = row_set_at(counts, count);

        tallies[count] = (struct recording_tally){TALLY_RECORD, row->type,
                                                  names_of_record_type(row->type), row->count};
    }
    for (size_t i = 0; i < LENGTH_OF(discards); i++) {
        if (discards[i].count > 0) {
            tallies[count++] = discards[i];
        }
    }
    recording->info.tallies = tallies;
    recording->info.tally_count = count;
    return true;
}

/* By hitmap's mark. Its first release and other simulators only describe the machine so. */
static bool is_simulated(const struct recording_info *info)
{
    return info->is_simulated || strstr(info->cpu_description, "simulated") ||
           strstr(info->os_release, "simulated");
}

bool describe_recording(struct recording *recording)
{
    struct recording_info *info = &recording->info;

    if (info->elf_machine == EM_NONE) {
        info->elf_machine = describe_elf_machine_of(info->arch);
    }
    info->node_count = recording->topology.node_count;
    info->line_bytes = line_bytes_of(recording);
    info->is_simulated = is_simulated(info);
    info->has_wall_clock &= info->has_times;
    return describe_events(recording) && describe_tallies(recording);
}
