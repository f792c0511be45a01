/* The rows that hold perf stat's counts. rows.h has the conventions. */
#ifndef COMMON_PROFILE_COUNT_ROWS_H
#define COMMON_PROFILE_COUNT_ROWS_H

#include "common/profile/rows.h"

struct count_row {
    row_id recording;
    string_id event;
    uint64_t group;  /* tells apart the copies of an event that was counted in several groups */
    string_id place; /* a socket, CPU or box; none for the whole host */
    string_id unit;
    /* Values */
    struct wide_sum millionths; /* the value as perf printed it, already scaled, times 10^6 */
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t counted;     /* readings that had a value */
    uint64_t not_counted; /* readings that had none */
};

#endif
