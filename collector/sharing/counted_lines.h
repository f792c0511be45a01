/* The lines below perf's cut-off, where only their number and their sum are wanted. */
#ifndef COLLECTOR_SHARING_COUNTED_LINES_H
#define COLLECTOR_SHARING_COUNTED_LINES_H

#include "collector/sharing/blocks.h"

/* Samples of one kind. */
struct counted_kind {
    uint64_t data_src;
    uint32_t in_kernel;
    uint32_t on_contended_line; /* and not just on its partner in the block */
};

static inline struct counted_kind counted_lines_kind_of(const struct block_number *block,
                                                        const struct sample *sample,
                                                        uint64_t line_bytes)
{
    return (struct counted_kind){
        .data_src = sample->data_src,
        .in_kernel = sample->mode == PERF_RECORD_MISC_KERNEL,
        .on_contended_line = block->counted_lines >> ((sample->data_address & line_bytes) != 0) & 1,
    };
}

/* One worker's count of samples by kind. */
struct row_set counted_lines_no_samples(void);

/* Takes up to ROW_SET_BATCH. */
MUST_CHECK bool counted_lines_count(struct row_set *samples, const struct counted_kind *kinds,
                                    size_t count, struct error *error);

/* Each adds its part of the lines' rows. `blocks` holds struct block_number. */
MUST_CHECK bool counted_lines_add_samples(struct worker *worker, const struct row_set *samples,
                                          struct error *error);
MUST_CHECK bool counted_lines_add_blocks(struct worker *worker, const struct row_set *blocks,
                                         struct error *error);

#endif
