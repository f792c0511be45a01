/*
 * Writes a profile as columns of packed integers.
 *
 * A hitmap of format 1 takes whatever it does not know for damage, and may meet any file after a
 * rollback. So later columns go in a field that it ignores, and later tables in the last chunk,
 * which it does not open. Where its rows would differ from ours, it gets a summary of its own.
 */
#include "common/profile/chunks.h"
#include "common/profile/codec.h"
#include "common/profile/columns.h"
#include "common/profile/summary_chunks.h"
#include "common/util/file.h"

enum {
    STRING_CHUNK_BYTES = 4 << 20,
    FIRST_SKIPPING_FORMAT = 2, /* its readers add up rows that differ only in what they skip */
    FIRST_FORMAT_WITH_PARTS = 4,
    FIRST_FORMAT_WITH_SUMMARY_PREFIXES = 4,
};

struct encoder {
    const struct profile *profile;
    enum compression_effort effort;
    uint32_t required_format;
    bool is_summary;
    struct summary_chunks summary; /* those that came before this profile */
    const struct service_list *services;
    struct buffer first_payloads[TABLE_COUNT];
};

static void encoder_release(struct encoder *encoder)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        buffer_release(&encoder->first_payloads[table]);
    }
    summary_chunks_release(&encoder->summary);
}

static void pack_message(const ProtobufCMessage *message, struct buffer *payload)
{
    uint8_t *room = buffer_extend(payload, protobuf_c_message_get_packed_size(message));

    if (room) {
        protobuf_c_message_pack(message, room);
    }
}

static bool write_chunk(struct encoder *encoder, struct chunk_writer *writer, uint32_t kind,
                        const struct buffer *payload, struct chunk_hints hints, struct error *error)
{
    const struct summary_chunk *counterpart = summary_chunks_match(&encoder->summary, kind);

    return (!counterpart ||
            summary_chunks_unpack(&encoder->summary, counterpart, &hints.prefix, error)) &&
           chunk_write(writer, kind, payload, &hints, error);
}

static bool write_message(struct encoder *encoder, struct chunk_writer *writer, uint32_t kind,
                          const ProtobufCMessage *message, struct error *error)
{
    CLEANUP(buffer_release) struct buffer payload = {0};

    pack_message(message, &payload);
    return write_chunk(encoder, writer, kind, &payload, (struct chunk_hints){0}, error);
}

static bool write_header(struct encoder *encoder, struct chunk_writer *writer, struct error *error)
{
    const struct profile_needs *has = &encoder->profile->has;
    struct profile_needs format_1 = schema_known_in(1);
    Hitmap__Header header = HITMAP__HEADER__INIT;
    CLEANUP(arena_release) struct arena arena = {0};

    header.n_services = encoder->services->services.count;
    header.services = service_list_pack(encoder->services, &arena);
    if (!header.services) {
        return failure_memory(error);
    }
    header.dimensions = has->dimensions & format_1.dimensions;
    header.tables = has->tables & format_1.tables;
    header.format = PROFILE_FORMAT;
    header.has_format = true;
    header.later_dimensions = has->dimensions & ~format_1.dimensions;
    header.has_later_dimensions = header.later_dimensions != 0;
    header.later_tables = has->tables & ~format_1.tables;
    header.has_later_tables = header.later_tables != 0;
    header.is_summary = encoder->is_summary;
    header.has_is_summary = encoder->is_summary;
    return write_message(encoder, writer, CHUNK_HEADER, &header.base, error);
}

static bool write_strings(struct encoder *encoder, struct chunk_writer *writer, struct error *error)
{
    const struct profile *profile = encoder->profile;
    CLEANUP(buffer_release) struct buffer text = {0};
    size_t count = string_pool_count(&profile->strings);

    for (string_id id = 1; id <= count; id++) {
        const char *string = profile_text(profile, id);

        buffer_append(&text, string, strlen(string) + 1);
        if (id == count || text.size >= STRING_CHUNK_BYTES) {
            Hitmap__Strings strings = HITMAP__STRINGS__INIT;

            strings.text = (ProtobufCBinaryData){.len = text.size, .data = text.bytes};
            if (!buffer_check(&text, error) ||
                !write_message(encoder, writer, CHUNK_STRINGS, &strings.base, error)) {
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

static bool write_table(struct encoder *encoder, struct chunk_writer *writer, enum table_id table,
                        struct error *error)
{
    const struct row_set *rows = &encoder->profile->tables[table];
    enum table_id twin = schema_of(table)->single_twin;

    for (size_t first = 0; first < rows->count; first += CHUNK_ROW_LIMIT) {
        CLEANUP(column_set_release) struct column_set set = {0};
        CLEANUP(buffer_release) struct buffer later_payload = {0};
        struct buffer *payload = first == 0 ? &encoder->first_payloads[table] : &later_payload;
        size_t ends[WIDEST_ROW_WORDS];

        if (!columns_from_rows(&set, table, profile_schema(encoder->profile, table),
                               row_set_at(rows, first),
                               min_u64(rows->count - first, CHUNK_ROW_LIMIT))) {
            return failure_memory(error);
        }
        pack_message(&set.message.base, payload);
        find_column_ends(payload, ends, set.count);

        struct chunk_hints hints = {ends, set.count, NULL};
        if (first == 0 && twin) {
            hints.prefix = &encoder->first_payloads[twin];
        }
        if (!write_chunk(encoder, writer, CHUNK_ROWS + table, payload, hints, error)) {
            return false;
        }
    }
    return true;
}

static bool write_tables(struct encoder *encoder, struct chunk_writer *writer, uint64_t tables,
                         struct error *error)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (tables & TABLE_BIT(table) && !write_table(encoder, writer, table, error)) {
            return false;
        }
    }
    return true;
}

/* Leaves `out` empty if they have no rows. */
static bool write_later_tables(struct encoder *encoder, uint64_t tables, struct buffer *out,
                               struct error *error)
{
    CLEANUP(chunk_writer_release) struct chunk_writer writer = {0};
    size_t rows = 0;

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        rows += tables & TABLE_BIT(table) ? profile_count(encoder->profile, table) : 0;
    }
    return rows == 0 ||
           (chunk_writer_start(&writer, encoder->required_format, encoder->effort, out, error) &&
            write_tables(encoder, &writer, tables, error) && chunk_write_end(&writer, NULL, error));
}

/* All but the last chunk. */
static bool write_format_1_chunks(struct encoder *encoder, struct chunk_writer *writer,
                                  struct buffer *out, struct error *error)
{
    uint64_t tables = encoder->profile->has.tables & schema_known_in(1).tables;

    return chunk_writer_start(writer, encoder->required_format, encoder->effort, out, error) &&
           write_header(encoder, writer, error) && write_strings(encoder, writer, error) &&
           write_tables(encoder, writer, tables, error);
}

static bool write_file(struct encoder *encoder, struct buffer *out, struct error *error)
{
    CLEANUP(chunk_writer_release) struct chunk_writer writer = {0};
    CLEANUP(buffer_release) struct buffer enclosed = {0};
    uint64_t later_tables = encoder->profile->has.tables & ~schema_known_in(1).tables;

    return write_format_1_chunks(encoder, &writer, out, error) &&
           write_later_tables(encoder, later_tables, &enclosed, error) &&
           chunk_write_end(&writer, &enclosed, error);
}

static bool write_after_summary(struct encoder *encoder, struct buffer *out, struct error *error)
{
    AUTO_PROFILE struct profile *summary = NULL;

    if (!profile_reduce(encoder->profile, encoder->profile->has, 1, &summary, error)) {
        return false;
    }
    CLEANUP(encoder_release)
    struct encoder of_summary = {summary, encoder->effort, 1, true, .services = encoder->services};
    CLEANUP(chunk_writer_release) struct chunk_writer writer = {0};
    CLEANUP(chunk_reader_release) struct chunk_reader reader = {0};
    CLEANUP(buffer_release) struct buffer whole = {0};
    size_t start = out->size;

    encoder->required_format = FIRST_FORMAT_WITH_SUMMARY_PREFIXES;
    return write_format_1_chunks(&of_summary, &writer, out, error) &&
           chunk_reader_start(&reader, out->bytes + start, out->size - start, error) &&
           summary_chunks_list(&encoder->summary, &reader, true, error) &&
           write_file(encoder, &whole, error) && chunk_write_end(&writer, &whole, error);
}

/* The oldest format whose readers would not be misled by skipping what came later. */
static uint32_t oldest_safe_format(const struct profile *profile)
{
    uint64_t format = 1;

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct schema *schema = profile_schema(profile, table);

        if (schema->must_understand && profile_count(profile, table) > 0) {
            format = max_u64(format, schema->since_format);
        }
        for (size_t i = 0; i < schema->column_count; i++) {
            const struct column *column = &schema->columns[i];

            if (column->must_understand && column_greatest(column, &profile->tables[table])) {
                format = max_u64(format, column->since_format);
            }
        }
    }
    return (uint32_t)format;
}

/* Whether format 1 knows every enum value of the table, and can tell its rows apart. */
static bool table_suits_format_1(const struct schema *schema, const struct row_set *rows)
{
    size_t key_words = schema->key_words;

    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];

        if (column->since_format) {
            key_words = min_u64(key_words, column->word);
        } else if (column->kind == COLUMN_ENUM && column->format_1_limit < column->limit &&
                   column_greatest(column, rows) >= column->format_1_limit) {
            return false;
        }
    }
    for (size_t i = 1; key_words < schema->key_words && i < rows->count; i++) {
        if (memcmp(row_set_at(rows, i - 1), row_set_at(rows, i), key_words * sizeof(uint64_t)) ==
            0) {
            return false;
        }
    }
    return true;
}

static bool suits_format_1(const struct profile *profile)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct schema *schema = profile_schema(profile, table);

        if (!schema->since_format && !table_suits_format_1(schema, &profile->tables[table])) {
            return false;
        }
    }
    return true;
}

bool profile_encode_for(const struct profile *profile, uint32_t reader_format,
                        enum compression_effort effort, struct buffer *out, struct error *error)
{
    AUTO_SERVICE_LIST struct service_list services = {0};
    CLEANUP(encoder_release)
    struct encoder encoder = {profile, effort, oldest_safe_format(profile), .services = &services};

    if (profile->has.dimensions & DIMENSION_SERVICE &&
        !service_list_add_profile(&services, profile)) {
        return failure_memory(error);
    }
    if (encoder.required_format == 1 && !suits_format_1(profile)) {
        if (reader_format == 1) {
            return write_after_summary(&encoder, out, error);
        }
        encoder.required_format = FIRST_SKIPPING_FORMAT;
    }
    return write_file(&encoder, out, error);
}

bool profile_encode(const struct profile *profile, enum compression_effort effort,
                    struct buffer *out, struct error *error)
{
    return profile_encode_for(profile, 1, effort, out, error);
}

bool profile_encode_before_parts(const struct profile *recordings, const struct service_list *parts,
                                 struct buffer *out, struct error *error)
{
    uint32_t required_format =
        (uint32_t)max_u64(FIRST_FORMAT_WITH_PARTS, oldest_safe_format(recordings));
    CLEANUP(encoder_release)
    struct encoder encoder = {recordings, COMPRESS_FAST, required_format, .services = parts};

    return write_file(&encoder, out, error);
}

bool profile_save(const struct profile *profile, const char *path, struct error *error)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};

    return profile_encode(profile, COMPRESS_WELL, &bytes, error) &&
           file_replace(path, bytes.bytes, bytes.size, 0666, error);
}
