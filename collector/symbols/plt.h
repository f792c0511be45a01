/* Names the stubs through which a binary calls other libraries, as NAME@plt. */
#ifndef COLLECTOR_SYMBOLS_PLT_H
#define COLLECTOR_SYMBOLS_PLT_H

#include "collector/symbols/elf_file.h"
#include "collector/symbols/symbol_table.h"
#include "common/util/arena.h"

/*
 * Adds them to settled candidates and leaves those settled. `bias` is added to the file's
 * addresses. The names go into `names`.
 */
MUST_CHECK bool plt_add_symbols(const struct elf_file *file, uint64_t bias, struct arena *names,
                                symbol_candidates *candidates, struct error *error);

#endif
