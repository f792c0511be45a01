/*
 * Private to this folder: what has been read of one image's DWARF. It is used only while the
 * image's DWARF lock is held. Units are walked on demand, each at most once for each purpose.
 *
 * Running out of memory is sticky: lookups then find nothing, and the caller checks `failed` once.
 */
#ifndef COLLECTOR_TYPES_DWARF_INDEX_H
#define COLLECTOR_TYPES_DWARF_INDEX_H

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "collector/code/code.h"
#include "common/util/string_pool.h"

enum {
    /* How deep entries, types and scopes may nest. It also ends the cycles of broken DWARF. */
    NESTING_LIMIT = 96
};

/* In a list of those whose names start alike. */
struct unnamed_definition {
    Dwarf_Die die;
    size_t next; /* its index plus one, or 0 */
};

/* How far a search through all the units has come. */
struct unit_search {
    Dwarf_CU *unit;
    bool finished;
};

struct dwarf_index {
    struct image *image; /* borrowed, like the next two */
    Dwarf *dwarf;
    struct code_cache *code;
    const struct type_provider *provider; /* NULL: nothing describes its types */
    void *provider_state;                 /* the provider's own, in the arena */
    bool failed;
    struct arena arena;
    struct row_set units;
    struct row_set variables;   /* static ones, by address */
    struct row_set scopes;      /* the namespace or class around an entry */
    struct row_set definitions; /* of classes, by qualified name */
    struct string_pool definition_names;
    struct row_set unnamed_lists; /* the definitions whose qualified names are not worked out yet */
    ARRAY_OF(struct unnamed_definition) unnamed;
    struct unit_search variable_search;
    struct unit_search definition_search;
    struct row_set types;
    struct row_set holders; /* and the other made-up types, by name */
    struct string_pool holder_names;
    struct row_set traces; /* by function */
    struct row_set chains; /* of inlined functions, by address */
};

/* Returns the pointer, and notes a failure if it is NULL. */
static inline void *dwarf_index_need(struct dwarf_index *info, void *allocated)
{
    info->failed |= !allocated;
    return allocated;
}

void units_init(struct dwarf_index *info);
void units_release(struct dwarf_index *info);

/* The function whose code covers the address. False too if different ones were folded there. */
bool units_function_at(struct dwarf_index *info, uint64_t address, Dwarf_Die *function);

/* The static variable that starts at the address. */
bool units_variable_at(struct dwarf_index *info, uint64_t address, Dwarf_Die *variable);

/* The namespace or class that directly holds a type or a namespace. */
bool units_scope_of(struct dwarf_index *info, Dwarf_Die *die, Dwarf_Die *scope);

/* C++ compilers often describe a class in one unit only, and merely declare it in the others. */
bool units_definition_of(struct dwarf_index *info, Dwarf_Die *declaration, Dwarf_Die *definition);

/* These read an attribute of the entry, or of the one that it completes. */
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number);

/* The entry's type; for one that stands for a type unit, the type in there. False for void. */
bool die_type(Dwarf_Die *die, Dwarf_Die *type);

/* Strips typedefs and qualifiers. False for void. */
bool die_peel(Dwarf_Die *type, Dwarf_Die *bare);

bool die_is_class(Dwarf_Die *die); /* or a struct, or a union */

/* Where it is declared: borrowed from the DWARF, or "". */
const char *die_declaration(Dwarf_Die *die, uint32_t *line);

/* The same for where an inlined function was called. */
const char *die_call_place(Dwarf_Die *inlined, uint32_t *line);

#define FOR_EACH_CHILD(child, parent) \
    for (int more_ = dwarf_child(parent, child); more_ == 0; more_ = dwarf_siblingof(child, child))

#endif
