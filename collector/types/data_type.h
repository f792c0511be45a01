/*
 * Private to this folder: types, whichever provider read them.
 *
 * A type is read with all that it holds by value, and never changes, so its layout can be walked
 * without a lock. What a pointer points to is read only when asked for.
 */
#ifndef COLLECTOR_TYPES_DATA_TYPE_H
#define COLLECTOR_TYPES_DATA_TYPE_H

#include "collector/types/dwarf_index.h"
#include "collector/types/types.h"
#include "common/language/language.h"

enum type_kind {
    TYPE_SCALAR,
    TYPE_POINTER, /* or a reference */
    TYPE_RECORD,  /* a struct, a class or a union */
    TYPE_ARRAY,
    TYPE_DECLARED, /* a record that this unit does not describe; it has no size */
};

struct type_member {
    const char *name; /* NULL for a base class or an unnamed record, which add nothing to a path */
    const struct data_type *type;
    uint64_t offset;
    uint64_t bytes; /* for a bit field, those that hold its bits; UNBOUNDED for a flexible array */
    uint32_t bit_offset;
    uint32_t bits;
    Dwarf_Die die;
};

typedef ARRAY_OF(struct type_member) type_member_list;

/* Larger than any object, and small enough to add to an offset. */
#define UNBOUNDED (UINT64_C(1) << 60)

struct data_type {
    enum type_kind kind;
    bool opaque;   /* shown whole, though it has members */
    bool flexible; /* is or ends in an array of no length, and so goes on past `bytes` */
    bool unnamed;
    bool is_union;
    bool is_named_after_value; /* see types_see_through */
    bool has_array;            /* is one, or holds one at any depth */
    bool has_own_record;       /* likewise, a struct of the program's own */
    enum library_role role;
    enum language_id language; /* unknown for an array, and for a made-up record */
    uint64_t alignment;        /* of a record, or as declared; 0: see layout_alignment */
    uint32_t height;           /* of the tree of what it holds */
    uint64_t weight;           /* how many types a walk may meet at any one offset, at most */
    const char *name;
    uint64_t bytes;
    const struct data_type *element;   /* of an array; its size is never 0 */
    const struct data_type *held;      /* of a holder, which has no `die` */
    const struct type_member *members; /* by offset */
    size_t member_count;
    Dwarf_Die die;
    uint32_t target_id; /* of a pointer from BTF: what it points to */
    struct dwarf_index *owner;
};

/* A row of the index's `types`. */
struct type_entry {
    uint64_t key;                 /* the address of its DWARF entry, or its id in BTF */
    const struct data_type *type; /* NULL too while it is being read, which ends a cycle */
};

static inline uint64_t data_type_extent(const struct data_type *type)
{
    return type->flexible ? UNBOUNDED : type->bytes;
}

static inline bool type_member_covers(const struct type_member *member, uint64_t offset)
{
    return offset - member->offset < member->bytes;
}

void data_type_init_index(struct dwarf_index *info);

/* These need the DWARF lock, and return NULL for void, for code, and for broken DWARF. */
const struct data_type *data_type_of_entry(struct dwarf_index *info, Dwarf_Die *entry);
const struct data_type *data_type_pointed_to(const struct data_type *pointer);

/* Looks through the other units for a type that is only declared; any other is returned as is. */
const struct data_type *data_type_completed(const struct data_type *type);

/* Its name without "struct", "class" or "union". */
const char *data_type_bare_name(const struct data_type *type);

/* Copies a type into the arena. NULL if it is beyond the limits, or has no name. */
const struct data_type *data_type_keep(struct dwarf_index *info, const struct data_type *type);

/* The same for a record that has its name, size and role. `members` are by offset. */
const struct data_type *data_type_keep_record(struct dwarf_index *info, struct data_type *type,
                                              type_member_list *members);

/* A `length` of 0 makes it flexible. NULL too if the element has no size. */
const struct data_type *data_type_array_of(struct dwarf_index *info,
                                           const struct data_type *element, uint64_t length);

/* Units describe one type again and again. */
bool data_type_equals(const struct data_type *a, const struct data_type *b);

#endif
