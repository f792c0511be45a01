#include "collector/types/type_name.h"

#include <inttypes.h>
#include <string.h>

#include "common/util/text.h"

bool type_name_is_opaque(const char *name)
{
    static const char *const names[] = {
        "sem_t",      "mtx_t",          "cnd_t",           "atomic_flag",
        "atomic_t",   "atomic64_t",     "atomic_long_t",   "refcount_t",
        "spinlock_t", "raw_spinlock_t", "arch_spinlock_t", "rwlock_t",
    };
    static const char *const library_classes[] = {
        "atomic<",     "atomic_flag",  "__atomic_base<",     "mutex",     "recursive_mutex",
        "timed_mutex", "shared_mutex", "shared_timed_mutex", "once_flag", "condition_variable",
    };
    const char *bare = text_starts_with(name, "struct ")  ? name + strlen("struct ")
                       : text_starts_with(name, "class ") ? name + strlen("class ")
                                                          : name;

    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        if (!strcmp(name, names[i])) {
            return true;
        }
    }
    if (!text_starts_with(bare, "std::")) {
        return text_starts_with(name, "pthread_") || text_starts_with(bare, "core::sync::atomic::");
    }
    bare += text_starts_with(bare, "std::__1::") ? strlen("std::__1::") : strlen("std::");
    for (size_t i = 0; i < LENGTH_OF(library_classes); i++) {
        if (text_starts_with(bare, library_classes[i])) {
            return true;
        }
    }
    return false;
}

static bool ends_with_word(const char *name, size_t length, const char *word)
{
    return length >= strlen(word) &&
           strncasecmp(name + length - strlen(word), word, strlen(word)) == 0;
}

bool type_name_suggests_lock(const char *name)
{
    size_t length = strcspn(name, "<");

    length -= ends_with_word(name, length, "_t") ? strlen("_t") : 0;
    return ends_with_word(name, length, "mutex") || ends_with_word(name, length, "latch") ||
           (ends_with_word(name, length, "lock") && !ends_with_word(name, length, "block") &&
            !ends_with_word(name, length, "clock"));
}

uint64_t type_name_subrange_length(Dwarf_Die *subrange)
{
    uint64_t length;

    if (die_number(subrange, DW_AT_count, &length)) {
        return length == UINT64_MAX ? 0 : length;
    }
    return die_number(subrange, DW_AT_upper_bound, &length) ? length + 1 : 0;
}

void type_name_append_qualified(struct dwarf_index *info, Dwarf_Die *die, struct buffer *out)
{
    Dwarf_Die chain[NESTING_LIMIT];
    size_t count = 1;

    chain[0] = *die;
    while (count < NESTING_LIMIT && units_scope_of(info, &chain[count - 1], &chain[count])) {
        Dwarf_Die described;

        if (die_follow(&chain[count], DW_AT_signature, &described)) {
            chain[count] = described;
        }
        count++;
    }
    while (count--) {
        const char *name = dwarf_diename(&chain[count]);

        if (name) {
            buffer_printf(out, "%s%s", name, count ? "::" : "");
        }
    }
}

/* An unnamed struct is told by its first member, which a rebuild leaves alone. */
static void append_class_name(struct dwarf_index *info, Dwarf_Die *type, struct buffer *out)
{
    int tag = dwarf_tag(type);
    Dwarf_Die member;

    buffer_append_text(out, tag == DW_TAG_union_type   ? "union "
                            : tag == DW_TAG_class_type ? "class "
                                                       : "struct ");
    if (dwarf_diename(type)) {
        type_name_append_qualified(info, type, out);
        return;
    }
    FOR_EACH_CHILD(&member, type)
    {
        if (dwarf_tag(&member) == DW_TAG_member && dwarf_diename(&member)) {
            buffer_printf(out, "{%s, ...}", dwarf_diename(&member));
            return;
        }
    }
    buffer_append_text(out, "{...}");
}

/* Whether a typedef is a better name than what it stands for. */
static bool keeps_typedef(struct dwarf_index *info, Dwarf_Die *alias)
{
    const char *name = dwarf_diename(alias);
    Dwarf_Die bare;
    Dwarf_Die next;

    if (!name || !die_peel(alias, &bare)) {
        return false;
    }
    if (type_name_is_opaque(name)) {
        return true;
    }
    if (!die_is_class(&bare)) {
        int tag = dwarf_tag(&bare);
        /* Out of its class, a name such as value_type says nothing. */
        bool is_in_class = units_scope_of(info, alias, &next) && die_is_class(&next);

        return tag != DW_TAG_array_type && tag != DW_TAG_pointer_type && !is_in_class;
    }
    return !dwarf_diename(&bare) && die_type(alias, &next) && dwarf_tag(&next) != DW_TAG_typedef;
}

static void append_name(struct dwarf_index *info, Dwarf_Die *type, size_t depth,
                        struct buffer *out);

static void append_inner_name(struct dwarf_index *info, Dwarf_Die *type, size_t depth,
                              struct buffer *out)
{
    Dwarf_Die inner;

    if (depth < NESTING_LIMIT && die_type(type, &inner)) {
        append_name(info, &inner, depth + 1, out);
    } else {
        buffer_append_text(out, "void");
    }
}

static void append_dimensions(Dwarf_Die *array, struct buffer *out)
{
    Dwarf_Die subrange;

    FOR_EACH_CHILD(&subrange, array)
    {
        if (type_name_subrange_length(&subrange)) {
            buffer_printf(out, "[%" PRIu64 "]", type_name_subrange_length(&subrange));
        } else {
            buffer_append_text(out, "[]");
        }
    }
}

static void append_name(struct dwarf_index *info, Dwarf_Die *type, size_t depth, struct buffer *out)
{
    const char *name = dwarf_diename(type);
    int tag = dwarf_tag(type);

    if (die_is_class(type)) {
        append_class_name(info, type, out);
    } else if (tag == DW_TAG_array_type) {
        append_inner_name(info, type, depth, out);
        append_dimensions(type, out);
    } else if (tag == DW_TAG_enumeration_type) {
        buffer_printf(out, "enum %s", name ? name : "{...}");
    } else if (tag == DW_TAG_subroutine_type) {
        buffer_append_text(out, "(function)");
    } else if (tag == DW_TAG_pointer_type) {
        append_inner_name(info, type, depth, out);
        buffer_append_text(out, out->size && out->bytes[out->size - 1] == '*' ? "*" : " *");
    } else if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
        append_inner_name(info, type, depth, out);
        buffer_append_text(out, " &");
    } else if (name && (tag != DW_TAG_typedef || keeps_typedef(info, type))) {
        buffer_append_text(out, name);
    } else {
        append_inner_name(info, type, depth, out);
    }
}

void type_name_append(struct dwarf_index *info, Dwarf_Die *type, struct buffer *out)
{
    append_name(info, type, 0, out);
}
