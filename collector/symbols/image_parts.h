/* The inside of an image, for the code in this folder that builds and searches one. */
#ifndef COLLECTOR_SYMBOLS_IMAGE_PARTS_H
#define COLLECTOR_SYMBOLS_IMAGE_PARTS_H

#include <pthread.h>
#include <stdatomic.h>

#include "collector/jvm/snapshot.h"
#include "collector/symbols/debug_info.h"
#include "collector/symbols/elf_search.h"
#include "collector/symbols/go_table.h"
#include "collector/symbols/kernel_parts.h"
#include "collector/symbols/symbol_table.h"
#include "common/util/arena.h"

/* A PT_LOAD. */
struct segment {
    uint64_t address;
    uint64_t memory_bytes;
    uint64_t file_offset;
    uint64_t file_bytes;
    bool writable;
    bool executable;
};

struct code_section {
    uint64_t address;
    struct cursor bytes; /* borrowed from the image's files or its snapshot */
};

/* See image_code_at. */
const uint8_t *code_section_at(const struct code_section *section, uint64_t address, size_t *size);

/* What perf measures KASLR by. Each is 0 if the image lacks it. */
struct kernel_anchors {
    uint64_t text;  /* _text */
    uint64_t stext; /* _stext */
};

/* Owns everything in it. Once built, only what the two locks guard changes. */
struct image {
    struct symbol_table table;
    bool borrows_symbols; /* the table is that of an image from kallsyms */
    struct arena names;   /* of symbols whose names are in no file */
    uint16_t elf_machine;
    struct kernel_anchors anchors;

    ARRAY_OF(struct code_section) code;
    struct jvm_snapshot jvm;     /* empty unless it was captured from one */
    struct kernel_parts *kernel; /* NULL unless it is the kernel's or a module's */

    /* Empty unless it comes from ELF files. */
    struct elf_set files;
    ARRAY_OF(struct segment) segments;
    uint64_t relro_start;
    uint64_t relro_end;
    struct go_table go;
    struct cursor btf_section;
    struct arena linked_code; /* of a module */

    bool demangles;
    pthread_mutex_t shown_names_lock;
    const char **shown_names; /* by symbol; made on first use */

    pthread_mutex_t dwarf_lock;
    struct debug_info debug_info;
    Dwarf_CFI *eh_frame; /* opened on first use */

    atomic_bool is_withdrawn;   /* it has changed, and its cache no longer gives it out */
    atomic_bool *lacked_memory; /* its cache's, or NULL: see symbol_cache_check */
};

/* An image with nothing in it, or NULL when memory runs out. */
struct image *image_new(uint16_t elf_machine);
void image_free(struct image *image); /* accepts NULL */

static inline void image_free_at(struct image **image)
{
    image_free(*image);
}

/* See symbol_cache_check. */
void image_note_lack_of_memory(struct image *image);

/* Remembers the symbol if it is an anchor. */
void kernel_anchors_note(struct kernel_anchors *anchors, const char *name, uint64_t address);

/* Each is NULL if there is none. */
const struct segment *image_segment_at(const struct image *image, uint64_t address);
const struct segment *image_segment_of_offset(const struct image *image, uint64_t file_offset,
                                              bool executable);

#endif
