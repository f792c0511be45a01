#include "collector/collect/worker.h"

#include <stdio.h>
#include <string.h>

#include "collector/collect/code.h"
#include "collector/collect/recording_rows.h"
#include "common/profile/services.h"
#include "common/util/text.h"

bool worker_init(struct worker *worker, struct collection *collection, struct error *error)
{
    worker->collection = collection;
    worker->codes = ROW_SET_OF(struct code, samples);
    worker->services = ROW_SET_OF(struct known_service, name);
    worker->profile = profile_new(collection->options->needs);
    worker->events = array_new(collection->info->event_count, sizeof(*worker->events));
    worker->object_texts =
        array_new(machine_object_count(collection->machine), sizeof(*worker->object_texts));
    if (!worker->profile || !worker->events || !worker->object_texts ||
        !cache_init(&worker->functions, sizeof(struct cached_function)) ||
        !cache_init(&worker->threads, sizeof(struct cached_thread)) ||
        !cache_init(&worker->mappings, sizeof(struct mapping_set))) {
        return failure_memory(error);
    }
    return recording_rows_add_keys(collection->info, worker->profile, worker->events, error);
}

void worker_release(struct worker *worker)
{
    profile_free(TAKE(worker->profile));
    worker_keep_only_profile(worker);
}

void worker_keep_only_profile(struct worker *worker)
{
    free(TAKE(worker->events));
    free(TAKE(worker->threads.slots));
    free(TAKE(worker->mappings.slots));
    row_set_release(&worker->codes);
    arena_release(&worker->code_details);
    free(TAKE(worker->object_texts));
    free(TAKE(worker->functions.slots));
    row_set_release(&worker->services);
}

bool worker_add_thread_name(struct worker *worker, const char *comm, int32_t tid, string_id *id,
                            struct error *error)
{
    char placeholder[16];

    if (!comm) {
        (void)snprintf(placeholder, sizeof(placeholder), ":%d", tid);
    }
    return profile_add_text(worker->profile, comm ? comm : placeholder, id, error);
}

static const char *label_or_program(const struct collection *collection, space_id space)
{
    static const char prefix[] = SERVICE_LABEL "=";
    const string_list *labels = &collection->options->stamp.labels;

    for (size_t i = labels->count; i-- > 0;) {
        if (text_starts_with(labels->items[i], prefix) && labels->items[i][strlen(prefix)]) {
            return labels->items[i] + strlen(prefix);
        }
    }
    const struct mapped_object *program =
        machine_program_of(collection->machine, space, UINT64_MAX - 1);
    return program ? program->name : SERVICE_UNKNOWN;
}

static bool add_service(struct worker *worker, space_id space, uint64_t cgroup, string_id *id,
                        struct error *error)
{
    const struct collection *collection = worker->collection;
    const char *name;

    return recorded_services_find(collection->services, space, cgroup, &name, error) &&
           services_add_name(worker->profile, name ? name : label_or_program(collection, space), id,
                             error);
}

bool worker_add_service(struct worker *worker, space_id space, uint64_t cgroup, string_id *id,
                        struct error *error)
{
    struct known_service *known = row_set_upsert(&worker->services, (uint64_t[]){space, cgroup});

    if (!known) {
        return failure_memory(error);
    }
    if (!known->name && !add_service(worker, space, cgroup, &known->name, error)) {
        return false;
    }
    *id = known->name;
    return true;
}

const struct cached_mapping *worker_load_mapping(struct worker *worker, uint64_t key,
                                                 space_id space, uint64_t address, uint64_t time_ns)
{
    const struct mapping *mapping =
        machine_mapping_at(worker->collection->machine, space, address, time_ns);

    if (!mapping) {
        return &worker->unmapped;
    }
    struct mapping_set *set = cache_miss(&worker->mappings, key, sizeof(*set));
    size_t way = worker->evictions++ % MAPPING_CACHE_WAYS;

    if (set->space != space) {
        *set = (struct mapping_set){.space = space};
    }
    set->starts[way] = mapping->start;
    set->sizes[way] = mapping->end - mapping->start;
    set->ways[way] =
        (struct cached_mapping){mapping, mapping_relative_address(mapping, address) - address};
    return &set->ways[way];
}

static void prefetch_slot(const struct cache *cache, uint64_t key, size_t slot_bytes)
{
    const char *slot = cache_slot(cache, key, slot_bytes);

    prefetch(slot);
    prefetch(slot + slot_bytes / 2);
    prefetch(slot + slot_bytes - 1);
}

void worker_prefetch(struct worker *worker, const struct sample_batch *batch)
{
    enum {
        SLOTS_IN_CPU_CACHE = 4096
    };

    if (worker->threads.mask < SLOTS_IN_CPU_CACHE) {
        return;
    }
    for (size_t i = 0; i < batch->count; i++) {
        prefetch_slot(&worker->threads, (uint32_t)batch->samples[i]->tid,
                      sizeof(struct cached_thread));
    }
    for (size_t i = 0; i < batch->count; i++) {
        const struct sample *sample = batch->samples[i];
        space_id space = worker_thread(worker, sample)->state.space;

        prefetch_slot(&worker->mappings, worker_mapping_key(space, sample->ip),
                      sizeof(struct mapping_set));
        prefetch_slot(&worker->mappings, worker_mapping_key(space, sample->data_address),
                      sizeof(struct mapping_set));
    }
}

bool worker_visit_chunk(struct worker *worker, struct sample_reader *reader, size_t chunk,
                        batch_visitor *visit, void *context, uint64_t *filtered,
                        struct error *error)
{
    const struct compiled_filter *filter = &worker->collection->filter;

    if (!filter_visit_chunk(filter, reader, chunk, visit, context, filtered, error)) {
        return false;
    }
    collection_advance(worker->collection, 1);
    return true;
}
