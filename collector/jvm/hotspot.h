/*
 * Where a running HotSpot keeps things. libjvm.so describes its own C++ structures in the tables
 * gHotSpotVMStructs and gHotSpotVMTypes, for debuggers, so no offset is built in here.
 */
#ifndef COLLECTOR_JVM_HOTSPOT_H
#define COLLECTOR_JVM_HOTSPOT_H

#include "collector/jvm/memory.h"
#include "common/util/error.h"

/* Each is a member's offset, a static's address or a type's size. hotspot.c has their C++ names. */
enum hotspot_item {
    HOTSPOT_CODE_HEAPS,
    HOTSPOT_LIST_LENGTH,
    HOTSPOT_LIST_ITEMS,
    HOTSPOT_CODE_HEAP_MEMORY,
    HOTSPOT_CODE_HEAP_SEGMENT_MAP,
    HOTSPOT_CODE_HEAP_SEGMENT_SHIFT,
    HOTSPOT_SPACE_LOW,
    HOTSPOT_SPACE_HIGH,
    HOTSPOT_BLOCK_USED,
    HOTSPOT_BLOCK_BYTES,
    HOTSPOT_BLOB_NAME,
    HOTSPOT_BLOB_DATA_OFFSET,
    HOTSPOT_BLOB_FRAME_WORDS,
    HOTSPOT_BLOB_FRAME_COMPLETE,
    HOTSPOT_NMETHOD_METHOD,
    HOTSPOT_NMETHOD_STUB_OFFSET,
    HOTSPOT_NMETHOD_COMPILE_ID,
    HOTSPOT_METHOD_CONSTANT_PART,
    HOTSPOT_METHOD_POOL,
    HOTSPOT_METHOD_NAME_INDEX,
    HOTSPOT_POOL_CLASS,
    HOTSPOT_POOL_LENGTH,
    HOTSPOT_POOL_BYTES,
    HOTSPOT_SYMBOL_LENGTH,
    HOTSPOT_SYMBOL_TEXT,
    HOTSPOT_CLASS_NAME,
    HOTSPOT_CLASS_SUPER,
    HOTSPOT_CLASS_LAYOUT,
    HOTSPOT_CLASS_POOL,
    HOTSPOT_ARRAY_DATA,
    HOTSPOT_MIRROR_CLASS,
    HOTSPOT_CLASS_BASE,
    HOTSPOT_CLASS_SHIFT,
    HOTSPOT_REFERENCE_BASE,
    HOTSPOT_REFERENCE_SHIFT,
    HOTSPOT_HEAP,
    HOTSPOT_HEAP_RESERVED,
    HOTSPOT_REGION_START,
    HOTSPOT_REGION_WORDS,
    HOTSPOT_FLAGS,
    HOTSPOT_FLAG_COUNT,
    HOTSPOT_FLAG_BYTES,
    HOTSPOT_FLAG_NAME,
    HOTSPOT_FLAG_VALUE,
    HOTSPOT_COMMAND,
    /* Each version has one of these two, and one of the two ways to list fields. */
    HOTSPOT_FIRST_OPTIONAL,
    HOTSPOT_BLOB_CODE = HOTSPOT_FIRST_OPTIONAL,
    HOTSPOT_BLOB_CODE_OFFSET,
    HOTSPOT_CLASS_FIELD_STREAM,
    HOTSPOT_CLASS_FIELD_TABLE,
    HOTSPOT_CLASS_FIELD_COUNT,
    HOTSPOT_ITEM_COUNT,
};

/* How a pointer is kept in 32 bits or fewer. */
struct hotspot_compression {
    bool is_used;
    uint64_t base;
    unsigned shift;
};

struct hotspot {
    int memory; /* borrowed */
    uint64_t items[HOTSPOT_ITEM_COUNT];
    bool has[HOTSPOT_ITEM_COUNT];
    struct hotspot_compression references;
    struct hotspot_compression classes;
    bool has_compact_headers;     /* the class is in the upper bits of the lock word */
    uint64_t mirror_class_offset; /* in a java.lang.Class, of the class that it stands for */
    uint64_t heap_start;
    uint64_t heap_bytes; /* all addresses, if the collector does not say */
};

/*
 * `library` is where libjvm.so starts. A JVM that is still starting fails, and can be tried again.
 */
MUST_CHECK bool hotspot_open(struct hotspot *vm, int memory, uint64_t library, struct error *error);

/* A member of the C++ object at `object`, or a static if that is 0. */
static inline uint64_t hotspot_read(const struct hotspot *vm, uint64_t object,
                                    enum hotspot_item item, size_t width_bytes)
{
    return jvm_read_number(vm->memory, object + vm->items[item], width_bytes);
}

static inline uint64_t hotspot_follow(const struct hotspot *vm, uint64_t object,
                                      enum hotspot_item item)
{
    return hotspot_read(vm, object, item, sizeof(uint64_t));
}

static inline uint64_t hotspot_expand(const struct hotspot_compression *compression,
                                      uint64_t narrow)
{
    return compression->base + (narrow << compression->shift);
}

/* These give "" for what is no name. A class's has dots for slashes. */
struct jvm_text hotspot_pool_text(const struct hotspot *vm, uint64_t pool, uint64_t index);
struct jvm_text hotspot_class_name(const struct hotspot *vm, uint64_t class);

/* The main class, or the jar without its folder, version and suffix. */
struct jvm_text hotspot_program(const struct hotspot *vm);

#endif
