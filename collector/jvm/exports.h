/*
 * The symbols that a loaded library exports, read from the process and not from the file, which may
 * be in a container or may have been replaced.
 */
#ifndef COLLECTOR_JVM_EXPORTS_H
#define COLLECTOR_JVM_EXPORTS_H

#include "collector/jvm/memory.h"

/* `base` is where the library's ELF header is. Each name gets its address, or 0. */
void jvm_exports_find(int memory, uint64_t base, const char *const *names, uint64_t *addresses,
                      size_t count);

#endif
