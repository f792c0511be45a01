#include "collector/types/traced_value.h"

#include <xxhash.h>

enum {
    /* Offsets that were seen further apart than this have nothing to do with each other. */
    SPREAD_LIMIT = 1 << 28
};

static uint64_t magnitude(uint64_t number)
{
    return (int64_t)number < 0 ? -number : number;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    a = magnitude(a);
    b = magnitude(b);
    while (b) {
        uint64_t remainder = a % b;

        a = b;
        b = remainder;
    }
    return a;
}

struct traced_value traced_value_unknown(struct unknowns *unknowns)
{
    return (struct traced_value){.factor = 1, .unbounded = true, .unknown = ++unknowns->count};
}

struct variation traced_value_variation(const struct traced_value *value)
{
    return (struct variation){
        .stride = magnitude(value->factor),
        .low = value->low,
        .high = value->high,
        .unbounded = value->unbounded,
    };
}

static struct traced_value with_spread(struct traced_value value, int64_t low, int64_t high,
                                       struct unknowns *unknowns)
{
    if (low < -SPREAD_LIMIT || high > SPREAD_LIMIT) {
        return traced_value_unknown(unknowns);
    }
    value.low = (int32_t)low;
    value.high = (int32_t)high;
    return value;
}

/* Gives a sum of two unknowns the same number whenever it is computed again. */
static uint64_t fingerprint(const struct traced_value *value)
{
    const uint64_t words[] = {value->unknown, value->factor};

    return XXH3_64bits(words, sizeof(words));
}

struct traced_value traced_value_add(struct traced_value a, struct traced_value b,
                                     struct unknowns *unknowns)
{
    if (a.base && b.base) {
        return traced_value_unknown(unknowns);
    }
    struct traced_value sum = b.base ? b : a;
    uint64_t coarse_step = 0;

    sum.offset = a.offset + b.offset;
    sum.unbounded = a.unbounded || b.unbounded;
    if (!a.factor || !b.factor || a.unknown == b.unknown) {
        sum.factor = a.factor + b.factor;
        sum.unknown = a.factor ? a.unknown : b.unknown;
    } else {
        sum.factor = common_divisor(a.factor, b.factor);
        sum.unknown = fingerprint(&a) + fingerprint(&b);
        /* The coarser of two indexes may choose among arrays, and must not pass for one in them. */
        coarse_step = min_u64(max_u64(magnitude(a.factor), magnitude(b.factor)), SPREAD_LIMIT);
        coarse_step = coarse_step == sum.factor ? 0 : coarse_step;
    }
    if (!sum.factor) {
        sum.unbounded = false;
        return with_spread(sum, 0, 0, unknowns);
    }
    uint64_t high = max_u64((uint64_t)a.high + (uint64_t)b.high, coarse_step);
    return with_spread(sum, (int64_t)a.low + b.low, (int64_t)high, unknowns);
}

struct traced_value traced_value_scale(struct traced_value value, uint64_t scale,
                                       struct unknowns *unknowns)
{
    if (scale == 1) {
        return value;
    }
    if (value.base) {
        value = traced_value_unknown(unknowns);
    }
    if (!value.factor || !scale) {
        return traced_value_constant(value.offset * scale);
    }
    if (magnitude(scale) > SPREAD_LIMIT || magnitude(value.factor) > SPREAD_LIMIT) {
        return traced_value_unknown(unknowns);
    }
    int64_t low = value.low * (int64_t)scale;
    int64_t high = value.high * (int64_t)scale;

    value.offset *= scale;
    value.factor *= scale;
    return low <= high ? with_spread(value, low, high, unknowns)
                       : with_spread(value, high, low, unknowns);
}

struct traced_value traced_value_multiply(struct traced_value a, struct traced_value b,
                                          struct unknowns *unknowns)
{
    if (traced_value_is_constant(&b)) {
        return traced_value_scale(a, b.offset, unknowns);
    }
    if (traced_value_is_constant(&a)) {
        return traced_value_scale(b, a.offset, unknowns);
    }
    return traced_value_unknown(unknowns);
}

struct traced_value traced_value_mask(struct traced_value value, uint64_t mask,
                                      struct unknowns *unknowns)
{
    if (traced_value_is_constant(&value)) {
        return traced_value_constant(value.offset & mask);
    }
    uint64_t lowest_bit = mask & -mask;

    return traced_value_scale(traced_value_unknown(unknowns), lowest_bit, unknowns);
}

struct traced_value traced_value_extend(struct traced_value value, enum extension extension,
                                        struct unknowns *unknowns)
{
    if (extension == EXTEND_NONE) {
        return value;
    }
    if (value.base) {
        return traced_value_unknown(unknowns);
    }
    if (value.factor || extension == EXTEND_SIGNED_32) {
        value.offset = (uint64_t)(int64_t)(int32_t)value.offset;
    } else {
        value.offset = (uint32_t)value.offset;
    }
    return value;
}

static bool same_base(const struct traced_value *a, const struct traced_value *b)
{
    return a->base == b->base && a->frame == b->frame &&
           (a->base != BASE_OBJECT || data_type_equals(a->type, b->type));
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t greatest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

struct traced_value traced_value_join(struct traced_value first, struct traced_value second,
                                      struct unknowns *unknowns)
{
    /* What is used as an address was not the null pointer. */
    if (first.base && traced_value_is_constant(&second) && !second.offset) {
        return first;
    }
    if (second.base && traced_value_is_constant(&first) && !first.offset) {
        return second;
    }
    if (!same_base(&first, &second)) {
        return traced_value_unknown(unknowns);
    }
    uint64_t apart = second.offset - first.offset;
    struct traced_value joined = first;

    joined.factor = common_divisor(common_divisor(first.factor, second.factor), apart);
    joined.unknown = ++unknowns->count;
    joined.unbounded |= second.unbounded;
    if (joined.base == BASE_NONE && joined.unbounded) {
        return joined.factor == 1 ? traced_value_unknown(unknowns)
                                  : with_spread(joined, 0, 0, unknowns);
    }
    if (joined.base == BASE_OBJECT) {
        uint64_t bytes = joined.type->bytes;

        joined.in_array |=
            second.in_array || (apart && first.offset < bytes && magnitude(apart) % bytes == 0);
    }
    return with_spread(joined, least(least(first.low, second.low), (int64_t)apart),
                       greatest(greatest(first.high, second.high), (int64_t)apart), unknowns);
}

bool traced_value_equals(const struct traced_value *a, const struct traced_value *b)
{
    return same_base(a, b) && a->offset == b->offset &&
           magnitude(a->factor) == magnitude(b->factor) && a->low == b->low && a->high == b->high &&
           a->unbounded == b->unbounded && a->in_array == b->in_array;
}
