#include "common/cluster/stored_copy.h"

#include "common/util/cursor.h"

void stored_copy_pack(const struct stored_copy *copy, struct buffer *out)
{
    const uint64_t words[] = {copy->id.high,    copy->id.low, copy->digest.high,
                              copy->digest.low, copy->serial, copy->arrived_ns};

    for (size_t i = 0; i < LENGTH_OF(words); i++) {
        buffer_append_le(out, words[i], sizeof(words[i]));
    }
    buffer_append_le(out, copy->replaces, 1);
}

bool stored_copies_unpack(const void *bytes, size_t size, uint32_t shard, stored_copy_list *list,
                          struct error *error)
{
    struct cursor cursor = cursor_over(bytes, size);

    while (cursor_left(&cursor) > 0) {
        struct stored_copy copy = {.shard = shard};

        copy.id.high = cursor_u64(&cursor);
        copy.id.low = cursor_u64(&cursor);
        copy.digest.high = cursor_u64(&cursor);
        copy.digest.low = cursor_u64(&cursor);
        copy.serial = cursor_u64(&cursor);
        copy.arrived_ns = cursor_u64(&cursor);
        copy.replaces = cursor_u8(&cursor) != 0;
        if (cursor.overrun) {
            return failure(error, "a shard's list of recordings is cut short");
        }
        if (!ARRAY_PUSH(list, copy)) {
            return failure_memory(error);
        }
    }
    return true;
}

int stored_copy_precedence(const struct stored_copy *a, const struct stored_copy *b)
{
    if (a->replaces != b->replaces) {
        return a->replaces ? -1 : 1;
    }
    if (a->arrived_ns != b->arrived_ns) {
        return a->replaces ? compare_u64(b->arrived_ns, a->arrived_ns)
                           : compare_u64(a->arrived_ns, b->arrived_ns);
    }
    return fingerprint_compare(a->digest, b->digest);
}

static int compare_copies(const void *left, const void *right)
{
    const struct stored_copy *a = left;
    const struct stored_copy *b = right;
    int order = fingerprint_compare(a->id, b->id);

    if (order == 0) {
        order = stored_copy_precedence(a, b);
    }
    return order ? order : compare_u64(a->shard, b->shard);
}

void stored_copies_sort(stored_copy_list *list)
{
    ARRAY_SORT(list, compare_copies);
}
