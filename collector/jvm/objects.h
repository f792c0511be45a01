/*
 * Tells which field of which class lies at an address of a running HotSpot's heap.
 *
 * It reads an object's header, and the class that this leads to. The caller only guesses where the
 * object starts, and the object may have moved since, so a guess counts only if it has a real class
 * with a field of just the size and at just the place that was accessed.
 */
#ifndef COLLECTOR_JVM_OBJECTS_H
#define COLLECTOR_JVM_OBJECTS_H

#include "collector/jvm/hotspot.h"
#include "collector/jvm/snapshot.h"
#include "common/util/row_set.h"

struct jvm_objects {
    const struct hotspot *vm;      /* borrowed */
    struct jvm_snapshot *snapshot; /* borrowed; gets the layouts */
    struct row_set classes;
    bool lacked_memory; /* sticky; nothing is found once it is set */
};

void jvm_objects_init(struct jvm_objects *objects, const struct hotspot *vm,
                      struct jvm_snapshot *snapshot);
void jvm_objects_release(struct jvm_objects *objects);

/* Fills the layout and the offset of `access`, if an object at `start` has such a field. */
bool jvm_objects_find_field(struct jvm_objects *objects, uint64_t start, uint64_t address,
                            uint32_t width_bytes, struct jvm_access *access);

#endif
