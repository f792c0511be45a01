#include "collector/perfdata/spe/samples.h"

#include "collector/machine/timeline.h"
#include "collector/perfdata/chunk_index.h"
#include "collector/perfdata/spe/data_src.h"
#include "collector/perfdata/spe/thread_cgroups.h"
#include "common/profile/sampler_table.h"

enum {
    BLOCK_BYTES = 128 * 1024,
    CHUNK_SAMPLES = RECORDING_CHUNK_BYTES / sizeof(struct sample),
    /* The words of AUXTRACE_INFO. Version 1 has two, of which the first is the PMU's type. */
    VERSION_1_WORDS = 2,
    INFO_HEADER_LENGTH = 1,
    INFO_PMU_TYPE = 2,
    INFO_CPU_COUNT = 3,
    /* The words of each CPU's block, which follow the header. */
    BLOCK_CPU = 1,
    BLOCK_MIDR = 3,
    BLOCK_SUPPORTED_EVENTS = 6,
};

/* The state of one CPU's or one thread's stream. */
struct queue {
    struct spe_decoder decoder;
    struct spe_core core;
    uint32_t cpu;
    int32_t tid;
    bool has_context; /* then switch records no longer decide the thread */
    bool has_timestamps;
    uint64_t time_ns;
    size_t held; /* bytes of a packet that is not all there yet */
};

struct conversion {
    struct recording *recording;
    const struct trace_data *trace;
    struct part_reader parts;
    struct timeline running; /* cpu -> tid + 1 */
    struct timeline cgroups; /* see thread_cgroups.h */
    uint32_t memory_event;   /* the other one follows it */
    uint64_t kernel_start;
    struct queue queue;
    uint8_t *window;
    struct sample *samples;
    size_t sample_count;
};

static uint64_t info_word(const struct trace_data *trace, uint64_t index)
{
    return index < trace->words.count ? trace->words.items[index] : 0;
}

/* A stream that follows a thread has no CPU; it has a known core only if all are alike. */
static struct spe_core core_of(const struct conversion *conversion, uint32_t cpu)
{
    const struct trace_data *trace = conversion->trace;
    uint64_t first = info_word(trace, INFO_HEADER_LENGTH);
    uint64_t cpu_count = info_word(trace, INFO_CPU_COUNT);
    struct spe_core found = {0};

    if (trace->words.count == VERSION_1_WORDS) {
        return (struct spe_core){.midr = strtoull(conversion->recording->info.cpu_id, NULL, 16)};
    }
    if (first > trace->words.count || cpu_count == 0 || cpu_count > trace->words.count - first) {
        return found;
    }
    uint64_t block_words = (trace->words.count - first) / cpu_count;
    for (uint64_t i = 0; i < cpu_count; i++) {
        uint64_t block = first + i * block_words;
        struct spe_core core = {.midr = info_word(trace, block + BLOCK_MIDR)};

        if (block_words > BLOCK_SUPPORTED_EVENTS) {
            core.supported_events = info_word(trace, block + BLOCK_SUPPORTED_EVENTS);
        }
        if (cpu != SAMPLE_NO_CPU && info_word(trace, block + BLOCK_CPU) == cpu) {
            return core;
        }
        if (cpu == SAMPLE_NO_CPU && i == 0) {
            found = core;
        } else if (cpu == SAMPLE_NO_CPU && core.midr != found.midr) {
            return (struct spe_core){0};
        }
    }
    return found;
}

static void note_snoops(struct recording_info *info, const struct spe_core *core)
{
    if (sampler_table_spe_codes(strtoull(info->cpu_id, NULL, 16)) == SPE_CODES_UNKNOWN) {
        info->spe_tells_snoops |= core->supported_events & SPE_SNOOPED ||
                                  sampler_table_spe_codes(core->midr) != SPE_CODES_UNKNOWN;
    }
}

/* How many operations pass between two samples. */
static uint64_t sampling_interval(const struct conversion *conversion)
{
    const struct event_table *table = &conversion->recording->events;
    const struct trace_data *trace = conversion->trace;
    uint64_t type = info_word(trace, trace->words.count == VERSION_1_WORDS ? 0 : INFO_PMU_TYPE);

    for (size_t i = 0; i < table->events.count; i++) {
        const struct event *event = &table->events.items[i];

        if (event->type == type && !event_has_flag(event, ATTR_FREQ)) {
            return max_u64(event->period, 1);
        }
    }
    return 1;
}

static bool add_events(struct conversion *conversion, struct error *error)
{
    struct event_table *table = &conversion->recording->events;
    struct event other = {
        .name = "other-operations",
        .type = PERF_TYPE_HARDWARE,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                       PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT,
        .period_scale = sampling_interval(conversion),
    };
    struct event memory = other;

    memory.name = "memory";
    memory.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR;
    conversion->memory_event = (uint32_t)table->events.count;
    return event_table_add(table, memory, error) && event_table_add(table, other, error);
}

static bool flush_samples(struct conversion *conversion, struct error *error)
{
    struct recording *recording = conversion->recording;
    size_t size = conversion->sample_count * sizeof(struct sample);
    struct chunk chunk = {
        .extent = {.part = PART_SCRATCH, .offset = recording->scratch.size, .size = size},
        .is_decoded = true,
        .first_baseline = recording->baselines.count,
    };

    conversion->sample_count = 0;
    return size == 0 || (input_append(&recording->scratch, conversion->samples, size, error) &&
                         (ARRAY_PUSH(&recording->chunks, chunk) || failure_memory(error)));
}

static void follow_thread(struct conversion *conversion, const struct spe_record *record)
{
    struct queue *queue = &conversion->queue;

    if (record->has_context) {
        queue->tid = (int32_t)record->context;
        queue->has_context = true;
    } else if (!queue->has_context) {
        uint64_t running = timeline_at(&conversion->running, queue->cpu, queue->time_ns).value;

        queue->tid = running ? (int32_t)(running - 1) : queue->tid;
    }
}

static bool add_sample(struct conversion *conversion, const struct spe_record *record,
                       const struct trace_buffer *buffer, struct error *error)
{
    const struct recording *recording = conversion->recording;
    struct queue *queue = &conversion->queue;
    const struct trace_clock *clock = &conversion->trace->clock;
    bool is_memory = record->operation != SPE_OTHER;

    if (!recording->info.has_times) {
        queue->time_ns = buffer->moment.position;
    } else if (record->timestamp && clock->multiplier) {
        queue->time_ns = trace_clock_time_ns(clock, record->timestamp);
        queue->has_timestamps = true;
    } else if (!queue->has_timestamps) {
        queue->time_ns = buffer->moment.time_ns;
    }
    follow_thread(conversion, record);
    struct sample *sample = &conversion->samples[conversion->sample_count++];
    *sample = (struct sample){
        .ip = record->ip,
        .time_ns = queue->time_ns,
        .period = 1,
        .data_address = is_memory ? record->data_address : 0,
        .physical_address = is_memory ? record->physical_address : 0,
        .data_src = is_memory ? spe_data_src(record, &queue->core) : DATA_SRC_UNKNOWN,
        .weight = record->latency,
        .event = conversion->memory_event + (is_memory ? 0 : 1),
        .pid = machine_process_of(recording->machine, queue->tid, queue->time_ns),
        .tid = queue->tid,
        .cpu = queue->cpu < CPU_LIMIT ? queue->cpu : SAMPLE_NO_CPU,
        .mode = record->ip >= conversion->kernel_start ? PERF_RECORD_MISC_KERNEL
                                                       : PERF_RECORD_MISC_USER,
        .exact_ip = true,
    };
    sample->cgroup = thread_cgroups_of(&conversion->cgroups, recording->machine, sample);
    return conversion->sample_count < CHUNK_SAMPLES || flush_samples(conversion, error);
}

static bool convert_window(struct conversion *conversion, const struct trace_buffer *buffer,
                           struct error *error)
{
    struct queue *queue = &conversion->queue;
    struct cursor stream = cursor_over(conversion->window, queue->held);
    struct spe_record record;
    enum spe_outcome outcome;

    while ((outcome = spe_decode(&queue->decoder, &stream, &record)) != SPE_NEEDS_MORE) {
        /* Half a record may lack its thread or its source, which would make it a wrong sample. */
        if (outcome == SPE_BROKEN_RECORD) {
            conversion->recording->broken_spe_records++;
        } else if (!add_sample(conversion, &record, buffer, error)) {
            return false;
        }
    }
    queue->held = cursor_left(&stream);
    memmove(conversion->window, cursor_bytes(&stream, queue->held), queue->held);
    return true;
}

static bool convert_buffer(struct conversion *conversion, const struct trace_buffer *buffer,
                           struct error *error)
{
    struct file_extent block = buffer->payload;

    for (uint64_t done = 0; done < buffer->payload.size; done += block.size) {
        block.offset = buffer->payload.offset + done;
        block.size = min_u64(buffer->payload.size - done, BLOCK_BYTES);
        if (!part_reader_read(&conversion->parts, conversion->recording, block,
                              conversion->window + conversion->queue.held, error)) {
            return false;
        }
        conversion->queue.held += block.size;
        if (!convert_window(conversion, buffer, error)) {
            return false;
        }
    }
    return true;
}

static bool convert_queues(struct conversion *conversion, struct error *error)
{
    const struct trace_buffer *buffers = conversion->trace->buffers.items;
    size_t count = conversion->trace->buffers.count;

    for (size_t i = 0; i < count; i++) {
        if (i == 0 || buffers[i].queue != buffers[i - 1].queue) {
            conversion->queue = (struct queue){.core = core_of(conversion, buffers[i].cpu),
                                               .cpu = buffers[i].cpu,
                                               .tid = buffers[i].tid};
            note_snoops(&conversion->recording->info, &conversion->queue.core);
        }
        if (!convert_buffer(conversion, &buffers[i], error)) {
            return false;
        }
        bool ends_queue = i + 1 == count || buffers[i + 1].queue != buffers[i].queue;
        if (ends_queue && (conversion->queue.decoder.has_packets || conversion->queue.held)) {
            conversion->recording->broken_spe_records++;
        }
    }
    return flush_samples(conversion, error);
}

static int compare_buffers(const void *left, const void *right)
{
    const struct trace_buffer *a = left;
    const struct trace_buffer *b = right;
    int order = compare_u64(a->queue, b->queue);

    return order ? order : compare_u64(a->moment.position, b->moment.position);
}

static int compare_switches(const void *left, const void *right)
{
    const struct task_switch *a = left;
    const struct task_switch *b = right;
    int order = compare_u64(a->time_ns, b->time_ns);

    return order ? order : compare_u64(a->order, b->order);
}

static bool replay_switches(struct trace_data *trace, struct timeline *running)
{
    ARRAY_SORT(&trace->switches, compare_switches);
    for (size_t i = 0; i < trace->switches.count; i++) {
        const struct task_switch *change = &trace->switches.items[i];

        if (!timeline_set(running, change->cpu, change->time_ns,
                          (uint64_t)(uint32_t)change->next_tid + 1)) {
            return false;
        }
    }
    return timeline_finish(running);
}

static void conversion_release(struct conversion *conversion)
{
    part_reader_close(&conversion->parts);
    timeline_release(&conversion->running);
    timeline_release(&conversion->cgroups);
    free(conversion->window);
    free(conversion->samples);
}

bool spe_add_samples(struct recording *recording, struct trace_data *trace, struct error *error)
{
    if (trace->kind != TRACE_ARM_SPE) {
        return true;
    }
    const struct mapping *kernel = machine_kernel_mapping(recording->machine);
    CLEANUP(conversion_release)
    struct conversion conversion = {
        .recording = recording,
        .trace = trace,
        .parts = NO_PART_READER,
        .running = timeline_empty(),
        .cgroups = timeline_empty(),
        .kernel_start = kernel && kernel->start ? kernel->start : UINT64_C(1) << 63,
        .window = array_new(BLOCK_BYTES + SPE_LONGEST_PACKET_BYTES, 1),
        .samples = array_new(CHUNK_SAMPLES, sizeof(struct sample)),
    };

    if (!conversion.window || !conversion.samples || !replay_switches(trace, &conversion.running)) {
        return failure_memory(error);
    }
    ARRAY_SORT(&trace->buffers, compare_buffers);
    return thread_cgroups_find(recording, &conversion.cgroups, error) &&
           add_events(&conversion, error) && convert_queues(&conversion, error);
}
