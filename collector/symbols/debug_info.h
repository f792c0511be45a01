/* The DWARF of one binary, opened on first use. One thread at a time. */
#ifndef COLLECTOR_SYMBOLS_DEBUG_INFO_H
#define COLLECTOR_SYMBOLS_DEBUG_INFO_H

#include "collector/symbols/elf_search.h"
#include "common/util/arena.h"

struct unit_range {
    uint64_t start;
    uint64_t end;
    Dwarf_Off unit;
};

/* Starts zeroed, and owns everything in it. */
struct debug_info {
    bool tried;
    bool failed; /* memory ran out, so lookups may have missed */
    bool is_module;
    Elf *reopened;
    struct arena expanded; /* sections that were compressed with zstd, or relocated */
    Dwarf *dwarf;
    Dwarf *shared;
    bool indexed;
    ARRAY_OF(struct unit_range)
    ranges; /* from the units themselves: Clang writes no .debug_aranges */
};

/* Borrowed; NULL if the files have none that can be read. They must outlive it. */
Dwarf *debug_info_open(struct debug_info *info, const struct elf_set *files);

/* A linker leaves what it drops at address 0 or 1. A module starts there, and drops nothing. */
static inline bool debug_info_is_dropped(const struct debug_info *info, uint64_t address)
{
    return address <= 1 && !info->is_module;
}

/* See image_unit_at and image_source_line. */
bool debug_info_unit_at(struct debug_info *info, uint64_t address, Dwarf_Die *unit);
bool debug_info_line(struct debug_info *info, uint64_t address, const char **file, uint32_t *line);

void debug_info_release(struct debug_info *info);

#endif
