/* From the usage of one block to the rows of its lines. */
#ifndef COLLECTOR_SHARING_LINE_ROWS_H
#define COLLECTOR_SHARING_LINE_ROWS_H

#include "collector/sharing/instance.h"

/* What one worker keeps from block to block. Starts zeroed but for `host`. */
struct line_writer {
    const char *host; /* borrowed */
    struct row_set touchers;
    struct typed_object objects[TYPED_OBJECT_LIMIT];
    struct arena scratch;
};

/* Judges and names each contended line of the block, and adds the rows that are wanted. */
MUST_CHECK bool line_writer_add_block(struct line_writer *writer, struct usage *usage,
                                      struct error *error);
void line_writer_release(struct line_writer *writer);

#endif
