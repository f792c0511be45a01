/* Reads the fields that a class of a running HotSpot declares. */
#ifndef COLLECTOR_JVM_FIELDS_H
#define COLLECTOR_JVM_FIELDS_H

#include "collector/jvm/hotspot.h"
#include "collector/jvm/snapshot.h"

typedef ARRAY_OF(struct jvm_field) jvm_field_list;

/*
 * Appends the static fields, or the others, by offset and with their names in the snapshot's arena.
 * `is_sound` is false if they made no sense. Returns false when memory runs out.
 */
MUST_CHECK bool jvm_fields_read(const struct hotspot *vm, uint64_t class, bool statics,
                                struct jvm_snapshot *snapshot, jvm_field_list *fields,
                                bool *is_sound);

/*
 * Appends the Java name of a descriptor such as "[J", and returns a field's size; 0 if malformed.
 */
uint32_t jvm_fields_name_type(const struct hotspot *vm, const char *descriptor,
                              struct buffer *name);

#endif
