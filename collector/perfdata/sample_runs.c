#include "collector/perfdata/sample_runs.h"

#include "collector/perfdata/like_samples.h"
#include "common/util/buffer.h"
#include "common/util/parallel.h"

enum {
    SEGMENT_BYTES = 2 << 20, /* one job's */
    BLOCK_BYTES = 128 << 10, /* holds the largest record, and stays in the L2 cache */
    /* The walk reads a run itself if a chunk ends in it, or if that costs less than a new read. */
    LONG_RUN_BYTES = 32 << 10,
    SHORTEST_RUN_BYTES = 2 << 10,
};

/* The event whose sample is at the cursor and is consumed, or NO_EVENT. */
static ALWAYS_INLINE uint32_t take_one(const struct event_table *table, struct cursor *records)
{
    struct record_header header = record_take_header(records);
    struct cursor body = record_take_body(records, header);

    if (header.type != PERF_RECORD_SAMPLE || records->overrun || header.size % 8 != 0) {
        return NO_EVENT;
    }
    uint32_t owner = event_of_sample(table, table->events.count, body);
    const struct event *event = owner < LIKE_EVENT_LIMIT ? &table->events.items[owner] : NULL;

    return event && !event_reads_counters(event) &&
                   sample_decoder_is_whole(event, sample_body_of(body))
               ? owner
               : NO_EVENT;
}

static ALWAYS_INLINE struct sample_run take_run(const struct event_table *table,
                                                struct cursor records, size_t room, bool big_endian)
{
    struct sample_run run = {0};

    records.big_endian = big_endian;
    while (run.size < room) {
        uint32_t owner = take_one(table, &records);

        if (owner == NO_EVENT) {
            break;
        }
        run.events |= UINT64_C(1) << owner;
        run.count++;
        if (table->events.items[owner].like_events && records.position < room) {
            struct cursor ahead = records;
            struct cursor within =
                cursor_slice(&ahead, min_u64(room - records.position, cursor_left(&records)));
            struct like_samples like =
                like_samples_take(table, table->events.count, &within, SIZE_MAX, NULL);

            cursor_skip(&records, within.position);
            run.events |= like.events;
            run.count += like.count;
        }
        run.size = records.position;
    }
    return run;
}

struct sample_run sample_run_take(const struct event_table *table, struct cursor *records,
                                  size_t room)
{
    struct cursor all = *records;
    struct cursor rest = cursor_slice(&all, cursor_left(&all));
    struct sample_run run = records->big_endian ? take_run(table, rest, room, true)
                                                : take_run(table, rest, room, false);

    cursor_skip(records, run.size);
    return run;
}

struct run_search {
    const struct recording *recording;
    struct file_extent records;
    struct sample_runs_ahead *of_segments;
};

static bool is_worth_keeping(const struct sample_runs_ahead *ahead, struct sample_run run)
{
    const struct sample_run *last =
        ahead->found.count ? &ahead->found.items[ahead->found.count - 1] : NULL;

    return run.size >= SHORTEST_RUN_BYTES || (last && last->offset + last->size == run.offset);
}

/* Whether a sample may start at the cursor, and end beyond it. */
static bool is_cut_sample(struct cursor block)
{
    struct record_header header = record_take_header(&block);

    return block.overrun || (header.type == PERF_RECORD_SAMPLE &&
                             header.size > cursor_left(&block) + RECORD_HEADER_BYTES);
}

/* Tries each word of its first `room` bytes. The next block is to start where this one stops. */
static bool search_block(const struct event_table *table, struct cursor *block, uint64_t offset,
                         size_t room, struct sample_runs_ahead *ahead)
{
    while (block->position < room && !is_cut_sample(*block)) {
        uint64_t start = offset + block->position;
        struct sample_run run =
            sample_run_take(table, block, min_u64(room - block->position, LONG_RUN_BYTES));

        run.offset = start;
        if (run.count == 0) {
            cursor_skip(block, sizeof(uint64_t));
        } else if (is_worth_keeping(ahead, run) && !ARRAY_PUSH(&ahead->found, run)) {
            return false;
        }
    }
    return true;
}

/* Gives up at a block with no run, as in a compressed recording. */
static bool search_segment(void *context, size_t worker, size_t segment, struct error *error)
{
    const struct run_search *search = context;
    const struct recording *recording = search->recording;
    struct sample_runs_ahead *ahead = &search->of_segments[segment];
    uint64_t records_end = search->records.offset + search->records.size;
    uint64_t offset = search->records.offset + segment * SEGMENT_BYTES;
    uint64_t end = min_u64(offset + SEGMENT_BYTES, records_end);
    CLEANUP(buffer_release) struct buffer room = {0};
    uint8_t *bytes = buffer_extend(&room, BLOCK_BYTES);

    (void)worker;
    if (!bytes) {
        return failure_memory(error);
    }
    while (offset < end) {
        struct cursor block =
            recording_cursor(recording, bytes, min_u64(BLOCK_BYTES, records_end - offset));
        size_t known = ahead->found.count;

        if (!input_read(&recording->main, offset, bytes, block.size, error)) {
            return false;
        }
        if (!search_block(&recording->events, &block, offset, end - offset, ahead)) {
            return failure_memory(error);
        }
        offset = ahead->found.count > known ? offset + block.position : end;
    }
    return true;
}

bool sample_runs_find_ahead(const struct recording *recording, struct file_extent records,
                            struct sample_runs_ahead *ahead, struct error *error)
{
    size_t segment_count = (records.size + SEGMENT_BYTES - 1) / SEGMENT_BYTES;

    ahead->event_count = recording->events.events.count;
    if (recording->thread_count < 2 || segment_count < 2 || ahead->event_count == 0) {
        return true;
    }
    AUTO_FREE struct sample_runs_ahead *of_segments =
        array_new(segment_count, sizeof(*of_segments));
    struct run_search search = {recording, records, of_segments};
    if (!of_segments) {
        return failure_memory(error);
    }
    bool searched =
        parallel_run(recording->thread_count, segment_count, search_segment, &search, error);
    for (size_t i = 0; i < segment_count; i++) {
        for (size_t j = 0; searched && j < of_segments[i].found.count; j++) {
            searched =
                ARRAY_PUSH(&ahead->found, of_segments[i].found.items[j]) || failure_memory(error);
        }
        free(of_segments[i].found.items);
    }
    return searched;
}

const struct sample_run *sample_runs_next(struct sample_runs_ahead *ahead, uint64_t offset)
{
    while (ahead->passed < ahead->found.count &&
           ahead->found.items[ahead->passed].offset < offset) {
        ahead->passed++;
    }
    return ahead->passed < ahead->found.count ? &ahead->found.items[ahead->passed] : NULL;
}
