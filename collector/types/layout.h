/* Private to this folder: what lies at an offset in a type. */
#ifndef COLLECTOR_TYPES_LAYOUT_H
#define COLLECTOR_TYPES_LAYOUT_H

#include "collector/types/data_type.h"

/* The part of an offset that varies at run time. */
struct variation {
    uint64_t stride; /* it is a multiple of this; 0 if nothing varies */
    int64_t low;     /* the offset was also seen this much lower, and higher */
    int64_t high;
    bool unbounded;       /* it includes a number of which nothing is known, so may never be 0 */
    bool nothing_follows; /* no array after the type could be meant: it is an object on its own */
};

/* Whether an `inner` starts at the offset: as the type itself, a member or an element. */
bool layout_holds(const struct data_type *type, uint64_t offset, const struct data_type *inner);

bool layout_has_pointer(const struct data_type *type, uint64_t offset);

/* What the pointer at the offset points to. NULL if a union offers a choice. Needs the lock. */
const struct data_type *layout_pointer_target(const struct data_type *type, uint64_t offset);

/* Whether some leaf has exactly these bytes. */
bool layout_has_leaf(const struct data_type *type, uint64_t offset, uint64_t bytes);

/*
 * Finds the array that a varying offset runs over, and moves the offset into its element 0. False
 * if there is none, or if it might as well be a neighbour: b[i - 1] looks like a[i + last].
 */
bool layout_settle_index(const struct data_type *type, uint64_t *offset,
                         struct variation variation);

/* The language of the unit that an entry is in. */
enum language_id layout_language_of_entry(Dwarf_Die *die);

/* For an array or a made-up record, that of what it holds. */
enum language_id layout_language(const struct data_type *type);

/* Alignments are powers of two. This one is 0 unless the entry states it. */
uint64_t layout_declared_alignment(Dwarf_Die *die);

uint64_t layout_alignment(const struct data_type *type);
uint64_t layout_member_alignment(const struct type_member *member); /* needs the lock */

/* From a record's size, declared alignment and members. 1 if they show that it is packed. */
uint64_t layout_record_alignment(const struct data_type *record, const struct type_member *members,
                                 size_t count);

#endif
