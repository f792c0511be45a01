/*
 * Reads a profile, and checks everything that its users rely on: bounds, references and order.
 *
 * In a file of a newer format, what we do not know is skipped. In any other it is damage.
 */
#include <inttypes.h>

#include "common/profile/chunks.h"
#include "common/profile/codec.h"
#include "common/profile/columns.h"
#include "common/profile/narrow_hists.h"
#include "common/profile/services.h"
#include "common/profile/summary_chunks.h"

enum {
    /* What protobuf-c may allocate for one chunk: twice what the fullest valid one needs. */
    MESSAGE_LIMIT_BYTES = 2 * CHUNK_ROW_LIMIT * WIDEST_ROW_WORDS * 12,
    STRING_OVERHEAD_BYTES = 64,
};

struct profile_decoder {
    struct chunk_reader reader;
    struct summary_chunks summary;
    const struct summary_chunk *counterpart; /* of the current chunk, or NULL */
    struct profile *profile;
    uint64_t stored_tables;
    uint64_t tables_with_rows;
    bool may_have_parts;
    bool may_narrow;
    bool is_newer;      /* than our format */
    bool needs_summing; /* some rows differ only in what we do not know */
    bool is_stored[TABLE_COUNT][WIDEST_ROW_WORDS]; /* by index; the other columns are all zero */
    uint64_t memory_limit;
    uint64_t memory_used;
    size_t message_bytes;
    bool is_out_of_memory;
    ProtobufCAllocator allocator;
    ProtobufCMessage *message;                 /* the current chunk's */
    struct buffer first_payloads[TABLE_COUNT]; /* of the single tables whose twins are wanted */
};

static void *allocate_for_message(void *context, size_t size)
{
    struct profile_decoder *decoder = context;

    decoder->message_bytes += size + 2 * sizeof(void *);
    if (decoder->message_bytes > MESSAGE_LIMIT_BYTES) {
        return NULL;
    }
    void *memory = malloc(size ? size : 1);
    decoder->is_out_of_memory |= !memory;
    return memory;
}

static void free_for_message(void *context, void *pointer)
{
    (void)context;
    free(pointer);
}

static void drop_message(struct profile_decoder *decoder)
{
    if (decoder->message) {
        protobuf_c_message_free_unpacked(decoder->message, &decoder->allocator);
    }
    decoder->message = NULL;
    decoder->message_bytes = 0;
}

static void decoder_release(struct profile_decoder *decoder)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        buffer_release(&decoder->first_payloads[table]);
    }
    drop_message(decoder);
    chunk_reader_release(&decoder->reader);
    summary_chunks_release(&decoder->summary);
    profile_free(decoder->profile);
}

static bool spend_memory(struct profile_decoder *decoder, uint64_t bytes, struct error *error)
{
    decoder->memory_used += bytes;
    return decoder->memory_used <= decoder->memory_limit ||
           failure(error, "the profile unpacks to more than the limit of %" PRIu64 " bytes",
                   decoder->memory_limit);
}

static bool unpack(struct profile_decoder *decoder, const struct buffer *prefix,
                   struct error *error)
{
    /* Charging for the bytes too bounds the work that chunks with no rows can cause. */
    if (decoder->counterpart &&
        !(summary_chunks_unpack(&decoder->summary, decoder->counterpart, &prefix, error) &&
          spend_memory(decoder, prefix->size / 8, error))) {
        return false;
    }
    return spend_memory(decoder, decoder->reader.unpacked_bytes / 8, error) &&
           chunk_unpack(&decoder->reader, prefix, error);
}

/* The current chunk's message, which the decoder owns; or NULL. */
static void *parse(struct profile_decoder *decoder, const ProtobufCMessageDescriptor *descriptor,
                   struct error *error)
{
    const struct buffer *payload = &decoder->reader.payload;

    drop_message(decoder);
    decoder->message =
        protobuf_c_message_unpack(descriptor, &decoder->allocator, payload->size, payload->bytes);
    if (decoder->is_out_of_memory) {
        (void)failure_memory(error);
    } else if (!decoder->message) {
        (void)failure(error, "malformed %s message", descriptor->short_name);
    }
    return decoder->message;
}

static const Hitmap__Header *next_header(struct profile_decoder *decoder, struct error *error)
{
    if (!chunk_next(&decoder->reader, error)) {
        return NULL;
    }
    if (decoder->reader.kind != CHUNK_HEADER) {
        error_set(error, ERROR_FAILED, "the profile has no header");
        return NULL;
    }
    return unpack(decoder, NULL, error) ? parse(decoder, &hitmap__header__descriptor, error) : NULL;
}

static const Hitmap__Header *skip_summary(struct profile_decoder *decoder, struct error *error)
{
    bool is_entered = summary_chunks_list(&decoder->summary, &decoder->reader, false, error) &&
                      chunk_reader_enter(&decoder->reader, error);

    return is_entered ? next_header(decoder, error) : NULL;
}

static bool has_parts(const Hitmap__Header *header)
{
    return header->n_services > 0 && header->services[0]->has_part_bytes;
}

static bool read_header(struct profile_decoder *decoder, uint64_t wanted_tables,
                        struct error *error)
{
    const Hitmap__Header *header = next_header(decoder, error);

    if (header && header->is_summary) {
        header = skip_summary(decoder, error);
    }
    if (!header) {
        return false;
    }
    if (has_parts(header) && !decoder->may_have_parts) {
        return failure(error, "it is the merge of a large fleet, where one recording is expected");
    }
    struct profile_needs known = schema_known_in(header->format);
    struct profile_needs stored = {header->tables | header->later_tables,
                                   header->dimensions | header->later_dimensions};
    bool has_unknown = stored.tables & ~known.tables || stored.dimensions & ~known.dimensions;

    decoder->is_newer = header->format > PROFILE_FORMAT;
    decoder->stored_tables = stored.tables & known.tables;
    if (header->format == 0 || (has_unknown && !decoder->is_newer) ||
        (decoder->stored_tables ^ schema_with_prerequisites(stored.tables, header->format)) &
            ~schema_annotations()) {
        return failure(error, "the header names an impossible set of tables or dimensions");
    }
    decoder->profile = profile_new(stored);
    if (!decoder->profile) {
        return failure_memory(error);
    }
    uint64_t tables = stored.tables & schema_with_prerequisites(wanted_tables, PROFILE_FORMAT);
    if (!(tables & (TABLE_BIT(TABLE_INSTANCES) | TABLE_BIT(TABLE_DOUBLE_INSTANCES)))) {
        tables &= ~TABLE_BIT(TABLE_INSTANCE_ACCESSES);
    }
    decoder->profile->has.tables = tables;
    decoder->tables_with_rows &= tables;
    decoder->profile->newest_format = header->format;
    return !decoder->may_narrow || !narrow_hists_suit(stored.dimensions) ||
           narrow_hists_narrow(decoder->profile, error);
}

static bool read_strings(struct profile_decoder *decoder, struct error *error)
{
    struct string_pool *pool = &decoder->profile->strings;
    Hitmap__Strings *strings =
        unpack(decoder, NULL, error) ? parse(decoder, &hitmap__strings__descriptor, error) : NULL;

    if (!strings) {
        return false;
    }
    struct cursor cursor = cursor_over(strings->text.data, strings->text.len);
    if (cursor.size > 0 && strings->text.data[cursor.size - 1] != '\0') {
        return failure(error, "the last string has no end");
    }
    if (!string_pool_take_block(pool, (char *)TAKE(strings->text.data))) {
        return failure_memory(error);
    }
    const char *previous = string_pool_text(pool, string_pool_count(pool));
    size_t previous_length = strlen(previous);

    while (cursor_left(&cursor)) {
        size_t length;
        const char *text = cursor_until(&cursor, '\0', &length);

        if (!spend_memory(decoder, length + STRING_OVERHEAD_BYTES, error)) {
            return false;
        }
        if (!string_pool_append_in_place(pool, text)) {
            return failure_memory(error);
        }
        if (length > PROFILE_TEXT_LIMIT_BYTES ||
            memcmp(previous, text, min_u64(previous_length, length) + 1) >= 0) {
            return failure(error, "string %zu is too long or out of order",
                           string_pool_count(pool));
        }
        previous = text;
        previous_length = length;
    }
    return true;
}

static bool read_rows(struct profile_decoder *decoder, enum table_id table, struct error *error)
{
    const struct schema *schema = schema_of(table);
    const Hitmap__Rows *message = parse(decoder, &hitmap__rows__descriptor, error);

    if (!message) {
        return false;
    }
    if (message->count > CHUNK_ROW_LIMIT) {
        return failure(error, "%s: a chunk has too many rows", schema->name);
    }
    if (!spend_memory(decoder, message->count * schema->row_words * sizeof(uint64_t), error)) {
        return false;
    }
    if (table == TABLE_HISTS && !columns_suit_narrow_hists(message) &&
        !narrow_hists_widen(decoder->profile, error)) {
        return false;
    }
    uint64_t *rows = row_set_extend(&decoder->profile->tables[table], message->count);
    if (!rows) {
        return failure_memory(error);
    }
    return columns_to_rows(message, profile_schema(decoder->profile, table), decoder->is_newer,
                           rows, decoder->is_stored[table]) ||
           failure(error, "%s: a column does not fit its rows", schema->name);
}

/* The first chunk of a double table is compressed against the first of its single twin. */
static bool read_table_chunk(struct profile_decoder *decoder, enum table_id table, bool is_first,
                             struct error *error)
{
    const struct schema *schema = schema_of(table);
    const struct buffer *payload = &decoder->reader.payload;
    const struct buffer *prefix = NULL;
    bool wanted = decoder->tables_with_rows & TABLE_BIT(table);
    bool is_prefix = is_first && schema->double_twin &&
                     decoder->tables_with_rows & TABLE_BIT(schema->double_twin);

    if (is_first && schema->single_twin) {
        prefix = &decoder->first_payloads[schema->single_twin];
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

static bool read_chunk(struct profile_decoder *decoder, uint32_t previous_kind, struct error *error)
{
    uint32_t kind = decoder->reader.kind;
    uint32_t table = kind - CHUNK_ROWS;
    bool has_rows = table < TABLE_COUNT && decoder->stored_tables & TABLE_BIT(table);
    bool is_skipped = decoder->is_newer && table >= TABLE_COUNT;

    if (kind < previous_kind || !(has_rows || kind == CHUNK_STRINGS || is_skipped)) {
        return failure(error, "unexpected chunk of kind %u", kind);
    }
    decoder->counterpart = summary_chunks_match(&decoder->summary, kind);
    if (kind == CHUNK_STRINGS) {
        return read_strings(decoder, error);
    }
    return is_skipped || read_table_chunk(decoder, table, kind != previous_kind, error);
}

static bool read_chunks(struct profile_decoder *decoder, struct error *error)
{
    struct chunk_reader *reader = &decoder->reader;
    uint32_t previous_kind = CHUNK_STRINGS;

    while (chunk_next(reader, error)) {
        if (reader->kind != CHUNK_END) {
            if (!read_chunk(decoder, previous_kind, error)) {
                return false;
            }
            previous_kind = reader->kind;
        } else if (!chunk_encloses_more(reader)) {
            return true;
        } else if (!chunk_reader_enter(reader, error)) {
            return false;
        }
    }
    return false;
}

/* The values that a cell of each row may have. */
struct cell_bounds {
    const struct column *column;
    size_t word;
    uint64_t least;
    uint64_t greatest;
};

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

static size_t list_bounds(const struct profile *profile, const struct schema *schema,
                          const bool *is_stored, struct cell_bounds *bounds)
{
    size_t count = 0;

    for (const struct column *column = schema->columns;
         column < schema->columns + schema->column_count; column++) {
        uint64_t greatest = greatest_allowed(profile, column);

        for (size_t i = 0; greatest != UINT64_MAX && i < column->word_count; i++) {
            if (column->required || is_stored[column->number - 1 + i]) {
                bounds[count++] =
                    (struct cell_bounds){column, column->word + i, column->required, greatest};
            }
        }
    }
    return count;
}

/* This also rules out cycles. */
static bool frame_follows_caller(const struct profile *profile, row_id id)
{
    const struct frame_row *frame = profile_row(profile, TABLE_FRAMES, id);
    const struct frame_row *caller = profile_row(profile, TABLE_FRAMES, frame->caller);

    if (!frame->caller) {
        return frame->depth == 0;
    }
    return frame->caller < id && frame->depth - 1 == caller->depth;
}

static bool check_table(struct profile_decoder *decoder, enum table_id table, struct error *error)
{
    const struct profile *profile = decoder->profile;
    const struct schema *schema = profile_schema(profile, table);
    const struct row_set *rows = &profile->tables[table];
    struct cell_bounds bounds[WIDEST_ROW_WORDS];
    size_t bound_count = list_bounds(profile, schema, decoder->is_stored[table], bounds);

    for (size_t i = 0; i < rows->count; i++) {
        const uint64_t *row = row_set_at(rows, i);

        for (const struct cell_bounds *cell = bounds; cell < bounds + bound_count; cell++) {
            if (row[cell->word] >= cell->least && row[cell->word] <= cell->greatest) {
                continue;
            }
            if (!decoder->is_newer || cell->column->kind != COLUMN_ENUM) {
                return failure(error, "%s: %s is out of range in row %zu", schema->name,
                               cell->column->name, i + 1);
            }
            decoder->needs_summing = true;
        }
        int order = i > 0 ? schema_compare_keys(schema, row - schema->row_words, row) : -1;
        bool is_repeat = order == 0 && decoder->is_newer && table != TABLE_RECORDINGS;

        decoder->needs_summing |= is_repeat;
        if ((order >= 0 && !is_repeat) ||
            (table == TABLE_FRAMES && !frame_follows_caller(profile, i + 1))) {
            return failure(error, "%s: row %zu is out of order", schema->name, i + 1);
        }
    }
    return true;
}

/* What a recording lacks is stored as against its file, and held as against this profile. */
static void restate_what_recordings_lack(struct profile *profile)
{
    const struct row_set *recordings = &profile->tables[TABLE_RECORDINGS];

    for (size_t i = 0; i < recordings->count; i++) {
        struct recording_row *recording = row_set_at(recordings, i);
        uint64_t format =
            recording->older_format ? recording->older_format : profile->newest_format;

        recording->older_format = format < PROFILE_FORMAT ? format : 0;
    }
    profile_set_tables(profile, profile->has.tables);
}

static bool start_decoder(struct profile_decoder *decoder, const void *bytes, size_t size,
                          struct error *error)
{
    decoder->allocator = (ProtobufCAllocator){allocate_for_message, free_for_message, decoder};
    return chunk_reader_start(&decoder->reader, bytes, size, error);
}

static bool decode(struct profile_decoder *decoder, const void *bytes, size_t size,
                   struct profile_needs needs, struct profile **profile, struct error *error)
{
    bool decoded = start_decoder(decoder, bytes, size, error) &&
                   read_header(decoder, needs.tables, error) && read_chunks(decoder, error);

    for (enum table_id table = 0; decoded && table < TABLE_COUNT; table++) {
        decoded = check_table(decoder, table, error);
    }
    if (!decoded) {
        return failure_within(error, "offset %zu", decoder->reader.offset);
    }
    restate_what_recordings_lack(decoder->profile);
    if (!profile_has(decoder->profile, TABLE_PLACES)) {
        decoder->needs_summing |= schema_has_rows_parted_for_naming(decoder->profile);
        schema_clear_naming_keys(decoder->profile);
    }
    if (!(needs.dimensions & DIMENSION_SERVICE)) {
        services_drop_single_key(decoder->profile);
    }
    struct profile_needs kept = decoder->profile->has;
    uint64_t dropped = kept.dimensions & ~needs.dimensions;
    kept.dimensions &= needs.dimensions;
    if (decoder->needs_summing || profile_has_rows_by(decoder->profile, dropped)) {
        return profile_reduce(decoder->profile, kept, PROFILE_FORMAT, profile, error);
    }
    decoder->profile->has = kept;
    decoder->profile->finished = true;
    *profile = TAKE(decoder->profile);
    return true;
}

bool profile_decode(const void *bytes, size_t size, struct profile_needs needs,
                    uint64_t memory_limit, struct profile **profile, struct error *error)
{
    CLEANUP(decoder_release)
    struct profile_decoder decoder = {.tables_with_rows = ALL_TABLES, .memory_limit = memory_limit};

    return decode(&decoder, bytes, size, needs, profile, error);
}

bool profile_decode_tables(const void *bytes, size_t size, struct profile_needs needs,
                           struct decoding how, struct profile **profile, struct error *error)
{
    CLEANUP(decoder_release)
    struct profile_decoder decoder = {
        .tables_with_rows = how.with_rows,
        .may_have_parts = true,
        .may_narrow = how.is_for_encoding && narrow_hists_suit(needs.dimensions),
        .memory_limit = how.memory_limit,
    };

    return decode(&decoder, bytes, size, needs, profile, error);
}

uint64_t profile_header_bytes(const void *bytes, size_t size)
{
    struct cursor cursor = cursor_over(bytes, size);

    /* The preamble's format, and the chunk's kind and unpacked size. */
    cursor_skip(&cursor, PROFILE_MAGIC_BYTES + 3 * sizeof(uint32_t));
    uint64_t stored_bytes = min_u64(cursor_u32(&cursor), CHUNK_LIMIT_BYTES);
    return cursor.position + stored_bytes + sizeof(uint64_t);
}

bool profile_decode_header(const void *bytes, size_t size, struct profile_header *header,
                           struct error *error)
{
    CLEANUP(decoder_release) struct profile_decoder decoder = {.memory_limit = UINT64_MAX};
    const Hitmap__Header *message =
        start_decoder(&decoder, bytes, size, error) ? next_header(&decoder, error) : NULL;

    if (!message) {
        return failure_within(error, "offset %zu", decoder.reader.offset);
    }
    header->has_services =
        message->n_services > 0 || (message->later_dimensions & DIMENSION_SERVICE &&
                                    message->later_tables & TABLE_BIT(TABLE_SERVICES));
    header->required_format = profile_required_format(bytes, size);
    header->format = message->format;
    header->has_parts = has_parts(message);
    return service_list_unpack(&header->services, message->services, message->n_services) ||
           failure_memory(error);
}

void profile_header_release(struct profile_header *header)
{
    service_list_release(&header->services);
}

uint64_t profile_most_decoded_bytes(const void *bytes, size_t size)
{
    CLEANUP(chunk_reader_release) struct chunk_reader reader = {0};
    struct error ignored;
    uint64_t most_bytes = 0;
    bool reads = chunk_reader_start(&reader, bytes, size, &ignored);

    while (reads && chunk_next(&reader, &ignored)) {
        uint32_t table = reader.kind - CHUNK_ROWS;

        most_bytes += reader.unpacked_bytes;
        if (table < TABLE_COUNT) {
            most_bytes += CHUNK_ROW_LIMIT * schema_of(table)->row_words * sizeof(uint64_t);
        } else if (reader.kind == CHUNK_STRINGS) {
            most_bytes += (uint64_t)reader.unpacked_bytes * STRING_OVERHEAD_BYTES;
        } else if (reader.kind == CHUNK_END && !chunk_encloses_more(&reader)) {
            return most_bytes;
        } else if (reader.kind == CHUNK_END) {
            reads = chunk_reader_enter(&reader, &ignored);
        }
    }
    return UINT64_MAX;
}
