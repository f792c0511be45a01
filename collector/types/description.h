/* A type as a profile keeps it: its own fields, with their alignments and declarations. */
#ifndef COLLECTOR_TYPES_DESCRIPTION_H
#define COLLECTOR_TYPES_DESCRIPTION_H

#include "collector/types/types.h"
#include "common/language/language.h"

struct described_field {
    const char *name; /* NULL for a base class or an unnamed record */
    const char *type_name;
    uint64_t declared; /* from 1 */
    uint64_t offset;
    uint64_t bytes;
    uint64_t bits;
    uint64_t alignment;
    uint64_t line; /* in its type's file; 0 if unknown or elsewhere */
};

/* Its strings are borrowed from the type cache. */
struct type_description {
    const char *name;
    const char *file; /* "" if unknown */
    uint32_t line;
    enum language_id language;
    uint64_t flags; /* enum type_flag */
    uint64_t bytes;
    uint64_t alignment;
    struct described_field *fields; /* by offset; in the arena */
    size_t field_count;
};

/* Both fail only when memory runs out. */
MUST_CHECK bool description_of_record(const struct data_type *record, struct arena *arena,
                                      struct type_description *description);

/* The static variable of that type at `address`. Its `alignment` is the one that it declares. */
MUST_CHECK bool description_of_variable(const struct data_type *type, uint64_t address,
                                        const char *name, struct arena *arena,
                                        struct type_description *description);

#endif
