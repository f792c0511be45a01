/*
 * What the image of a kernel or a module needs beside its symbols: its code and its BTF.
 *
 * Unpacking a boot image takes longer than most reports, so these are looked for only when first
 * asked for. Safe from many threads; running out of memory is noted in the image.
 */
#ifndef COLLECTOR_SYMBOLS_KERNEL_PARTS_H
#define COLLECTOR_SYMBOLS_KERNEL_PARTS_H

#include "collector/symbols/image.h"
#include "common/util/buffer.h"
#include "common/util/build_id.h"

struct kernel_parts;

/* What is known of the recorded kernel or module. Each pointer may be NULL. */
struct kernel_sources {
    struct build_id build_id;
    const char *os_release;
    const char *included_kallsyms; /* in the kcore_dir of a recording, beside its kcore */
    const char *stripped_vmlinux;  /* the path of one that has the build-id */
    const char *module;            /* its name in brackets; NULL for the kernel itself */
    struct image *core;            /* for a module: the kernel's image */
    struct image *module_file;     /* for a module's kallsyms: the image of its .ko file */
    bool is_running;               /* this very build is, on this host */
};

/* Appends all that sets these sources apart from others. */
void kernel_sources_append_key(const struct kernel_sources *sources, struct buffer *key);

/* Copies the strings. The images and the cache must outlive it. NULL when memory runs out. */
struct kernel_parts *kernel_parts_new(struct symbol_cache *cache,
                                      const struct kernel_sources *sources);
void kernel_parts_free(struct kernel_parts *parts); /* accepts NULL */

/* For an image that has these parts, and no code of its own: see image_code_at. */
const uint8_t *kernel_parts_code_at(struct image *image, uint64_t address, size_t *size);

/* The rest accept any image, and find nothing unless it is the kernel's or a module's. */

/* A module's includes the kernel's types. */
const struct btf *kernel_parts_btf(struct image *image);

/*
 * Per-CPU variables were at offsets from 0 until Linux 6.15, and those do not move with the code.
 * Gives the offset that an operand which was decoded as `address` would be. False for a .ko file.
 */
bool kernel_parts_per_cpu_offset(struct image *image, uint64_t address, uint64_t *offset);

/* As image_symbol_at, but for a module also the kernel's symbol that its code refers to. */
const struct symbol *kernel_parts_symbol_at(struct image *image, uint64_t address,
                                            uint64_t *offset);

/* Whether a symbol of a .ko file only stands for one of the kernel or of another module. */
bool kernel_parts_is_import(const struct symbol *symbol);

/* Moves a place in a module's variable from its kallsyms to its .ko file, which has the DWARF. */
void kernel_parts_find_described(struct image **image, uint64_t *address);

#endif
