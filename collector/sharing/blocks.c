#include "collector/sharing/blocks.h"

#include <string.h>

#include "common/util/cursor.h"
#include "common/util/row_set_sort.h"

/* perf shows a line that has one part in this many of the total. */
enum {
    CUTOFF_PARTS = 1000
};

struct found_block {
    struct block_key key;
    uint64_t order[BLOCK_ORDER_WORDS];
    uint64_t measures[MEASURE_COUNT];
};

void block_finder_init(struct block_finder *finder)
{
    finder->found = ROW_SET_OF(struct found_block, order);
}

void block_finder_release(struct block_finder *finder)
{
    row_set_release(&finder->found);
}

static bool comes_before(const uint64_t *a, const uint64_t *b)
{
    for (size_t i = 0; i < BLOCK_ORDER_WORDS; i++) {
        if (a[i] != b[i]) {
            return a[i] < b[i];
        }
    }
    return false;
}

static bool add_found(struct block_finder *finder, const struct found_block *more,
                      struct error *error)
{
    size_t before = finder->found.count;
    struct found_block *block = row_set_upsert(&finder->found, more);

    if (!block) {
        return failure_memory(error);
    }
    if (finder->found.count > before || comes_before(more->order, block->order)) {
        memcpy(block->order, more->order, sizeof(block->order));
    }
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        block->measures[i] += more->measures[i];
    }
    return true;
}

/* By mode; mapped before unmapped; the object; the process, if it is anonymous; the address. */
static void fill_order(const struct sample *sample, const struct mapping *mapping, uint64_t *order)
{
    bool in_kernel = sample->mode == PERF_RECORD_MISC_KERNEL;
    bool perf_finds_map = mapping && in_kernel == block_is_kernel_address(sample->data_address);

    order[0] = 2 * (uint64_t)sample->mode + !perf_finds_map;
    order[5] = sample->data_address;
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
        order[4] = (uint32_t)sample->pid;
    }
    order[5] = mapping_relative_address(mapping, sample->data_address);
}

bool block_finder_add(struct block_finder *finder, struct block_key key,
                      const struct sample *sample, const struct mapping *mapping,
                      const struct c2c_counts *counts, struct error *error)
{
    struct found_block block = {.key = key};

    fill_order(sample, mapping, block.order);
    block.measures[BY_LOCAL_HITM] = counts->local_hitm;
    block.measures[BY_REMOTE_HITM] = counts->remote_hitm;
    block.measures[BY_HITM] = counts->local_hitm + counts->remote_hitm;
    block.measures[BY_PEER] = counts->local_peer + counts->remote_peer;
    block.measures[BY_CONTENDED] = counts->contended;
    return add_found(finder, &block, error);
}

bool block_finder_add_inferred(struct block_finder *finder, struct block_key key,
                               struct error *error)
{
    return add_found(finder, &(struct found_block){.key = key}, error);
}

bool block_finder_absorb(struct block_finder *finder, struct block_finder *other,
                         struct error *error)
{
    for (size_t i = 0; i < other->found.count; i++) {
        if (!add_found(finder, row_set_at(&other->found, i), error)) {
            return false;
        }
    }
    block_finder_release(other);
    return true;
}

static bool is_below_cutoff(const uint64_t *measures, const uint64_t *totals)
{
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        if (measures[i] && (uint128)measures[i] * CUTOFF_PARTS >= totals[i]) {
            return false;
        }
    }
    return true;
}

bool block_finder_list(const struct block_finder *finder, bool only_above_cutoff,
                       struct row_set *blocks, struct error *error)
{
    const struct found_block *found = (const struct found_block *)finder->found.words;
    size_t count = finder->found.count;
    uint64_t totals[MEASURE_COUNT] = {0};

    *blocks = ROW_SET_OF(struct block, measures);
    struct block *list = row_set_append(blocks, count);
    if (!list) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        list[i].key = found[i].key;
        memcpy(list[i].order, found[i].order, sizeof(list[i].order));
        for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
            list[i].measures[measure] = found[i].measures[measure];
            totals[measure] += found[i].measures[measure];
        }
    }
    for (size_t i = 0; i < count; i++) {
        list[i].below_cutoff =
            !(list[i].key.address & BLOCK_INFERRED) && is_below_cutoff(list[i].measures, totals);
        list[i].only_counted = only_above_cutoff && list[i].below_cutoff;
    }
    return row_set_sort(blocks, 0, count, NULL) || failure_memory(error);
}
