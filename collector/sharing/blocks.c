#include "collector/sharing/blocks.h"

#include <string.h>

#include "common/util/cursor.h"
#include "common/util/row_set_sort.h"

/* perf shows a line that has one part in this many of the total. */
enum {
    CUTOFF_PARTS = 1000
};

/* The measures by which perf's cut-off can be applied. */
enum {
    BY_LOCAL_HITM,
    BY_REMOTE_HITM,
    BY_PEER,
    BY_CONTENDED,
    MEASURE_COUNT
};

/* Small, since each contended load may be on a block of its own. */
struct found_block {
    struct block_key key;
    /* Values. The first three are of the load that comes first in perf's order. */
    const struct mapping *mapping;
    uint64_t address;
    int32_t pid;
    uint32_t contended_lines;
    uint32_t measures[MEASURE_COUNT]; /* they stop at UINT32_MAX, which is above any cut-off */
};

void block_finder_init(struct block_finder *finder, uint64_t line_bytes)
{
    *finder = (struct block_finder){ROW_SET_OF(struct found_block, mapping), line_bytes};
}

void block_finder_release(struct block_finder *finder)
{
    row_set_release(&finder->found);
}

/* By mode; mapped before unmapped; the object; the process, if it is anonymous; the address. */
static void fill_order(const struct found_block *block, uint64_t *order)
{
    const struct mapping *mapping = block->mapping;
    uint64_t mode = block->key.address & BLOCK_MODE_MASK;
    bool in_kernel = mode == PERF_RECORD_MISC_KERNEL;
    bool perf_finds_map = mapping && in_kernel == block_is_kernel_address(block->address);

    if (block->key.address & BLOCK_INFERRED) {
        return;
    }
    order[0] = 2 * mode + !perf_finds_map;
    order[5] = block->address;
    if (!perf_finds_map) {
        return;
    }
    const struct mapped_object *object = mapping->object;
    struct cursor build_id = cursor_over(object->build_id.bytes, object->build_id.size);

    build_id.big_endian = true;
    order[1] = object->device;
    order[2] = object->inode;
    order[3] = object->build_id.size ? ~cursor_u64(&build_id) : 0;
    if (!in_kernel && !mapping->shared && !object->build_id.size && !object->device) {
        order[4] = (uint32_t)block->pid;
    }
    order[5] = mapping_relative_address(mapping, block->address);
}

static bool comes_before(const struct found_block *a, const struct found_block *b)
{
    if (a->mapping == b->mapping && a->pid == b->pid) {
        return a->address < b->address;
    }
    uint64_t of_a[BLOCK_ORDER_WORDS] = {0};
    uint64_t of_b[BLOCK_ORDER_WORDS] = {0};

    fill_order(a, of_a);
    fill_order(b, of_b);
    for (size_t i = 0; i < BLOCK_ORDER_WORDS; i++) {
        if (of_a[i] != of_b[i]) {
            return of_a[i] < of_b[i];
        }
    }
    return false;
}

static bool add_found(struct block_finder *finder, const struct found_block *found, size_t count,
                      struct error *error)
{
    uint32_t indexes[ROW_SET_BATCH];

    if (!row_set_upsert_batch(&finder->found, found, finder->found.row_words, count, indexes)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        struct found_block *block = row_set_at(&finder->found, indexes[i]);
        const struct found_block *more = &found[i];

        if (!block->contended_lines || comes_before(more, block)) {
            block->mapping = more->mapping;
            block->address = more->address;
            block->pid = more->pid;
        }
        block->contended_lines |= more->contended_lines;
        for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
            uint64_t sum = (uint64_t)block->measures[measure] + more->measures[measure];

            block->measures[measure] = (uint32_t)min_u64(sum, UINT32_MAX);
        }
    }
    return true;
}

bool block_finder_add(struct block_finder *finder, const struct contended_load *loads, size_t count,
                      struct error *error)
{
    struct found_block found[ROW_SET_BATCH];

    for (size_t i = 0; i < count; i++) {
        const struct sample *sample = loads[i].sample;

        found[i] = (struct found_block){
            .key = loads[i].key,
            .mapping = loads[i].mapping,
            .address = sample->data_address,
            .pid = sample->pid,
            .contended_lines = sample->data_address & finder->line_bytes ? 2 : 1,
            .measures[BY_LOCAL_HITM] = loads[i].local_hitm,
            .measures[BY_REMOTE_HITM] = loads[i].remote_hitm,
            .measures[BY_PEER] = loads[i].peer,
            .measures[BY_CONTENDED] = 1,
        };
    }
    return add_found(finder, found, count, error);
}

bool block_finder_add_inferred(struct block_finder *finder, struct block_key key,
                               struct error *error)
{
    return add_found(finder, &(struct found_block){.key = key}, 1, error);
}

bool block_finder_absorb(struct block_finder *finder, struct block_finder *other,
                         struct error *error)
{
    row_set_drop_index(&other->found);
    for (size_t i = 0; i < other->found.count; i += ROW_SET_BATCH) {
        size_t count = min_u64(other->found.count - i, ROW_SET_BATCH);

        if (!add_found(finder, row_set_at(&other->found, i), count, error)) {
            return false;
        }
    }
    block_finder_release(other);
    return true;
}

static bool reaches_cutoff(uint64_t measure, uint64_t total)
{
    return measure && measure * CUTOFF_PARTS >= total;
}

static bool is_below_cutoff(const struct found_block *block, const uint64_t *totals)
{
    const uint32_t *measures = block->measures;

    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        if (reaches_cutoff(measures[i], totals[i])) {
            return false;
        }
    }
    return !(block->key.address & BLOCK_INFERRED) &&
           !reaches_cutoff((uint64_t)measures[BY_LOCAL_HITM] + measures[BY_REMOTE_HITM],
                           totals[BY_LOCAL_HITM] + totals[BY_REMOTE_HITM]);
}

static bool list_block(const struct found_block *found, bool is_below,
                       struct collection *collection)
{
    if (is_below && collection->options->only_lines_above_cutoff) {
        struct block_number *counted = row_set_extend(&collection->counted_blocks, 1);

        if (counted) {
            *counted = (struct block_number){found->key, .counted_lines = found->contended_lines};
        }
        return counted != NULL;
    }
    struct block *block = row_set_append(&collection->blocks, 1);
    if (block) {
        block->key = found->key;
        block->below_cutoff = is_below;
        fill_order(found, block->order);
    }
    return block != NULL;
}

bool block_finder_list(const struct block_finder *finder, struct collection *collection,
                       struct error *error)
{
    const struct found_block *found = (const struct found_block *)finder->found.words;
    uint64_t totals[MEASURE_COUNT] = {0};

    collection->blocks = ROW_SET_OF(struct block, below_cutoff);
    collection->counted_blocks = ROW_SET_OF(struct block_number, index);
    for (size_t i = 0; i < finder->found.count; i++) {
        for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
            totals[measure] += found[i].measures[measure];
        }
    }
    for (size_t i = 0; i < finder->found.count; i++) {
        if (!list_block(&found[i], is_below_cutoff(&found[i], totals), collection)) {
            return failure_memory(error);
        }
    }
    return row_set_sort(&collection->blocks, 0, collection->blocks.count, NULL) ||
           failure_memory(error);
}
