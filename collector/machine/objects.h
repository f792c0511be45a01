/*
 * Works out which maps are of the same thing, and what perf calls it.
 *
 * A record identifies a file by build-id, by device and inode, or by its path alone, and one
 * recording may mix the three. So every mention is noted first, and objects are made afterwards:
 * a mention borrows what it lacks from others of its path only where that leaves no doubt.
 * Each function that returns bool fails only when memory runs out.
 */
#ifndef COLLECTOR_MACHINE_OBJECTS_H
#define COLLECTOR_MACHINE_OBJECTS_H

#include "collector/machine/builder.h"
#include "common/util/array.h"
#include "common/util/string_pool.h"

struct object_table {
    struct string_pool text;
    struct row_set mentions;
    struct row_set paths;
    struct row_set mappers;
    int32_t *pids; /* the objects point into it */
    string_id kernel_path;
    struct build_id kernel_build_id;
    ARRAY_OF(struct mapped_object) objects;
};

struct object_table object_table_empty(void);

/* Whether a map is of anything we know; the kernel has others, such as entry trampolines. */
bool object_table_accepts(const struct recorded_map *map);

/* Each gives a number for object_table_get. */
MUST_CHECK bool object_table_note_map(struct object_table *table, const struct recorded_map *map,
                                      uint32_t *mention);
MUST_CHECK bool object_table_note_kernel_symbol(struct object_table *table,
                                                struct recorded_text name, uint32_t *mention);

MUST_CHECK bool object_table_note_build_id(struct object_table *table, struct recorded_text path,
                                           bool in_kernel, const struct build_id *id);

/* Makes the objects, which never move afterwards. */
MUST_CHECK bool object_table_finish(struct object_table *table);

const struct mapped_object *object_table_get(const struct object_table *table, uint32_t mention);

void object_table_release(struct object_table *table);

#endif
