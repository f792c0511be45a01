#include "aggregator/store/archived_copy.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/util/cursor.h"

enum {
    HEX_DIGITS = 16,
    TIME_DIGITS = 19
};

void archived_copy_name(const struct archived_copy *archived, struct object_transfer *transfer)
{
    const struct stored_copy *copy = &archived->copy;

    (void)snprintf(transfer->name, sizeof(transfer->name),
                   "%s-%s-%019" PRIu64 "-%019" PRIu64 "-%d.hitmap",
                   fingerprint_format(copy->id).text, fingerprint_format(copy->digest).text,
                   archived->filed_ns, copy->arrived_ns, copy->replaces);
}

static uint64_t read_digits(struct cursor *cursor, size_t count, int base)
{
    char digits[TIME_DIGITS + 1] = {0};

    cursor_copy(cursor, digits, count);
    return strtoull(digits, NULL, base);
}

static uint64_t read_field(struct cursor *cursor, size_t count, int base)
{
    uint64_t value = read_digits(cursor, count, base);

    cursor_skip(cursor, strlen("-"));
    return value;
}

bool archived_copy_parse(const char *name, struct archived_copy *archived)
{
    struct cursor cursor = cursor_over(name, strlen(name));
    struct stored_copy *copy = &archived->copy;
    struct object_transfer again;

    *archived = (struct archived_copy){0};
    copy->id.high = read_digits(&cursor, HEX_DIGITS, 16);
    copy->id.low = read_field(&cursor, HEX_DIGITS, 16);
    copy->digest.high = read_digits(&cursor, HEX_DIGITS, 16);
    copy->digest.low = read_field(&cursor, HEX_DIGITS, 16);
    archived->filed_ns = read_field(&cursor, TIME_DIGITS, 10);
    copy->arrived_ns = read_field(&cursor, TIME_DIGITS, 10);
    copy->replaces = cursor_u8(&cursor) == '1';
    archived_copy_name(archived, &again);
    return strcmp(again.name, name) == 0 && archived->filed_ns <= INT64_MAX &&
           copy->arrived_ns <= INT64_MAX && archived->filed_ns > 0;
}

int archived_copy_compare(const void *left, const void *right)
{
    const struct archived_copy *a = left;
    const struct archived_copy *b = right;
    int order = fingerprint_compare(a->copy.id, b->copy.id);

    order = order ? order : stored_copy_precedence(&a->copy, &b->copy);
    return order ? order : compare_u64(a->filed_ns, b->filed_ns);
}
