/* Private to this folder: the functions that were inlined at an address. */
#ifndef COLLECTOR_TYPES_INLINES_H
#define COLLECTOR_TYPES_INLINES_H

#include "collector/types/data_type.h"

void inlines_init(struct dwarf_index *info);

/* `file` and `line` are the line table's for the address. NULL when memory runs out. */
const struct inline_chain *inlines_chain_at(struct dwarf_index *info, uint64_t address,
                                            const char *file, uint32_t line);

#endif
