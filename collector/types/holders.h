/* Private to this folder: the made-up types that name memory after what points to it. */
#ifndef COLLECTOR_TYPES_HOLDERS_H
#define COLLECTOR_TYPES_HOLDERS_H

#include "collector/types/data_type.h"
#include "common/util/buffer.h"

void holders_init(struct dwarf_index *info);
void holders_release(struct dwarf_index *info);

/*
 * The type to take for `target`, to which the pointer at `place` points: a holder, or else itself.
 * `variable` is the static one that `place` is in, or NULL.
 */
const struct data_type *holders_of_target(const struct typed_place *place, Dwarf_Die *variable,
                                          const struct data_type *target);

/* One that the caller names. With no `field`, the fields of `held` keep their own paths. */
const struct data_type *holders_named(const struct buffer *name, const char *field,
                                      const struct data_type *held);

/* See types_holder_in_function and types_shared_block. NULL when memory runs out. */
const struct data_type *holders_in_function(const struct data_type *element, const char *function);
const struct data_type *holders_shared_block(const struct data_type *counts,
                                             const struct data_type *payload);

/* Whether it is a lock or a block of the library's around a struct of the program's own. */
bool holders_wraps_own_record(const struct data_type *type);

/* For a place in such a type: see types_see_through. */
void holders_see_through(struct typed_place *place);

#endif
