/*
 * Whose an array or one of the JDK's objects is. Its class does not say, and the references to it
 * are never read. But the code that reaches it often loads it from a field just before.
 */
#ifndef COLLECTOR_JVM_OWNERS_H
#define COLLECTOR_JVM_OWNERS_H

#include "collector/code/code.h"
#include "collector/jvm/snapshot.h"

/*
 * Appends the field of the program's own that the access went through, as in "shop.Stats.requests",
 * or nothing. `name->failed` tells a lack of memory.
 */
void jvm_owners_append_field(const struct jvm_snapshot *snapshot, const struct function *function,
                             const struct jvm_access *access, struct buffer *name);

#endif
