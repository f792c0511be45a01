/*
 * Symbol tables, and the cache that finds and shares them.
 *
 * An image is the symbols of one binary, kernel, module or JIT. Its addresses are the ones in
 * the ELF file, not run-time ones; kallsyms is moved to where a kernel without KASLR lies. A file
 * is used only if its build-id is the recorded one, or the user named it. Everything here is safe
 * from many threads, and everything returned is borrowed from the cache.
 */
#ifndef COLLECTOR_SYMBOLS_IMAGE_H
#define COLLECTOR_SYMBOLS_IMAGE_H

#include <elfutils/libdw.h>

#include "common/util/array.h"

struct go_table;
struct image;
struct symbol_cache;

/* Borrowed; must outlive the cache. */
struct symbol_options {
    string_list buildid_dirs; /* searched before ~/.debug */
    string_list symfs;
    const char *kallsyms;
    const char *vmlinux;
    const char *btf; /* a file, or a folder like /sys/kernel/btf */
    bool no_demangle;
};

MUST_CHECK bool symbol_cache_new(const struct symbol_options *options, struct symbol_cache **cache,
                                 struct error *error);
void symbol_cache_free(struct symbol_cache *cache); /* accepts NULL */

/*
 * Names and source lines are looked up with no way to fail. This fails if memory ever ran out in
 * one of those lookups, so call it before trusting what they gave.
 */
MUST_CHECK bool symbol_cache_check(const struct symbol_cache *cache, struct error *error);

struct symbol {
    uint64_t start;
    uint64_t end;
    const char *raw_name;
    uint32_t ordinal; /* tells apart the image's symbols that are shown under one name */
    bool is_data;
    bool is_label;     /* declared with no size in a format that has sizes: `end` is a guess */
    bool is_read_only; /* only kallsyms says; a resolution's `writable` is the full answer */
};

/* Whether the address is in its segments; with none, between its first and last symbols. */
bool image_holds(const struct image *image, uint64_t address);

/* NULL if no symbol covers the address. Of nested functions, the one that starts last. */
const struct symbol *image_symbol_at(struct image *image, uint64_t address);

/*
 * The symbols that overlap [start, end): consecutive, in address order. Variables do not nest, but
 * functions may, and an outer one can then be missed.
 */
const struct symbol *image_symbols_in(struct image *image, uint64_t start, uint64_t end,
                                      size_t *count);

/* Demangled on first use. Falls back to the raw name. */
const char *image_symbol_name(struct image *image, const struct symbol *symbol);

/* Where the code at this address came from. False if the debug information does not say. */
bool image_source_line(struct image *image, uint64_t address, const char **file, uint32_t *line);

/* The table of a Go program, if the address is in its Go code; else NULL. */
const struct go_table *image_go_table_at(const struct image *image, uint64_t address);

uint16_t image_elf_machine(const struct image *image);

/* The instruction bytes from the address on, to the end of their function at least; or NULL. */
const uint8_t *image_code_at(struct image *image, uint64_t address, size_t *size);

/* The whole ELF file that holds the code, or NULL. */
const uint8_t *image_file_bytes(struct image *image, size_t *size);

/* The size of all its files. */
uint64_t image_bytes_in_files(const struct image *image);

/* Whether one of its files was written to since it was opened. */
bool image_has_changed(struct image *image);

/* Whether DWARF was found, without reading it. */
bool image_has_dwarf(const struct image *image);

/* Whether it is the kernel's or a module's. */
bool image_is_kernel(const struct image *image);

/* Whether DWARF at this address is of code that the linker dropped. */
bool image_is_dropped_code(const struct image *image, uint64_t address);

/* Whether its code was captured from a JVM, with the classes that it uses. */
bool image_has_jvm_code(const struct image *image);

/*
 * libdw is not thread-safe, so a caller holds the image's DWARF exclusively between these two.
 * Opens it on first use. NULL if there is none; unlock all the same. Do not call
 * image_source_line in between.
 */
struct Dwarf *image_lock_dwarf(struct image *image);
void image_unlock_dwarf(struct image *image);

/* The same lock, but it does not unpack the DWARF, which .eh_frame nearly always makes needless. */
void image_lock_call_frames(struct image *image);

/* With either lock: the call frame information for a code address, or NULL. Free it. */
Dwarf_Frame *image_call_frame_at(struct image *image, uint64_t address);

/* Whether its names are shown demangled. */
bool image_demangles(const struct image *image);

/*
 * With the DWARF locked: the compilation unit that holds a code address. Where the unit is split,
 * this is the one in the .dwo file if that is found. Needs no .debug_aranges.
 */
bool image_unit_at(struct image *image, uint64_t address, Dwarf_Die *unit);

#endif
