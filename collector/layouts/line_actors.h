/*
 * Keeps who uses which bytes of a line that has a variant, and makes conflicts of that once the
 * line has its types.
 *
 * Threads differ from one instance to the next, so an actor is numbered by the offset that it uses
 * most, and by its place among those that do. Actors that play one part are then added up.
 */
#ifndef COLLECTOR_LAYOUTS_LINE_ACTORS_H
#define COLLECTOR_LAYOUTS_LINE_ACTORS_H

#include "collector/layouts/conflicts.h"

/* `sums` are sorted by thread, as instance_judge left them. */
MUST_CHECK bool line_actors_keep(const struct instance *instance,
                                 const struct thread_offset_sum *sums, size_t count,
                                 struct error *error);

/*
 * Adds the conflicts of a named line, and the use of the fields in it. What goes on in other lines
 * is not known, so a struct that is larger than a line is left out: no new layout of it could be
 * checked. `rows` are the line's, sorted.
 */
MUST_CHECK bool line_actors_add_conflicts(struct conflict_writer *writer,
                                          const struct line_naming *naming,
                                          struct type_setting setting,
                                          const struct line_actor_row *rows, size_t count,
                                          struct error *error);

#endif
