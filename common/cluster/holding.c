#include "common/cluster/holding.h"

#include "common/util/cursor.h"

void holding_pack(const struct holding *holding, struct buffer *out)
{
    const uint64_t words[] = {holding->id.high,    holding->id.low, holding->digest.high,
                              holding->digest.low, holding->serial, holding->arrived_ns};

    for (size_t i = 0; i < LENGTH_OF(words); i++) {
        buffer_append_le(out, words[i], sizeof(words[i]));
    }
    buffer_append_le(out, holding->replaces, 1);
}

bool holdings_unpack(const void *bytes, size_t size, uint32_t shard, holding_list *list,
                     struct error *error)
{
    struct cursor cursor = cursor_over(bytes, size);

    while (cursor_left(&cursor) > 0) {
        struct holding holding = {.shard = shard};

        holding.id.high = cursor_u64(&cursor);
        holding.id.low = cursor_u64(&cursor);
        holding.digest.high = cursor_u64(&cursor);
        holding.digest.low = cursor_u64(&cursor);
        holding.serial = cursor_u64(&cursor);
        holding.arrived_ns = cursor_u64(&cursor);
        holding.replaces = cursor_u8(&cursor) != 0;
        if (cursor.overrun) {
            return failure(error, "a shard's list of recordings is cut short");
        }
        if (!ARRAY_PUSH(list, holding)) {
            return failure_memory(error);
        }
    }
    return true;
}

int holding_precedence(const struct holding *a, const struct holding *b)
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

static int compare_holdings(const void *left, const void *right)
{
    const struct holding *a = left;
    const struct holding *b = right;
    int order = fingerprint_compare(a->id, b->id);

    if (order == 0) {
        order = holding_precedence(a, b);
    }
    return order ? order : compare_u64(a->shard, b->shard);
}

void holdings_sort(holding_list *list)
{
    ARRAY_SORT(list, compare_holdings);
}
