/*
 * What is kept of one JVM: the code that it was seen to run, the layouts of the classes that this
 * code used, and which instruction uses which field. It holds no value of any object.
 *
 * Layouts refer to each other, and accesses to layouts, by number: the index plus one.
 *
 * A JVM reuses the memory of methods that it has thrown away. Code that replaced other code is of a
 * later generation, which is in the top bits of its addresses here, so that no two overlap.
 */
#ifndef COLLECTOR_JVM_SNAPSHOT_H
#define COLLECTOR_JVM_SNAPSHOT_H

#include "common/util/arena.h"
#include "common/util/array.h"
#include "common/util/buffer.h"
#include "common/util/cursor.h"

enum {
    JVM_SNAPSHOT_LIMIT_BYTES = 32 << 20,
    JVM_ANCESTOR_LIMIT = 64,
    JVM_GENERATION_SHIFT = 56,
    JVM_GENERATION_LIMIT = 127, /* no code is of this one */
};

/* A compiled method, or one of the JVM's own stubs. */
struct jvm_code {
    uint64_t start;
    uint64_t size;
    uint64_t from_ns;     /* by CLOCK_MONOTONIC; 0 in the first generation */
    uint16_t frame_words; /* with the return address; 0 if unknown */
    uint16_t prologue_bytes;
    const char *name;
    const uint8_t *bytes; /* NULL for a stub, which mixes data with its instructions */
};

struct jvm_field {
    const char *name;
    const char *type;
    uint32_t offset;
    uint32_t bytes;
};

enum jvm_layout_kind {
    JVM_INSTANCE,
    JVM_STATICS, /* which lie in the class's java.lang.Class */
    JVM_ARRAY,   /* its fields are its length and its first element */
    JVM_LAYOUT_KIND_COUNT,
};

struct jvm_layout {
    const char *name; /* "shop.Counters", "long[]" */
    enum jvm_layout_kind kind;
    uint32_t parent; /* an earlier layout, or 0; java.lang.Object has the header as its fields */
    uint32_t bytes;
    uint32_t field_count;
    const struct jvm_field *fields;
};

struct jvm_access {
    uint64_t code_address;
    uint32_t layout;
    uint32_t offset; /* for any element of an array, that of the first */
};

/* Starts zeroed, and owns everything. */
struct jvm_snapshot {
    int32_t pid;
    const char *program;            /* these two may be NULL or "" */
    const char *problem;            /* why some or all is missing */
    ARRAY_OF(struct jvm_code) code; /* by address, and none overlap */
    ARRAY_OF(struct jvm_layout) layouts;
    ARRAY_OF(struct jvm_access) accesses; /* by address */
    struct arena arena;
    size_t kept_bytes;
};

void jvm_snapshot_release(struct jvm_snapshot *snapshot);

/* Zeroed memory or a copy, counted in `kept_bytes`. NULL when memory runs out. */
void *jvm_snapshot_alloc(struct jvm_snapshot *snapshot, size_t count, size_t item_size);
const char *jvm_snapshot_keep_text(struct jvm_snapshot *snapshot, const char *text);

static inline bool jvm_snapshot_is_full(const struct jvm_snapshot *snapshot)
{
    return snapshot->kept_bytes >= JVM_SNAPSHOT_LIMIT_BYTES;
}

static inline const struct jvm_layout *jvm_snapshot_layout(const struct jvm_snapshot *snapshot,
                                                           uint32_t number)
{
    return &snapshot->layouts.items[number - 1];
}

/*
 * The address here of the code that was at a run-time address then. If the time is not known, it is
 * 0, and memory that was reused has an address with no code.
 */
uint64_t jvm_snapshot_address_at(const struct jvm_snapshot *snapshot, uint64_t address,
                                 uint64_t time_ns);

/* The code that overlaps [start, end) and starts last, or NULL. */
const struct jvm_code *jvm_code_in(const struct jvm_code *code, size_t count, uint64_t start,
                                   uint64_t end);

/* NULL if the instruction's field is not known. */
const struct jvm_access *jvm_snapshot_access_at(const struct jvm_snapshot *snapshot,
                                                uint64_t code_address);

/* NULL for an access to an object's header. */
const struct jvm_field *jvm_snapshot_field_of(const struct jvm_snapshot *snapshot,
                                              const struct jvm_access *access);

/* The snapshots of a recording follow each other, each compressed by itself. */
void jvm_snapshot_append(const struct jvm_snapshot *snapshot, struct buffer *snapshots);

/* The compressed snapshot of a process; empty if there is none. */
struct cursor jvm_snapshot_find(struct cursor snapshots, int32_t pid);

/*
 * Fills an empty snapshot. One that is damaged has only a problem. Fails only for want of memory.
 */
MUST_CHECK bool jvm_snapshot_read(struct cursor compressed, struct jvm_snapshot *snapshot,
                                  struct error *error);

#endif
