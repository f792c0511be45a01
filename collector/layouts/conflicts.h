/*
 * Splits an instance's contention by the places that collide.
 *
 * An actor's contended loads of one place are dealt out over the places that other actors write, in
 * proportion to those writes. They are true sharing unless the other place is written much more
 * than the one that was loaded: otherwise the load would miss in any layout.
 */
#ifndef COLLECTOR_LAYOUTS_CONFLICTS_H
#define COLLECTOR_LAYOUTS_CONFLICTS_H

#include "collector/judge/judge.h"
#include "collector/layouts/field_use.h"
#include "collector/sharing/instance.h"

/* One per worker. */
struct conflict_writer {
    struct type_rows types;
    struct row_set objects; /* struct contended_object */
};

void conflict_writer_init(struct conflict_writer *writer, struct profile *profile);
void conflict_writer_release(struct conflict_writer *writer);

/* A named line, and who uses which of its bytes. Borrows everything in it. */
struct conflict_source {
    const struct line_naming *naming;
    struct type_setting setting;
    struct block_key block;
    uint64_t start;                /* of the line in the block, which the sums count from */
    uint64_t largest_record_bytes; /* the conflicts of a larger one get no types */
    const struct thread_offset_sum *sums;
    size_t count; /* only the first JUDGE_SUM_LIMIT take part */
};

MUST_CHECK bool conflicts_add_from(struct conflict_writer *writer,
                                   const struct conflict_source *source, struct error *error);

/* `by_offset` is as instance_judge left it. */
MUST_CHECK bool conflicts_add(struct conflict_writer *writer, const struct instance *instance,
                              const struct row_set *by_offset, struct error *error);

#endif
