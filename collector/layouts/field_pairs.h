/* From each actor's use of one object to the rows of its type's fields, and of their pairs. */
#ifndef COLLECTOR_LAYOUTS_FIELD_PAIRS_H
#define COLLECTOR_LAYOUTS_FIELD_PAIRS_H

#include "collector/layouts/type_rows.h"

struct actor_use {
    uint64_t object;
    uint64_t actor;
    uint64_t offset; /* in the object */
    /* Values */
    uint64_t reads;
    uint64_t writes;
};

/* `uses` are of one object, and sorted. */
MUST_CHECK bool field_pairs_add(struct type_rows *types, const struct written_type *type,
                                const struct actor_use *uses, size_t count, struct error *error);

#endif
