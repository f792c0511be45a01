/*
 * Symbols that come as text: the kernel's kallsyms, and the maps that JIT compilers write for perf.
 * Lines that make no sense are passed over, so these fail only when memory runs out.
 */
#ifndef COLLECTOR_SYMBOLS_SYMBOL_LISTS_H
#define COLLECTOR_SYMBOLS_SYMBOL_LISTS_H

#include "collector/symbols/image_parts.h"
#include "common/util/string_pool.h"

struct listed_module {
    const char *name;    /* with its brackets */
    uint64_t base;       /* the page of its first function, in the boot that was listed */
    struct image *image; /* see listed_module_address */
};

/* Owns everything in it. */
struct kallsyms {
    struct image *core;
    uint64_t slide; /* a listed address, minus the one in `core` */
    struct string_pool module_names;
    ARRAY_OF(struct listed_module) modules;
    uint64_t modules_start; /* listed addresses that enclose all modules */
    uint64_t modules_end;
};

MUST_CHECK bool kallsyms_parse(struct cursor text, uint16_t elf_machine, struct kallsyms **list,
                               struct error *error);
void kallsyms_free(struct kallsyms *list); /* accepts NULL */

/* An offset from the base. Data may lie below the code, but always within 2 GiB, so it wraps. */
static inline uint64_t listed_module_address(const struct listed_module *module, uint64_t address)
{
    return (uint32_t)(address - module->base);
}

/* Lines are "START SIZE name", in hex with or without 0x. The caller owns the image. */
MUST_CHECK bool symbol_list_parse_jit_map(struct cursor text, uint16_t elf_machine,
                                          struct image **image, struct error *error);

#endif
