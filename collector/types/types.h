/*
 * Names the memory that an access touches, from DWARF and from the instruction.
 *
 * An answer is certain or absent: no name is better than a wrong one. Addresses are the image's.
 * Safe from many threads; answers are remembered, and are borrowed from the cache. Functions fail
 * only when memory runs out; broken debug information gives no answer.
 */
#ifndef COLLECTOR_TYPES_TYPES_H
#define COLLECTOR_TYPES_TYPES_H

#include "collector/symbols/image.h"
#include "common/profile/rows.h"
#include "common/util/arena.h"

struct code_cache;
struct type_cache;
struct data_type;

/* The images that it is asked about must outlive it. */
MUST_CHECK bool type_cache_new(struct type_cache **cache, struct error *error);
void type_cache_free(struct type_cache *cache); /* accepts NULL */

/* The decoded functions that it works from, for others to share. */
struct code_cache *type_cache_code(struct type_cache *cache);

/* What an instruction does to memory. All zero if it is not known to touch any. */
struct memory_operand {
    uint32_t width_bytes;
    bool reads;
    bool writes;
};

/* Needs no DWARF. An address inside an instruction gives no answer. */
MUST_CHECK bool types_operand_at(struct type_cache *cache, struct image *image,
                                 uint64_t code_address, struct memory_operand *operand,
                                 struct error *error);

/* A place within an object of a known type. */
struct typed_place {
    const struct data_type *type; /* NULL: unknown */
    uint64_t offset;              /* from the start of `type` */
    bool unknown_element;  /* an array in it has a variable index: `offset` is in element 0 */
    uint64_t index_stride; /* the steps of that index, in bytes; 0 if unknown */
    enum naming naming;
};

/* The static variable that covers a data address. */
MUST_CHECK bool types_place_of_data(struct type_cache *cache, struct image *image,
                                    uint64_t data_address, struct typed_place *place,
                                    struct error *error);

/* What the instruction's memory operand points into, from the variables that are live there. */
MUST_CHECK bool types_place_of_instruction(struct type_cache *cache, struct image *image,
                                           uint64_t code_address, struct typed_place *place,
                                           struct error *error);

const char *data_type_name(const struct data_type *type); /* "struct session", "uint64_t[8]" */
uint64_t data_type_bytes(const struct data_type *type);

/* A struct, union or class, or an array of them: worth naming a heap object after. */
bool data_type_is_aggregate(const struct data_type *type);

/* A leaf of a type: a scalar, a bit field, or a member better left whole, such as a mutex. */
struct type_field {
    const char *path;      /* "rx.bytes", "[3].hits", "slots[2]"; "" if the type is the leaf */
    const char *type_name; /* the field's own */
    const char *parent;    /* the type that declares it; "" if none */
    const char *file;      /* its declaration, or "" */
    uint32_t line;
    uint64_t offset; /* from the start of the outermost type */
    uint64_t bytes;
    uint32_t bit_offset;
    uint32_t bits; /* 0 unless it is a bit field */
};

typedef ARRAY_OF(struct type_field) field_list;

/*
 * Appends the leaves that overlap bytes [start, end) of the type, by offset. Members of a union
 * overlap each other, and so do bit fields of one unit. Strings go into `arena`.
 */
MUST_CHECK bool types_fields_in(const struct data_type *type, uint64_t start, uint64_t end,
                                struct arena *arena, field_list *fields, struct error *error);

/*
 * The name for an access of `width_bytes` (0: unknown) at a place: one field's path, or the
 * candidates joined by " | " where members overlap, or by " + " where it spans several. Indexes
 * show as [] if the element is unknown. "" for padding, or if the type is the leaf.
 */
MUST_CHECK bool types_name_access(const struct typed_place *place, uint32_t width_bytes,
                                  struct arena *arena, const char **name, struct error *error);

/* The same, but where the type itself is a mutex or the like, names the member inside it. */
MUST_CHECK bool types_name_member(const struct typed_place *place, uint32_t width_bytes,
                                  struct arena *arena, const char **name, struct error *error);

/* Where the variable that covers a data address is declared; `file` is "" if unknown. */
MUST_CHECK bool types_declaration_of_data(struct type_cache *cache, struct image *image,
                                          uint64_t data_address, const char **file, uint32_t *line,
                                          struct error *error);

#endif
