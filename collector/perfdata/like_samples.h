/*
 * Samples of one size and one fixed layout that lie back to back, as most of a recording's do. Each
 * is found without waiting for the size of the one before, and needs only two words checked.
 */
#ifndef COLLECTOR_PERFDATA_LIKE_SAMPLES_H
#define COLLECTOR_PERFDATA_LIKE_SAMPLES_H

#include "collector/perfdata/record_header.h"
#include "collector/perfdata/sample_decoder.h"

/* Borrowed from a cursor that has found them to be all there. */
struct like_samples {
    const uint8_t *records;
    size_t record_bytes;
    size_t count;
    uint64_t events; /* a bit for each that owns some */
};

static ALWAYS_INLINE struct record_header like_samples_header(const uint8_t *record,
                                                              bool big_endian)
{
    return record_take_header(
        &(struct cursor){.bytes = record, .size = RECORD_HEADER_BYTES, .big_endian = big_endian});
}

/* The events whose samples may follow the one at the cursor, which is `*size` bytes; or none. */
static ALWAYS_INLINE uint64_t like_samples_events(const struct event_table *table,
                                                  size_t event_count, struct cursor records,
                                                  size_t *size)
{
    struct record_header header = record_take_header(&records);
    struct cursor body = record_take_body(&records, header);

    *size = header.size;
    if (header.type != PERF_RECORD_SAMPLE || records.overrun || header.size % 8 != 0) {
        return 0;
    }
    uint32_t owner = event_of_sample(table, event_count, body);
    const struct event *event = owner == NO_EVENT ? NULL : &table->events.items[owner];
    bool has_id = event_count == 1 || table->sample_id_offset < body.size;
    uint64_t declared =
        event_count < LIKE_EVENT_LIMIT ? (UINT64_C(1) << event_count) - 1 : UINT64_MAX;

    return event && has_id && body.size >= event->layout.fixed_bytes ? event->like_events & declared
                                                                     : 0;
}

/* Consumes at most `most`, and perhaps none. `owners` may be NULL. */
static ALWAYS_INLINE struct like_samples like_samples_take(const struct event_table *table,
                                                           size_t event_count,
                                                           struct cursor *records, size_t most,
                                                           uint32_t *owners)
{
    struct like_samples like = {0};
    uint64_t allowed = like_samples_events(table, event_count, *records, &like.record_bytes);
    struct cursor ahead = *records;
    uint8_t id_offset = event_count == 1 ? FIELD_ABSENT : (uint8_t)table->sample_id_offset;

    if (!allowed || like.record_bytes == 0) {
        return like;
    }
    most = min_u64(most, cursor_left(&ahead) / like.record_bytes);
    like.records = cursor_items(&ahead, most, like.record_bytes);
    for (const uint8_t *record = like.records; like.count < most; record += like.record_bytes) {
        struct record_header header = like_samples_header(record, ahead.big_endian);
        uint64_t id = sample_word(record + RECORD_HEADER_BYTES, id_offset, ahead.big_endian, 0);

        if (header.type != PERF_RECORD_SAMPLE || header.size != like.record_bytes) {
            break;
        }
        uint64_t owner = event_of_id(table, id);
        if (owner >= LIKE_EVENT_LIMIT || !(allowed >> owner & 1)) {
            break;
        }
        if (owners) {
            owners[like.count] = (uint32_t)owner;
        }
        like.events |= UINT64_C(1) << owner;
        like.count++;
    }
    cursor_skip(records, like.count * like.record_bytes);
    return like;
}

#endif
