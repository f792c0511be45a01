#include "collector/layouts/field_use.h"

#include <string.h>

#include "collector/collect/source_classes.h"
#include "collector/layouts/field_pairs.h"
#include "collector/sharing/blocks.h"
#include "common/util/row_set_sort.h"

enum {
    /* The most contended objects of each type stand for all of them. */
    OBJECTS_PER_TYPE = 256,
    /* Of a longer field only this much at each end is looked at: the rest is near no other. */
    FIELD_EDGE_BYTES = 512,
    /* What an allocator puts between two objects, at most. */
    ALLOCATOR_GAP_BYTES = 32,
};

/* The objects that have bytes in a block are a list through these. */
struct block_object {
    struct block_key key;
    uint64_t object;
    /* Values */
    uint64_t next; /* an index plus one */
};

struct wanted_block {
    struct block_key key;
    /* Values */
    uint64_t first; /* in `block_objects`: an index plus one */
    uint64_t is_counted;
};

struct use_counter {
    struct collection *collection;
    const struct contended_object *objects;
    struct row_set wanted;
    struct row_set block_objects;
    struct row_set uses; /* struct actor_use */
    struct source_classes classes;
};

static void use_counter_release(struct use_counter *counter)
{
    row_set_release(&counter->wanted);
    row_set_release(&counter->block_objects);
    row_set_release(&counter->uses);
}

bool field_use_note(struct row_set *objects, const struct contended_object *more)
{
    struct contended_object *object = row_set_upsert(objects, more);

    if (!object) {
        return false;
    }
    if (!object->service || strcmp(more->service, object->service) < 0) {
        object->service = more->service;
    }
    object->record = more->record;
    object->cost += more->cost;
    return true;
}

bool field_use_absorb(struct row_set *objects, const struct row_set *more, struct error *error)
{
    for (size_t i = 0; i < more->count; i++) {
        if (!field_use_note(objects, row_set_at(more, i))) {
            return failure_memory(error);
        }
    }
    return true;
}

static const struct written_type *
type_of(struct type_rows *types, const struct contended_object *object, struct error *error)
{
    bool in_kernel = (object->block_flags & BLOCK_MODE_MASK) == PERF_RECORD_MISC_KERNEL;

    return type_rows_add_record(types, object->record,
                                (struct type_setting){object->service, in_kernel}, error);
}

bool field_use_note_neighbours(struct row_set *objects, struct type_rows *types,
                               struct error *error)
{
    if (!row_set_sort(objects, 0, objects->count, NULL)) {
        return failure_memory(error);
    }
    for (size_t i = 1; i < objects->count; i++) {
        const struct contended_object *object = row_set_at(objects, i);
        const struct contended_object *before = object - 1;

        if (object->owner != before->owner || object->hash != before->hash ||
            object->start - before->start - data_type_bytes(object->record) > ALLOCATOR_GAP_BYTES) {
            continue;
        }
        const struct written_type *type = type_of(types, object, error);
        if (!type) {
            return false;
        }
        struct type_row row = type->row;
        row.side_by_side = true;
        if (!profile_add_row(types->profile, TABLE_TYPES, &row, NULL, error)) {
            return false;
        }
    }
    return true;
}

static int compare_by_type_and_cost(const void *left, const void *right)
{
    const struct contended_object *a = left;
    const struct contended_object *b = right;
    int order = a->hash != b->hash ? compare_u64(a->hash, b->hash) : compare_u64(b->cost, a->cost);

    return order ? order : memcmp(a, b, offsetof(struct contended_object, record));
}

static void keep_most_contended(struct row_set *set)
{
    struct contended_object *objects = row_set_at(set, 0);
    size_t kept = 0;

    row_set_drop_index(set);
    array_sort(objects, set->count, sizeof(*objects), compare_by_type_and_cost);
    for (size_t i = 0; i < set->count; i++) {
        if (kept < OBJECTS_PER_TYPE || objects[kept - OBJECTS_PER_TYPE].hash != objects[i].hash) {
            objects[kept++] = objects[i];
        }
    }
    set->count = kept;
}

static uint64_t block_bytes(const struct use_counter *counter)
{
    return 2 * (uint64_t)counter->collection->info->line_bytes;
}

static bool want_range(struct use_counter *counter, size_t index, uint64_t offset, uint64_t bytes)
{
    const struct contended_object *object = &counter->objects[index];
    uint64_t start = object->start + offset;
    uint64_t skipped = start % block_bytes(counter);

    for (uint64_t done = 0; done < skipped + bytes; done += block_bytes(counter)) {
        struct block_object key = {
            .key = {object->owner, (start - skipped + done) | object->block_flags},
            .object = index,
        };
        size_t before = counter->block_objects.count;
        struct block_object *link = row_set_upsert(&counter->block_objects, &key);
        struct wanted_block *block = row_set_upsert(&counter->wanted, &key.key);

        if (!link || !block) {
            return false;
        }
        if (counter->block_objects.count > before) {
            link->next = block->first;
            block->first = before + 1;
        }
    }
    return true;
}

static bool want_blocks(struct use_counter *counter, size_t index, struct type_rows *types,
                        struct error *error)
{
    const struct written_type *type = type_of(types, &counter->objects[index], error);

    for (size_t i = 0; type && i < type->description.field_count; i++) {
        const struct described_field *field = &type->description.fields[i];
        uint64_t edge = min_u64(field->bytes, FIELD_EDGE_BYTES);

        if (!want_range(counter, index, field->offset, edge) ||
            !want_range(counter, index, field->offset + field->bytes - edge, edge)) {
            return failure_memory(error);
        }
    }
    return type != NULL;
}

static bool count_sample(struct use_counter *counter, const struct gathered *gathered,
                         const struct wanted_block *block, const struct kept_sample *sample)
{
    uint64_t address = (block->key.address & ~(uint64_t)BLOCK_FLAG_MASK) +
                       (sample->address & (block_bytes(counter) - 1));
    bool reads;
    bool writes;

    if (block->key.address & BLOCK_INFERRED) {
        reads = sample->inferred.reads;
        writes = sample->inferred.writes;
    } else {
        const struct c2c_counts *counts =
            &source_class_of(&counter->classes, sample->data_src, true)->counts;

        reads = counts->loads;
        writes = (sample->data_src & PERF_MEM_OP_STORE) || (counts->loads && counts->locks);
    }
    for (uint64_t next = block->first; next;) {
        const struct block_object *link = row_set_at(&counter->block_objects, next - 1);
        const struct contended_object *object = &counter->objects[link->object];
        const uint64_t key[] = {link->object, actor_identity(gathered_actor_of(gathered, sample)),
                                address - object->start};

        next = link->next;
        if (address - object->start >= data_type_bytes(object->record)) {
            continue;
        }
        struct actor_use *use = row_set_upsert(&counter->uses, key);
        if (!use) {
            return false;
        }
        use->reads += reads;
        use->writes += writes;
    }
    return true;
}

/* `gathered` is of the collection's blocks. */
static bool count_samples(struct use_counter *counter, const struct gathered *gathered,
                          struct error *error)
{
    CLEANUP(sample_partition_release) struct sample_partition partition = {0};
    const struct row_set *blocks = &counter->collection->blocks;
    AUTO_FREE struct wanted_block **wanted = array_new(blocks->count, sizeof(void *));

    if (!wanted) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < blocks->count; i++) {
        const struct block *block = row_set_at(blocks, i);

        wanted[i] = row_set_find(&counter->wanted, &block->key);
        if (wanted[i]) {
            wanted[i]->is_counted = true;
        }
    }
    for (size_t number = 0; number < gathered->partition_count; number++) {
        if (!sample_store_load(gathered->store, number, &partition, error)) {
            return false;
        }
        for (size_t i = 0; i < partition.samples.count; i++) {
            const struct kept_sample *sample = partition.samples.items[i];
            const struct wanted_block *block = wanted[partition.blocks.items[i]];

            if (block && !count_sample(counter, gathered, block, sample)) {
                return failure_memory(error);
            }
        }
    }
    return true;
}

/* The gathering works on the collection's list of blocks, so for this pass that is another. */
static bool count_other_blocks(struct use_counter *counter, struct error *error)
{
    CLEANUP(gathered_release) struct gathered gathered = {0};
    CLEANUP(row_set_release) struct row_set others = ROW_SET_OF(struct block, below_cutoff);
    struct collection *collection = counter->collection;
    struct row_set contended = collection->blocks;

    for (size_t i = 0; i < counter->wanted.count; i++) {
        const struct wanted_block *block = row_set_at(&counter->wanted, i);

        if (!block->is_counted && !row_set_upsert(&others, &(struct block){.key = block->key})) {
            return failure_memory(error);
        }
    }
    collection->blocks = others;
    bool counted = others.count == 0 || (gather_blocks(collection, &gathered, error) &&
                                         count_samples(counter, &gathered, error));
    collection->blocks = contended;
    return counted;
}

static bool add_rows(struct use_counter *counter, struct type_rows *types, struct error *error)
{
    size_t count = counter->uses.count;

    if (!row_set_sort(&counter->uses, 0, count, NULL)) {
        return failure_memory(error);
    }
    for (size_t start = 0, end = 0; start < count; start = end) {
        const struct actor_use *uses = row_set_at(&counter->uses, start);
        const struct written_type *type = type_of(types, &counter->objects[uses->object], error);

        while (end < count && uses[end - start].object == uses->object) {
            end++;
        }
        if (!type || !field_pairs_add(types, type, uses, end - start, error)) {
            return false;
        }
    }
    return true;
}

bool field_use_add(struct collection *collection, const struct gathered *gathered,
                   struct row_set *objects, struct type_rows *types, struct error *error)
{
    CLEANUP(use_counter_release)
    struct use_counter counter = {
        .collection = collection,
        .wanted = ROW_SET_OF(struct wanted_block, first),
        .block_objects = ROW_SET_OF(struct block_object, next),
        .uses = ROW_SET_OF(struct actor_use, reads),
    };

    if (objects->count == 0) {
        return true;
    }
    if (!field_use_note_neighbours(objects, types, error)) {
        return false;
    }
    keep_most_contended(objects);
    counter.objects = row_set_at(objects, 0);
    for (size_t i = 0; i < objects->count; i++) {
        if (!want_blocks(&counter, i, types, error)) {
            return false;
        }
    }
    return count_samples(&counter, gathered, error) && count_other_blocks(&counter, error) &&
           add_rows(&counter, types, error);
}
