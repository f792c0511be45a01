#include "common/util/number_ranges.h"

#include <ctype.h>

/* The next character, or 0 at the end. */
static int peek(struct cursor list)
{
    return cursor_u8(&list);
}

static bool take(struct cursor *list, char expected)
{
    bool found = peek(*list) == expected;

    cursor_skip(list, found);
    return found;
}

static bool take_number(struct cursor *list, int64_t *number)
{
    int sign = take(list, '-') ? -1 : 1;
    bool valid = isdigit(peek(*list));

    *number = 0;
    while (valid && isdigit(peek(*list))) {
        valid = !__builtin_mul_overflow(*number, 10, number) &&
                !__builtin_add_overflow(*number, sign * (cursor_u8(list) - '0'), number);
    }
    return valid;
}

bool number_ranges_next(struct cursor *list, int64_t lowest, struct number_range *range)
{
    if (!take_number(list, &range->first)) {
        return false;
    }
    range->last = range->first;
    if (take(list, '-') && !take_number(list, &range->last)) {
        return false;
    }
    (void)take(list, ',');
    return lowest <= range->first && range->first <= range->last;
}

bool number_ranges_parse(const char *option, const char *text, int64_t lowest,
                         number_ranges *ranges, struct error *error)
{
    if (!text) {
        return true;
    }
    struct cursor list = cursor_over(text, strlen(text));
    do {
        struct number_range range;

        if (!number_ranges_next(&list, lowest, &range) ||
            (cursor_left(&list) > 0 && text[list.position - 1] != ',')) {
            return failure_usage(error, "%s takes a list such as 0-3,8, not '%s'", option, text);
        }
        if (!ARRAY_PUSH(ranges, range)) {
            return failure_memory(error);
        }
    } while (cursor_left(&list) > 0);
    return true;
}
