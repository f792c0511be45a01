/*
 * Blocks: aligned pairs of cache lines, in the one place where sharing can happen.
 *
 * That place is an address space, a shared map or the kernel. Two processes' private copies of a
 * global are two blocks, though perf makes one line of them; a shared file is one block wherever it
 * is mapped. As in perf, accesses from kernel and from user mode are kept apart.
 */
#ifndef COLLECTOR_SHARING_BLOCKS_H
#define COLLECTOR_SHARING_BLOCKS_H

#include "collector/collect/worker.h"

struct block_key {
    uint64_t owner;   /* a space, or a shared object's index */
    uint64_t address; /* in the owner; the low bits, which alignment frees, hold BLOCK_* */
};

enum {
    BLOCK_MODE_MASK = 7,
    BLOCK_IN_OBJECT = 8,
    BLOCK_INFERRED = 16,
    BLOCK_FLAG_MASK = 31,
};

enum {
    BLOCK_ORDER_WORDS = 6
};

/* The measures by which perf's cut-off can be applied. */
enum {
    BY_LOCAL_HITM,
    BY_REMOTE_HITM,
    BY_HITM,
    BY_PEER,
    BY_CONTENDED,
    MEASURE_COUNT
};

struct block {
    uint64_t order[BLOCK_ORDER_WORDS]; /* perf's tie-break; with `key`, the key of the final list */
    struct block_key key;
    uint64_t measures[MEASURE_COUNT];
    uint64_t below_cutoff; /* perf would show it only with --show-all */
    uint64_t only_counted; /* so it is not examined; see only_lines_above_cutoff */
};

static inline bool block_is_kernel_address(uint64_t address)
{
    return address >> 63;
}

/* The map that really holds a data address, whatever the mode: the kernel touches user memory. */
static inline const struct mapping *block_data_mapping(struct worker *worker, space_id space,
                                                       uint64_t address, uint64_t time_ns)
{
    return worker_mapping(worker, block_is_kernel_address(address) ? KERNEL_SPACE : space, address,
                          time_ns)
        ->mapping;
}

/* Pages of a file that were never writable are the page cache's own, in every process. */
static inline bool block_mapping_is_common(const struct mapping *mapping)
{
    return mapping->shared || (!mapping->writable && mapping->object->kind == OBJECT_FILE);
}

static inline struct block_key block_key_of(const struct collection *collection, uint8_t mode,
                                            space_id space, const struct mapping *mapping,
                                            uint64_t address)
{
    uint64_t block_mask = ~(2 * (uint64_t)collection->info->line_bytes - 1);

    if (block_is_kernel_address(address)) {
        return (struct block_key){KERNEL_SPACE, (address & block_mask) | mode};
    }
    if (mapping && block_mapping_is_common(mapping)) {
        uint64_t offset = address - mapping->start + mapping->file_offset;

        return (struct block_key){mapping->object->index,
                                  (offset & block_mask) | BLOCK_IN_OBJECT | mode};
    }
    return (struct block_key){space, (address & block_mask) | mode};
}

/* The contended blocks that one worker has met. */
struct block_finder {
    struct row_set found;
};

void block_finder_init(struct block_finder *finder);
void block_finder_release(struct block_finder *finder);

/* Notes a contended load. `mapping` is as from block_data_mapping. */
MUST_CHECK bool block_finder_add(struct block_finder *finder, struct block_key key,
                                 const struct sample *sample, const struct mapping *mapping,
                                 const struct c2c_counts *counts, struct error *error);

MUST_CHECK bool block_finder_add_inferred(struct block_finder *finder, struct block_key key,
                                          struct error *error);

/* Moves what `other` found into `finder`. */
MUST_CHECK bool block_finder_absorb(struct block_finder *finder, struct block_finder *other,
                                    struct error *error);

/* Makes the final list, as rows of struct block in perf's order. */
MUST_CHECK bool block_finder_list(const struct block_finder *finder, bool only_above_cutoff,
                                  struct row_set *blocks, struct error *error);

#endif
