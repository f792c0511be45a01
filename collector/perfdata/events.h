/* The events of a recording: their attrs, and which of them owns a record. */
#ifndef COLLECTOR_PERFDATA_EVENTS_H
#define COLLECTOR_PERFDATA_EVENTS_H

#include "collector/perfdata/format.h"
#include "collector/perfdata/sample_layout.h"
#include "common/util/array.h"
#include "common/util/cursor.h"
#include "common/util/row_set.h"

#define NO_EVENT UINT32_MAX

enum {
    EVENT_LIMIT = 65536,
    EVENT_ID_LIMIT = 1 << 24,
    EVENT_ID_CACHE_SLOTS = 1024,
    LIKE_EVENT_LIMIT = 64, /* the samples of later events are read one by one */
};

struct event {
    /* From its perf_event_attr */
    uint32_t type;
    uint64_t config;
    uint64_t period; /* a frequency, with ATTR_FREQ */
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t flags;
    uint64_t branch_sample_type;
    uint64_t user_register_mask;
    uint64_t interrupt_register_mask;
    uint32_t breakpoint_type;
    uint64_t config1;
    struct sample_layout layout;
    uint64_t like_events; /* if that is fixed, a bit for each event with the same sample_type */
    /* From elsewhere in the recording; text is borrowed from its arena */
    const char *name;
    const char *group_name;
    size_t leader;
    uint64_t lost_samples;
    uint64_t filtered_samples;
    uint64_t period_scale; /* 0 unless we made the event up for Arm SPE */
    bool has_samples;
};

struct event_id {
    uint64_t id;
    uint64_t event;
};

struct event_table {
    ARRAY_OF(struct event) events;
    struct row_set ids;
    /* The kernel hands ids out in sequence, so this nearly always has them all. */
    struct event_id cache[EVENT_ID_CACHE_SLOTS];
    size_t sample_id_offset; /* in a sample's body; SIZE_MAX if samples carry no id */
};

void event_table_init(struct event_table *table);
void event_table_release(struct event_table *table);

/* Consumes a perf_event_attr of any size, or sets the cursor's overrun. */
struct event event_parse_attr(struct cursor *cursor);

/* Appends the event, in a group of its own. */
MUST_CHECK bool event_table_add(struct event_table *table, struct event event, struct error *error);

/* Gives an event the ids that fill the cursor. An id keeps its first owner. */
MUST_CHECK bool event_table_add_ids(struct event_table *table, size_t event, struct cursor ids,
                                    struct error *error);

/* Why the records of this event could not be told from the first one's, or NULL if they can. */
const char *event_table_conflict(const struct event_table *table, const struct event *event);

static inline bool event_has_flag(const struct event *event, enum attr_flag flag)
{
    return event->flags >> flag & 1;
}

static inline uint8_t event_precise_ip(const struct event *event)
{
    return event->flags >> ATTR_PRECISE_IP & 3;
}

/* NO_EVENT if nobody owns it. Id 0 marks what perf synthesized, and means the first event. */
static inline uint32_t event_of_id(const struct event_table *table, uint64_t id)
{
    const struct event_id *known = &table->cache[id % EVENT_ID_CACHE_SLOTS];

    if (__builtin_expect(known->id != id, 0)) {
        if (id == 0) {
            return 0;
        }
        known = row_set_find(&table->ids, &id);
    }
    return known ? (uint32_t)known->event : NO_EVENT;
}

/*
 * The owner of a sample among the first `event_count` events, which are those that had been
 * declared when it was written. NO_EVENT if it has none.
 */
static inline uint32_t event_of_sample(const struct event_table *table, size_t event_count,
                                       struct cursor body)
{
    if (event_count == 1) {
        return 0;
    }
    cursor_skip(&body, table->sample_id_offset);
    uint32_t event = event_of_id(table, cursor_u64(&body));
    return event < event_count ? event : NO_EVENT;
}

/* What the sample_id trailer of a kernel record says. */
struct record_origin {
    uint32_t event; /* the first, if the record does not say */
    uint64_t time_ns;
    int32_t tid;
    uint32_t cpu;
};

/* Reads it from the end of the body. What it lacks is time 0, tid -1 and cpu UINT32_MAX. */
struct record_origin event_read_trailer(const struct event_table *table, struct cursor body);

#endif
