#include "collector/build/hists.h"

#include "collector/build/hist_type.h"
#include "collector/build/stacks.h"

/* Ids are below 2^32, so two share a word. */
struct shortcut {
    uint64_t event_and_function;
    uint64_t comm_and_object;
    uint64_t data_symbol;
    uint64_t data_src;
    uint64_t data_page_bytes;
    row_id hist;
};

void hist_builder_init(struct hist_builder *builder, struct worker *worker)
{
    builder->worker = worker;
    builder->shortcuts = ROW_SET_OF(struct shortcut, hist);
}

void hist_builder_release(struct hist_builder *builder)
{
    row_set_release(&builder->shortcuts);
}

static bool load_region(struct worker *worker, const struct sample *sample, space_id space,
                        const struct mapping *mapping, struct data_region *region,
                        struct error *error)
{
    struct location *location = &region->location;

    *region = (struct data_region){.mapping = mapping, .space = space};
    if (!resolver_find_data(worker->collection->resolver, space, sample->time_ns, mapping,
                            sample->data_address, location, error)) {
        return false;
    }
    region->start = location->same_from;
    region->size = location->same_until - location->same_from;
    region->to_image = location->address - sample->data_address;
    return profile_add_text(worker->profile, location->object ? location->object->name : NULL,
                            &region->object, error) &&
           profile_add_text(worker->profile, location_symbol_name(location), &region->symbol,
                            error);
}

static const struct data_region *find_region(struct hist_builder *builder,
                                             const struct sample *sample, space_id space,
                                             const struct mapping *mapping, struct error *error)
{
    static const struct data_region nowhere;
    uint64_t address = sample->data_address;
    struct data_region *region = &builder->uncached;

    if (sample->mode == PERF_RECORD_MISC_KERNEL) {
        space = KERNEL_SPACE;
    } else if (sample->mode != PERF_RECORD_MISC_USER) {
        return &nowhere;
    }
    if (address == 0) {
        return &nowhere;
    }
    /* With no map to say for how long an answer holds, it cannot be cached. */
    if (mapping) {
        /* Small maps hold many symbols, which get a slot a line; a large one is mostly alike. */
        unsigned shift = mapping->end - mapping->start > 1 << 19 ? 24 : 6;
        uint64_t mixed = (address >> shift ^ space) * 0x9e3779b97f4a7c15;

        region = &builder->regions[(mixed >> 40) % REGION_CACHE_SLOTS];
        if (region->mapping == mapping && region->space == space &&
            address - region->start < region->size) {
            return region;
        }
    }
    return load_region(builder->worker, sample, space, mapping, region, error) ? region : NULL;
}

static void key_data_address(const struct worker *worker, const struct sample *sample,
                             const struct data_region *region, struct hist_row *key)
{
    const struct mapping *mapping = region->mapping;
    const struct symbol *symbol = region->location.symbol;
    uint64_t address = sample->data_address;

    key->data_address = address;
    key->data_line = (mapping ? mapping_relative_address(mapping, address) : address) &
                     ~(uint64_t)(worker->collection->info->line_bytes - 1);
    if (symbol) {
        key->data_symbol_offset = address + region->to_image - symbol->start;
        key->data_flags |= symbol->is_data ? DATA_SYMBOL_IS_OBJECT : 0;
    }
    if (!mapping) {
        return;
    }
    key->data_flags |= DATA_MAPPED;
    if (sample->mode != PERF_RECORD_MISC_USER || mapping->object->device) {
        return;
    }
    if (mapping->shared && !mapping->executable) {
        key->data_flags |= DATA_SHARED_NO_DEVICE;
    }
    if (!mapping->shared && !mapping->object->build_id.size) {
        key->data_space = (uint64_t)(int64_t)sample->pid;
    }
}

/* The dimensions that need nothing but the sample. */
static void key_numbers(const struct worker *worker, const struct sample *sample,
                        const struct code *code, struct hist_row *key)
{
    uint64_t kept = worker->profile->has.dimensions;
    const struct location *location = &code->location;

    key->recording = kept & DIMENSION_HOST ? THIS_RECORDING : 0;
    key->physical_address = kept & DIMENSION_PHYSICAL ? sample->physical_address : 0;
    if (kept & DIMENSION_CPU) {
        int socket = recording_socket_of_cpu(worker->collection->recording, sample->cpu);

        key->cpu = sample->cpu == SAMPLE_NO_CPU ? UINT64_MAX : sample->cpu;
        key->socket = (uint64_t)(int64_t)socket;
    }
    if (kept & DIMENSION_WEIGHT) {
        key->exact_weight[0] = sample->weight;
        key->exact_weight[1] = sample->instruction_latency;
        key->exact_weight[2] = sample->retire_latency;
    }
    if (kept & DIMENSION_CODE_ADDRESS) {
        key->code_address = sample->ip;
        key->code_symbol_offset =
            location->symbol ? location->address - location->symbol->start : 0;
    }
}

static bool key_thread(struct worker *worker, const struct cached_thread *thread,
                       struct hist_row *key, struct error *error)
{
    uint64_t kept = worker->profile->has.dimensions;

    key->pid = kept & DIMENSION_PID ? (uint64_t)(int64_t)thread->pid : 0;
    key->tid = kept & DIMENSION_TID ? (uint64_t)(int64_t)thread->tid : 0;
    return (!(kept & DIMENSION_PID) ||
            worker_add_thread_name(worker, thread->state.final_process_comm, thread->pid,
                                   &key->process_name, error)) &&
           (!(kept & DIMENSION_TID) ||
            worker_add_thread_name(worker, thread->state.final_comm, thread->tid, &key->thread_name,
                                   error));
}

static bool key_dimensions(struct worker *worker, const struct sample *sample,
                           const struct cached_thread *thread, struct code *code,
                           const struct data_region *region, struct hist_row *key,
                           struct error *error)
{
    uint64_t kept = worker->profile->has.dimensions;

    key_numbers(worker, sample, code, key);
    if (kept & DIMENSION_DATA_ADDRESS) {
        key_data_address(worker, sample, region, key);
    }
    if (kept & DIMENSION_SRCLINE) {
        if (!code_need_source(worker, code, error)) {
            return false;
        }
        key->source = code->source;
    }
    if (kept & DIMENSION_TYPE) {
        struct location data = region->location;

        data.address = sample->data_address + region->to_image;
        if (!hist_key_type(worker, &code->location, &data, key, error)) {
            return false;
        }
    }
    return key_thread(worker, thread, key, error) &&
           (!(kept & DIMENSION_STACK) ||
            stacks_add_sample(worker, sample, thread->state.space, &key->stack, error));
}

static bool count_sample(struct worker *worker, row_id id, const struct sample *sample,
                         struct error *error)
{
    struct profile *profile = worker->profile;
    struct hist_row *hist = row_set_at(&profile->tables[TABLE_HISTS], id - 1);
    uint64_t sample_type = worker->collection->info->events[sample->event].sample_type;

    hist->samples++;
    hist->period = add_saturating(hist->period, sample->period);
    hist->weight[0] = add_saturating(hist->weight[0], sample->weight);
    hist->weight[1] += sample->instruction_latency;
    hist->weight[2] += sample->retire_latency;
    hist->weightless += sample->weight == 0;
    if (sample_type & PERF_SAMPLE_DATA_SRC) {
        wide_add(&hist->period_weight, (uint128)sample->period * max_u64(sample->weight, 1));
    }
    if (!profile_has(profile, TABLE_HIST_LATENCIES) || sample->weight == 0) {
        return true;
    }
    struct latency_row key = {.owner = id, .bucket = latency_bucket_of(sample->weight)};
    struct latency_row *bucket = row_set_upsert(&profile->tables[TABLE_HIST_LATENCIES], &key);
    if (!bucket) {
        return failure_memory(error);
    }
    bucket->samples++;
    return true;
}

static bool add_by_whole_key(struct worker *worker, const struct sample *sample,
                             const struct cached_thread *thread, struct code *code,
                             const struct data_region *region, row_id *id, struct error *error)
{
    struct hist_row key = {
        .event = worker->events[sample->event],
        .function = code->function,
        .comm = thread->comm,
        .data_src = sample->data_src,
        .data_object = region->object,
        .data_symbol = region->symbol,
        .data_page_bytes = sample->data_page_bytes,
    };

    return key_dimensions(worker, sample, thread, code, region, &key, error) &&
           profile_add_row(worker->profile, TABLE_HISTS, &key, id, error);
}

bool hist_builder_add(struct hist_builder *builder, const struct sample *sample,
                      struct cached_thread *thread, struct code *code, const struct mapping *data,
                      struct error *error)
{
    struct worker *worker = builder->worker;
    const struct data_region *region =
        find_region(builder, sample, thread->state.space, data, error);
    row_id id;

    if (!region || (!code->function && !code_need_function(worker, code, error)) ||
        (!thread->comm &&
         !worker_add_thread_name(worker, thread->state.comm, thread->tid, &thread->comm, error))) {
        return false;
    }
    uint64_t constant = DIMENSION_HOST | (sample->stack ? 0 : DIMENSION_STACK);
    if (worker->profile->has.dimensions & ~constant) {
        return add_by_whole_key(worker, sample, thread, code, region, &id, error) &&
               count_sample(worker, id, sample, error);
    }
    struct shortcut key = {
        .event_and_function = (uint64_t)sample->event << 32 | code->function,
        .comm_and_object = thread->comm << 32 | region->object,
        .data_symbol = region->symbol,
        .data_src = sample->data_src,
        .data_page_bytes = sample->data_page_bytes,
    };
    struct shortcut *shortcut = row_set_upsert(&builder->shortcuts, &key);
    if (!shortcut) {
        return failure_memory(error);
    }
    return (shortcut->hist ||
            add_by_whole_key(worker, sample, thread, code, region, &shortcut->hist, error)) &&
           count_sample(worker, shortcut->hist, sample, error);
}
