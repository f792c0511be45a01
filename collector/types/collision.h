/* How two places of one cache line are related, in terms of what the program itself declares. */
#ifndef COLLECTOR_TYPES_COLLISION_H
#define COLLECTOR_TYPES_COLLISION_H

#include "collector/types/types.h"
#include "common/language/language.h"
#include "common/profile/layout_rows.h"

/* An accessed byte, and the object or variable that holds it. */
struct collision_place {
    struct typed_place place; /* with no type if nothing is known */
    uint64_t line_offset;
    bool is_variable;
};

/* A field of a record of the program's own; or, with no record, the whole of its variable. */
struct collision_side {
    const struct data_type *record;
    size_t field;    /* its index */
    uint64_t offset; /* of the accessed byte, in the record */
    bool is_variable;
    bool is_element;  /* the record is in an array */
    bool is_unplaced; /* an index is unknown, and so is where the record starts */
};

struct collision {
    enum conflict_kind kind;
    struct collision_side sides[2];
};

enum language_id collision_language(struct collision_place place);

/* `first` is not after `second`. */
struct collision collision_between(struct collision_place first, struct collision_place second);

/* Between a place and whatever comes before its record. */
struct collision collision_with_start(struct collision_place place);

/* Whether reading one byte there is only the language's check of a pointer. */
bool collision_is_pointer_check(struct collision_place place);

/*
 * The field that holds a byte of a record, and its part that is used as one: an array, or a leaf.
 */
struct collision_part {
    size_t field;
    uint64_t start; /* within the field */
    uint64_t end;
};

/* False for padding. */
bool collision_part_at(const struct data_type *record, uint64_t offset,
                       struct collision_part *part);

#endif
