#include "collector/perfdata/chunk_index.h"

#include <xxhash.h>

#include "collector/perfdata/record_header.h"
#include "collector/perfdata/sample_decoder.h"

/* The last chunk, if a sample at this place belongs to it. */
static struct chunk *open_chunk_for(const struct chunk_index *index, struct file_extent place,
                                    uint64_t position)
{
    if (!index->is_open) {
        return NULL;
    }
    struct chunk *last = &index->recording->chunks.items[index->recording->chunks.count - 1];
    uint64_t distance = place.offset - last->extent.offset;

    /* Without times, a sample's position must follow from its offset in the chunk. */
    bool belongs = last->extent.part == place.part && distance < RECORDING_CHUNK_BYTES &&
                   position - last->position == distance;
    return belongs ? last : NULL;
}

/* That, or else a new one. NULL when memory runs out. */
static struct chunk *chunk_for(struct chunk_index *index, struct file_extent place,
                               uint64_t position)
{
    struct recording *recording = index->recording;
    struct chunk *open = open_chunk_for(index, place, position);
    struct chunk fresh = {
        .extent = {.part = place.part, .offset = place.offset},
        .position = position,
        .event_count = (uint32_t)recording->events.events.count,
        .first_baseline = recording->baselines.count,
    };

    if (open) {
        return open;
    }
    index->is_open = ARRAY_PUSH(&recording->chunks, fresh);
    return index->is_open ? &recording->chunks.items[recording->chunks.count - 1] : NULL;
}

static bool note_counters(struct chunk_index *index, const struct event *event, int32_t tid,
                          struct cursor values)
{
    struct recording *recording = index->recording;
    struct counter_value counter;

    while (counter_values_next(event, tid, &values, &counter)) {
        struct counter_value *latest = row_set_upsert(&index->counters, &counter);

        if (!latest) {
            return false;
        }
        if (latest->chunk != recording->chunks.count && latest->value != 0 &&
            !ARRAY_PUSH(&recording->baselines, *latest)) {
            return false;
        }
        latest->chunk = recording->chunks.count;
        latest->value = counter.value;
    }
    return true;
}

static enum sample_check check_with_counters(struct chunk_index *index, const struct event *event,
                                             struct sample_body body)
{
    struct sample sample;
    struct sample_lists lists;

    if (!sample_decoder_run(event, body, &sample, &lists)) {
        return SAMPLE_TOO_SHORT;
    }
    return note_counters(index, event, sample.tid, lists.counters) ? SAMPLES_TAKEN
                                                                   : SAMPLE_OUT_OF_MEMORY;
}

/* For one that is in no run. */
static enum sample_check check_sample(struct chunk_index *index, struct cursor body)
{
    struct event_table *table = &index->recording->events;
    uint32_t owner = event_of_sample(table, table->events.count, body);

    if (owner == NO_EVENT) {
        index->recording->ownerless_samples++;
        return SAMPLES_TAKEN;
    }
    struct event *event = &table->events.items[owner];
    event->has_samples = true;
    if (event_reads_counters(event)) {
        return check_with_counters(index, event, sample_body_of(body));
    }
    return sample_decoder_is_whole(event, sample_body_of(body)) ? SAMPLES_TAKEN : SAMPLE_TOO_SHORT;
}

static void count_run(struct chunk_index *index, const struct sample_run *run)
{
    for (uint64_t events = run->events; events; events &= events - 1) {
        index->recording->events.events.items[__builtin_ctzll(events)].has_samples = true;
    }
    index->sample_records += run->count;
}

static enum sample_check take_run_or_one(struct chunk_index *index, struct cursor *records,
                                         size_t room)
{
    struct sample_run run = sample_run_take(&index->recording->events, records, room);
    struct cursor rest = *records;

    if (run.count > 0) {
        count_run(index, &run);
        return SAMPLES_TAKEN;
    }
    enum sample_check check =
        check_sample(index, record_take_body(&rest, record_take_header(&rest)));
    if (check == SAMPLES_TAKEN) {
        *records = rest;
        index->sample_records++;
    }
    return check;
}

bool chunk_index_add_run(struct chunk_index *index, const struct sample_run *run, uint64_t position)
{
    struct chunk *chunk =
        open_chunk_for(index, (struct file_extent){PART_MAIN, run->offset, 0}, position);

    if (!chunk || run->offset + run->size - chunk->extent.offset > RECORDING_CHUNK_BYTES) {
        return false;
    }
    chunk->extent.size = run->offset + run->size - chunk->extent.offset;
    count_run(index, run);
    return true;
}

enum sample_check chunk_index_take_samples(struct chunk_index *index, struct cursor *records,
                                           struct file_extent place, uint64_t position)
{
    struct chunk *chunk = chunk_for(index, place, position);

    if (!chunk) {
        return SAMPLE_OUT_OF_MEMORY;
    }
    size_t room = RECORDING_CHUNK_BYTES - (place.offset - chunk->extent.offset);
    bool is_first = index->sample_records == 0;
    struct cursor start = *records;
    enum sample_check check = take_run_or_one(index, records, room);
    size_t taken = records->position - start.position;

    if (taken > 0) {
        chunk->extent.size = place.offset + taken - chunk->extent.offset;
    }
    if (taken > 0 && is_first) {
        struct cursor body = record_take_body(&start, record_take_header(&start));

        index->recording->info.first_sample_hash = XXH3_64bits(body.bytes, body.size);
    }
    return check;
}
