#include "collector/collect/hists.h"

#include "collector/collect/hist_type.h"
#include "collector/collect/stacks.h"
#include "collector/collect/whole_stack.h"

enum {
    PAGE_UNIT_BYTES = 4096,
    /* A heap is cached under a few keys, and each variable under a key of its own. */
    LARGE_REGION_BYTES = 64 << 10,
    LARGE_REGION_SHIFT = 24,
    SMALL_REGION_SHIFT = 3,
};

/* Ids are below 2^32, so two share a word. */
struct shortcut {
    uint64_t event_and_function;
    uint64_t comm_and_object;
    uint64_t symbol_and_pages; /* the page size in units of PAGE_UNIT_BYTES */
    uint64_t data_src;
    string_id service; /* in the key only where it is kept */
    row_id hist;
};

bool hist_builder_init(struct hist_builder *builder, struct worker *worker)
{
    builder->worker = worker;
    builder->shortcuts = worker_keeps_services(worker) ? ROW_SET_OF(struct shortcut, hist)
                                                       : ROW_SET_OF(struct shortcut, service);
    return cache_init(&builder->regions, sizeof(struct data_region));
}

void hist_builder_release(struct hist_builder *builder)
{
    row_set_release(&builder->shortcuts);
    free(builder->regions.slots);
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
           profile_add_text(worker->profile, code_symbol_name(location), &region->symbol, error);
}

static uint64_t region_key(space_id space, uint64_t address, unsigned shift)
{
    return space * 0x632be5ab ^ address >> shift;
}

static inline const struct data_region *cached_region(const struct hist_builder *builder,
                                                      space_id space, const struct mapping *mapping,
                                                      uint64_t address, unsigned shift)
{
    const struct data_region *region =
        cache_slot(&builder->regions, region_key(space, address, shift), sizeof(*region));
    bool holds = region->mapping == mapping && region->space == space &&
                 address - region->start < region->size;

    return holds ? region : NULL;
}

static const struct data_region *find_region(struct hist_builder *builder,
                                             const struct sample *sample, space_id space,
                                             const struct mapping *mapping, struct error *error)
{
    static const struct data_region nowhere;
    uint64_t address = sample->data_address;
    const struct data_region *found = NULL;

    if (address == 0 ||
        (sample->mode != PERF_RECORD_MISC_USER && sample->mode != PERF_RECORD_MISC_KERNEL)) {
        return &nowhere;
    }
    space = sample->mode == PERF_RECORD_MISC_KERNEL ? KERNEL_SPACE : space;
    if (mapping) {
        found = cached_region(builder, space, mapping, address, LARGE_REGION_SHIFT);
        found = found ? found : cached_region(builder, space, mapping, address, SMALL_REGION_SHIFT);
    }
    if (found) {
        return found;
    }
    struct data_region *loaded = &builder->loaded;
    if (!load_region(builder->worker, sample, space, mapping, loaded, error)) {
        return NULL;
    }
    /* With no map to say for how long an answer holds, it cannot be cached. */
    if (mapping) {
        unsigned shift =
            loaded->size >= LARGE_REGION_BYTES ? LARGE_REGION_SHIFT : SMALL_REGION_SHIFT;

        *(struct data_region *)cache_miss(&builder->regions, region_key(space, address, shift),
                                          sizeof(*loaded)) = *loaded;
    }
    return loaded;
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
        key->data_space =
            sample->mode == PERF_RECORD_MISC_USER ? (uint64_t)(int64_t)sample->pid : 0;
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
        if (!hist_type_fill_key(worker, &code->location, &data, key, error)) {
            return false;
        }
    }
    return key_thread(worker, thread, key, error) &&
           (!(kept & DIMENSION_STACK) ||
            whole_stack_add(worker, sample, thread->state.space, &key->stack, error));
}

static bool add_latencies(struct profile *profile, const struct sample_batch *batch,
                          const row_id *hists, struct error *error)
{
    struct row_set *table = &profile->tables[TABLE_HIST_LATENCIES];
    uint64_t keys[ROW_SET_BATCH][2];
    uint32_t indexes[ROW_SET_BATCH];
    size_t count = 0;

    for (size_t i = 0; i < batch->count; i++) {
        keys[count][0] = hists[i];
        keys[count][1] = latency_bucket_of(batch->samples[i]->weight);
        count += batch->samples[i]->weight != 0;
    }
    if (count && !row_set_upsert_batch(table, keys, LENGTH_OF(keys[0]), count, indexes)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        ((struct latency_row *)table->words)[indexes[i]].samples++;
    }
    return true;
}

static bool count_samples(struct worker *worker, const struct sample_batch *batch,
                          const row_id *ids, struct error *error)
{
    struct profile *profile = worker->profile;
    struct hist_row *hists = (struct hist_row *)profile->tables[TABLE_HISTS].words;
    const struct recording_event *events = worker->collection->info->events;

    for (size_t i = 0; i < batch->count; i++) {
        __builtin_prefetch(&hists[ids[i] - 1].samples);
        __builtin_prefetch(&hists[ids[i] - 1].period_weight.high);
    }
    if (profile_has(profile, TABLE_HIST_LATENCIES) && !add_latencies(profile, batch, ids, error)) {
        return false;
    }
    for (size_t i = 0; i < batch->count; i++) {
        const struct sample *sample = batch->samples[i];
        struct hist_row *hist = &hists[ids[i] - 1];

        hist->samples++;
        hist->period = add_saturating(hist->period, sample->period);
        hist->weight[0] = add_saturating(hist->weight[0], sample->weight);
        hist->weight[1] += sample->instruction_latency;
        hist->weight[2] += sample->retire_latency;
        hist->weightless += sample->weight == 0;
        if (events[sample->event].sample_type & PERF_SAMPLE_DATA_SRC) {
            wide_add(&hist->period_weight, (uint128)sample->period * max_u64(sample->weight, 1));
        }
    }
    return true;
}

/* What every hist's key is made from. */
struct resolved_sample {
    const struct cached_thread *thread;
    struct code *code;
    const struct data_region *region;
};

static inline bool resolve_sample(struct hist_builder *builder, const struct sample *sample,
                                  uint32_t code_index, const struct mapping *data,
                                  struct resolved_sample *resolved, struct error *error)
{
    struct worker *worker = builder->worker;
    struct cached_thread *thread = worker_thread(worker, sample);
    struct code *code = (struct code *)worker->codes.words + code_index;

    *resolved = (struct resolved_sample){
        thread,
        code,
        find_region(builder, sample, thread->state.space, data, error),
    };
    return resolved->region && (code->function || code_need_function(worker, code, error)) &&
           (!worker_keeps_services(worker) || worker_need_service(worker, thread, sample, error)) &&
           (thread->comm ||
            worker_add_thread_name(worker, thread->state.comm, thread->tid, &thread->comm, error));
}

static bool add_by_whole_key(struct hist_builder *builder, const struct sample *sample,
                             uint32_t code_index, const struct mapping *data, row_id *id,
                             struct error *error)
{
    struct worker *worker = builder->worker;
    struct resolved_sample resolved;

    if (!resolve_sample(builder, sample, code_index, data, &resolved, error)) {
        return false;
    }
    struct hist_row key = {
        .event = worker->events[sample->event],
        .function = resolved.code->function,
        .comm = resolved.thread->comm,
        .data_src = sample->data_src,
        .data_object = resolved.region->object,
        .data_symbol = resolved.region->symbol,
        .data_page_bytes = sample->data_page_bytes,
        .service = worker_keeps_services(worker) ? resolved.thread->service : 0,
    };
    return key_dimensions(worker, sample, resolved.thread, resolved.code, resolved.region, &key,
                          error) &&
           profile_add_row(worker->profile, TABLE_HISTS, &key, id, error);
}

static bool find_shortcuts(struct hist_builder *builder, const struct sample_batch *batch,
                           const uint32_t *codes, const struct mapping *const *data,
                           uint32_t *indexes, struct error *error)
{
    struct shortcut keys[ROW_SET_BATCH];

    for (size_t i = 0; i < batch->count; i++) {
        const struct sample *sample = batch->samples[i];
        struct resolved_sample resolved;

        if (!resolve_sample(builder, sample, codes[i], data[i], &resolved, error)) {
            return false;
        }
        keys[i] = (struct shortcut){
            .event_and_function = (uint64_t)sample->event << 32 | resolved.code->function,
            .comm_and_object = resolved.thread->comm << 32 | resolved.region->object,
            .symbol_and_pages =
                resolved.region->symbol << 32 | sample->data_page_bytes / PAGE_UNIT_BYTES,
            .data_src = sample->data_src,
            .service = resolved.thread->service,
        };
    }
    return row_set_upsert_batch(&builder->shortcuts, keys, builder->shortcuts.row_words,
                                batch->count, indexes) ||
           failure_memory(error);
}

/* Whether nothing but what a shortcut holds varies in these samples' keys. */
static bool has_plain_keys(const struct worker *worker, const struct sample_batch *batch)
{
    uint64_t varying =
        worker->profile->has.dimensions & ~(uint64_t)(DIMENSION_HOST | DIMENSION_SERVICE);
    uint64_t page_bits = 0;
    bool has_stacks = false;

    for (size_t i = 0; i < batch->count; i++) {
        has_stacks |= stacks_sample_has_callers(batch->samples[i]);
        page_bits |= batch->samples[i]->data_page_bytes;
    }
    return (page_bits & ~((uint64_t)UINT32_MAX * PAGE_UNIT_BYTES)) == 0 &&
           (varying == 0 || (varying == DIMENSION_STACK && !has_stacks));
}

bool hist_builder_add(struct hist_builder *builder, const struct sample_batch *batch,
                      const uint32_t *codes, const struct mapping *const *data, struct error *error)
{
    bool plain = has_plain_keys(builder->worker, batch);
    uint32_t indexes[ROW_SET_BATCH] = {0};
    row_id hists[ROW_SET_BATCH] = {0};

    if (plain && !find_shortcuts(builder, batch, codes, data, indexes, error)) {
        return false;
    }
    for (size_t i = 0; i < batch->count; i++) {
        row_id *known =
            plain ? &((struct shortcut *)builder->shortcuts.words)[indexes[i]].hist : &hists[i];

        if (!*known &&
            !add_by_whole_key(builder, batch->samples[i], codes[i], data[i], known, error)) {
            return false;
        }
        hists[i] = *known;
    }
    return count_samples(builder->worker, batch, hists, error);
}
