/* Lists of numbers and ranges, such as "0-3,8", as users, sysfs and recordings write them. */
#ifndef COMMON_UTIL_NUMBER_RANGES_H
#define COMMON_UTIL_NUMBER_RANGES_H

#include "common/util/array.h"
#include "common/util/cursor.h"

/* Both ends are included, and first <= last. Signed, since an unknown pid is -1. */
struct number_range {
    int64_t first;
    int64_t last;
};

typedef ARRAY_OF(struct number_range) number_ranges;

/*
 * Consumes one range, and the comma after it if there is one. False at the end of the list, and
 * where what follows is no range, goes backwards or starts below `lowest`.
 */
MUST_CHECK bool number_ranges_next(struct cursor *list, int64_t lowest, struct number_range *range);

/* Appends the ranges that a user gave to `option`. NULL gives none. */
MUST_CHECK bool number_ranges_parse(const char *option, const char *text, int64_t lowest,
                                    number_ranges *ranges, struct error *error);

/* As a filter: an empty list admits every number. */
static inline bool number_ranges_admit(const number_ranges *ranges, int64_t number)
{
    for (size_t i = 0; i < ranges->count; i++) {
        if (number >= ranges->items[i].first && number <= ranges->items[i].last) {
            return true;
        }
    }
    return ranges->count == 0;
}

#endif
