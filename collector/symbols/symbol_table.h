/*
 * An address-ordered table of symbols, and the rules that turn a raw list into one.
 *
 * Add candidates, settle them, perhaps add and settle more, then finish. A finished table is
 * read-only. It borrows the names.
 */
#ifndef COLLECTOR_SYMBOLS_SYMBOL_TABLE_H
#define COLLECTOR_SYMBOLS_SYMBOL_TABLE_H

#include "collector/symbols/image.h"

/* Far above the few million symbols of the largest programs. */
#define SYMBOL_TABLE_LIMIT (UINT32_C(1) << 27)

struct symbol_candidate {
    struct symbol symbol; /* with end == start, it reaches to the next symbol */
    uint64_t limit;       /* but never past this: the end of its section */
    uint8_t strength;     /* among aliases, the stronger wins */
};

typedef ARRAY_OF(struct symbol_candidate) symbol_candidates;

enum alias_rule {
    ALIAS_LAST_LISTED,   /* kallsyms and JIT maps */
    ALIAS_BEST_RAW_NAME, /* ELF: by strength, then by the look of the name */
    ALIAS_BEST_DEMANGLED_NAME,
};

/* Sorts, gives an end to symbols that have none, and keeps one symbol for each start. */
MUST_CHECK bool symbol_candidates_settle(symbol_candidates *candidates, enum alias_rule rule,
                                         struct error *error);

/* Among settled candidates, the one that starts exactly here, or NULL. */
const struct symbol *symbol_candidates_find(const symbol_candidates *candidates, uint64_t start);

/* Starts zeroed. */
struct symbol_table {
    struct symbol *symbols; /* owned */
    uint32_t *enclosing;    /* owned: 1 + the nearest earlier symbol that ends later, or 0 */
    uint64_t *group_starts; /* owned: of every few symbols, so that a search stays in the cache */
    size_t count;
};

/* Fills an empty table from settled candidates, which the caller still owns. */
MUST_CHECK bool symbol_table_finish(struct symbol_table *table, const symbol_candidates *candidates,
                                    struct error *error);

void symbol_table_release(struct symbol_table *table);

/* What is at an address, and the stretch [from, until) around it with the same answer. */
struct symbol_span {
    const struct symbol *symbol; /* NULL: a gap */
    uint64_t from;
    uint64_t until;
};

struct symbol_span symbol_table_span(const struct symbol_table *table, uint64_t address);

/* See image_symbols_in. */
const struct symbol *symbol_table_range(const struct symbol_table *table, uint64_t start,
                                        uint64_t end, size_t *count);

/* Where perf ends a symbol that has no size and no successor. */
uint64_t symbol_table_default_end(uint64_t start);

#endif
