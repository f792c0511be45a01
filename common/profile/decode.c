/* Reads a profile, and checks everything that its users rely on: bounds, references and order. */
#include <inttypes.h>

#include "common/profile/chunks.h"
#include "common/profile/codec.h"
#include "common/profile/columns.h"
#include "common/util/file.h"

enum {
    /* What protobuf-c may allocate for one chunk: twice what the fullest valid one needs. */
    MESSAGE_LIMIT_BYTES = 2 * CHUNK_ROW_LIMIT * WIDEST_ROW_WORDS * 12,
    STRING_OVERHEAD_BYTES = 64,
};

struct decoder {
    struct chunk_reader reader;
    struct profile *profile;
    uint64_t stored_tables;
    uint64_t memory_limit;
    uint64_t memory_used;
    size_t message_bytes;
    ProtobufCAllocator allocator;
    ProtobufCMessage *message;                 /* the current chunk's */
    struct buffer first_payloads[TABLE_COUNT]; /* of the single tables whose twins are wanted */
};

static void *allocate_for_message(void *context, size_t size)
{
    struct decoder *decoder = context;

    decoder->message_bytes += size + 2 * sizeof(void *);
    return decoder->message_bytes <= MESSAGE_LIMIT_BYTES ? malloc(size ? size : 1) : NULL;
}

static void free_for_message(void *context, void *pointer)
{
    (void)context;
    free(pointer);
}

static void drop_message(struct decoder *decoder)
{
    if (decoder->message) {
        protobuf_c_message_free_unpacked(decoder->message, &decoder->allocator);
    }
    decoder->message = NULL;
    decoder->message_bytes = 0;
}

static void decoder_release(struct decoder *decoder)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        buffer_release(&decoder->first_payloads[table]);
    }
    drop_message(decoder);
    chunk_reader_release(&decoder->reader);
    profile_free(decoder->profile);
}

static bool spend_memory(struct decoder *decoder, uint64_t bytes, struct error *error)
{
    decoder->memory_used += bytes;
    return decoder->memory_used <= decoder->memory_limit ||
           failure(error, "the profile unpacks to more than the limit of %" PRIu64 " bytes",
                   decoder->memory_limit);
}

static bool unpack(struct decoder *decoder, const struct buffer *prefix, struct error *error)
{
    /* Charging for the bytes too bounds the work that chunks with no rows can cause. */
    return spend_memory(decoder, decoder->reader.unpacked_bytes / 8, error) &&
           chunk_unpack(&decoder->reader, prefix, error);
}

static bool parse(struct decoder *decoder, const ProtobufCMessageDescriptor *descriptor,
                  struct error *error)
{
    const struct buffer *payload = &decoder->reader.payload;

    drop_message(decoder);

    decoder->message =
        protobuf_c_message_unpack(descriptor, &decoder->allocator, payload->size, payload->bytes);
    return decoder->message || failure(error, "malformed %s message", descriptor->short_name);
}

static bool read_header(struct decoder *decoder, uint64_t wanted_tables, struct error *error)
{
    if (!chunk_next(&decoder->reader, error)) {
        return false;
    }
    if (decoder->reader.kind != CHUNK_HEADER) {
        return failure(error, "the profile has no header");
    }
    if (!unpack(decoder, NULL, error) || !parse(decoder, &hitmap__header__descriptor, error)) {
        return false;
    }
    const Hitmap__Header *header = (const Hitmap__Header *)decoder->message;
    if (header->tables != profile_tables_with_prerequisites(header->tables) ||
        header->dimensions > DIMENSION_ALL) {
        return failure(error, "the header names an impossible set of tables or dimensions");
    }
    decoder->stored_tables = header->tables;
    decoder->profile = profile_new((struct profile_needs){.dimensions = header->dimensions});
    if (!decoder->profile) {
        return failure_memory(error);
    }
    decoder->profile->has.tables =
        header->tables & profile_tables_with_prerequisites(wanted_tables);
    return true;
}

static bool read_strings(struct decoder *decoder, struct error *error)
{
    struct string_pool *pool = &decoder->profile->strings;

    if (!unpack(decoder, NULL, error) || !parse(decoder, &hitmap__strings__descriptor, error)) {
        return false;
    }
    const Hitmap__Strings *strings = (const Hitmap__Strings *)decoder->message;
    struct cursor cursor = cursor_over(strings->text.data, strings->text.len);
    while (cursor_left(&cursor)) {
        string_id previous = string_pool_count(pool);
        string_id id;
        size_t length;
        const char *text = cursor_until(&cursor, '\0', &length);

        if (!spend_memory(decoder, length + STRING_OVERHEAD_BYTES, error)) {
            return false;
        }
        if (!string_pool_add_bytes(pool, text, length, &id)) {
            return failure_memory(error);
        }
        if (length > PROFILE_TEXT_LIMIT_BYTES ||
            strcmp(string_pool_text(pool, previous), string_pool_text(pool, id)) >= 0) {
            return failure(error, "string %" PRIu64 " is too long or out of order", previous + 1);
        }
    }
    return true;
}

static uint64_t greatest_allowed(const struct profile *profile, const struct column *column)
{
    if (column->dimension & ~profile->has.dimensions) {
        return 0;
    }
    if (column->kind == COLUMN_REFERENCE) {
        return profile_count(profile, column->target);
    }
    if (column->kind == COLUMN_STRING) {
        return string_pool_count(&profile->strings);
    }
    return column->limit ? column->limit - 1 : UINT64_MAX;
}

/* With depths in order, this also rules out cycles. */
static bool frame_follows_caller(const struct profile *profile, const struct frame_row *frame)
{
    const struct frame_row *caller = profile_row(profile, TABLE_FRAMES, frame->caller);

    return frame->caller ? frame->depth && frame->depth - 1 == caller->depth : frame->depth == 0;
}

static bool check_rows(const struct profile *profile, enum table_id table, size_t first,
                       struct error *error)
{
    const struct schema *schema = schema_of(table);
    const struct row_set *rows = &profile->tables[table];
    uint64_t greatest[WIDEST_ROW_WORDS];

    for (size_t c = 0; c < schema->column_count; c++) {
        greatest[c] = greatest_allowed(profile, &schema->columns[c]);
    }
    for (size_t i = first; i < rows->count; i++) {
        const uint64_t *row = row_set_at(rows, i);

        for (size_t c = 0; c < schema->column_count; c++) {
            const struct column *column = &schema->columns[c];

            if (row[column->word] > greatest[c] || (column->required && !row[column->word])) {
                return failure(error, "%s: row %zu, column %zu is out of range", schema->name, i,
                               column->word);
            }
        }
        if ((i > 0 && schema_compare_keys(schema, row - schema->row_words, row) >= 0) ||
            (table == TABLE_FRAMES && !frame_follows_caller(profile, row_set_at(rows, i)))) {
            return failure(error, "%s: row %zu is out of order", schema->name, i);
        }
    }
    return true;
}

static bool read_rows(struct decoder *decoder, enum table_id table, struct error *error)
{
    const struct schema *schema = schema_of(table);
    struct row_set *set = &decoder->profile->tables[table];
    size_t first = set->count;

    if (!parse(decoder, &hitmap__rows__descriptor, error)) {
        return false;
    }
    const Hitmap__Rows *message = (const Hitmap__Rows *)decoder->message;
    if (message->count > CHUNK_ROW_LIMIT || message->n_columns > schema->row_words) {
        return failure(error, "%s: a chunk has too many rows or columns", schema->name);
    }
    if (!spend_memory(decoder, message->count * schema->row_words * sizeof(uint64_t), error)) {
        return false;
    }
    uint64_t *rows = row_set_append(set, message->count);
    if (!rows) {
        return failure_memory(error);
    }
    if (!columns_to_rows(message, rows, schema->row_words)) {
        return failure(error, "%s: a column does not fit its rows", schema->name);
    }
    return check_rows(decoder->profile, table, first, error);
}

/* The first chunk of a double table is compressed against the first of its single twin. */
static bool read_table_chunk(struct decoder *decoder, enum table_id table, bool is_first,
                             struct error *error)
{
    const struct buffer *payload = &decoder->reader.payload;
    const struct buffer *prefix = NULL;
    bool wanted = profile_has(decoder->profile, table);
    bool is_prefix = is_first && table >= TABLE_LINES && table <= TABLE_INSTANCES &&
                     profile_has(decoder->profile, table_for_span(table, SPAN_DOUBLE));

    if (is_first && table_is_double(table)) {
        prefix = &decoder->first_payloads[table - (TABLE_DOUBLE_LINES - TABLE_LINES)];
    }
    if ((wanted || is_prefix) && !unpack(decoder, prefix, error)) {
        return false;
    }
    if (is_prefix) {
        buffer_append(&decoder->first_payloads[table], payload->bytes, payload->size);
    }
    return buffer_check(&decoder->first_payloads[table], error) &&
           (!wanted || read_rows(decoder, table, error));
}

static bool read_chunks(struct decoder *decoder, struct error *error)
{
    struct chunk_reader *reader = &decoder->reader;

    for (uint32_t previous = CHUNK_STRINGS; chunk_next(reader, error); previous = reader->kind) {
        uint32_t table = reader->kind - CHUNK_ROWS;
        bool has_rows = table < TABLE_COUNT && decoder->stored_tables & TABLE_BIT(table);

        if (reader->kind == CHUNK_END) {
            return !cursor_left(&reader->file) || failure(error, "bytes follow the profile's end");
        }
        if (reader->kind < previous || !(has_rows || reader->kind == CHUNK_STRINGS)) {
            return failure(error, "unexpected chunk of kind %u", reader->kind);
        }
        if (!has_rows && !read_strings(decoder, error)) {
            return false;
        }
        if (has_rows && !read_table_chunk(decoder, table, reader->kind != previous, error)) {
            return false;
        }
    }
    return false;
}

static bool drop_dimensions(const struct profile *wide, uint64_t kept, struct profile **profile,
                            struct error *error)
{
    AUTO_PROFILE struct profile *narrow =
        profile_new((struct profile_needs){wide->has.tables, kept});

    if (!narrow) {
        return failure_memory(error);
    }
    if (!profile_merge(narrow, wide, error) || !profile_finish(narrow, error)) {
        return false;
    }
    *profile = TAKE(narrow);
    return true;
}

bool profile_decode(const void *bytes, size_t size, struct profile_needs needs,
                    uint64_t memory_limit, struct profile **profile, struct error *error)
{
    CLEANUP(decoder_release) struct decoder decoder = {.memory_limit = memory_limit};

    decoder.allocator = (ProtobufCAllocator){allocate_for_message, free_for_message, &decoder};
    if (!chunk_reader_start(&decoder.reader, bytes, size, error) ||
        !read_header(&decoder, needs.tables, error) || !read_chunks(&decoder, error)) {
        return failure_within(error, "offset %zu", decoder.reader.offset);
    }
    uint64_t kept = decoder.profile->has.dimensions & needs.dimensions;
    if (kept != decoder.profile->has.dimensions && profile_count(decoder.profile, TABLE_HISTS)) {
        return drop_dimensions(decoder.profile, kept, profile, error);
    }
    decoder.profile->has.dimensions = kept;
    decoder.profile->finished = true;
    *profile = TAKE(decoder.profile);
    return true;
}

bool profile_load(const char *path, struct profile_needs needs, struct profile **profile,
                  struct error *error)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};

    if (!file_read(path, PROFILE_FILE_LIMIT_BYTES, &bytes, error)) {
        return false;
    }
    return profile_decode(bytes.bytes, bytes.size, needs, PROFILE_MEMORY_LIMIT_BYTES, profile,
                          error) ||
           failure_within(error, "%s", path);
}
