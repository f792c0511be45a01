/*
 * The use of all the fields of contended objects, and who uses which together.
 *
 * This is worked out in each object, and only then summed by type. Objects are known only once
 * their lines have been explained, so those that reach into uncontended blocks take one more pass
 * over the recording.
 */
#ifndef COLLECTOR_LAYOUTS_FIELD_USE_H
#define COLLECTOR_LAYOUTS_FIELD_USE_H

#include "collector/layouts/type_rows.h"
#include "collector/sharing/gather.h"

struct contended_object {
    uint64_t owner; /* these two as in block_key */
    uint64_t block_flags;
    uint64_t hash; /* its type's key_hash */
    uint64_t start;
    /* Values */
    const struct data_type *record;
    const char *service; /* borrowed from a worker's profile; the least, if its lines differ */
    uint64_t cost;
};

/*
 * Whether one place is written so much more than another that it decides when their line is lost.
 */
static inline bool field_use_writes_dominate(uint64_t writes, uint64_t other_writes)
{
    return writes > 4 * other_writes;
}

/* Adds to a set of contended objects. False when memory runs out. */
MUST_CHECK bool field_use_note(struct row_set *objects, const struct contended_object *more);

/* Adds one worker's set of contended objects to another's. */
MUST_CHECK bool field_use_absorb(struct row_set *objects, const struct row_set *more,
                                 struct error *error);

/* Marks the types whose objects lie side by side. Sorts the objects. */
MUST_CHECK bool field_use_note_neighbours(struct row_set *objects, struct type_rows *types,
                                          struct error *error);

/* Writes through `types`. `gathered` is of the collection's blocks. Uses up `objects`. */
MUST_CHECK bool field_use_add(struct collection *collection, const struct gathered *gathered,
                              struct row_set *objects, struct type_rows *types,
                              struct error *error);

#endif
