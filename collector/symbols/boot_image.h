/* The kernel that a host boots. On x86 it holds a compressed vmlinux, with code and BTF. */
#ifndef COLLECTOR_SYMBOLS_BOOT_IMAGE_H
#define COLLECTOR_SYMBOLS_BOOT_IMAGE_H

#include "collector/symbols/elf_file.h"

/*
 * Reads a bzImage that is compressed with gzip, LZ4, xz or zstd, or a plain vmlinux. Leaves `*file`
 * NULL for anything else. Fails only when memory runs out.
 */
MUST_CHECK bool boot_image_open(const char *path, struct elf_file **file, struct error *error);

#endif
