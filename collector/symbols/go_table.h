/*
 * The table of functions that Go's runtime carries for its own stack traces (.gopclntab), as
 * Go 1.18 and later write it. Stripping leaves it in place.
 *
 * It is read in place: all that it gives is borrowed from the ELF file. Safe from many threads. A
 * damaged table gives no answer.
 */
#ifndef COLLECTOR_SYMBOLS_GO_TABLE_H
#define COLLECTOR_SYMBOLS_GO_TABLE_H

#include "collector/symbols/elf_file.h"

/* Zeroed, it has no functions. */
struct go_table {
    struct cursor names;
    struct cursor unit_files; /* for each unit, the offsets of its files' names */
    struct cursor file_names;
    struct cursor values; /* tables of a number by code address */
    struct cursor functions;
    struct cursor function_data; /* empty if it was not found */
    uint64_t function_count;
    uint64_t text; /* what functions count their addresses from */
    uint64_t start;
    uint64_t end;
    uint8_t address_step;
    bool since_1_20;
};

/* Leaves the table zeroed if the file has none. */
void go_table_read(struct go_table *table, const struct elf_file *file);

static inline bool go_table_covers(const struct go_table *table, uint64_t address)
{
    return address >= table->start && address < table->end;
}

struct go_function {
    uint64_t start;
    uint64_t end;
    const char *name;
};

bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *function);

/* How far the stack pointer has moved since the function was entered. */
bool go_table_frame_bytes(const struct go_table *table, uint64_t address, int32_t *bytes);

struct go_place {
    const char *file;
    uint32_t line;
    const char *inlined_function; /* NULL if the code is the function's own */
    uint64_t call_address;        /* an instruction whose place is that of the inlined call */
};

bool go_table_place(const struct go_table *table, uint64_t address, struct go_place *place);

#endif
