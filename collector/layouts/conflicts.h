/*
 * Splits an instance's contention by the places that collide.
 *
 * An actor's contended loads of one place are dealt out over the places that other actors write, in
 * proportion to those writes. They are true sharing unless the other place is written much more
 * than the one that was loaded: otherwise the load would miss in any layout.
 */
#ifndef COLLECTOR_LAYOUTS_CONFLICTS_H
#define COLLECTOR_LAYOUTS_CONFLICTS_H

#include "collector/layouts/field_use.h"
#include "collector/sharing/instance.h"

/* One per worker. */
struct conflict_writer {
    struct type_rows types;
    struct row_set objects; /* struct contended_object */
};

void conflict_writer_init(struct conflict_writer *writer, struct profile *profile);
void conflict_writer_release(struct conflict_writer *writer);

/* `by_offset` is as instance_judge left it. */
MUST_CHECK bool conflicts_add(struct conflict_writer *writer, const struct instance *instance,
                              const struct row_set *by_offset, struct error *error);

#endif
