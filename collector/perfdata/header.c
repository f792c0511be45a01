#include "collector/perfdata/header.h"

#include <inttypes.h>

#include "collector/perfdata/features.h"
#include "common/util/buffer.h"

enum {
    SECTION_LIMIT_BYTES = 256 << 20,
    ATTR_SIZE_OFFSET = 16,
    FEATURE_WORDS = FEATURE_BITS / 64
};

struct file_header {
    uint64_t attr_entry_bytes;
    struct file_extent attrs;
    struct file_extent records;
    uint64_t features[FEATURE_WORDS];
};

static bool has_magic(const uint8_t *first, const char *magic)
{
    return memcmp(first, magic, MAGIC_BYTES) == 0;
}

bool header_has_magic(const uint8_t first[MAGIC_BYTES])
{
    return has_magic(first, "PERFILE2") || has_magic(first, "2ELIFREP") ||
           has_magic(first, "PERFFILE");
}

static struct file_extent take_section(struct cursor *cursor)
{
    struct file_extent section = {.part = PART_MAIN, .offset = cursor_u64(cursor)};

    section.size = cursor_u64(cursor);
    return section;
}

static bool lies_in_file(const struct recording *recording, struct file_extent section)
{
    return add_saturating(section.offset, section.size) <= recording->main.size;
}

static bool load_section(const struct recording *recording, struct file_extent section,
                         const char *what, struct buffer *bytes, struct cursor *cursor,
                         struct error *error)
{
    if (section.size > 0 && !lies_in_file(recording, section)) {
        return failure(error, "offset %" PRIu64 ": the file ends before the end of %s",
                       section.offset, what);
    }
    if (section.size > SECTION_LIMIT_BYTES) {
        return failure(error, "offset %" PRIu64 ": %s is larger than the limit of %d bytes",
                       section.offset, what, SECTION_LIMIT_BYTES);
    }
    buffer_truncate(bytes, 0);
    uint8_t *room = buffer_extend(bytes, section.size);
    if (!room) {
        return failure_memory(error);
    }
    *cursor = recording_cursor(recording, room, section.size);
    return input_read(&recording->main, section.offset, room, section.size, error);
}

static void take_feature_bits(struct cursor *cursor, uint64_t features[FEATURE_WORDS])
{
    const uint64_t always_there = UINT64_C(1) << FEATURE_HOSTNAME;

    for (size_t i = 0; i < FEATURE_WORDS; i++) {
        features[i] = cursor_u64(cursor);
    }
    /* A 32-bit big-endian writer has the halves of each word the other way round. */
    bool halves_swapped = !(features[0] & always_there) && (features[0] >> 32 & always_there);
    for (size_t i = 0; cursor->big_endian && halves_swapped && i < FEATURE_WORDS; i++) {
        features[i] = features[i] << 32 | features[i] >> 32;
    }
}

static bool read_fixed_part(struct recording *recording, struct file_header *header,
                            struct error *error)
{
    uint8_t bytes[FILE_HEADER_BYTES] = {0};
    size_t size = min_u64(sizeof(bytes), recording->main.size);

    if (!input_read(&recording->main, 0, bytes, size, error)) {
        return false;
    }
    if (!header_has_magic(bytes)) {
        return failure(error, "offset 0: %s",
                       size ? "not a perf recording: it lacks the PERFILE2 magic"
                            : "the file is empty");
    }
    /* The magic from before 2012 reads the same in both byte orders; the header's size does not. */
    recording->big_endian =
        has_magic(bytes, "2ELIFREP") || (has_magic(bytes, "PERFFILE") && bytes[MAGIC_BYTES] == 0);
    struct cursor cursor = recording_cursor(recording, bytes, size);
    cursor_skip(&cursor, MAGIC_BYTES);
    uint64_t header_bytes = cursor_u64(&cursor);

    recording->is_pipe = header_bytes == PIPE_HEADER_BYTES;
    if (recording->is_pipe) {
        return true;
    }
    if (!cursor.overrun && header_bytes != FEATURELESS_HEADER_BYTES &&
        header_bytes < FILE_HEADER_BYTES) {
        return failure(error, "offset %d: no perf writes a header of %" PRIu64 " bytes",
                       MAGIC_BYTES, header_bytes);
    }
    header->attr_entry_bytes = cursor_u64(&cursor);
    header->attrs = take_section(&cursor);
    header->records = take_section(&cursor);
    cursor_skip(&cursor, SECTION_BYTES); /* event types, long obsolete */
    if (header_bytes != FEATURELESS_HEADER_BYTES) {
        take_feature_bits(&cursor, header->features);
    }
    return !cursor.overrun || failure(error, "offset %zu: the file ends inside its header", size);
}

/* `id_budget` keeps many attrs from each claiming the whole file as their ids. */
static bool read_attr(struct recording *recording, struct cursor entry, uint64_t offset,
                      uint64_t *id_budget, struct error *error)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};
    struct event_table *table = &recording->events;
    struct event event = event_parse_attr(&entry);
    struct file_extent ids_section = take_section(&entry);
    const char *conflict = event_table_conflict(table, &event);
    struct cursor ids;

    if (entry.overrun) {
        return failure(error, "offset %" PRIu64 ": an event's attr does not fit its entry", offset);
    }
    if (conflict) {
        return failure(error, "offset %" PRIu64 ": %s", offset, conflict);
    }
    if (ids_section.size > *id_budget) {
        return failure(error, "offset %" PRIu64 ": the events' ids do not fit the file", offset);
    }
    *id_budget -= ids_section.size;
    return load_section(recording, ids_section, "an event's ids", &bytes, &ids, error) &&
           event_table_add(table, event, error) &&
           event_table_add_ids(table, table->events.count - 1, ids, error);
}

static bool read_attrs(struct recording *recording, const struct file_header *header,
                       struct error *error)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};
    uint64_t id_budget = recording->main.size;
    struct cursor attrs;

    if (header->attr_entry_bytes == 0 || header->attrs.size < header->attr_entry_bytes) {
        return failure(error, "offset %d: the header lists no events", ATTR_SIZE_OFFSET);
    }
    if (!load_section(recording, header->attrs, "the list of events", &bytes, &attrs, error)) {
        return false;
    }
    while (cursor_left(&attrs) >= header->attr_entry_bytes) {
        uint64_t offset = header->attrs.offset + attrs.position;

        if (!read_attr(recording, cursor_slice(&attrs, header->attr_entry_bytes), offset,
                       &id_budget, error)) {
            return false;
        }
    }
    return true;
}

static bool read_feature(struct recording *recording, unsigned feature, struct file_extent section,
                         struct error *error)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};
    struct cursor payload;

    if (section.size > 0 && !lies_in_file(recording, section)) {
        recording_note_damage(recording, PART_MAIN, recording->main.size,
                              "the file is cut short in the sections that describe its machine");
        return true;
    }
    return !feature_is_used(feature) ||
           (load_section(recording, section, "a feature section", &bytes, &payload, error) &&
            feature_read(recording, feature, payload, section, error));
}

static bool read_features(struct recording *recording, const struct file_header *header,
                          struct error *error)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};
    struct file_extent index = {.offset = header->records.offset + header->records.size};
    struct cursor sections;

    for (size_t i = 0; i < FEATURE_WORDS; i++) {
        index.size += SECTION_BYTES * (uint64_t)__builtin_popcountll(header->features[i]);
    }
    if (!lies_in_file(recording, index)) {
        recording_note_damage(
            recording, PART_MAIN, recording->main.size,
            "the file is cut short before the sections that describe its machine");
        return true;
    }
    if (!load_section(recording, index, "the index of features", &bytes, &sections, error)) {
        return false;
    }
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if ((header->features[feature / 64] >> feature % 64 & 1) &&
            !read_feature(recording, feature, take_section(&sections), error)) {
            return false;
        }
    }
    return true;
}

static struct file_extent rest_of_file(const struct recording *recording, uint64_t offset)
{
    offset = min_u64(offset, recording->main.size);
    return (struct file_extent){.offset = offset, .size = recording->main.size - offset};
}

bool header_read(struct recording *recording, struct file_extent *records, struct error *error)
{
    struct file_header header = {0};

    if (!read_fixed_part(recording, &header, error)) {
        return false;
    }
    if (recording->is_pipe) {
        *records = rest_of_file(recording, PIPE_HEADER_BYTES);
        return true;
    }
    if (!read_attrs(recording, &header, error)) {
        return false;
    }
    if (header.records.size > 0 && lies_in_file(recording, header.records)) {
        *records = header.records;
        return read_features(recording, &header, error);
    }
    *records = rest_of_file(recording, header.records.offset);
    recording_note_damage(recording, PART_MAIN, recording->main.size, "%s",
                          header.records.size
                              ? "the file is cut short before the end of its records"
                              : "the recording was never finished; perf record was killed, or is "
                                "still running");
    return true;
}
