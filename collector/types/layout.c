#include "collector/types/layout.h"

bool layout_holds(const struct data_type *type, uint64_t offset, const struct data_type *inner)
{
    if (offset == 0 && data_type_equals(type, inner)) {
        return true;
    }
    if (type->kind == TYPE_ARRAY) {
        return offset < data_type_extent(type) &&
               layout_holds(type->element, offset % type->element->bytes, inner);
    }
    for (size_t i = 0; i < type->member_count; i++) {
        const struct type_member *member = &type->members[i];

        if (type_member_covers(member, offset) &&
            layout_holds(member->type, offset - member->offset, inner)) {
            return true;
        }
    }
    return false;
}

/* False once two pointers disagree. */
static bool find_pointers(const struct data_type *type, uint64_t offset,
                          const struct data_type **pointer)
{
    if (type->kind == TYPE_POINTER && offset == 0) {
        bool agrees = !*pointer || data_type_equals(*pointer, type);

        *pointer = type;
        return agrees;
    }
    if (type->kind == TYPE_ARRAY) {
        return find_pointers(type->element, offset % type->element->bytes, pointer);
    }
    for (size_t i = 0; i < type->member_count; i++) {
        const struct type_member *member = &type->members[i];

        if (type_member_covers(member, offset) &&
            !find_pointers(member->type, offset - member->offset, pointer)) {
            return false;
        }
    }
    return true;
}

const struct data_type *layout_pointer_target(const struct data_type *type, uint64_t offset)
{
    const struct data_type *pointer = NULL;

    return find_pointers(type, offset, &pointer) && pointer ? data_type_pointed_to(pointer) : NULL;
}

bool layout_has_leaf(const struct data_type *type, uint64_t offset, uint64_t bytes)
{
    if (type->kind == TYPE_ARRAY) {
        return layout_has_leaf(type->element, offset % type->element->bytes, bytes);
    }
    for (size_t i = 0; i < type->member_count; i++) {
        const struct type_member *member = &type->members[i];

        if (type_member_covers(member, offset) &&
            (member->bits || layout_has_leaf(member->type, offset - member->offset, bytes))) {
            return true;
        }
    }
    return type->kind != TYPE_RECORD && offset == 0 && type->bytes == bytes;
}

static bool stays_in_array(const struct data_type *array, uint64_t offset,
                           const struct variation *variation)
{
    if (offset < (uint64_t)-variation->low) {
        return false;
    }
    /* A length of 1 is the old way to write a flexible array. */
    if (array->bytes <= array->element->bytes) {
        return true;
    }
    uint64_t element_start = offset - offset % array->element->bytes;
    bool nearer_to_start = 2 * element_start < array->bytes;

    return variation->stride < array->bytes && offset + (uint64_t)variation->high < array->bytes &&
           (nearer_to_start || !variation->unbounded || variation->nothing_follows);
}

bool layout_settle_index(const struct data_type *type, uint64_t *offset, struct variation variation)
{
    if (type->kind == TYPE_ARRAY) {
        uint64_t element_bytes = type->element->bytes;
        bool indexes_this = variation.stride % element_bytes == 0;

        if (indexes_this && !stays_in_array(type, *offset, &variation)) {
            return false;
        }
        *offset %= element_bytes;
        /* The next element may start with an array of its own. */
        variation.nothing_follows = false;
        variation.low %= (int64_t)element_bytes;
        variation.high %= (int64_t)element_bytes;
        return indexes_this || layout_settle_index(type->element, offset, variation);
    }
    for (size_t i = 0; i < type->member_count; i++) {
        const struct type_member *member = &type->members[i];
        uint64_t inner = *offset - member->offset;

        if (!type_member_covers(member, *offset)) {
            continue;
        }
        for (size_t later = i + 1; later < type->member_count; later++) {
            variation.nothing_follows &= !type->members[later].type->has_array;
        }
        if (layout_settle_index(member->type, &inner, variation)) {
            *offset = member->offset + inner;
            return true;
        }
    }
    return false;
}
