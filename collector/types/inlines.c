#include "collector/types/inlines.h"

#include <string.h>

#include "collector/symbols/demangle.h"
#include "collector/symbols/go_table.h"
#include "collector/types/type_name.h"
#include "common/util/text.h"

struct chain_entry {
    uint64_t address;
    /* Values */
    const struct inline_chain *chain;
};

void inlines_init(struct dwarf_index *info)
{
    info->chains = ROW_SET_OF(struct chain_entry, chain);
}

static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;

    FOR_EACH_CHILD(&child, scope)
    {
        int tag = dwarf_tag(&child);

        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    }
    return false;
}

/* Outermost first. Returns how many. */
static size_t list_inlined(Dwarf_Die scope, uint64_t address, Dwarf_Die inlined[NESTING_LIMIT])
{
    size_t count = 0;

    for (size_t depth = 0; depth < NESTING_LIMIT && enter_scope(&scope, address); depth++) {
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) {
            inlined[count++] = scope;
        }
    }
    return count;
}

static const char *linkage_name(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;

    if (!dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute) &&
        !dwarf_attr_integrate(function, DW_AT_MIPS_linkage_name, &attribute)) {
        return NULL;
    }
    return dwarf_formstring(&attribute);
}

static const char *name_closure(struct dwarf_index *info, Dwarf_Die *inlined)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    Dwarf_Die closure = *inlined;

    (void)die_follow(inlined, DW_AT_abstract_origin, &closure);
    type_name_append_qualified(info, &closure, &text);
    return dwarf_index_need(info,
                            text.failed ? NULL : arena_strdup(&info->arena, buffer_text(&text)));
}

static const char *name_function(struct dwarf_index *info, Dwarf_Die *function, const char *file)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    const char *mangled = linkage_name(function);
    const char *name = dwarf_diename(function);

    if (mangled && !image_demangles(info->image)) {
        return mangled;
    }
    /* Rust's mangled names give all the closures of a function one name. */
    if (name && name[0] == '{') {
        return name_closure(info, function);
    }
    if (mangled && demangle(mangled, &text)) {
        return dwarf_index_need(info, arena_strdup(&info->arena, buffer_text(&text)));
    }
    info->failed |= text.failed;
    /* A lambda that is local to its file has no other name. */
    if (name && text_starts_with(name, "operator()") && *file) {
        return dwarf_index_need(info,
                                arena_printf(&info->arena, "lambda in %s", text_base_name(file)));
    }
    return name;
}

static const struct inline_chain *read_chain(struct dwarf_index *info, uint64_t address,
                                             const char *file, uint32_t line)
{
    Dwarf_Die inlined[NESTING_LIMIT];
    Dwarf_Die function;
    size_t count =
        units_function_at(info, address, &function) ? list_inlined(function, address, inlined) : 0;
    struct inline_chain *chain = arena_alloc(&info->arena, 1, sizeof(*chain));
    struct inline_frame *frames = arena_alloc(&info->arena, count + 1, sizeof(*frames));

    if (!chain || !frames) {
        return NULL;
    }
    for (size_t i = 0; i <= count; i++) {
        frames[i] = (struct inline_frame){
            .file = file, .line = line, .is_library = library_has(LIBRARY_SOURCE, file)};
        if (i < count) {
            Dwarf_Die *callee = &inlined[count - 1 - i];

            frames[i].function = name_function(info, callee, file);
            frames[i].is_library |= library_has(LIBRARY_FUNCTION, linkage_name(callee));
            file = die_call_place(callee, &line);
        }
    }
    *chain = (struct inline_chain){frames, count + 1};
    return chain;
}

/* The runtime's table has all that DWARF would say, and is there when that is not. */
static const struct inline_chain *read_go_chain(struct dwarf_index *info,
                                                const struct go_table *table, uint64_t address)
{
    struct inline_frame found[NESTING_LIMIT];
    struct go_place place = {.inlined_function = "", .call_address = address};
    size_t count = 0;

    while (place.inlined_function && count < NESTING_LIMIT &&
           go_table_place(table, place.call_address, &place)) {
        found[count++] = (struct inline_frame){
            .function = place.inlined_function,
            .file = place.file,
            .line = place.line,
            .is_library = library_has(LIBRARY_FUNCTION, place.inlined_function),
        };
    }
    struct inline_chain *chain = arena_alloc(&info->arena, 1, sizeof(*chain));
    struct inline_frame *frames = arena_alloc(&info->arena, count + 1, sizeof(*frames));
    if (!chain || !frames) {
        return NULL;
    }
    *chain = (struct inline_chain){memcpy(frames, found, count * sizeof(*frames)), count};
    return chain;
}

const struct inline_chain *inlines_chain_at(struct dwarf_index *info, uint64_t address,
                                            const char *file, uint32_t line)
{
    struct chain_entry *entry = row_set_upsert(&info->chains, &address);

    if (entry && !entry->chain) {
        const struct go_table *go = image_go_table_at(info->image, address);

        entry->chain =
            go ? read_go_chain(info, go, address) : read_chain(info, address, file, line);
    }
    info->failed |= !entry || !entry->chain;
    return entry ? entry->chain : NULL;
}
