#include "collector/types/btf_types.h"

#include <inttypes.h>
#include <string.h>

#include "collector/symbols/kernel_parts.h"
#include "collector/types/type_name.h"

enum {
    POINTER_BYTES = 8
};

static const struct data_type *read_type(struct dwarf_index *info, uint32_t id, size_t depth);

static const char *text_at(const struct btf *btf, uint32_t offset)
{
    const char *text = btf__name_by_offset(btf, offset);

    return text && *text ? text : NULL;
}

static bool is_alias(const struct btf_type *entry)
{
    return btf_is_mod(entry) || btf_is_typedef(entry);
}

const struct btf_type *btf_types_peel(const struct btf *btf, uint32_t id)
{
    const struct btf_type *entry = btf__type_by_id(btf, id);

    for (size_t depth = 0; entry && is_alias(entry); depth++) {
        entry = depth < NESTING_LIMIT ? btf__type_by_id(btf, entry->type) : NULL;
    }
    return entry;
}

/* An unnamed struct is told by its first member. */
static void append_record_name(const struct btf *btf, const struct btf_type *record,
                               struct buffer *out)
{
    const char *name = text_at(btf, record->name_off);
    bool is_union = btf_is_fwd(record) ? btf_kflag(record) : btf_is_union(record);

    buffer_append_text(out, is_union ? "union " : "struct ");
    if (name) {
        buffer_append_text(out, name);
        return;
    }
    for (size_t i = 0; !btf_is_fwd(record) && i < btf_vlen(record); i++) {
        name = text_at(btf, btf_members(record)[i].name_off);
        if (name) {
            buffer_printf(out, "{%s, ...}", name);
            return;
        }
    }
    buffer_append_text(out, "{...}");
}

/* Whether a typedef is a better name than what it stands for. */
static bool keeps_typedef(const struct btf *btf, const struct btf_type *alias, const char *name)
{
    const struct btf_type *bare = btf_types_peel(btf, alias->type);
    const struct btf_type *next = btf__type_by_id(btf, alias->type);

    if (!bare || btf_is_void(bare)) {
        return false;
    }
    if (type_name_is_opaque(name)) {
        return true;
    }
    if (!btf_is_composite(bare) && !btf_is_fwd(bare)) {
        return !btf_is_array(bare) && !btf_is_ptr(bare);
    }
    return !text_at(btf, bare->name_off) && !btf_is_typedef(next);
}

static void append_name(const struct btf *btf, uint32_t id, size_t depth, struct buffer *out)
{
    const struct btf_type *entry = depth < NESTING_LIMIT ? btf__type_by_id(btf, id) : NULL;
    const char *name = entry ? text_at(btf, entry->name_off) : NULL;

    if (!entry || btf_is_void(entry)) {
        buffer_append_text(out, "void");
    } else if (btf_is_composite(entry) || btf_is_fwd(entry)) {
        append_record_name(btf, entry, out);
    } else if (btf_is_array(entry)) {
        append_name(btf, btf_array(entry)->type, depth + 1, out);
        buffer_printf(out, "[%.0" PRIu32 "]", btf_array(entry)->nelems);
    } else if (btf_is_any_enum(entry)) {
        buffer_printf(out, "enum %s", name ? name : "{...}");
    } else if (btf_is_func_proto(entry)) {
        buffer_append_text(out, "(function)");
    } else if (btf_is_ptr(entry)) {
        append_name(btf, entry->type, depth + 1, out);
        buffer_append_text(out, out->size && out->bytes[out->size - 1] == '*' ? "*" : " *");
    } else if (btf_is_mod(entry) ||
               (btf_is_typedef(entry) && !(name && keeps_typedef(btf, entry, name)))) {
        append_name(btf, entry->type, depth + 1, out);
    } else {
        buffer_append_text(out, name ? name : "?");
    }
}

/* Without the record's flag, a bit field has an integer type of its own width. */
static uint32_t bit_field_width(const struct btf *btf, const struct btf_type *record, size_t index,
                                uint64_t *first_bit)
{
    const struct btf_type *bare = btf_types_peel(btf, btf_members(record)[index].type);

    *first_bit = btf_member_bit_offset(record, (uint32_t)index);
    if (btf_kflag(record) || !bare || !btf_is_int(bare)) {
        return btf_member_bitfield_size(record, (uint32_t)index);
    }
    *first_bit += btf_int_offset(bare);
    return btf_int_bits(bare) == (uint64_t)bare->size * 8 ? 0 : btf_int_bits(bare);
}

static bool read_member(struct dwarf_index *info, const struct btf_type *record, size_t index,
                        size_t depth, struct type_member *member)
{
    const struct btf *btf = kernel_parts_btf(info->image);
    const struct btf_member *entry = &btf_members(record)[index];
    uint64_t first_bit;
    uint32_t bits = bit_field_width(btf, record, index, &first_bit);

    *member = (struct type_member){
        .name = text_at(btf, entry->name_off),
        .type = read_type(info, entry->type, depth + 1),
        .offset = first_bit / 8,
        .bit_offset = bits ? first_bit % 8 : 0,
        .bits = bits,
    };
    if (!member->type || member->type->kind == TYPE_DECLARED) {
        return false;
    }
    member->bytes = bits ? (member->bit_offset + bits + 7) / 8 : data_type_extent(member->type);
    return true;
}

static const struct data_type *read_record(struct dwarf_index *info, const struct btf_type *entry,
                                           struct data_type *type, size_t depth)
{
    AUTO_ARRAY type_member_list members = {0};
    struct type_member member;
    uint64_t last_offset = 0;

    for (size_t i = 0; i < btf_vlen(entry); i++) {
        /* The format has them in the order of their offsets. */
        if (read_member(info, entry, i, depth, &member) && member.offset >= last_offset) {
            info->failed |= !ARRAY_PUSH(&members, member);
            last_offset = member.offset;
        }
    }
    type->is_union = btf_is_union(entry);
    return data_type_keep_record(info, type, &members);
}

static const struct data_type *read_array(struct dwarf_index *info, const struct btf_array *array,
                                          size_t depth)
{
    const struct data_type *element = read_type(info, array->type, depth + 1);

    return element ? data_type_array_of(info, element, array->nelems) : NULL;
}

static const struct data_type *convert(struct dwarf_index *info, uint32_t id, size_t depth)
{
    CLEANUP(buffer_release) struct buffer name = {0};
    const struct btf *btf = kernel_parts_btf(info->image);
    const struct btf_type *entry = btf_types_peel(btf, id);
    struct data_type type = {.language = LANGUAGE_KERNEL};

    if (!entry || btf_is_array(entry)) {
        return entry ? read_array(info, btf_array(entry), depth) : NULL;
    }
    append_name(btf, id, 0, &name);
    type.name =
        dwarf_index_need(info, name.failed ? NULL : arena_strdup(&info->arena, buffer_text(&name)));
    if (type.name && (btf_is_composite(entry) || btf_is_fwd(entry))) {
        type.role = library_role_in(LANGUAGE_KERNEL, LIBRARY_TYPE, data_type_bare_name(&type));
    }
    if (btf_is_ptr(entry)) {
        type.kind = TYPE_POINTER;
        type.bytes = POINTER_BYTES;
        type.target_id = entry->type;
    } else if (btf_is_fwd(entry)) {
        type.kind = TYPE_DECLARED;
    } else if (btf_is_composite(entry)) {
        type.bytes = entry->size;
        return read_record(info, entry, &type, depth);
    } else if (btf_is_int(entry) || btf_is_any_enum(entry) || btf_is_float(entry)) {
        type.bytes = entry->size;
    } else {
        return NULL;
    }
    return data_type_keep(info, &type);
}

static const struct data_type *read_type(struct dwarf_index *info, uint32_t id, size_t depth)
{
    size_t index = info->types.count;

    if (depth > NESTING_LIMIT) {
        return NULL;
    }
    struct type_entry *entry =
        dwarf_index_need(info, row_set_upsert(&info->types, &(uint64_t){id}));
    if (!entry || info->types.count == index) {
        return entry ? entry->type : NULL;
    }
    const struct data_type *type = convert(info, id, depth);
    ((struct type_entry *)row_set_at(&info->types, index))->type = type;
    return type;
}

const struct data_type *btf_types_read(struct dwarf_index *info, uint32_t id)
{
    return read_type(info, id, 0);
}
