/* Opens files whose names come from a recording, and which may therefore be anything. */
#ifndef COLLECTOR_SYMBOLS_UNTRUSTED_FILE_H
#define COLLECTOR_SYMBOLS_UNTRUSTED_FILE_H

#include <sys/stat.h>

#include "common/util/basics.h"
#include "common/util/buffer.h"

/* The most that a symbol list or a decompressed file may hold. */
#define SYMBOL_FILE_LIMIT_BYTES ((size_t)2 << 30)

/* A descriptor that the caller closes, or -1. Never opens a FIFO, a device or a socket. */
int untrusted_file_open(const char *path, struct stat *status);

/* Appends the file. False if it cannot be had; `contents->failed` tells a lack of memory. */
bool untrusted_file_read(const char *path, struct buffer *contents);

#endif
