#include "collector/types/data_type.h"

#include <inttypes.h>
#include <string.h>

#include "collector/types/layout.h"
#include "collector/types/provider.h"
#include "collector/types/type_name.h"
#include "common/util/text.h"

enum {
    POINTER_BYTES = 8,
    DIMENSION_LIMIT = 16,
    /* Unions of unions multiply the ways into one offset. Past this a type is shown whole. */
    WEIGHT_LIMIT = 4096,
};

static const struct data_type *read_type(struct dwarf_index *info, Dwarf_Die *die, size_t depth);

void data_type_init_index(struct dwarf_index *info)
{
    info->types = ROW_SET_OF(struct type_entry, type);
}

const char *data_type_name(const struct data_type *type)
{
    return type->name;
}

uint64_t data_type_bytes(const struct data_type *type)
{
    return type->bytes;
}

bool data_type_is_aggregate(const struct data_type *type)
{
    while (type->kind == TYPE_ARRAY) {
        type = type->element;
    }
    return type->kind == TYPE_RECORD && !type->opaque;
}

enum library_role data_type_role(const struct data_type *type)
{
    return type->role;
}

bool data_type_is_own(const struct data_type *type)
{
    return type && data_type_is_aggregate(type) && (!type->role || type->is_named_after_value);
}

const struct data_type *data_type_held(const struct data_type *type)
{
    return type->held;
}

const char *data_type_bare_name(const struct data_type *type)
{
    return language_bare_type_name(type->name);
}

bool data_type_is_wrapper(const struct data_type *type)
{
    if (type->kind != TYPE_RECORD || type->held) {
        return false;
    }
    return (type->member_count == 1 && !type->has_array) ||
           type_name_suggests_lock(data_type_bare_name(type));
}

/* The kernel's atomic_long_t is a typedef of atomic64_t, and its helpers take it as that. */
static const char *name_to_compare(const struct data_type *type)
{
    return type->opaque && strcmp(type->name, "atomic_long_t") == 0 ? "atomic64_t" : type->name;
}

bool data_type_equals(const struct data_type *a, const struct data_type *b)
{
    if (a == b) {
        return true;
    }
    if (a->kind == TYPE_DECLARED || b->kind == TYPE_DECLARED) {
        return !strcmp(a->name, b->name);
    }
    return a->kind == b->kind && a->bytes == b->bytes && a->member_count == b->member_count &&
           !strcmp(name_to_compare(a), name_to_compare(b));
}

const struct data_type *data_type_keep(struct dwarf_index *info, const struct data_type *type)
{
    if (!type->name || type->height > NESTING_LIMIT || type->bytes >= UNBOUNDED) {
        return NULL;
    }
    struct data_type *kept = dwarf_index_need(info, arena_alloc(&info->arena, 1, sizeof(*kept)));
    if (kept) {
        *kept = *type;
        kept->owner = info;
    }
    return kept;
}

/* What is held by value must be complete. */
static const struct data_type *read_held_type(struct dwarf_index *info, Dwarf_Die *holder,
                                              size_t depth)
{
    Dwarf_Die die;
    const struct data_type *type = die_type(holder, &die) ? read_type(info, &die, depth) : NULL;

    if (type && type->kind == TYPE_DECLARED) {
        Dwarf_Die declaration = type->die;

        return units_definition_of(info, &declaration, &die) ? read_type(info, &die, depth) : NULL;
    }
    return type;
}

/* False for a virtual base, whose place is known only at run time. */
static bool read_member_offset(Dwarf_Die *die, uint64_t *offset)
{
    Dwarf_Attribute location;
    Dwarf_Op *operations;
    size_t count;

    *offset = 0;
    if (!dwarf_attr(die, DW_AT_data_member_location, &location)) {
        return true;
    }
    if (dwarf_getlocation(&location, &operations, &count) != 0 || count != 1 ||
        operations[0].atom != DW_OP_plus_uconst) {
        return false;
    }
    *offset = operations[0].number;
    return true;
}

static void place_bit_field(Dwarf_Die *die, uint64_t bits, struct type_member *member)
{
    uint64_t first_bit = member->offset * 8;
    uint64_t number;

    if (die_number(die, DW_AT_data_bit_offset, &number)) {
        first_bit += number;
    } else if (die_number(die, DW_AT_bit_offset, &number)) {
        /* Before DWARF 5, bits are counted from the top of the storage unit. */
        uint64_t unit_bytes;

        if (!die_number(die, DW_AT_byte_size, &unit_bytes)) {
            unit_bytes = member->type->bytes;
        }
        first_bit += unit_bytes * 8 - number - bits;
    }
    member->offset = first_bit / 8;
    member->bit_offset = first_bit % 8;
    member->bits = (uint32_t)bits;
    member->bytes = (member->bit_offset + bits + 7) / 8;
}

static bool read_member(struct dwarf_index *info, Dwarf_Die *die, size_t depth,
                        struct type_member *member)
{
    int tag = dwarf_tag(die);
    uint64_t bits;

    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
        dwarf_hasattr(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_external)) {
        return false;
    }
    *member = (struct type_member){.name = dwarf_diename(die), .die = *die};
    member->type = read_held_type(info, die, depth + 1);
    if (!member->type || !read_member_offset(die, &member->offset)) {
        return false;
    }
    member->bytes = data_type_extent(member->type);
    if (die_number(die, DW_AT_bit_size, &bits) && bits && bits <= UINT16_MAX) {
        place_bit_field(die, bits, member);
    }
    /* The one member of a std::array is the array itself, to whoever uses it. */
    if (member->name && (!strcmp(member->name, "_M_elems") || !strcmp(member->name, "__elems_"))) {
        member->name = NULL;
    }
    return member->offset < UNBOUNDED;
}

static int compare_members(const void *left, const void *right)
{
    const struct type_member *a = left;
    const struct type_member *b = right;

    if (a->offset != b->offset) {
        return compare_u64(a->offset, b->offset);
    }
    return a->bit_offset != b->bit_offset
               ? compare_u64(a->bit_offset, b->bit_offset)
               : compare_u64((uintptr_t)a->die.addr, (uintptr_t)b->die.addr);
}

/* An array of no length is flexible only at the end; elsewhere it is a marker that holds nothing.
 */
static void summarize_members(struct data_type *type, type_member_list *members)
{
    uint64_t overlapping_until = 0;
    uint64_t overlapping_weight = 0;

    for (size_t i = 0; i < members->count; i++) {
        struct type_member *member = &members->items[i];

        if (member->type->flexible && i + 1 < members->count) {
            member->bytes = member->type->bytes;
        }
        type->flexible = member->bytes == UNBOUNDED;
        type->has_array |= member->type->has_array;
        type->has_own_record |= member->type->has_own_record;
        type->height = (uint32_t)max_u64(type->height, member->type->height + 1);
        if (member->offset >= overlapping_until) {
            overlapping_weight = 0;
        }
        overlapping_until = max_u64(overlapping_until, member->offset + member->bytes);
        overlapping_weight += member->type->weight + 1;
        type->weight = max_u64(type->weight, overlapping_weight);
    }
}

/* The value in a Mutex<T> goes by the name of the mutex, as it does in the program. */
static void see_through_library(struct data_type *type, type_member_list *members)
{
    bool holds_value = type->role == LIBRARY_CELL || type->role == LIBRARY_COUNTED;

    type->opaque |= type->role == LIBRARY_ONE_FIELD ||
                    (type->role == LIBRARY_CELL && !type->has_own_record && !type->has_array);
    for (size_t i = 0; holds_value && !type->opaque && i < members->count; i++) {
        struct type_member *member = &members->items[i];

        if (member->type->has_own_record || member->type->has_array) {
            member->name = NULL;
        } else if (member->type->role == LIBRARY_ONE_FIELD) {
            member->name = "lock";
        }
    }
}

/* Rust's Vec declares its pointer as one to bytes. Only its type argument says what they are. */
static void restore_element_type(struct dwarf_index *info, struct data_type *type,
                                 type_member_list *members)
{
    struct data_type pointer = {.kind = TYPE_POINTER, .name = type->name, .bytes = POINTER_BYTES};
    bool has_argument = false;
    Dwarf_Die child;

    FOR_EACH_CHILD(&child, &type->die)
    {
        if (!has_argument && dwarf_tag(&child) == DW_TAG_template_type_parameter) {
            pointer.die = child;
            has_argument = true;
        }
    }
    for (uint64_t offset = 0; has_argument && members->count == 1 && offset < type->bytes;
         offset += POINTER_BYTES) {
        const struct data_type *kept = layout_has_pointer(members->items->type, offset)
                                           ? data_type_keep(info, &pointer)
                                           : NULL;

        if (kept) {
            *members->items = (struct type_member){
                .name = "array", .type = kept, .offset = offset, .bytes = POINTER_BYTES};
            return;
        }
    }
}

/* The kernel brackets a group of fields with arrays of no length, and one may end the struct. */
static void drop_group_markers(type_member_list *members)
{
    size_t kept = 0;

    for (size_t i = 0; i < members->count; i++) {
        const struct type_member *member = &members->items[i];

        if (member->type->bytes || !member->name ||
            !text_starts_with(member->name, "__cacheline_group_")) {
            members->items[kept++] = *member;
        }
    }
    members->count = kept;
}

const struct data_type *data_type_keep_record(struct dwarf_index *info, struct data_type *type,
                                              type_member_list *members)
{
    drop_group_markers(members);
    summarize_members(type, members);
    type->kind = TYPE_RECORD;
    type->alignment = layout_record_alignment(type, members->items, members->count);
    type->unnamed = type->name && strchr(type->name, '{');
    type->opaque = type->name && type_name_is_opaque(type->name);
    type->has_own_record |= !type->role && !type->opaque && members->count;
    see_through_library(type, members);
    /* A Rust enum keeps its members in variants, which are not read. */
    if (type->weight > WEIGHT_LIMIT || (!members->count && type->bytes > 1)) {
        type->opaque = true;
        type->weight = 0;
    } else if (members->count) {
        struct type_member *kept =
            dwarf_index_need(info, arena_alloc(&info->arena, members->count, sizeof(*kept)));

        if (!kept) {
            return NULL;
        }
        type->members = memcpy(kept, members->items, members->count * sizeof(*kept));
        type->member_count = members->count;
    }
    return data_type_keep(info, type);
}

static const struct data_type *read_record(struct dwarf_index *info, struct data_type *type,
                                           size_t depth)
{
    AUTO_ARRAY type_member_list members = {0};
    struct type_member member;
    Dwarf_Die child;

    FOR_EACH_CHILD(&child, &type->die)
    {
        if (read_member(info, &child, depth, &member)) {
            info->failed |= !ARRAY_PUSH(&members, member);
        }
    }
    if (type->role == LIBRARY_ERASED_ARRAY) {
        restore_element_type(info, type, &members);
    }
    ARRAY_SORT(&members, compare_members);
    type->is_union = dwarf_tag(&type->die) == DW_TAG_union_type;
    return data_type_keep_record(info, type, &members);
}

const struct data_type *data_type_array_of(struct dwarf_index *info,
                                           const struct data_type *element, uint64_t length)
{
    struct data_type array = {
        .kind = TYPE_ARRAY,
        .flexible = length == 0,
        .has_array = true,
        .has_own_record = element->has_own_record,
        .height = element->height + 1,
        .weight = element->weight,
        .role = element->role ? LIBRARY_OTHER : LIBRARY_NONE,
        .element = element,
    };
    const struct data_type *innermost = element;

    if (!element->bytes || __builtin_mul_overflow(element->bytes, length, &array.bytes)) {
        return NULL;
    }
    while (innermost->kind == TYPE_ARRAY) {
        innermost = innermost->element;
    }
    /* The outer dimension is written first. A precision of 0 prints nothing for no length. */
    const char *dimensions = element->name + strlen(innermost->name);
    array.name = dwarf_index_need(info, arena_printf(&info->arena, "%s[%.0" PRIu64 "]%s",
                                                     innermost->name, length, dimensions));
    return data_type_keep(info, &array);
}

static const struct data_type *read_array(struct dwarf_index *info, Dwarf_Die *die, size_t depth)
{
    const struct data_type *type = read_held_type(info, die, depth + 1);
    uint64_t lengths[DIMENSION_LIMIT];
    size_t count = 0;
    Dwarf_Die child;

    FOR_EACH_CHILD(&child, die)
    {
        if (count == DIMENSION_LIMIT) {
            return NULL;
        }
        lengths[count++] = type_name_subrange_length(&child);
    }
    while (type && count) {
        type = data_type_array_of(info, type, lengths[--count]);
    }
    return type;
}

static const char *read_name(struct dwarf_index *info, Dwarf_Die *die)
{
    struct buffer name CLEANUP(buffer_release) = {0};

    type_name_append(info, die, &name);
    return dwarf_index_need(info,
                            name.failed ? NULL : arena_strdup(&info->arena, buffer_text(&name)));
}

static enum library_role read_role(struct data_type *type)
{
    enum library_role role = library_role_in(type->language, LIBRARY_TYPE,
                                             type->name ? data_type_bare_name(type) : NULL);
    uint32_t line;

    return role ? role : library_role_of(LIBRARY_SOURCE, die_declaration(&type->die, &line));
}

static const struct data_type *convert(struct dwarf_index *info, Dwarf_Die *die, size_t depth)
{
    struct data_type type = {0};

    if (!die_peel(die, &type.die)) {
        return NULL;
    }
    int tag = dwarf_tag(&type.die);
    if (tag == DW_TAG_array_type) {
        return read_array(info, &type.die, depth);
    }
    type.name = read_name(info, die);
    type.language = layout_language_of_entry(&type.die);
    if (type.language == LANGUAGE_C && image_is_kernel(info->image)) {
        type.language = LANGUAGE_KERNEL;
    }
    type.alignment = max_u64(layout_declared_alignment(die), layout_declared_alignment(&type.die));
    bool has_size = dwarf_aggregate_size(&type.die, &type.bytes) == 0;
    if (die_is_class(&type.die)) {
        type.role = read_role(&type);
        if (has_size && !dwarf_hasattr(&type.die, DW_AT_declaration)) {
            return read_record(info, &type, depth);
        }
        type.kind = TYPE_DECLARED;
        type.bytes = 0;
    } else if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
               tag == DW_TAG_rvalue_reference_type) {
        type.kind = TYPE_POINTER;
        type.bytes = has_size ? type.bytes : POINTER_BYTES;
    } else if (!has_size) {
        return NULL;
    }
    return data_type_keep(info, &type);
}

static const struct data_type *read_type(struct dwarf_index *info, Dwarf_Die *die, size_t depth)
{
    size_t index = info->types.count;

    if (depth > NESTING_LIMIT) {
        return NULL;
    }
    struct type_entry *entry = dwarf_index_need(info, row_set_upsert(&info->types, &die->addr));
    if (!entry || info->types.count == index) {
        return entry ? entry->type : NULL;
    }
    const struct data_type *type = convert(info, die, depth);
    ((struct type_entry *)row_set_at(&info->types, index))->type = type;
    return type;
}

const struct data_type *data_type_of_entry(struct dwarf_index *info, Dwarf_Die *entry)
{
    Dwarf_Die die;

    return die_type(entry, &die) ? read_type(info, &die, 0) : NULL;
}

const struct data_type *data_type_pointed_to(const struct data_type *pointer)
{
    const struct type_provider *provider = pointer->owner->provider;
    Dwarf_Die die = pointer->die;

    return provider->pointed_to ? provider->pointed_to(pointer)
                                : data_type_of_entry(pointer->owner, &die);
}

const struct data_type *data_type_completed(const struct data_type *type)
{
    if (!type || type->kind != TYPE_DECLARED) {
        return type;
    }
    Dwarf_Die declaration = type->die;
    Dwarf_Die definition;

    return declaration.addr && units_definition_of(type->owner, &declaration, &definition)
               ? read_type(type->owner, &definition, 0)
               : NULL;
}
