/* Writes a profile as columns of packed integers. */
#include "common/profile/chunks.h"
#include "common/profile/codec.h"
#include "common/profile/columns.h"
#include "common/util/file.h"

enum {
    STRING_CHUNK_BYTES = 4 << 20
};

static void pack_message(const ProtobufCMessage *message, struct buffer *payload)
{
    uint8_t *room = buffer_extend(payload, protobuf_c_message_get_packed_size(message));

    if (room) {
        protobuf_c_message_pack(message, room);
    }
}

static bool write_message(struct chunk_writer *writer, uint32_t kind,
                          const ProtobufCMessage *message, struct error *error)
{
    CLEANUP(buffer_release) struct buffer payload = {0};

    pack_message(message, &payload);
    return chunk_write(writer, kind, &payload, NULL, error);
}

static bool write_strings(struct chunk_writer *writer, const struct profile *profile,
                          struct error *error)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    size_t count = string_pool_count(&profile->strings);

    for (string_id id = 1; id <= count; id++) {
        const char *string = profile_text(profile, id);

        buffer_append(&text, string, strlen(string) + 1);
        if (id == count || text.size >= STRING_CHUNK_BYTES) {
            Hitmap__Strings strings = HITMAP__STRINGS__INIT;

            strings.text = (ProtobufCBinaryData){.len = text.size, .data = text.bytes};
            if (!buffer_check(&text, error) ||
                !write_message(writer, CHUNK_STRINGS, &strings.base, error)) {
                return false;
            }
            buffer_truncate(&text, 0);
        }
    }
    return true;
}

/* Where each column ends in a packed Rows message: a tag and a varint, then a run of fields. */
static void find_column_ends(const struct buffer *payload, size_t *ends, size_t count)
{
    struct cursor cursor = cursor_over(payload->bytes, payload->size);

    for (size_t field = 0; field <= count; field++) {
        uint64_t number = 0;
        uint8_t byte = 0x80;

        cursor_skip(&cursor, 1);
        for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
            byte = cursor_u8(&cursor);
            number |= (uint64_t)(byte & 0x7f) << shift;
        }
        if (field > 0) {
            cursor_skip(&cursor, number);
            ends[field - 1] = cursor.position;
        }
    }
}

static bool write_table(struct chunk_writer *writer, const struct profile *profile,
                        enum table_id table, struct buffer *first_payloads, struct error *error)
{
    const struct row_set *rows = &profile->tables[table];

    for (size_t first = 0; first < rows->count; first += CHUNK_ROW_LIMIT) {
        CLEANUP(column_set_release) struct column_set set = {0};
        CLEANUP(buffer_release) struct buffer later_payload = {0};
        struct buffer *payload = first == 0 ? &first_payloads[table] : &later_payload;
        Hitmap__Rows message = HITMAP__ROWS__INIT;
        size_t ends[WIDEST_ROW_WORDS];

        message.count = (uint32_t)min_u64(rows->count - first, CHUNK_ROW_LIMIT);
        if (!columns_from_rows(&set, table, row_set_at(rows, first), message.count)) {
            return failure_memory(error);
        }
        message.columns = set.pointers;
        message.n_columns = set.count;
        pack_message(&message.base, payload);
        find_column_ends(payload, ends, set.count);

        struct chunk_hints hints = {.breaks = ends, .break_count = set.count};
        if (first == 0 && table_is_double(table)) {
            hints.prefix = &first_payloads[table - (TABLE_DOUBLE_LINES - TABLE_LINES)];
        }
        if (!chunk_write(writer, CHUNK_ROWS + table, payload, &hints, error)) {
            return false;
        }
    }
    return true;
}

static bool write_tables(struct chunk_writer *writer, const struct profile *profile,
                         struct error *error)
{
    struct buffer first_payloads[TABLE_COUNT] = {0};
    bool written = true;

    for (enum table_id table = 0; written && table < TABLE_COUNT; table++) {
        written = !profile_has(profile, table) ||
                  write_table(writer, profile, table, first_payloads, error);
    }
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        buffer_release(&first_payloads[table]);
    }
    return written;
}

bool profile_encode(const struct profile *profile, enum compression_effort effort,
                    struct buffer *out, struct error *error)
{
    CLEANUP(chunk_writer_release) struct chunk_writer writer = {0};
    Hitmap__Header header = HITMAP__HEADER__INIT;

    header.dimensions = profile->has.dimensions;
    header.tables = profile->has.tables;
    return chunk_writer_start(&writer, effort, out, error) &&
           write_message(&writer, CHUNK_HEADER, &header.base, error) &&
           write_strings(&writer, profile, error) && write_tables(&writer, profile, error) &&
           chunk_write(&writer, CHUNK_END, &(struct buffer){0}, NULL, error);
}

bool profile_save(const struct profile *profile, const char *path, struct error *error)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};

    return profile_encode(profile, COMPRESS_WELL, &bytes, error) &&
           file_replace(path, bytes.bytes, bytes.size, 0666, error);
}
