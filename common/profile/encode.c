/* Writes a profile as columns of packed integers. */
#include "common/profile/chunks.h"
#include "common/profile/codec.h"
#include "common/profile/schema.h"
#include "common/util/array.h"
#include "common/util/file.h"
#include "profile.pb-c.h"

enum {
    STRING_CHUNK_BYTES = 4 << 20,
    /* A column is stored sparse if at most one value in this many is not zero. */
    SPARSE_PARTS = 6,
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
    return chunk_write(writer, kind, &payload, NULL, 0, error);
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

static uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ (difference >> 63 ? UINT64_MAX : 0);
}

static size_t bit_length(uint64_t value)
{
    return value ? (size_t)(64 - __builtin_clzll(value)) : 0;
}

static void make_deltas_if_smaller(Hitmap__Column *column)
{
    size_t plain_bits = 0;
    size_t delta_bits = 0;
    uint64_t previous = 0;

    for (size_t i = 0; i < column->n_values; i++) {
        plain_bits += bit_length(column->values[i]);
        delta_bits += bit_length(zigzag(column->values[i] - previous));
        previous = column->values[i];
    }
    /* Differences of unrelated values are a little shorter, but they compress worse. */
    if (3 * delta_bits >= 2 * plain_bits) {
        return;
    }
    column->has_delta = true;
    column->delta = true;
    for (size_t i = column->n_values; i-- > 0;) {
        column->values[i] = zigzag(column->values[i] - (i ? column->values[i - 1] : 0));
    }
}

static void make_sparse_if_smaller(Hitmap__Column *column)
{
    size_t present = 0;
    uint32_t gap = 0;

    for (size_t i = 0; i < column->n_values; i++) {
        present += column->values[i] != 0;
    }
    if (present * SPARSE_PARTS > column->n_values) {
        return;
    }
    for (size_t i = 0; i < column->n_values; i++) {
        if (column->values[i] == 0) {
            gap++;
            continue;
        }
        column->values[column->n_gaps] = column->values[i];
        column->gaps[column->n_gaps++] = gap;
        gap = 0;
    }
    column->n_values = present;
}

/* The columns of one chunk, and the memory behind them. */
struct column_set {
    Hitmap__Column columns[WIDEST_ROW_WORDS];
    Hitmap__Column *pointers[WIDEST_ROW_WORDS];
    size_t count;
    uint64_t *values;
    uint32_t *gaps;
};

static void column_set_release(struct column_set *set)
{
    free(set->values);
    free(set->gaps);
}

static bool gather_columns(struct column_set *set, const uint64_t *rows, size_t row_count,
                           size_t row_words)
{
    uint64_t any[WIDEST_ROW_WORDS] = {0};

    for (size_t i = 0; i < row_count; i++) {
        for (size_t word = 0; word < row_words; word++) {
            any[word] |= rows[i * row_words + word];
        }
    }
    for (uint32_t word = 0; word < row_words; word++) {
        if (any[word]) {
            hitmap__column__init(&set->columns[set->count]);
            set->columns[set->count++].index = word;
        }
    }
    size_t gap_room = row_count / SPARSE_PARTS;
    set->values = array_new(set->count * row_count, sizeof(*set->values));
    set->gaps = array_new(set->count * gap_room, sizeof(*set->gaps));
    if (!set->values || !set->gaps) {
        return false;
    }
    for (size_t i = 0; i < row_count; i++) {
        for (size_t c = 0; c < set->count; c++) {
            set->values[c * row_count + i] = rows[i * row_words + set->columns[c].index];
        }
    }
    for (size_t c = 0; c < set->count; c++) {
        Hitmap__Column *column = &set->columns[c];

        column->values = set->values + c * row_count;
        column->n_values = row_count;
        column->gaps = set->gaps + c * gap_room;
        make_deltas_if_smaller(column);
        make_sparse_if_smaller(column);
        set->pointers[c] = column;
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

static bool write_rows(struct chunk_writer *writer, enum table_id table, const uint64_t *rows,
                       size_t count, struct error *error)
{
    CLEANUP(column_set_release) struct column_set set = {0};
    CLEANUP(buffer_release) struct buffer payload = {0};
    Hitmap__Rows message = HITMAP__ROWS__INIT;
    size_t ends[WIDEST_ROW_WORDS];

    if (!gather_columns(&set, rows, count, schema_of(table)->row_words)) {
        return failure_memory(error);
    }
    message.count = (uint32_t)count;
    message.columns = set.pointers;
    message.n_columns = set.count;
    pack_message(&message.base, &payload);
    find_column_ends(&payload, ends, set.count);
    return chunk_write(writer, CHUNK_ROWS + table, &payload, ends, set.count, error);
}

bool profile_encode(const struct profile *profile, enum compression_effort effort,
                    struct buffer *out, struct error *error)
{
    CLEANUP(chunk_writer_release) struct chunk_writer writer = {0};
    Hitmap__Header header = HITMAP__HEADER__INIT;

    header.dimensions = profile->has.dimensions;
    header.tables = profile->has.tables;
    if (!chunk_writer_start(&writer, effort, out, error) ||
        !write_message(&writer, CHUNK_HEADER, &header.base, error) ||
        !write_strings(&writer, profile, error)) {
        return false;
    }
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct row_set *rows = &profile->tables[table];
        size_t count = profile_has(profile, table) ? rows->count : 0;

        for (size_t first = 0; first < count; first += CHUNK_ROW_LIMIT) {
            if (!write_rows(&writer, table, row_set_at(rows, first),
                            min_u64(count - first, CHUNK_ROW_LIMIT), error)) {
                return false;
            }
        }
    }
    return chunk_write(&writer, CHUNK_END, &(struct buffer){0}, NULL, 0, error);
}

bool profile_save(const struct profile *profile, const char *path, struct error *error)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};

    return profile_encode(profile, COMPRESS_WELL, &bytes, error) &&
           file_replace(path, bytes.bytes, bytes.size, 0666, error);
}
