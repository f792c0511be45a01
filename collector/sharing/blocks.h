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

struct block {
    uint64_t order[BLOCK_ORDER_WORDS]; /* perf's tie-break; with `key`, the key of the final list */
    struct block_key key;
    uint64_t below_cutoff; /* perf would show it only with --show-all */
};

/* How the gathering finds a block. */
struct block_number {
    struct block_key key;
    /* Values */
    uint32_t index; /* in the list of blocks */
    /* If not 0, it is in no list and is only counted; see only_lines_above_cutoff. */
    uint32_t counted_lines; /* a bit for each of its two that is contended */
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
    uint64_t line_bytes;
};

struct contended_load {
    struct block_key key;
    const struct sample *sample;
    const struct mapping *mapping; /* as from block_data_mapping */
    uint8_t local_hitm;
    uint8_t remote_hitm;
    uint8_t peer;
};

void block_finder_init(struct block_finder *finder, uint64_t line_bytes);
void block_finder_release(struct block_finder *finder);

/* Takes up to ROW_SET_BATCH. */
MUST_CHECK bool block_finder_add(struct block_finder *finder, const struct contended_load *loads,
                                 size_t count, struct error *error);

MUST_CHECK bool block_finder_add_inferred(struct block_finder *finder, struct block_key key,
                                          struct error *error);

/* Moves what `other` found into `finder`. */
MUST_CHECK bool block_finder_absorb(struct block_finder *finder, struct block_finder *other,
                                    struct error *error);

/* Fills the collection's `blocks` and `counted_blocks`. */
MUST_CHECK bool block_finder_list(const struct block_finder *finder, struct collection *collection,
                                  struct error *error);

#endif
