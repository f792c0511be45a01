/* Private to this folder: spells types the way a programmer would. */
#ifndef COLLECTOR_TYPES_TYPE_NAME_H
#define COLLECTOR_TYPES_TYPE_NAME_H

#include "collector/types/dwarf_index.h"
#include "common/util/buffer.h"

/* "net::pool::slot", for a class, a typedef or a namespace. */
void type_name_append_qualified(struct dwarf_index *info, Dwarf_Die *die, struct buffer *out);

/*
 * "struct session", "uint64_t[8]", "char *". Qualifiers are dropped, and a typedef of a struct
 * gives way to its tag, so that one type has one name however a variable spells it.
 */
void type_name_append(struct dwarf_index *info, Dwarf_Die *type, struct buffer *out);

/* Whether it is a lock, an atomic or the like, whose members would tell the user nothing. */
bool type_name_is_opaque(const char *name);

/* Whether it ends in "mutex", "lock" or the like, template arguments aside. */
bool type_name_suggests_lock(const char *name);

/* The length of one dimension of an array; 0 if it has none that is constant. */
uint64_t type_name_subrange_length(Dwarf_Die *subrange);

#endif
