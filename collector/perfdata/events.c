#include "collector/perfdata/events.h"

enum {
    FIELDS_BEFORE_ID = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
    FIELDS_AFTER_ID = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU,
    TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | FIELDS_AFTER_ID |
                     PERF_SAMPLE_IDENTIFIER,
};

static size_t bytes_of_fields(uint64_t fields)
{
    return sizeof(uint64_t) * (size_t)__builtin_popcountll(fields);
}

void event_table_init(struct event_table *table)
{
    memset(table, 0, sizeof(*table));
    table->ids = ROW_SET_OF(struct event_id, event);
}

void event_table_release(struct event_table *table)
{
    free(table->events.items);
    row_set_release(&table->ids);
}

/* A big-endian compiler fills bit-fields from the top of each byte. */
static uint64_t read_flags(struct cursor *attr)
{
    struct cursor bytes = cursor_slice(attr, sizeof(uint64_t));

    bytes.big_endian = false;
    uint64_t stored = cursor_u64(&bytes);
    if (!attr->big_endian) {
        return stored;
    }
    uint64_t flags = 0;
    for (unsigned bit = 0; bit < 64; bit++) {
        flags |= (stored >> (bit ^ 7) & 1) << bit;
    }
    /* That also reversed the one field of two bits. */
    uint64_t precise = flags >> ATTR_PRECISE_IP & 3;
    return precise == 1 || precise == 2 ? flags ^ UINT64_C(3) << ATTR_PRECISE_IP : flags;
}

struct event event_parse_attr(struct cursor *cursor)
{
    struct cursor peek = *cursor;
    struct event event = {.type = cursor_u32(&peek)};
    uint32_t size = cursor_u32(&peek);

    /* Fields past the end of an old attr read as zero, and a new one's excess is left unread. */
    struct cursor attr = cursor_slice(cursor, size ? size : PERF_ATTR_SIZE_VER0);
    cursor->overrun |= attr.size < PERF_ATTR_SIZE_VER0;
    cursor_skip(&attr, offsetof(struct perf_event_attr, config));
    event.config = cursor_u64(&attr);
    event.period = cursor_u64(&attr);
    event.sample_type = cursor_u64(&attr);
    event.read_format = cursor_u64(&attr);
    event.flags = read_flags(&attr);
    cursor_skip(&attr, sizeof(uint32_t)); /* wakeup_events */
    event.breakpoint_type = cursor_u32(&attr);
    event.config1 = cursor_u64(&attr);
    cursor_skip(&attr, sizeof(uint64_t)); /* config2 */
    event.branch_sample_type = cursor_u64(&attr);
    event.user_register_mask = cursor_u64(&attr);
    cursor_skip(&attr, sizeof(uint64_t)); /* sample_stack_user and clockid */
    event.interrupt_register_mask = cursor_u64(&attr);
    return event;
}

static size_t sample_id_offset(const struct event *event)
{
    if (event->sample_type & PERF_SAMPLE_IDENTIFIER) {
        return 0;
    }
    return event->sample_type & PERF_SAMPLE_ID
               ? bytes_of_fields(event->sample_type & FIELDS_BEFORE_ID)
               : SIZE_MAX;
}

/* How far before the end of a record the id of its trailer starts; 0 if it has none. */
static size_t trailer_id_distance(const struct event *event)
{
    if (!event_has_flag(event, ATTR_SAMPLE_ID_ALL) || sample_id_offset(event) == SIZE_MAX) {
        return 0;
    }
    bool is_last = event->sample_type & PERF_SAMPLE_IDENTIFIER;
    return sizeof(uint64_t) + (is_last ? 0 : bytes_of_fields(event->sample_type & FIELDS_AFTER_ID));
}

const char *event_table_conflict(const struct event_table *table, const struct event *event)
{
    if (table->events.count == 0) {
        return NULL;
    }
    if (table->events.count == EVENT_LIMIT) {
        return "there are more than 65536 events";
    }
    if (sample_id_offset(event) != table->sample_id_offset ||
        trailer_id_distance(event) != trailer_id_distance(&table->events.items[0])) {
        return "the events disagree on where a record's id lies";
    }
    /* With no ids at all, perf gives every sample to the first event, and so do we. */
    return NULL;
}

static void note_like_events(struct event_table *table)
{
    size_t newest = table->events.count - 1;
    struct event *events = table->events.items;

    events[newest].like_events = 0;
    for (size_t i = 0; newest < LIKE_EVENT_LIMIT && events[newest].layout.is_fixed && i <= newest;
         i++) {
        if (events[i].sample_type == events[newest].sample_type) {
            events[i].like_events |= UINT64_C(1) << newest;
            events[newest].like_events |= UINT64_C(1) << i;
        }
    }
}

bool event_table_add(struct event_table *table, struct event event, struct error *error)
{
    event.layout = sample_layout_of(event.sample_type);
    event.leader = table->events.count;
    if (table->events.count == 0) {
        table->sample_id_offset = sample_id_offset(&event);
    }
    if (!ARRAY_PUSH(&table->events, event)) {
        return failure_memory(error);
    }
    note_like_events(table);
    return true;
}

bool event_table_add_ids(struct event_table *table, size_t event, struct cursor ids,
                         struct error *error)
{
    while (cursor_left(&ids) >= sizeof(uint64_t)) {
        struct event_id id = {.id = cursor_u64(&ids), .event = event};

        if (id.id == 0 || row_set_find(&table->ids, &id)) {
            continue;
        }
        if (table->ids.count == EVENT_ID_LIMIT) {
            return failure(error, "there are more than %d event ids", EVENT_ID_LIMIT);
        }
        struct event_id *row = row_set_upsert(&table->ids, &id);
        if (!row) {
            return failure_memory(error);
        }
        *row = id;
        table->cache[id.id % EVENT_ID_CACHE_SLOTS] = id;
    }
    return true;
}

static uint32_t event_of_trailer(const struct event_table *table, struct cursor body)
{
    size_t distance = trailer_id_distance(&table->events.items[0]);

    if (distance == 0 || distance > cursor_left(&body)) {
        return 0;
    }
    cursor_seek(&body, body.size - distance);
    uint32_t event = event_of_id(table, cursor_u64(&body));
    return event == NO_EVENT ? 0 : event;
}

struct record_origin event_read_trailer(const struct event_table *table, struct cursor body)
{
    struct record_origin origin = {.tid = -1, .cpu = UINT32_MAX};

    if (table->events.count == 0) {
        return origin;
    }
    origin.event = event_of_trailer(table, body);
    const struct event *event = &table->events.items[origin.event];
    uint64_t fields = event->sample_type & TRAILER_FIELDS;
    if (!event_has_flag(event, ATTR_SAMPLE_ID_ALL) || bytes_of_fields(fields) > body.size) {
        return origin;
    }
    cursor_seek(&body, body.size - bytes_of_fields(fields));
    if (fields & PERF_SAMPLE_TID) {
        cursor_skip(&body, sizeof(uint32_t));
        origin.tid = (int32_t)cursor_u32(&body);
    }
    if (fields & PERF_SAMPLE_TIME) {
        origin.time_ns = cursor_u64(&body);
    }
    cursor_skip(&body, bytes_of_fields(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
    if (fields & PERF_SAMPLE_CPU) {
        origin.cpu = cursor_u32(&body);
    }
    if (origin.time_ns == UINT64_MAX) {
        origin.time_ns = 0;
    }
    return origin;
}
