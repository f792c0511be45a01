/* Turns the records of a chunk into samples, a batch at a time. */
#include <assert.h>
#include <inttypes.h>

#include "collector/perfdata/address_sieve.h"
#include "collector/perfdata/contents.h"
#include "collector/perfdata/like_samples.h"

enum {
    WINDOW_BYTES = 128 * 1024, /* holds the largest record, and stays in the L2 cache */
    BATCH_SAMPLES = 128,
    RECORD_WORDS = (UINT16_MAX + 1) / sizeof(uint64_t),
    /* A sample's stack and registers come from its own record and at most one other. */
    SAMPLE_WORDS = 2 * RECORD_WORDS,
    BATCH_WORDS = 2 * SAMPLE_WORDS,
    /* A member of a group takes two words of the record that it is read from. */
    SAMPLE_SLOTS = BATCH_SAMPLES + RECORD_WORDS / 2,
};

struct sample_reader {
    const struct recording *recording;
    unsigned extras;
    const struct address_sieve *sieve; /* or NULL */
    uint32_t cpu_limit;
    bool has_times;
    bool has_fixed_events;
    struct part_reader parts;
    struct chunk chunk;
    uint64_t window_offset; /* in the chunk */
    struct cursor window;
    struct row_set counters;
    size_t sample_count;
    size_t word_count;
    uint8_t bytes[WINDOW_BYTES];
    uint64_t words[BATCH_WORDS];
    struct sample samples[SAMPLE_SLOTS];
};

bool sample_reader_new(const struct recording *recording, unsigned extras,
                       struct sample_reader **reader, struct error *error)
{
    struct sample_reader *made = malloc(sizeof(*made));

    if (!made) {
        return failure_memory(error);
    }
    /* The buffers are left untouched, so the pages that are never needed cost nothing. */
    memset(made, 0, offsetof(struct sample_reader, bytes));
    made->recording = recording;
    made->extras = extras;
    made->cpu_limit = recording->info.cpu_count ? recording->info.cpu_count : CPU_LIMIT;
    made->has_times = recording->info.has_times;
    for (size_t i = 0; i < recording->events.events.count; i++) {
        const struct event *event = &recording->events.events.items[i];

        made->has_fixed_events |= event->has_samples && event->layout.is_fixed;
    }
    made->parts = NO_PART_READER;
    made->window = cursor_over(NULL, 0);
    made->counters = counter_values_empty();
    *reader = made;
    return true;
}

void sample_reader_free(struct sample_reader *reader)
{
    if (reader) {
        part_reader_close(&reader->parts);
        row_set_release(&reader->counters);
        free(reader);
    }
}

void sample_reader_use_sieve(struct sample_reader *reader, const struct address_sieve *sieve)
{
    reader->sieve = sieve;
}

bool sample_reader_seek(struct sample_reader *reader, size_t chunk, struct error *error)
{
    const struct recording *recording = reader->recording;
    size_t baselines_end = chunk + 1 < recording->chunks.count
                               ? recording->chunks.items[chunk + 1].first_baseline
                               : recording->baselines.count;

    assert(chunk < recording->chunks.count);
    reader->chunk = recording->chunks.items[chunk];
    reader->window_offset = 0;
    reader->window = cursor_over(NULL, 0);
    row_set_clear(&reader->counters);
    for (size_t i = reader->chunk.first_baseline; i < baselines_end; i++) {
        const struct counter_value *baseline = &recording->baselines.items[i];
        struct counter_value *counter = row_set_upsert(&reader->counters, baseline);

        if (!counter) {
            return failure_memory(error);
        }
        counter->value = baseline->value;
    }
    return true;
}

static bool fail_as_changed(const struct sample_reader *reader, struct error *error)
{
    return failure(error, "offset %" PRIu64 ": the file changed while it was read",
                   reader->chunk.extent.offset + reader->window_offset + reader->window.position);
}

/* Reads the next part of the chunk, at most `limit` bytes, from where the window's cursor is. */
static bool read_on(struct sample_reader *reader, void *bytes, size_t limit, struct error *error)
{
    struct file_extent extent = reader->chunk.extent;

    reader->window_offset += reader->window.position;
    extent.offset += reader->window_offset;
    extent.size = min_u64(extent.size - reader->window_offset, limit);
    reader->window = recording_cursor(reader->recording, bytes, extent.size);
    return part_reader_read(&reader->parts, reader->recording, extent, bytes, error);
}

static void push_word(struct sample_reader *reader, uint64_t word)
{
    reader->words[reader->word_count++] = word;
}

static void push_words(struct sample_reader *reader, struct cursor words)
{
    if (words.big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)) {
        size_t count = cursor_left(&words) / sizeof(uint64_t);

        cursor_copy(&words, &reader->words[reader->word_count], count * sizeof(uint64_t));
        reader->word_count += count;
    }
    while (cursor_left(&words) >= sizeof(uint64_t)) {
        push_word(reader, cursor_u64(&words));
    }
}

/* The callee of the innermost call, then the site of each call. */
static void push_branch_calls(struct sample_reader *reader, struct cursor branches)
{
    struct cursor innermost = branches;

    cursor_skip(&innermost, sizeof(uint64_t));
    push_word(reader, cursor_u64(&innermost));
    while (cursor_left(&branches) >= BRANCH_ENTRY_BYTES) {
        struct cursor entry = cursor_slice(&branches, BRANCH_ENTRY_BYTES);

        push_word(reader, cursor_u64(&entry));
    }
}

static bool push_deferred_calls(struct sample_reader *reader, uint64_t cookie, int32_t tid,
                                struct error *error)
{
    const struct recording *recording = reader->recording;
    struct deferred_chain key = {.cookie = cookie, .tid = (uint32_t)tid};
    const struct deferred_chain *chain = row_set_find(&recording->deferred_chains, &key);

    if (!chain) {
        return true;
    }
    struct file_extent extent = {(uint32_t)chain->part, chain->offset,
                                 chain->depth * sizeof(uint64_t)};
    push_word(reader, PERF_CONTEXT_USER);
    uint64_t *room = &reader->words[reader->word_count];
    if (!part_reader_read(&reader->parts, recording, extent, room, error)) {
        return false;
    }
    push_words(reader, recording_cursor(recording, room, extent.size));
    return true;
}

static bool has_calls_in_branches(const struct event *event, const struct sample_lists *lists)
{
    return (event->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
           (event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) && lists->branches.size > 0;
}

static bool push_stack(struct sample_reader *reader, const struct event *event, int32_t tid,
                       const struct sample_lists *lists, struct error *error)
{
    struct cursor chain = lists->call_chain;

    while (cursor_left(&chain) >= sizeof(uint64_t)) {
        uint64_t address = cursor_u64(&chain);

        if (address == CONTEXT_USER_DEFERRED && event_has_flag(event, ATTR_DEFER_CALLCHAIN)) {
            return push_deferred_calls(reader, cursor_u64(&chain), tid, error);
        }
        push_word(reader, address);
        if (address == PERF_CONTEXT_USER && has_calls_in_branches(event, lists)) {
            push_branch_calls(reader, lists->branches);
            break;
        }
    }
    return true;
}

static bool attach_extras(struct sample_reader *reader, const struct event *event,
                          const struct sample_lists *lists, struct sample *sample,
                          struct error *error)
{
    if ((reader->extras & SAMPLE_REGISTERS) && (event->sample_type & PERF_SAMPLE_REGS_USER) &&
        lists->user_registers.size > 0) {
        sample->user_registers = &reader->words[reader->word_count];
        push_words(reader, lists->user_registers);
        if ((reader->extras & SAMPLE_USER_STACKS) &&
            (event->sample_type & PERF_SAMPLE_STACK_USER)) {
            sample->user_stack_words = (uint16_t)(lists->user_stack.size / sizeof(uint64_t));
            push_words(reader, lists->user_stack);
        }
    }
    if (reader->extras & SAMPLE_STACKS) {
        size_t first = reader->word_count;

        if ((event->sample_type & PERF_SAMPLE_CALLCHAIN) &&
            !push_stack(reader, event, sample->tid, lists, error)) {
            return false;
        }
        sample->stack_depth = reader->word_count - first;
        sample->stack_has_calls = has_calls_in_branches(event, lists);
        sample->stack = sample->stack_depth ? &reader->words[first] : NULL;
    }
    return true;
}

/* A copy of the sample for each counter that has risen. */
static bool add_members(struct sample_reader *reader, const struct event *event,
                        struct sample sample, struct cursor values, struct error *error)
{
    const struct event_table *table = &reader->recording->events;
    const uint64_t *registers = sample.user_registers;
    struct counter_value counter;

    while (counter_values_next(event, sample.tid, &values, &counter)) {
        struct counter_value *previous = row_set_upsert(&reader->counters, &counter);

        if (!previous) {
            return failure_memory(error);
        }
        sample.event = event_of_id(table, counter.id);
        sample.period = counter.value - previous->value;
        previous->value = counter.value;
        if (sample.event == NO_EVENT || sample.period == 0) {
            continue;
        }
        /* Callers find a register by the mask of the sample's event. */
        bool same_mask =
            table->events.items[sample.event].user_register_mask == event->user_register_mask;
        sample.user_registers = same_mask ? registers : NULL;
        reader->samples[reader->sample_count++] = sample;
    }
    return true;
}

/* What does not come from the fields of the record's body. */
static ALWAYS_INLINE void complete_sample(const struct sample_reader *reader, struct sample *sample,
                                          uint32_t event, uint16_t misc, size_t window_position)
{
    sample->event = event;
    sample->mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    sample->exact_ip = misc & PERF_RECORD_MISC_EXACT_IP;
    sample->stack = NULL;
    sample->stack_depth = 0;
    sample->stack_has_calls = false;
    sample->user_registers = NULL;
    sample->user_stack_words = 0;
    if (sample->cpu >= reader->cpu_limit && sample->cpu != SAMPLE_NO_CPU) {
        sample->cpu = 0; /* as perf does */
    }
    if (!reader->has_times) {
        sample->time_ns = reader->chunk.position + reader->window_offset + window_position;
    }
}

/* Lists those that pass, with no branch on whether they do: that is a coin toss. */
static ALWAYS_INLINE size_t sift_samples(struct address_sieve sieve, struct like_samples like,
                                         uint8_t address_offset, bool big_endian, uint8_t *passed)
{
    const uint8_t *fields = like.records + RECORD_HEADER_BYTES;
    size_t count = 0;

    for (size_t i = 0; i < like.count; i++, fields += like.record_bytes) {
        passed[count] = (uint8_t)i;
        count += address_sieve_passes(&sieve, sample_word(fields, address_offset, big_endian, 0));
    }
    return count;
}

/* False if there are none at the window's cursor. */
static ALWAYS_INLINE bool add_like_samples(struct sample_reader *reader, bool is_sifted,
                                           bool big_endian)
{
    const struct event_table *table = &reader->recording->events;
    struct sample *samples = &reader->samples[reader->sample_count];
    struct cursor window = reader->window;
    uint32_t owners[BATCH_SAMPLES];
    uint8_t passed[BATCH_SAMPLES];

    window.big_endian = big_endian;

    struct like_samples like =
        like_samples_take(table, reader->chunk.event_count, &window,
                          BATCH_SAMPLES - (is_sifted ? 0 : reader->sample_count), owners);
    if (like.count == 0) {
        return false;
    }
    const struct event first = table->events.items[owners[0]];
    size_t count =
        is_sifted ? sift_samples(*reader->sieve, like, first.layout.address, big_endian, passed)
                  : like.count;

    for (size_t i = 0; i < count; i++) {
        size_t index = is_sifted ? passed[i] : i;
        const uint8_t *record = like.records + index * like.record_bytes;

        sample_decode_fixed(&first, record + RECORD_HEADER_BYTES, big_endian, &samples[i]);
        if (first.layout.period == FIELD_ABSENT) {
            samples[i].period = table->events.items[owners[index]].period;
        }
        complete_sample(reader, &samples[i], owners[index],
                        like_samples_header(record, big_endian).misc,
                        (size_t)(record - reader->bytes));
    }
    reader->sample_count += count;
    cursor_seek(&reader->window, window.position);
    return true;
}

/* The common case, compiled apart for each byte order and for the use of a sieve. */
static ALWAYS_INLINE void add_fixed_samples_in_order(struct sample_reader *reader, bool big_endian)
{
    for (bool has_more = true; has_more && reader->sample_count < BATCH_SAMPLES;) {
        has_more = reader->sieve ? add_like_samples(reader, true, big_endian)
                                 : add_like_samples(reader, false, big_endian);
    }
}

static void add_fixed_samples(struct sample_reader *reader)
{
    if (reader->window.big_endian) {
        add_fixed_samples_in_order(reader, true);
    } else {
        add_fixed_samples_in_order(reader, false);
    }
}

static ALWAYS_INLINE bool add_any_sample(struct sample_reader *reader, uint16_t misc,
                                         struct cursor body, struct error *error)
{
    const struct event_table *table = &reader->recording->events;
    uint32_t owner = event_of_sample(table, reader->chunk.event_count, body);
    struct sample *sample = &reader->samples[reader->sample_count];
    struct sample_lists lists;

    if (owner == NO_EVENT) {
        return true;
    }
    const struct event *event = &table->events.items[owner];
    if (!sample_decoder_run(event, sample_body_of(body), sample, &lists)) {
        return fail_as_changed(reader, error);
    }
    complete_sample(reader, sample, owner, misc, reader->window.position);
    if (reader->extras && !attach_extras(reader, event, &lists, sample, error)) {
        return false;
    }
    if (event_reads_counters(event)) {
        return add_members(reader, event, *sample, lists.counters, error);
    }
    reader->sample_count++;
    return true;
}

/* Takes one record of any kind, or moves the window if the record is not all in it. */
static bool take_record(struct sample_reader *reader, struct error *error)
{
    struct cursor rest = reader->window;
    struct record_header header = record_take_header(&rest);
    struct cursor body = record_take_body(&rest, header);

    if (rest.overrun) {
        bool just_moved = reader->window.position == 0 && reader->window.size > 0;

        return just_moved ? fail_as_changed(reader, error)
                          : read_on(reader, reader->bytes, sizeof(reader->bytes), error);
    }
    if (header.type == PERF_RECORD_SAMPLE && !add_any_sample(reader, header.misc, body, error)) {
        return false;
    }
    cursor_seek(&reader->window, rest.position);
    return true;
}

static bool wants_more(const struct sample_reader *reader)
{
    return reader->sample_count < BATCH_SAMPLES &&
           reader->word_count <= BATCH_WORDS - SAMPLE_WORDS &&
           reader->window_offset + reader->window.position < reader->chunk.extent.size;
}

static bool fill_batch(struct sample_reader *reader, struct error *error)
{
    if (reader->chunk.is_decoded) {
        if (!read_on(reader, reader->samples, sizeof(*reader->samples) * BATCH_SAMPLES * 4,
                     error)) {
            return false;
        }
        reader->sample_count = reader->window.size / sizeof(*reader->samples);
        cursor_seek(&reader->window, reader->window.size);
        return true;
    }
    while (wants_more(reader)) {
        if (reader->has_fixed_events) {
            add_fixed_samples(reader);
        }
        if (wants_more(reader) && !take_record(reader, error)) {
            return false;
        }
        /* Counters that did not rise leave a stack that no sample refers to. */
        if (reader->sample_count == 0) {
            reader->word_count = 0;
        }
    }
    return true;
}

bool sample_reader_next(struct sample_reader *reader, const struct sample **samples, size_t *count,
                        struct error *error)
{
    reader->sample_count = 0;
    reader->word_count = 0;
    if (!fill_batch(reader, error)) {
        return failure_within(error, "%s", reader->recording->info.name);
    }
    *samples = reader->samples;
    *count = reader->sample_count;
    return true;
}

bool sample_reader_visit_all(const struct recording *recording, unsigned extras,
                             sample_visitor *visit, void *context, struct error *error)
{
    struct sample_reader *reader = NULL;
    bool is_read = sample_reader_new(recording, extras, &reader, error);

    for (size_t chunk = 0; is_read && chunk < recording_chunk_count(recording); chunk++) {
        const struct sample *samples = NULL;
        size_t count = 0;

        is_read = sample_reader_seek(reader, chunk, error);
        do {
            is_read = is_read && sample_reader_next(reader, &samples, &count, error);
            for (size_t i = 0; is_read && i < count; i++) {
                visit(context, recording_info(recording), &samples[i]);
            }
        } while (is_read && count > 0);
    }
    sample_reader_free(reader);
    return is_read;
}
