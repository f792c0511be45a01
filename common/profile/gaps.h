/* What a result lacks: the reasons for exit status 3, and the "missing" list of every report. */
#ifndef COMMON_PROFILE_GAPS_H
#define COMMON_PROFILE_GAPS_H

#include "common/util/arena.h"
#include "common/util/array.h"

/* Starts zeroed. Each line names what is missing and why, and may quote untrusted text. */
struct gaps {
    string_list lines;
    struct arena text;
};

MUST_CHECK bool gaps_add(struct gaps *gaps, struct error *error, const char *format, ...)
    PRINTF_LIKE(3);

/* Sorts the lines and drops repeats, so that the order of the inputs does not show. */
void gaps_sort(struct gaps *gaps);

void gaps_release(struct gaps *gaps);

#endif
