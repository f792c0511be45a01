/*
 * Gives addresses to a kernel module's .ko file, and links its code and its DWARF at them.
 *
 * Code that stays loaded lies where the kernel puts it, counted from the module's start. Where the
 * kernel puts the rest cannot be told from the file, so that gets made-up addresses, and so does
 * each symbol that the module imports. A module and its debug file get the same layout.
 */
#ifndef COLLECTOR_SYMBOLS_MODULE_LAYOUT_H
#define COLLECTOR_SYMBOLS_MODULE_LAYOUT_H

#include <gelf.h>

#include "common/util/array.h"

/* All of them lie within the 2 GiB that an x86 instruction reaches. */
enum {
    MODULE_MADE_UP_START = 0x40000000,
    MODULE_IMPORTS_START = 0x60000000,
    MODULE_IMPORT_BYTES = 4096,
    MODULE_IMPORT_LIMIT = 1 << 17,
};

#define MODULE_NOT_LOADED UINT64_MAX

/* Starts zeroed. */
struct module_layout {
    ARRAY_OF(uint64_t) starts; /* of the sections, by index */
};

/* False when memory runs out. Release it either way. */
MUST_CHECK bool module_layout_read(Elf *elf, struct module_layout *layout);
void module_layout_release(struct module_layout *layout);

/* For the undefined symbol at an index of the symbol table, below MODULE_IMPORT_LIMIT. */
static inline uint64_t module_layout_import_address(uint64_t index)
{
    return MODULE_IMPORTS_START + index * MODULE_IMPORT_BYTES;
}

/* Applies a section's relocations to a copy of its bytes. Those of unknown kinds are left out. */
void module_layout_relocate(const struct module_layout *layout, Elf *elf, size_t section_index,
                            uint8_t *bytes, size_t size);

#endif
