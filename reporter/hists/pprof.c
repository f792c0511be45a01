/*
 * pprof's profile.proto, written field by field: it needs only varints and nested messages, and a
 * message per sample would cost protobuf-c several allocations each. A function of ours is one
 * Function and one Location of the same id; an object file is a Mapping.
 */
#define ZLIB_CONST
#include <zlib.h>

#include "common/util/text.h"
#include "reporter/hists/export.h"

/* Field numbers */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING_TABLE = 6,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
    VALUE_TYPE_TYPE = 1,
    VALUE_TYPE_UNIT = 2,
    SAMPLE_LOCATION_ID = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_STRING = 2,
    ANY_ID = 1,
    MAPPING_FILENAME = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_MAPPING_ID = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,
    LINE_FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
};

enum {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2,
    GZIP_WINDOW_BITS = 15 + 16,
    DEFLATE_MEMORY_LEVEL = 8,
    DEFLATE_STEP_BYTES = 1 << 16,
};

struct pprof_writer {
    const struct report_context *context;
    struct buffer profile;
    struct buffer message;
    struct buffer part; /* of the message */
    struct string_pool strings;
    struct row_set functions; /* ours; the position plus one is pprof's id */
    struct row_set mappings;  /* by path, likewise */
};

static void put_varint(struct buffer *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7) {
        buffer_append_le(out, (number & 0x7f) | 0x80, 1);
    }
    buffer_append_le(out, number, 1);
}

static void put_number(struct buffer *out, unsigned field, uint64_t number)
{
    put_varint(out, field << 3 | WIRE_VARINT);
    put_varint(out, number);
}

/* Moves the bytes into a field, and leaves them empty for the next. */
static void put_bytes(struct buffer *out, unsigned field, struct buffer *bytes)
{
    put_varint(out, field << 3 | WIRE_BYTES);
    put_varint(out, bytes->size);
    buffer_append(out, buffer_text(bytes), bytes->size);
    out->failed |= bytes->failed;
    buffer_truncate(bytes, 0);
}

static string_id string_number(struct pprof_writer *writer, const char *text)
{
    string_id id = 0;

    writer->profile.failed |= !string_pool_add(&writer->strings, text, &id);
    return id;
}

static string_id part_as_string(struct pprof_writer *writer)
{
    string_id id = string_number(writer, buffer_text(&writer->part));

    writer->profile.failed |= writer->part.failed;
    buffer_truncate(&writer->part, 0);
    return id;
}

static uint64_t number_in(struct pprof_writer *writer, struct row_set *set, uint64_t key)
{
    const void *row = row_set_upsert(set, &key);

    writer->profile.failed |= !row;
    return row ? row_set_index_of(set, row) + 1 : 0;
}

static string_id put_sample_type(struct pprof_writer *writer, row_id event, const char *suffix,
                                 const char *unit)
{
    buffer_printf(&writer->part, "%s%s", event_groups_event_name(writer->context->profile, event),
                  suffix);
    string_id name = part_as_string(writer);

    put_number(&writer->message, VALUE_TYPE_TYPE, name);
    put_number(&writer->message, VALUE_TYPE_UNIT, string_number(writer, unit));
    put_bytes(&writer->profile, PROFILE_SAMPLE_TYPE, &writer->message);
    return name;
}

static void put_sample_types(struct pprof_writer *writer)
{
    const struct report_context *context = writer->context;

    for (size_t i = 0; i < context->events.members.count; i++) {
        row_id event = context->events.members.items[i];
        const struct event_row *row = profile_row(context->profile, TABLE_EVENTS, event);
        bool is_time = row->sampler == SAMPLER_TIMER && !context->options->memory;

        (void)put_sample_type(writer, event, "_samples", "count");
        string_id cost = put_sample_type(writer, event, context->options->memory ? "_weight" : "",
                                         is_time ? "nanoseconds" : "count");
        if (i == 0) {
            put_number(&writer->profile, PROFILE_DEFAULT_SAMPLE_TYPE, cost);
        }
    }
}

static void put_label(struct pprof_writer *writer, const char *key, string_id value)
{
    if (value) {
        put_number(&writer->part, LABEL_KEY, string_number(writer, key));
        put_number(&writer->part, LABEL_STRING,
                   string_number(writer, profile_text(writer->context->profile, value)));
        put_bytes(&writer->message, SAMPLE_LABEL, &writer->part);
    }
}

static uint64_t clamp_to_signed(uint128 number)
{
    return number > INT64_MAX ? INT64_MAX : (uint64_t)number;
}

static void put_sample(struct pprof_writer *writer, const struct hist_row *hist,
                       const struct stack *stack)
{
    const struct report_context *context = writer->context;
    const struct recording_row *recording =
        profile_row(context->profile, TABLE_RECORDINGS, hist->recording);

    for (size_t i = 0; i < stack->depth; i++) {
        put_varint(&writer->part, number_in(writer, &writer->functions, stack->functions[i]));
    }
    put_bytes(&writer->message, SAMPLE_LOCATION_ID, &writer->part);
    for (size_t i = 0; i < context->events.members.count; i++) {
        bool own = context->events.members.items[i] == hist->event;

        put_varint(&writer->part, own ? clamp_to_signed(hist->samples) : 0);
        put_varint(&writer->part, own ? clamp_to_signed(hists_cost_of(context->options, hist)) : 0);
    }
    put_bytes(&writer->message, SAMPLE_VALUE, &writer->part);
    put_label(writer, "comm", hist->comm);
    put_label(writer, "host", recording->host);
    put_bytes(&writer->profile, PROFILE_SAMPLE, &writer->message);
}

static void put_function(struct pprof_writer *writer, uint64_t id, row_id function)
{
    const struct function_row *row =
        profile_row(writer->context->profile, TABLE_FUNCTIONS, function);
    string_id file = row->path ? row->path : row->object;

    export_append_frame_name(&writer->part, writer->context->profile, function);
    put_number(&writer->message, ANY_ID, id);
    put_number(&writer->message, FUNCTION_NAME, part_as_string(writer));
    put_bytes(&writer->profile, PROFILE_FUNCTION, &writer->message);

    put_number(&writer->message, ANY_ID, id);
    put_number(&writer->message, LOCATION_MAPPING_ID,
               file ? number_in(writer, &writer->mappings, file) : 0);
    put_number(&writer->message, LOCATION_ADDRESS, row->name ? row->start : row->address);
    put_number(&writer->part, LINE_FUNCTION_ID, id);
    put_bytes(&writer->message, LOCATION_LINE, &writer->part);
    put_bytes(&writer->profile, PROFILE_LOCATION, &writer->message);
}

static void put_dictionaries(struct pprof_writer *writer)
{
    for (size_t i = 0; i < writer->functions.count; i++) {
        put_function(writer, i + 1, writer->functions.words[i]);
    }
    for (size_t i = 0; i < writer->mappings.count; i++) {
        const char *path = profile_text(writer->context->profile, writer->mappings.words[i]);

        put_number(&writer->message, ANY_ID, i + 1);
        put_number(&writer->message, MAPPING_FILENAME, string_number(writer, path));
        /* So that pprof does not name addresses from whatever local file has that path. */
        put_number(&writer->message, MAPPING_HAS_FUNCTIONS, true);
        put_bytes(&writer->profile, PROFILE_MAPPING, &writer->message);
    }
    for (string_id id = 0; id <= string_pool_count(&writer->strings); id++) {
        text_append_printable(&writer->message, string_pool_text(&writer->strings, id));
        put_bytes(&writer->profile, PROFILE_STRING_TABLE, &writer->message);
    }
}

static bool gzip(const struct buffer *plain, struct buffer *out, struct error *error)
{
    z_stream stream = {.next_in = plain->bytes, .avail_in = (uInt)plain->size};
    int status = Z_OK;

    if (plain->size > INT32_MAX) {
        return failure(error, "the profile is over 2 GiB, which pprof cannot read; filter it");
    }
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     DEFLATE_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        return failure_memory(error);
    }
    while (status == Z_OK && (stream.next_out = buffer_extend(out, DEFLATE_STEP_BYTES))) {
        stream.avail_out = DEFLATE_STEP_BYTES;
        status = deflate(&stream, Z_FINISH);
        buffer_truncate(out, out->size - stream.avail_out);
    }
    (void)deflateEnd(&stream);
    return status == Z_STREAM_END || failure_memory(error);
}

static void writer_release(struct pprof_writer *writer)
{
    buffer_release(&writer->profile);
    buffer_release(&writer->message);
    buffer_release(&writer->part);
    string_pool_release(&writer->strings);
    row_set_release(&writer->functions);
    row_set_release(&writer->mappings);
}

bool export_pprof(const struct report_context *context, struct buffer *out, struct error *error)
{
    struct pprof_writer writer CLEANUP(writer_release) = {
        .context = context,
        .functions = row_set_empty(1, 1),
        .mappings = row_set_empty(1, 1),
    };
    struct stack stack;

    put_sample_types(&writer);
    for (size_t member = 0; member < context->events.members.count; member++) {
        size_t count;
        const struct hist_row *hists = profile_rows_of(
            context->profile, TABLE_HISTS, context->events.members.items[member], &count);

        for (size_t i = 0; i < count; i++) {
            if (export_stack_of(context, &hists[i], &stack)) {
                put_sample(&writer, &hists[i], &stack);
            }
        }
    }
    put_dictionaries(&writer);
    return buffer_check(&writer.profile, error) && gzip(&writer.profile, out, error);
}
