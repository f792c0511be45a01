#include "collector/perfdata/scan.h"

#include <inttypes.h>
#include <xxhash.h>
#ifdef __x86_64__
#if __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h> /* the same hashes, with the widest vectors that this CPU has */
#endif
#endif

#include "collector/compression/decompressor.h"
#include "collector/perfdata/chunk_index.h"
#include "collector/perfdata/record_header.h"
#include "collector/perfdata/side_band.h"

enum {
    BLOCK_BYTES = 128 * 1024, /* stays in the L2 cache from the copy to the hash and the walk */
    WINDOW_BYTES = BLOCK_BYTES + UINT16_MAX,
    PLAUSIBLE_TYPE_LIMIT = 1 << 16,
};

/* Records as they arrive: from a file, or out of its compressed records. */
struct record_stream {
    uint8_t *window; /* the start of a record that is not all there yet, then room for a block */
    size_t held;
    uint32_t part;
    uint64_t offset;       /* of the window's start, in that part */
    uint64_t payload_left; /* bytes that follow a record, outside its size */
    bool has_trace_payload;
    size_t trace_buffer; /* which one that payload is */
};

struct record_scan {
    struct recording *recording;
    struct trace_data *trace;
    struct chunk_index index;
    struct sample_runs_ahead ahead; /* in the main file, unless all its bytes must be hashed */
    XXH3_state_t *hash;
    uint64_t position;
    struct record_stream file;
    struct record_stream expanded;
    struct decompressor decompressor;
    struct file_extent carrier; /* the compressed record that was met last */
    bool stopped;               /* the rest of this file holds no records */
};

static bool walk(struct record_scan *scan, struct record_stream *stream, struct error *error);

static struct file_extent reported_place(const struct record_scan *scan, struct file_extent place)
{
    return place.part == PART_SCRATCH ? scan->carrier : place;
}

static void stop(struct record_scan *scan, struct file_extent place, const char *cause)
{
    place = reported_place(scan, place);
    recording_note_damage(scan->recording, place.part, place.offset, "%s", cause);
    scan->stopped = true;
}

static bool count_records(struct recording *recording, uint64_t type, uint64_t count,
                          struct error *error)
{
    struct record_count *row = row_set_upsert(&recording->record_counts, &type);

    if (!row) {
        return failure_memory(error);
    }
    row->count += count;
    return true;
}

/* All compressed records of a file make one zstd stream, and a record may straddle two of them. */
static bool expand(struct record_scan *scan, const struct record *record, struct error *error)
{
    struct record_stream *stream = &scan->expanded;
    struct cursor packed = record->body;
    size_t made;

    if (record->type == RECORD_COMPRESSED2) {
        packed = cursor_slice(&packed, cursor_u64(&packed));
    }
    if (record->place.part == PART_SCRATCH || packed.overrun) {
        stop(scan, record->place, "a compressed record is malformed");
        return true;
    }
    scan->decompressor.compression = COMPRESSION_ZSTD;
    scan->carrier = record->place;
    do {
        uint8_t *room = stream->window + stream->held;

        if (!decompressor_run(&scan->decompressor, &packed, room, BLOCK_BYTES, &made, error)) {
            return false;
        }
        stream->held += made;
        if (!input_append(&scan->recording->scratch, room, made, error) ||
            !walk(scan, stream, error)) {
            return false;
        }
    } while (made > 0 && !scan->stopped);
    if (scan->decompressor.damage) {
        stop(scan, record->place, scan->decompressor.damage);
    }
    return true;
}

static bool begin_payload(struct record_scan *scan, struct record_stream *stream,
                          struct record *record, struct error *error)
{
    struct cursor *body = &record->body;
    struct trace_buffer buffer = {.payload = record->place,
                                  .moment = {scan->trace->latest_ns, record->position}};

    chunk_index_cut(&scan->index);
    stream->has_trace_payload = record->type == RECORD_AUXTRACE;
    if (stream->has_trace_payload) {
        stream->payload_left = cursor_u64(body);
        cursor_skip(body, 2 * sizeof(uint64_t)); /* offset and reference */
        buffer.queue = cursor_u32(body);
        buffer.tid = (int32_t)cursor_u32(body);
        buffer.cpu = cursor_u32(body);
        buffer.payload.offset += record->place.size;
        buffer.payload.size = 0; /* it grows as the bytes turn out to be there */
    } else {
        stream->payload_left = cursor_u32(body);
    }
    if (body->overrun) {
        stop(scan, record->place, "a record of trace data is too short");
        return true;
    }
    if (stream->has_trace_payload) {
        stream->trace_buffer = scan->trace->buffers.count;
        return ARRAY_PUSH(&scan->trace->buffers, buffer) || failure_memory(error);
    }
    return true;
}

static void skip_payload(struct record_scan *scan, struct record_stream *stream,
                         struct cursor *records)
{
    uint64_t size = min_u64(stream->payload_left, cursor_left(records));

    cursor_skip(records, size);
    stream->payload_left -= size;
    scan->position += size;
    if (stream->has_trace_payload) {
        scan->trace->buffers.items[stream->trace_buffer].payload.size += size;
    }
}

static bool take_samples(struct record_scan *scan, struct cursor *records, struct file_extent place,
                         struct error *error)
{
    size_t start = records->position;
    enum sample_check check =
        chunk_index_take_samples(&scan->index, records, place, scan->position);

    scan->position += records->position - start;
    if (check == SAMPLE_TOO_SHORT) {
        place.offset += records->position - start;
        stop(scan, place, "a sample is too short for the fields of its event");
    }
    return check != SAMPLE_OUT_OF_MEMORY || failure_memory(error);
}

static bool take_record(struct record_scan *scan, struct record_stream *stream,
                        struct record *record, struct error *error)
{
    if (!count_records(scan->recording, record->type, 1, error)) {
        return false;
    }
    /* Carriers and the rounds between them take no place, so that a chunk can span many. */
    if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2) {
        return expand(scan, record, error);
    }
    if (record->type != RECORD_FINISHED_ROUND || record->place.part == PART_SCRATCH ||
        scan->decompressor.compression == COMPRESSION_NONE) {
        scan->position += record->place.size;
    }
    if (record->type == RECORD_AUXTRACE || record->type == RECORD_TRACING_DATA) {
        return begin_payload(scan, stream, record, error);
    }
    if (record->type == RECORD_ATTR) {
        chunk_index_cut(&scan->index);
    }
    return side_band_read(scan->recording, scan->trace, record, error);
}

static bool is_plausible(struct record_header header)
{
    bool must_be_aligned = header.type < RECORD_FIRST_OF_PERF || header.type > RECORD_COMPRESSED2;

    return header.type < PLAUSIBLE_TYPE_LIMIT && header.size >= RECORD_HEADER_BYTES &&
           (!must_be_aligned || header.size % 8 == 0);
}

/* `perf record -o - &> FILE` leaves perf's closing words after the last record. */
static bool is_closing_message(const struct record_scan *scan, struct cursor rest)
{
    const uint8_t *text = cursor_bytes(&rest, RECORD_HEADER_BYTES);

    return scan->recording->is_pipe && text && memcmp(text, "[ perf r", RECORD_HEADER_BYTES) == 0;
}

/* Consumes the next record or run of samples, unless it is not all there yet. */
static bool take_next(struct record_scan *scan, struct record_stream *stream,
                      struct cursor *records, struct error *error)
{
    struct cursor rest = *records;
    struct record_header header = record_take_header(&rest);
    struct file_extent place = {stream->part, stream->offset + records->position, header.size};

    if (rest.overrun) {
        return true;
    }
    if (!is_plausible(header)) {
        scan->stopped = is_closing_message(scan, *records);
        if (!scan->stopped) {
            stop(scan, place, "the bytes here are not a record");
        }
        return true;
    }
    struct record record = {
        .type = header.type,
        .misc = header.misc,
        .body = record_take_body(&rest, header),
        .place = place,
        .reported = reported_place(scan, place),
        .position = scan->position,
    };
    if (rest.overrun) {
        return true;
    }
    if (header.type == PERF_RECORD_SAMPLE) {
        return take_samples(scan, records, place, error);
    }
    *records = rest;
    return take_record(scan, stream, &record, error);
}

/* Takes every whole record in the window, and moves what is left to its start. */
static bool walk(struct record_scan *scan, struct record_stream *stream, struct error *error)
{
    struct cursor records = recording_cursor(scan->recording, stream->window, stream->held);
    size_t before;

    do {
        before = records.position;
        if (stream->payload_left > 0) {
            skip_payload(scan, stream, &records);
        } else if (!take_next(scan, stream, &records, error)) {
            return false;
        }
    } while (records.position > before && !scan->stopped);

    stream->offset += records.position;
    stream->held = scan->stopped ? 0 : cursor_left(&records);
    memmove(stream->window, cursor_bytes(&records, stream->held), stream->held);
    return true;
}

/* Passes over the runs that were found ahead, as far as they follow each other. */
static void pass_runs(struct record_scan *scan, uint64_t *offset)
{
    const struct sample_run *run = sample_runs_next(&scan->ahead, *offset);
    bool may_pass = scan->file.held == 0 && scan->file.payload_left == 0 &&
                    scan->ahead.event_count == scan->recording->events.events.count;

    while (may_pass && run && run->offset == *offset &&
           chunk_index_add_run(&scan->index, run, scan->position)) {
        *offset += run->size;
        scan->position += run->size;
        scan->file.offset += run->size;
        run = sample_runs_next(&scan->ahead, *offset);
    }
}

/* A read stops where the next such run starts. */
static size_t block_size_at(struct record_scan *scan, uint64_t offset, uint64_t end)
{
    const struct sample_run *run = sample_runs_next(&scan->ahead, offset + 1);

    return min_u64(BLOCK_BYTES, min_u64(end, run ? run->offset : end) - offset);
}

/* Hashes the bytes from `offset` to `end`, and walks them if they are records. */
static bool read_range(struct record_scan *scan, const struct input *input, uint64_t offset,
                       uint64_t end, bool holds_records, struct error *error)
{
    struct record_stream *stream = &scan->file;

    while (offset < end) {
        uint8_t *room = stream->window + stream->held;
        size_t size = block_size_at(scan, offset, end);

        if (!input_read(input, offset, room, size, error)) {
            return false;
        }
        if (!scan->recording->needs_no_id) {
            (void)XXH3_128bits_update(scan->hash, room, size);
        }
        offset += size;
        if (holds_records && !scan->stopped) {
            stream->held += size;
            if (!walk(scan, stream, error)) {
                return false;
            }
        }
        if (holds_records && !scan->stopped) {
            pass_runs(scan, &offset);
        }
    }
    return true;
}

static void check_end(struct record_scan *scan, const struct record_stream *stream)
{
    struct file_extent place = {.part = stream->part, .offset = stream->offset};

    if (!scan->stopped && (stream->held > 0 || stream->payload_left > 0)) {
        stop(scan, place, "the last record is cut short");
    }
}

static bool scan_file(struct record_scan *scan, const struct input *input,
                      struct file_extent records, struct error *error)
{
    uint64_t end = records.offset + records.size;

    scan->file = (struct record_stream){
        .window = scan->file.window, .part = records.part, .offset = records.offset};
    scan->expanded = (struct record_stream){.window = scan->expanded.window,
                                            .part = PART_SCRATCH,
                                            .offset = scan->recording->scratch.size};
    scan->stopped = false;
    decompressor_release(&scan->decompressor);
    chunk_index_cut(&scan->index);

    if (!read_range(scan, input, 0, records.offset, false, error) ||
        !read_range(scan, input, records.offset, end, true, error)) {
        return false;
    }
    check_end(scan, &scan->file);
    check_end(scan, &scan->expanded);
    return read_range(scan, input, end, input->size, false, error);
}

static bool scan_parts(struct record_scan *scan, struct file_extent records, struct error *error)
{
    CLEANUP(part_reader_close) struct part_reader reader = NO_PART_READER;
    struct recording *recording = scan->recording;

    (void)XXH3_128bits_reset(scan->hash);
    if ((recording->needs_no_id &&
         !sample_runs_find_ahead(recording, records, &scan->ahead, error)) ||
        !scan_file(scan, &recording->main, records, error)) {
        return false;
    }
    scan->ahead.found.count = 0;
    for (uint32_t i = 0; i < recording->part_names.count; i++) {
        uint32_t part = PART_FIRST_IN_FOLDER + i;
        const struct input *input;

        if (!part_reader_select(&reader, recording, part, &input, error) ||
            !scan_file(scan, input, (struct file_extent){.part = part, .size = input->size},
                       error)) {
            return false;
        }
    }
    if (!recording->needs_no_id) {
        XXH128_hash_t id = XXH3_128bits_digest(scan->hash);

        recording->info.id_high = id.high64;
        recording->info.id_low = id.low64;
    }
    return scan->index.sample_records == 0 ||
           count_records(recording, PERF_RECORD_SAMPLE, scan->index.sample_records, error);
}

static void scan_release(struct record_scan *scan)
{
    row_set_release(&scan->index.counters);
    free(scan->ahead.found.items);
    (void)XXH3_freeState(scan->hash);
    free(scan->file.window);
    free(scan->expanded.window);
    decompressor_release(&scan->decompressor);
}

bool scan_recording(struct recording *recording, struct file_extent records,
                    struct trace_data *trace, struct error *error)
{
    struct record_scan scan = {
        .recording = recording,
        .trace = trace,
        .index = {.recording = recording, .counters = counter_values_empty()},
        .hash = XXH3_createState(),
        .position = 1,
        .file = {.window = malloc(WINDOW_BYTES)},
        .expanded = {.window = malloc(WINDOW_BYTES)},
    };

    bool is_ready = scan.hash && scan.file.window && scan.expanded.window;
    bool done = is_ready ? scan_parts(&scan, records, error) : failure_memory(error);
    scan_release(&scan);
    return done;
}
