/* From the sums of one block to the rows of its lines. */
#ifndef COLLECTOR_SHARING_LINE_ROWS_H
#define COLLECTOR_SHARING_LINE_ROWS_H

#include "collector/layouts/conflicts.h"

/* What one worker keeps from block to block. */
struct line_writer {
    const char *host;         /* borrowed */
    struct row_set by_offset; /* struct thread_offset_sum, of the instance being judged */
    struct typed_object objects[TYPED_OBJECT_LIMIT];
    struct conflict_writer conflicts;
    struct arena scratch;
};

void line_writer_init(struct line_writer *writer, struct profile *profile, const char *host);

/* Judges and names each contended line of the block, and adds the rows that are wanted. */
MUST_CHECK bool line_writer_add_block(struct line_writer *writer, struct block_sums *sums,
                                      struct error *error);
void line_writer_release(struct line_writer *writer);

#endif
