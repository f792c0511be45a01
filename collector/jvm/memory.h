/*
 * Reads another process's memory through a read-only descriptor of /proc/PID/mem.
 *
 * The process runs on meanwhile, so what is read is untrusted and may be torn. What cannot be read
 * comes back as zero, which callers reject like any other value that makes no sense.
 */
#ifndef COLLECTOR_JVM_MEMORY_H
#define COLLECTOR_JVM_MEMORY_H

#include "common/util/basics.h"

enum {
    JVM_TEXT_BYTES = 1024
};

/* A name from the process. Longer ones are cut. */
struct jvm_text {
    char text[JVM_TEXT_BYTES];
};

/* False unless all the bytes could be read. */
bool jvm_read(int memory, uint64_t address, void *bytes, size_t size);

/* An unsigned number of 1 to 8 bytes. */
uint64_t jvm_read_number(int memory, uint64_t address, size_t width_bytes);

static inline uint64_t jvm_read_pointer(int memory, uint64_t address)
{
    return jvm_read_number(memory, address, sizeof(uint64_t));
}

/* Up to a NUL, and at most `limit` bytes. */
struct jvm_text jvm_read_text(int memory, uint64_t address, size_t limit);

#endif
