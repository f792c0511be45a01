/* Writes ascending numbers as ranges, such as "0-3,8". */
#ifndef REPORTER_C2C_RANGE_LIST_H
#define REPORTER_C2C_RANGE_LIST_H

#include "common/util/buffer.h"

/* Starts zeroed but for `out`, which is borrowed. */
struct range_list {
    struct buffer *out;
    uint64_t first; /* of the range that is not yet written */
    uint64_t last;
    uint64_t count; /* of all numbers so far */
};

/* Adds `base` plus the position of each set bit. They must lie above all earlier numbers. */
void range_list_add_bits(struct range_list *list, uint64_t base, uint64_t bits);

void range_list_finish(struct range_list *list);

#endif
