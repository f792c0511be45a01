/* Private to this folder: what a binary's program headers tell, which stripping does not remove. */
#ifndef COLLECTOR_CODE_SEGMENTS_H
#define COLLECTOR_CODE_SEGMENTS_H

#include "collector/code/code.h"
#include "common/util/cursor.h"

struct loaded_segment {
    uint64_t address;
    struct cursor bytes; /* borrowed from the file */
};

/* A slot of the global offset table, and the address in the image that the loader puts there. */
struct relocated_slot {
    uint64_t address;
    uint64_t target;
};

/* Starts zeroed. */
struct segments {
    ARRAY_OF(struct loaded_segment) loaded;
    ARRAY_OF(struct relocated_slot) slots; /* by address */
    uint64_t unwind_index;                 /* the address of .eh_frame_hdr, or 0 */
    bool fixed_address;                    /* not position-independent */
};

/* Borrows the file. One that is not 64-bit ELF has no segments. Fails only for want of memory. */
MUST_CHECK bool segments_read(struct segments *segments, const uint8_t *file, size_t size,
                              struct error *error);
void segments_release(struct segments *segments);

/* From the address to the end of its segment; empty if the file has no bytes for it. */
struct cursor segments_bytes_at(const struct segments *segments, uint64_t address);

/* The function around an address, from the unwind tables. */
bool segments_function_at(const struct segments *segments, uint64_t address,
                          struct code_range *range);

bool segments_slot_target(const struct segments *segments, uint64_t address, uint64_t *target);

#endif
