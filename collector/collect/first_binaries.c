#include "collector/collect/first_binaries.h"

#include "common/util/parallel.h"

enum {
    VISITED_CHUNKS = 32
};

struct found_object {
    uint64_t index;
    /* Values */
    const struct mapping *mapping;
};

struct binary_loader {
    struct collection *collection;
    struct row_set objects;
    size_t kernel; /* its index among those, or 0 */
};

static void binary_loader_release(struct binary_loader *loader)
{
    row_set_release(&loader->objects);
}

static bool note_object(struct binary_loader *loader, const struct mapping *mapping)
{
    struct found_object *object =
        row_set_upsert(&loader->objects, &(uint64_t){mapping->object->index});

    if (object) {
        object->mapping = mapping;
    }
    if (object && mapping->object->kind == OBJECT_KERNEL) {
        loader->kernel = row_set_index_of(&loader->objects, object);
    }
    return object != NULL;
}

static bool note_first_samples(struct binary_loader *loader, struct sample_reader *reader,
                               size_t chunk, struct error *error)
{
    struct worker *worker = &loader->collection->workers[0];
    const struct sample *samples;
    size_t count;

    if (!sample_reader_seek(reader, chunk, error) ||
        !sample_reader_next(reader, &samples, &count, error)) {
        return false;
    }
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        space_id space = worker_thread(worker, sample)->state.space;
        const struct mapping *mapping =
            worker_mapping_in_mode(worker, sample->mode, space, sample->ip, sample->time_ns)
                ->mapping;
        /* Which of its maps a module is first seen in matters, so that is left to the scan. */
        bool is_wanted = mapping && mapping->object->kind != OBJECT_MODULE &&
                         filter_admits(&loader->collection->filter, sample);

        if (is_wanted && !note_object(loader, mapping)) {
            return failure_memory(error);
        }
    }
    return true;
}

/* The kernel's symbols usually take longest, so they go first. */
static bool load_object(void *context, size_t worker, size_t turn, struct error *error)
{
    const struct binary_loader *loader = context;
    size_t index = (loader->kernel + turn) % loader->objects.count;
    const struct found_object *object = row_set_at(&loader->objects, index);

    (void)worker;
    return resolver_load(loader->collection->resolver, object->mapping, error);
}

bool first_binaries_load(struct collection *collection, struct sample_reader *reader,
                         struct error *error)
{
    CLEANUP(binary_loader_release)
    struct binary_loader loader = {collection, ROW_SET_OF(struct found_object, mapping), 0};
    size_t chunk_count = recording_chunk_count(collection->recording);

    if (collection->worker_count == 1) {
        return true;
    }
    for (size_t chunk = 0; chunk < chunk_count; chunk += chunk_count / VISITED_CHUNKS + 1) {
        if (!note_first_samples(&loader, reader, chunk, error)) {
            return false;
        }
    }
    return parallel_run(collection->worker_count, loader.objects.count, load_object, &loader,
                        error);
}
