/*
 * The rows that a new layout is made from: contended types, the use of their fields, and what
 * collides in each line. rows.h has the conventions.
 */
#ifndef COMMON_PROFILE_LAYOUT_ROWS_H
#define COMMON_PROFILE_LAYOUT_ROWS_H

#include "common/profile/rows.h"

enum {
    /* A type with more fields is kept without them. */
    TYPE_FIELD_LIMIT = 4096,
    /* The cost of one contended load, which several conflicts may share. */
    CONFLICT_COST_UNIT = 1024,
};

enum type_flag {
    TYPE_IS_VARIABLE = 1 << 0, /* a static one, which is its own only field */
    TYPE_IS_MADE_UP = 1 << 1,  /* names the elements that a pointer leads to */
    TYPE_IS_PACKED = 1 << 2,
    TYPE_IS_FLEXIBLE = 1 << 3, /* its last field is an array of no length */
};

struct type_row {
    uint64_t hash; /* of this key and of its fields' */
    string_id name;
    uint64_t language;
    uint64_t flags;
    uint64_t bytes;
    uint64_t alignment;
    string_id file;
    uint64_t file_line;
    string_id service; /* DIMENSION_SERVICE: that of the lines in which it collides */
    /* Values */
    uint64_t placed_alignment; /* least: that the declarations of its objects guarantee */
    uint64_t side_by_side;     /* union: 1 if its objects were seen next to each other */
};

struct type_field_row {
    row_id type;
    uint64_t position; /* from 1, in the order of offsets */
    uint64_t declared; /* from 1, in the order of declaration */
    string_id name;    /* none for a base class or an unnamed record */
    string_id type_name;
    uint64_t offset;
    uint64_t bytes;
    uint64_t bits; /* 0 unless it is a bit field */
    uint64_t alignment;
    uint64_t file_line; /* in its type's file; 0 if unknown or elsewhere */
    /* Values */
    uint64_t reads;
    uint64_t writes;
    uint64_t used_head; /* greatest: the bytes from its start to the last that was used */
    uint64_t used_tail; /* greatest: from the first that was used to its end */
};

/* Worked out in each object, from the samples of each actor. */
struct field_pair_row {
    row_id type;
    uint64_t first; /* positions; the lesser one first */
    uint64_t second;
    /* Values */
    uint64_t together; /* one actor used both */
    uint64_t apart;    /* one actor used the one, while others wrote the other */
};

enum conflict_kind {
    CONFLICT_TRUE,       /* the same data: no layout helps */
    CONFLICT_FIELDS,     /* two fields of one object */
    CONFLICT_OBJECTS,    /* two objects side by side; either type may be unknown or the library's */
    CONFLICT_VARIABLES,  /* two static variables, which can be aligned */
    CONFLICT_ELEMENTS,   /* numbers or objects of the library's, in the array that is `first` */
    CONFLICT_IN_LIBRARY, /* two parts of the library's object that is `first` */
    CONFLICT_PAIRED_LINE, /* no other actor wrote this line, but one wrote its partner */
    CONFLICT_KIND_COUNT,
};

/* A part of a line's contention, by the two places that collide. `first` has the lower address. */
struct conflict_row {
    row_id line;
    uint64_t language; /* of the line's types */
    uint64_t kind;
    row_id first_type;
    uint64_t first_field; /* a position; 0 with no type */
    row_id second_type;
    uint64_t second_field;
    /* Values */
    uint64_t cost; /* contended loads or stalls, times CONFLICT_COST_UNIT */
};

#endif
