#include "collector/collect/hists.h"

#include "collector/collect/hist_type.h"
#include "collector/collect/stacks.h"
#include "collector/collect/whole_stack.h"
#include "common/profile/narrow_hists.h"

enum {
    /* A heap is cached under a few keys, and each variable under a key of its own. */
    LARGE_REGION_BYTES = 64 << 10,
    LARGE_REGION_SHIFT = 24,
    SMALL_REGION_SHIFT = 3,
};

/* The values of a hist, wide or narrow. */
struct hist_sums {
    uint64_t samples;
    uint64_t period;
    uint64_t weight[3];
    uint64_t weightless;
    struct wide_sum period_weight;
};

static_assert(sizeof(struct hist_row) ==
                  offsetof(struct hist_row, samples) + sizeof(struct hist_sums),
              "a new value of a hist needs counting here");

/* The dimensions in which the samples of this recording can differ. */
static uint64_t varying_dimensions(const struct worker *worker)
{
    uint64_t constant = stacks_reader_extras(worker->collection->info) ? 0 : DIMENSION_STACK;

    return worker->profile->has.dimensions & ~(constant | DIMENSION_HOST);
}

bool hist_builder_init(struct hist_builder *builder, struct worker *worker, struct error *error)
{
    builder->worker = worker;
    return (cache_init(&builder->regions, sizeof(struct data_region)) || failure_memory(error)) &&
           (!narrow_hists_suit(varying_dimensions(worker)) ||
            narrow_hists_narrow(worker->profile, error));
}

void hist_builder_release(struct hist_builder *builder)
{
    free(builder->regions.slots);
}

static const struct data_region nowhere;

static bool load_region(struct worker *worker, const struct sample *sample, space_id space,
                        const struct mapping *mapping, struct data_region *region,
                        struct error *error)
{
    struct resolution found;
    const struct location *location = &found.at;

    if (!resolver_find_data(worker->collection->resolver, space, sample->time_ns, mapping,
                            sample->data_address, &found, error)) {
        return false;
    }
    *region = (struct data_region){
        .mapping = mapping,
        .space = space,
        .start = found.same_from,
        .size = found.same_until - found.same_from,
        .location = found.at,
        .to_image = location->address - sample->data_address,
    };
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
        key->source = code->details->source;
    }
    if (kept & DIMENSION_TYPE) {
        struct location data = region->location;

        data.address = sample->data_address + region->to_image;
        if (!hist_type_fill_key(worker, &code->location, &data, key, error)) {
            return false;
        }
    }
    return key_thread(worker, thread, key, error);
}

static bool add_latencies(struct profile *profile, const struct sample_batch *batch,
                          const uint32_t *hists, struct error *error)
{
    struct row_set *table = &profile->tables[TABLE_HIST_LATENCIES];
    uint64_t keys[ROW_SET_BATCH][2];
    uint32_t indexes[ROW_SET_BATCH];
    size_t count = 0;

    for (size_t i = 0; i < batch->count; i++) {
        keys[count][0] = hists[i] + 1;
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

/* `hists` has each sample's index in the table. */
static bool count_samples(struct worker *worker, const struct sample_batch *batch,
                          const uint32_t *hists, struct error *error)
{
    struct profile *profile = worker->profile;
    const struct row_set table = profile->tables[TABLE_HISTS];
    const struct recording_event *events = worker->collection->info->events;

    if (profile_has(profile, TABLE_HIST_LATENCIES) &&
        !add_latencies(profile, batch, hists, error)) {
        return false;
    }
    for (size_t i = 0; i < batch->count; i++) {
        const struct sample *sample = batch->samples[i];
        uint64_t *row = row_set_at(&table, hists[i]);
        struct hist_sums *hist = (struct hist_sums *)(row + table.key_words);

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

static ALWAYS_INLINE bool resolve_sample(struct hist_builder *builder, const struct sample *sample,
                                         uint32_t code_index, const struct mapping *data,
                                         struct resolved_sample *resolved, struct error *error)
{
    struct worker *worker = builder->worker;
    struct cached_thread *thread = worker_thread(worker, sample);
    struct code *code = (struct code *)worker->codes.words + code_index;
    bool ignores_data = worker->collection->options->hists.ignored_keys & HIST_KEY_DATA;

    *resolved = (struct resolved_sample){
        thread,
        code,
        ignores_data ? &nowhere : find_region(builder, sample, thread->state.space, data, error),
    };
    return resolved->region && (code->function || code_need_function(worker, code, error)) &&
           (!worker_keeps_services(worker) || worker_need_service(worker, thread, sample, error)) &&
           (thread->comm ||
            worker_add_thread_name(worker, thread->state.comm, thread->tid, &thread->comm, error));
}

static ALWAYS_INLINE void fill_narrow_key(const struct worker *worker, const struct sample *sample,
                                          const struct resolved_sample *resolved,
                                          struct narrow_hist_row *key)
{
    unsigned ignored = worker->collection->options->hists.ignored_keys;

    key->event = worker->events[sample->event];
    key->function = resolved->code->function;
    key->comm = ignored & HIST_KEY_COMM ? 0 : resolved->thread->comm;
    key->data_src = ignored & HIST_KEY_DATA_SOURCE ? 0 : sample->data_src;
    key->data_object = resolved->region->object;
    key->data_symbol = resolved->region->symbol;
    key->data_page_bytes = ignored & HIST_KEY_DATA ? 0 : sample->data_page_bytes;
    key->service = worker_keeps_services(worker) ? resolved->thread->service : 0;
}

static bool upsert_hists(struct worker *worker, const void *rows, size_t count, uint32_t *hists,
                         struct error *error)
{
    struct row_set *table = &worker->profile->tables[TABLE_HISTS];

    return row_set_upsert_batch(table, rows, table->row_words, count, hists) ||
           failure_memory(error);
}

static bool find_narrow_hists(struct hist_builder *builder, const struct sample_batch *batch,
                              const uint32_t *codes, const struct mapping *const *data,
                              uint32_t *hists, struct error *error)
{
    struct narrow_hist_row keys[ROW_SET_BATCH];

    for (size_t i = 0; i < batch->count; i++) {
        struct resolved_sample resolved;

        if (!resolve_sample(builder, batch->samples[i], codes[i], data[i], &resolved, error)) {
            return false;
        }
        fill_narrow_key(builder->worker, batch->samples[i], &resolved, &keys[i]);
    }
    return upsert_hists(builder->worker, keys, batch->count, hists, error);
}

static bool find_wide_hists(struct hist_builder *builder, const struct sample_batch *batch,
                            const uint32_t *codes, const struct mapping *const *data,
                            uint32_t *hists, struct error *error)
{
    struct worker *worker = builder->worker;
    struct hist_row keys[ROW_SET_BATCH] = {0};
    row_id stacks[ROW_SET_BATCH] = {0};

    if (varying_dimensions(worker) & DIMENSION_STACK &&
        !whole_stack_add_batch(worker, batch, stacks, error)) {
        return false;
    }
    for (size_t i = 0; i < batch->count; i++) {
        const struct sample *sample = batch->samples[i];
        struct resolved_sample resolved;
        struct narrow_hist_row narrow = {0};

        if (!resolve_sample(builder, sample, codes[i], data[i], &resolved, error)) {
            return false;
        }
        fill_narrow_key(worker, sample, &resolved, &narrow);
        narrow_hists_copy_to_wide(&narrow, &keys[i]);
        keys[i].stack = stacks[i];
        if (!key_dimensions(worker, sample, resolved.thread, resolved.code, resolved.region,
                            &keys[i], error)) {
            return false;
        }
    }
    return upsert_hists(worker, keys, batch->count, hists, error);
}

bool hist_builder_add(struct hist_builder *builder, const struct sample_batch *batch,
                      const uint32_t *codes, const struct mapping *const *data, struct error *error)
{
    bool is_wide = profile_has_wide_hists(builder->worker->profile);
    uint32_t hists[ROW_SET_BATCH];

    return (is_wide ? find_wide_hists : find_narrow_hists)(builder, batch, codes, data, hists,
                                                           error) &&
           count_samples(builder->worker, batch, hists, error);
}

bool hist_builder_complete(struct profile *profile, const struct collect_options *options,
                           struct error *error)
{
    bool keeps_host = profile->has.dimensions & DIMENSION_HOST;

    if ((keeps_host || !options->hists.may_be_narrow) && !narrow_hists_widen(profile, error)) {
        return false;
    }
    if (keeps_host) {
        profile_assume_host(profile);
    }
    return true;
}
