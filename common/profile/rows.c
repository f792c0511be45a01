#include "common/profile/rows.h"

#include <linux/perf_event.h>

char function_row_mode_tag(const struct function_row *function)
{
    switch (function->mode) {
    case PERF_RECORD_MISC_KERNEL:
        return 'k';
    case PERF_RECORD_MISC_USER:
        return '.';
    case PERF_RECORD_MISC_GUEST_KERNEL:
        return 'g';
    case PERF_RECORD_MISC_GUEST_USER:
        return 'u';
    default:
        return 'H';
    }
}

uint64_t recording_row_sampled_ns(const struct recording_row *recording)
{
    /* A newer perf reports one loss in both ways. */
    uint64_t lost = max_u64(recording->lost_samples, recording->lost_records);
    uint128 taken = (uint128)recording->samples + lost;

    return lost ? (uint64_t)((uint128)recording->duration_ns * recording->samples / taken)
                : recording->duration_ns;
}
