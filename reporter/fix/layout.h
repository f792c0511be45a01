/*
 * Where a type's fields lie, given their order and what is put between them; and which of them can
 * then meet in a cache line.
 *
 * Nothing is assumed of an object's address but the alignment that its declaration guarantees. So
 * two fields are apart only if they are apart wherever an allocator may put the object.
 */
#ifndef REPORTER_FIX_LAYOUT_H
#define REPORTER_FIX_LAYOUT_H

#include "reporter/fix/shape.h"

enum {
    LAYOUT_WORD_BYTES = 8
};

struct layout_slot {
    size_t field;
    uint64_t padding; /* bytes of it before the field */
    bool starts_line; /* the field is aligned to one */
};

/* Its arrays are in the arena that it was made in. */
struct layout {
    const struct shape *shape;
    uint64_t line_bytes;
    struct layout_slot *slots; /* in the order of declaration, and one more for the end */
    uint64_t *offsets;         /* by field */
    uint64_t bytes;
    uint64_t alignment;
    bool is_reordered;
};

/* As the type is now. False when memory runs out. */
MUST_CHECK bool layout_of_shape(const struct shape *shape, uint64_t line_bytes, struct arena *arena,
                                struct layout *layout);

/* Works out the offsets and the size again, after its slots or its alignment have changed. */
void layout_place_fields(struct layout *layout);

/* Whether a field's place is tied to the one declared before it, as that of a bit field is. */
bool layout_is_attached(const struct shape *shape, size_t field);

/* Bytes before a field, or the end, that nothing explains: the type's own unnamed padding. */
uint64_t layout_hole_before(const struct shape *shape, size_t field);

/* How much further apart the two would have to be never to share a line; 0 if they are. */
uint64_t layout_shortfall(const struct layout *layout, const struct shape_pair *pair);

/* Whether anything was put between its fields, or after them. */
bool layout_has_gaps(const struct layout *layout);

static inline uint64_t layout_round_up(uint64_t bytes, uint64_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

#endif
