/*
 * A type as the planner sees it: its fields in the order of declaration, how they are used, and
 * which of them collide. It is plain data, and borrows its strings from the profile.
 */
#ifndef REPORTER_FIX_SHAPE_H
#define REPORTER_FIX_SHAPE_H

#include "common/language/language.h"
#include "common/profile/profile.h"
#include "common/util/arena.h"

/* In place of a field: whatever lies next to the object. */
#define SHAPE_OUTSIDE SIZE_MAX

struct shape_field {
    const char *name; /* NULL unless the source declares it by name */
    const char *type_name;
    uint64_t position; /* in the profile */
    uint64_t offset;
    uint64_t bytes;
    uint64_t alignment;
    uint64_t line; /* 0 if unknown */
    bool is_bit_field;
    uint64_t reads;
    uint64_t writes;
    uint64_t used_start; /* the bytes of it that count: never none, and all if no use was seen */
    uint64_t used_end;
};

/* Two fields, of one object or of two that follow each other. */
struct shape_pair {
    uint64_t is_across; /* then `first` is in the earlier object, and either may be SHAPE_OUTSIDE */
    uint64_t first;
    uint64_t second;
    /* Values */
    uint64_t together; /* these two as in field_pair_row */
    uint64_t apart;
    double cost; /* a share of the finding's */
};

struct shape {
    const char *name;
    const char *file; /* "" if unknown */
    uint64_t line;
    uint64_t hash;
    const struct language *language;
    uint64_t flags; /* enum type_flag */
    uint64_t bytes;
    uint64_t alignment;
    uint64_t placed_alignment; /* at least `alignment` */
    bool side_by_side;
    struct shape_field *fields; /* in the arena */
    size_t field_count;
    struct row_set pairs; /* owned: struct shape_pair */
};

/*
 * Reads a type of a finished profile, together with those that differ only in how their file is
 * spelt. One whose fields make no sense gets none. Fails only when memory runs out.
 */
MUST_CHECK bool shape_read(const struct profile *profile, row_id type, struct arena *arena,
                           struct shape *shape);
void shape_release(struct shape *shape);

/* The index of the field at a position of the profile; else SHAPE_OUTSIDE. */
size_t shape_field_at(const struct shape *shape, uint64_t position);

/* Finds or adds it. NULL when memory runs out. */
struct shape_pair *shape_pair_of(struct shape *shape, bool is_across, size_t first, size_t second);

#endif
