/* Finds and copies the code at an address of a running HotSpot. */
#ifndef COLLECTOR_JVM_CODE_CACHE_H
#define COLLECTOR_JVM_CODE_CACHE_H

#include "collector/jvm/hotspot.h"
#include "collector/jvm/snapshot.h"

enum {
    JVM_BLOB_LIMIT_BYTES = 2 << 20
};

/* One block of the code cache. The memory of a method that was thrown away is used again. */
struct jvm_blob {
    uint64_t address;
    uint64_t compilation; /* the JVM's number for it; 0 for a stub */
};

/* False if the address is in none. */
bool jvm_blob_find(const struct hotspot *vm, uint64_t code_address, struct jvm_blob *blob);

/* Copies into the snapshot's arena. `code->size` is 0 if it made no sense. False: no memory. */
MUST_CHECK bool jvm_blob_copy(const struct hotspot *vm, struct jvm_blob blob,
                              struct jvm_snapshot *snapshot, struct jvm_code *code);

#endif
