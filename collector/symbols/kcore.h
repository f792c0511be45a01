/* A kernel's memory as an ELF core file: /proc/kcore, or the copy of perf record --kcore. */
#ifndef COLLECTOR_SYMBOLS_KCORE_H
#define COLLECTOR_SYMBOLS_KCORE_H

#include "common/util/basics.h"

/*
 * Reads up to `size` bytes at a run-time address, and returns how many: 0 if the file cannot be
 * opened or does not have them. Holds nothing open, since each of many recordings may have one.
 */
size_t kcore_read(const char *path, uint64_t address, void *bytes, size_t size);

#endif
