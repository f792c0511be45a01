#include "collector/perfdata/features.h"

#include "collector/perfdata/text_field.h"

/* Sets the cursor's overrun if the section is malformed. False when memory runs out. */
typedef bool feature_reader(struct recording *recording, struct cursor *section);

static bool keep_text(struct recording *recording, struct cursor *section, const char **text)
{
    const char *kept = recording_keep_text(recording, text_field_counted(section));

    if (kept) {
        *text = kept;
    }
    return kept;
}

bool feature_read_build_id(struct recording *recording, uint16_t misc, struct cursor *body)
{
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct build_id id;

    cursor_skip(body, sizeof(uint32_t)); /* the pid of a guest machine */
    cursor_copy(body, id.bytes, sizeof(id.bytes));
    uint8_t size = cursor_u8(body);
    id.size = misc & MISC_BUILD_ID_SIZE ? size : BUILD_ID_BYTES;
    cursor_skip(body, 3);

    if (body->overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER) {
        return true;
    }
    return machine_builder_add_build_id(recording->builder, text_field_terminated(body),
                                        mode == PERF_RECORD_MISC_KERNEL, &id);
}

static bool read_build_ids(struct recording *recording, struct cursor *section)
{
    while (cursor_left(section) >= RECORD_HEADER_BYTES && !section->overrun) {
        cursor_skip(section, sizeof(uint32_t));
        uint16_t misc = cursor_u16(section);
        uint64_t size = cursor_u16(section);
        struct cursor body = cursor_slice(section, size - RECORD_HEADER_BYTES);

        if (!feature_read_build_id(recording, misc, &body)) {
            return false;
        }
        section->overrun |= body.overrun;
    }
    return true;
}

static bool read_cpu_count(struct recording *recording, struct cursor *section)
{
    uint32_t available = cursor_u32(section);
    uint32_t online = cursor_u32(section);

    /* Some writers have them the other way round. */
    recording->info.cpu_count = (uint32_t)min_u64(max_u64(available, online), CPU_LIMIT);
    return true;
}

/* Only our own mark matters here, so a section that is malformed is no damage. */
static bool read_command_line(struct recording *recording, struct cursor *section)
{
    struct cursor words = *section;

    recording->info.is_simulated =
        cursor_u32(&words) > 0 &&
        recorded_text_is(text_field_counted(&words), FEATURE_SIMULATED_COMMAND);
    return true;
}

static bool read_event_names(struct recording *recording, struct cursor *section)
{
    struct event_table *table = &recording->events;
    uint32_t count = cursor_u32(section);
    uint32_t attr_bytes = cursor_u32(section);

    for (size_t i = 0; i < count && i < table->events.count && !section->overrun; i++) {
        cursor_skip(section, attr_bytes);
        uint32_t id_count = cursor_u32(section);

        if (!keep_text(recording, section, &table->events.items[i].name)) {
            return false;
        }
        (void)cursor_items(section, id_count, sizeof(uint64_t));
    }
    return true;
}

static bool read_groups(struct recording *recording, struct cursor *section)
{
    struct event_table *table = &recording->events;
    uint64_t first_free = 0;

    for (uint32_t left = cursor_u32(section); left > 0 && !section->overrun; left--) {
        struct recorded_text name = text_field_counted(section);
        uint64_t leader = cursor_u32(section);
        uint64_t end = leader + cursor_u32(section);

        section->overrun |= leader < first_free || end <= leader || end > table->events.count;
        if (section->overrun || table->events.items[leader].leader != leader) {
            break;
        }
        for (size_t member = leader; member < end; member++) {
            table->events.items[member].leader = leader;
            table->events.items[member].group_name = NULL;
        }
        const char *kept =
            recorded_text_is(name, "{anon_group}") ? "" : recording_keep_text(recording, name);
        if (!kept) {
            return false;
        }
        table->events.items[leader].group_name = kept;
        first_free = end;
    }
    return true;
}

static bool read_pmus(struct recording *recording, struct cursor *section)
{
    for (uint32_t left = cursor_u32(section); left > 0 && !section->overrun; left--) {
        uint32_t type = cursor_u32(section);
        struct recorded_text name = text_field_counted(section);

        if (recorded_text_is(name, "ibs_op")) {
            recording->ibs_type = type;
        }
    }
    return true;
}

static bool read_sockets(struct recording *recording, struct cursor *section)
{
    return topology_read_sockets(&recording->topology, section, recording->info.cpu_count);
}

static bool read_nodes(struct recording *recording, struct cursor *section)
{
    return topology_read_nodes(&recording->topology, section);
}

static bool read_memory(struct recording *recording, struct cursor *section)
{
    return topology_read_memory(&recording->topology, section);
}

static bool read_caches(struct recording *recording, struct cursor *section)
{
    if (cursor_u32(section) != 1) { /* a version that we do not know */
        return true;
    }
    for (uint32_t left = cursor_u32(section); left > 0 && !section->overrun; left--) {
        uint32_t level = cursor_u32(section);
        uint32_t line_bytes = cursor_u32(section);

        cursor_skip(section, 2 * sizeof(uint32_t)); /* sets and ways */
        struct recorded_text type = text_field_counted(section);
        (void)text_field_counted(section); /* size */
        (void)text_field_counted(section); /* CPUs */

        if (level == 1 && !recorded_text_is(type, "Instruction") && !recording->cache_line_bytes) {
            recording->cache_line_bytes = line_bytes;
        }
    }
    return true;
}

static bool read_directory_version(struct recording *recording, struct cursor *section)
{
    recording->has_parts = cursor_u64(section) > 0;
    return true;
}

static bool read_clock(struct recording *recording, struct cursor *section)
{
    uint32_t version = cursor_u32(section);

    cursor_skip(section, sizeof(uint32_t)); /* which clock */
    uint64_t wall_ns = cursor_u64(section);
    uint64_t clock_ns = cursor_u64(section);
    if (version == 1 && !section->overrun) {
        recording->info.has_wall_clock = true;
        recording->info.wall_minus_clock_ns = wall_ns - clock_ns;
    }
    return true;
}

static bool read_elf_machine(struct recording *recording, struct cursor *section)
{
    recording->info.elf_machine = (uint16_t)cursor_u32(section);
    return true;
}

static bool read_line_size(struct recording *recording, struct cursor *section)
{
    recording->declared_line_bytes = cursor_u32(section);
    return true;
}

#define ONE_TEXT(member) NULL, offsetof(struct recording_info, member)

static const struct {
    const char *name;
    feature_reader *read; /* NULL: the section is one text */
    size_t text_offset;   /* of its member in struct recording_info */
} features[] = {
    [FEATURE_BUILD_ID] = {"BUILD_ID", .read = read_build_ids},
    [FEATURE_HOSTNAME] = {"HOSTNAME", ONE_TEXT(host)},
    [FEATURE_OSRELEASE] = {"OSRELEASE", ONE_TEXT(os_release)},
    [FEATURE_ARCH] = {"ARCH", ONE_TEXT(arch)},
    [FEATURE_NRCPUS] = {"NRCPUS", .read = read_cpu_count},
    [FEATURE_CPUDESC] = {"CPUDESC", ONE_TEXT(cpu_description)},
    [FEATURE_CPUID] = {"CPUID", ONE_TEXT(cpu_id)},
    [FEATURE_CMDLINE] = {"CMDLINE", .read = read_command_line},
    [FEATURE_EVENT_DESC] = {"EVENT_DESC", .read = read_event_names},
    [FEATURE_CPU_TOPOLOGY] = {"CPU_TOPOLOGY", .read = read_sockets},
    [FEATURE_NUMA_TOPOLOGY] = {"NUMA_TOPOLOGY", .read = read_nodes},
    [FEATURE_PMU_MAPPINGS] = {"PMU_MAPPINGS", .read = read_pmus},
    [FEATURE_GROUP_DESC] = {"GROUP_DESC", .read = read_groups},
    [FEATURE_CACHE] = {"CACHE", .read = read_caches},
    [FEATURE_MEM_TOPOLOGY] = {"MEM_TOPOLOGY", .read = read_memory},
    [FEATURE_DIR_FORMAT] = {"DIR_FORMAT", .read = read_directory_version},
    [FEATURE_CLOCK_DATA] = {"CLOCK_DATA", .read = read_clock},
    [FEATURE_E_MACHINE] = {"E_MACHINE", .read = read_elf_machine},
    [FEATURE_CLN_SIZE] = {"CLN_SIZE", .read = read_line_size},
};

bool feature_is_used(uint64_t feature)
{
    return feature < LENGTH_OF(features) && features[feature].name;
}

bool feature_read(struct recording *recording, uint64_t feature, struct cursor payload,
                  struct file_extent place, struct error *error)
{
    if (!feature_is_used(feature) || cursor_left(&payload) == 0) {
        return true;
    }
    feature_reader *reader = features[feature].read;
    void *text = (char *)&recording->info + features[feature].text_offset;
    if (!(reader ? reader(recording, &payload) : keep_text(recording, &payload, text))) {
        return failure_memory(error);
    }
    if (payload.overrun) {
        recording_note_damage(recording, place.part, place.offset, "the %s section is malformed",
                              features[feature].name);
    }
    return true;
}
