#include "collector/perfdata/side_band.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "collector/perfdata/features.h"
#include "collector/perfdata/names.h"
#include "collector/perfdata/text_field.h"

enum {
    UPDATE_OF_NAME = 2
};

/* The functions below read a body, whose overrun they leave set. False: out of memory. */

static void take_file_identity(struct record *record, struct recorded_map *map)
{
    struct cursor *body = &record->body;

    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        map->build_id.size = cursor_u8(body);
        cursor_skip(body, 3);
        cursor_copy(body, map->build_id.bytes, sizeof(map->build_id.bytes));
    } else {
        map->device = (uint64_t)cursor_u32(body) << 32;
        map->device |= cursor_u32(body);
        map->inode = cursor_u64(body);
        map->inode_generation = cursor_u64(body);
    }
}

static bool read_map(struct recording *recording, struct record *record, struct moment moment)
{
    struct cursor *body = &record->body;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct recorded_map map = {.in_kernel = mode == PERF_RECORD_MISC_KERNEL};

    map.pid = (int32_t)cursor_u32(body);
    cursor_skip(body, sizeof(uint32_t)); /* tid */
    map.start = cursor_u64(body);
    map.length = cursor_u64(body);
    map.file_offset = cursor_u64(body);
    if (record->type == PERF_RECORD_MMAP2) {
        take_file_identity(record, &map);
        uint32_t protection = cursor_u32(body);
        uint32_t flags = cursor_u32(body);

        map.executable = map.in_kernel || (protection & PROT_EXEC);
        map.writable = protection & PROT_WRITE;
        map.shared = flags & MAP_SHARED;
        map.huge_pages = flags & MAP_HUGETLB;
    } else {
        map.executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
        map.writable = !map.executable;
    }
    map.path = text_field_terminated(body);

    bool in_guest = mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
    return body->overrun || in_guest || machine_builder_add_map(recording->builder, moment, &map);
}

static bool read_comm(struct recording *recording, struct record *record, struct moment moment)
{
    struct recorded_comm comm = {.exec = record->misc & PERF_RECORD_MISC_COMM_EXEC};

    comm.pid = (int32_t)cursor_u32(&record->body);
    comm.tid = (int32_t)cursor_u32(&record->body);
    comm.name = text_field_terminated(&record->body);
    return record->body.overrun || machine_builder_add_comm(recording->builder, moment, &comm);
}

static bool read_fork(struct recording *recording, struct record *record, struct moment moment)
{
    struct recorded_fork fork = {.synthesized = record->misc & PERF_RECORD_MISC_FORK_EXEC};

    fork.pid = (int32_t)cursor_u32(&record->body);
    fork.parent_pid = (int32_t)cursor_u32(&record->body);
    fork.tid = (int32_t)cursor_u32(&record->body);
    fork.parent_tid = (int32_t)cursor_u32(&record->body);
    return record->body.overrun || machine_builder_add_fork(recording->builder, moment, &fork);
}

static bool read_kernel_symbol(struct recording *recording, struct cursor *body,
                               struct moment moment)
{
    struct recorded_kernel_symbol symbol = {.start = cursor_u64(body)};

    symbol.length = cursor_u32(body);
    cursor_skip(body, sizeof(uint16_t)); /* its kind */
    symbol.removed = cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    symbol.name = text_field_terminated(body);
    return body->overrun || machine_builder_add_kernel_symbol(recording->builder, moment, &symbol);
}

/* The kernel never uses an id again, so it does not matter when the record came. */
static bool read_cgroup(struct recording *recording, struct cursor *body)
{
    uint64_t id = cursor_u64(body);
    struct recorded_text path = text_field_terminated(body);

    if (body->overrun || id == 0) {
        return true;
    }
    struct recorded_cgroup *row = row_set_upsert(&recording->cgroups, &id);
    return row &&
           string_pool_add_bytes(&recording->cgroup_paths, path.text, path.length, &row->path);
}

static void read_lost_samples(struct event *event, struct record *record)
{
    uint64_t *sum =
        record->misc & MISC_LOST_TO_BPF ? &event->filtered_samples : &event->lost_samples;

    *sum = add_saturating(*sum, cursor_u64(&record->body));
}

static bool read_deferred_chain(struct recording *recording, struct record *record, int32_t tid)
{
    struct cursor *body = &record->body;
    struct deferred_chain chain = {.tid = (uint32_t)tid, .part = record->place.part};

    chain.cookie = cursor_u64(body);
    chain.depth = cursor_u64(body);
    chain.offset = record->place.offset + RECORD_HEADER_BYTES + body->position;
    if (!cursor_items(body, chain.depth, sizeof(uint64_t))) {
        return true;
    }
    struct deferred_chain *row = row_set_upsert(&recording->deferred_chains, &chain);
    if (row) {
        *row = chain;
    }
    return row;
}

static bool read_switch(struct trace_data *trace, struct record *record,
                        struct record_origin origin)
{
    cursor_skip(&record->body, sizeof(uint32_t)); /* pid */
    int32_t next_tid = (int32_t)cursor_u32(&record->body);

    return record->body.overrun || !(record->misc & PERF_RECORD_MISC_SWITCH_OUT) ||
           trace_data_add_switch(trace, origin.cpu, origin.time_ns, next_tid);
}

static bool read_kernel_record(struct recording *recording, struct trace_data *trace,
                               struct record *record)
{
    struct record_origin origin = event_read_trailer(&recording->events, record->body);
    struct moment moment = {.time_ns = origin.time_ns, .position = record->position};

    trace->latest_ns = max_u64(trace->latest_ns, origin.time_ns);
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return read_map(recording, record, moment);
    case PERF_RECORD_COMM:
        return read_comm(recording, record, moment);
    case PERF_RECORD_FORK:
        return read_fork(recording, record, moment);
    case PERF_RECORD_KSYMBOL:
        return read_kernel_symbol(recording, &record->body, moment);
    case PERF_RECORD_CGROUP:
        return read_cgroup(recording, &record->body);
    case PERF_RECORD_LOST:
        cursor_skip(&record->body, sizeof(uint64_t)); /* id */
        recording->info.lost_records =
            add_saturating(recording->info.lost_records, cursor_u64(&record->body));
        return true;
    case PERF_RECORD_LOST_SAMPLES:
        if (recording->events.events.count > 0) {
            read_lost_samples(&recording->events.events.items[origin.event], record);
        }
        return true;
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return read_switch(trace, record, origin);
    case RECORD_CALLCHAIN_DEFERRED:
        return read_deferred_chain(recording, record, origin.tid);
    default:
        return true;
    }
}

static bool read_event_update(struct recording *recording, struct cursor *body)
{
    struct event_table *table = &recording->events;
    uint64_t kind = cursor_u64(body);
    uint32_t event = event_of_id(table, cursor_u64(body));

    if (body->overrun || kind != UPDATE_OF_NAME || event >= table->events.count) {
        return true;
    }
    table->events.items[event].name = recording_keep_text(recording, text_field_terminated(body));
    return table->events.items[event].name;
}

static bool read_perf_record(struct recording *recording, struct trace_data *trace,
                             struct record *record)
{
    switch (record->type) {
    case RECORD_BUILD_ID:
        return feature_read_build_id(recording, record->misc, &record->body);
    case RECORD_EVENT_UPDATE:
        return read_event_update(recording, &record->body);
    case RECORD_AUXTRACE_INFO:
        return trace_data_read_info(trace, &record->body);
    case RECORD_TIME_CONV:
        trace_data_read_clock(trace, &record->body);
        return true;
    default:
        return true;
    }
}

static bool read_attr(struct recording *recording, struct record *record, struct error *error)
{
    struct event_table *table = &recording->events;
    struct event event = event_parse_attr(&record->body);
    const char *conflict = record->body.overrun ? "an event's attr does not fit its record"
                                                : event_table_conflict(table, &event);

    if (conflict) {
        return failure(error, "offset %" PRIu64 ": %s", record->reported.offset, conflict);
    }
    return event_table_add(table, event, error) &&
           event_table_add_ids(table, table->events.count - 1, record->body, error);
}

bool side_band_read(struct recording *recording, struct trace_data *trace, struct record *record,
                    struct error *error)
{
    /* A file made from a pipe may keep these two, beside a header that says the same. */
    if (record->type == RECORD_ATTR) {
        return !recording->is_pipe || read_attr(recording, record, error);
    }
    if (record->type == RECORD_FEATURE) {
        uint64_t feature = cursor_u64(&record->body);

        return !recording->is_pipe ||
               feature_read(recording, feature, record->body, record->reported, error);
    }
    bool stored = record->type < RECORD_FIRST_OF_PERF ? read_kernel_record(recording, trace, record)
                                                      : read_perf_record(recording, trace, record);
    if (record->body.overrun) {
        recording_note_damage(recording, record->reported.part, record->reported.offset,
                              "a %s record is too short, and was skipped",
                              names_of_record_type(record->type));
    }
    return stored || failure_memory(error);
}
