#include "common/cluster/stored_copy.h"

#include "common/util/cursor.h"

enum {
    COPY_FIELDS = 7,
    FORMAT_1_COPY_BYTES = 49
};

/* A copy's fields, in the order of wire.proto. */
struct copy_fields {
    uint64_t values[COPY_FIELDS];
};

static struct copy_fields fields_of(const struct stored_copy *copy)
{
    return (struct copy_fields){{copy->id.high, copy->id.low, copy->digest.high, copy->digest.low,
                                 copy->serial, copy->arrived_ns, copy->replaces}};
}

static bool add_copy(stored_copy_list *list, const struct copy_fields *fields, uint32_t shard,
                     struct error *error)
{
    const uint64_t *values = fields->values;
    struct stored_copy copy = {
        .id = {values[0], values[1]},
        .digest = {values[2], values[3]},
        .serial = values[4],
        .arrived_ns = values[5],
        .replaces = values[6] != 0,
        .shard = shard,
    };

    return ARRAY_PUSH(list, copy) || failure_memory(error);
}

static bool pack_format_1(const stored_copy_list *list, struct arena *arena, Wire__Listing *listing)
{
    uint8_t *bytes = arena_alloc(arena, list->count, FORMAT_1_COPY_BYTES);

    for (size_t i = 0; bytes && i < list->count; i++) {
        struct copy_fields fields = fields_of(&list->items[i]);

        for (size_t j = 0; j < COPY_FIELDS; j++) {
            fields.values[j] = htole64(fields.values[j]);
        }
        memcpy(bytes + i * FORMAT_1_COPY_BYTES, fields.values, FORMAT_1_COPY_BYTES);
    }
    listing->format_1_copies = wire_bytes(bytes, list->count * FORMAT_1_COPY_BYTES);
    return bytes != NULL;
}

bool stored_copies_pack(const stored_copy_list *list, uint32_t format, struct arena *arena,
                        Wire__Listing *listing, struct error *error)
{
    if (format == 1) {
        return pack_format_1(list, arena, listing) || failure_memory(error);
    }
    Wire__Copies *copies = arena_alloc(arena, 1, sizeof(*copies));
    uint64_t *values = arena_alloc(arena, list->count, sizeof(struct copy_fields));
    size_t count = list->count;

    if (!copies || !values) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        struct copy_fields fields = fields_of(&list->items[i]);

        for (size_t j = 0; j < COPY_FIELDS; j++) {
            values[j * count + i] = fields.values[j];
        }
    }
    wire__copies__init(copies);
    copies->n_id_high = copies->n_id_low = copies->n_digest_high = copies->n_digest_low = count;
    copies->n_serial = copies->n_arrived_ns = copies->n_replaces = count;
    copies->id_high = values;
    copies->id_low = values + count;
    copies->digest_high = values + 2 * count;
    copies->digest_low = values + 3 * count;
    copies->serial = values + 4 * count;
    copies->arrived_ns = values + 5 * count;
    copies->replaces = values + 6 * count;
    listing->copies = copies;
    listing->format_1_copies = wire_bytes(NULL, 0);
    return true;
}

static bool unpack_format_1(ProtobufCBinaryData packed, uint32_t shard, stored_copy_list *list,
                            struct error *error)
{
    struct cursor cursor = cursor_over(packed.data, packed.len);

    while (cursor_left(&cursor) > 0) {
        struct copy_fields fields;

        for (size_t j = 0; j < COPY_FIELDS; j++) {
            fields.values[j] = j + 1 < COPY_FIELDS ? cursor_u64(&cursor) : cursor_u8(&cursor);
        }
        if (cursor.overrun) {
            return failure(error, "a shard's list of recordings is cut short");
        }
        if (!add_copy(list, &fields, shard, error)) {
            return false;
        }
    }
    return true;
}

bool stored_copies_unpack(const Wire__Listing *listing, uint32_t shard, stored_copy_list *list,
                          struct error *error)
{
    const Wire__Copies *copies = listing->copies;

    if (!copies) {
        return unpack_format_1(listing->format_1_copies, shard, list, error);
    }
    const size_t counts[] = {copies->n_id_high,    copies->n_id_low,     copies->n_digest_high,
                             copies->n_digest_low, copies->n_arrived_ns, copies->n_replaces};
    for (size_t j = 0; j < LENGTH_OF(counts); j++) {
        if (counts[j] != copies->n_serial) {
            return failure(error, "a shard's list of recordings is cut short");
        }
    }
    for (size_t i = 0; i < copies->n_serial; i++) {
        struct copy_fields fields = {{copies->id_high[i], copies->id_low[i], copies->digest_high[i],
                                      copies->digest_low[i], copies->serial[i],
                                      copies->arrived_ns[i], copies->replaces[i]}};

        if (!add_copy(list, &fields, shard, error)) {
            return false;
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
