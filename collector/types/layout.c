#include "collector/types/layout.h"

#include <string.h>

enum {
    WIDEST_SCALAR_ALIGNMENT = 16,
    WIDEST_ALIGNMENT = 1 << 28,
};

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

bool layout_has_pointer(const struct data_type *type, uint64_t offset)
{
    const struct data_type *pointer = NULL;

    return find_pointers(type, offset, &pointer) && pointer;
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

enum language_id layout_language_of_entry(Dwarf_Die *die)
{
    Dwarf_Die unit;

    switch (dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1) {
    case DW_LANG_C89:
    case DW_LANG_C:
    case DW_LANG_C99:
    case DW_LANG_C11:
        return LANGUAGE_C;
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
        return LANGUAGE_CXX;
    case DW_LANG_Go:
        return LANGUAGE_GO;
    case DW_LANG_Rust:
        return LANGUAGE_RUST;
    default: {
        /* A newer standard, or a unit that dwz made, which names no language. */
        uint32_t line;
        enum language_id by_suffix = language_of_source(die_declaration(die, &line));

        return by_suffix ? by_suffix : LANGUAGE_C;
    }
    }
}

enum language_id layout_language(const struct data_type *type)
{
    if (type->kind == TYPE_ARRAY) {
        return layout_language(type->element);
    }
    return type->language || !type->member_count
               ? type->language
               : layout_language(type->members[type->member_count - 1].type);
}

uint64_t layout_declared_alignment(Dwarf_Die *die)
{
    uint64_t bytes;

    return die_number(die, DW_AT_alignment, &bytes) && __builtin_popcountll(bytes) == 1
               ? min_u64(bytes, WIDEST_ALIGNMENT)
               : 0;
}

uint64_t layout_alignment(const struct data_type *type)
{
    if (type->alignment) {
        return type->alignment;
    }
    if (type->kind == TYPE_ARRAY) {
        return layout_alignment(type->element);
    }
    /* A complex number is aligned like its parts, and a record of unknown parts like a word. */
    uint64_t bytes = strstr(type->name, "complex") ? type->bytes / 2 : type->bytes;
    uint64_t widest = type->kind == TYPE_RECORD ? sizeof(uint64_t) : WIDEST_SCALAR_ALIGNMENT;

    return UINT64_C(1) << __builtin_ctzll(bytes | widest);
}

uint64_t layout_member_alignment(const struct type_member *member)
{
    Dwarf_Die die = member->die;
    uint64_t declared = die.addr ? layout_declared_alignment(&die) : 0;

    return max_u64(declared, layout_alignment(member->type));
}

uint64_t layout_record_alignment(const struct data_type *record, const struct type_member *members,
                                 size_t count)
{
    uint64_t alignment = count ? max_u64(record->alignment, 1) : record->alignment;

    for (size_t i = 0; i < count; i++) {
        uint64_t own = layout_member_alignment(&members[i]);

        if ((!members[i].bits && members[i].offset % own != 0) || record->bytes % own != 0) {
            return 1;
        }
        alignment = max_u64(alignment, own);
    }
    return alignment;
}
