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
