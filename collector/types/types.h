/*
 * Names the memory that an access touches, from DWARF or BTF and from the instruction.
 *
 * An answer is certain or absent: no name is better than a wrong one. Addresses are the image's.
 * Safe from many threads; answers are remembered, and are borrowed from the cache. Functions fail
 * only when memory runs out; broken debug information gives no answer.
 */
#ifndef COLLECTOR_TYPES_TYPES_H
#define COLLECTOR_TYPES_TYPES_H

#include "collector/symbols/image.h"
#include "common/language/library.h"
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
    bool atomic;
    bool only_probes; /* see struct memory_access */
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
    bool is_element;       /* the object is one of several side by side, and an index chose it */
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

/* An address as the machine code computes it from one of its function's arguments. */
struct argument_use {
    bool is_known;
    uint8_t argument; /* the register that held it on entry */
    uint64_t offset;
    uint64_t stride; /* an unknown multiple of this is added too */
};

enum {
    MEMORY_OPERAND = UINT8_MAX
};

/*
 * Where an instruction gets `operand` from: its MEMORY_OPERAND or, at a call or a jump out of the
 * function, an argument register. Needs no DWARF.
 */
MUST_CHECK bool types_argument_use(struct type_cache *cache, struct image *image,
                                   uint64_t code_address, uint8_t operand, struct argument_use *use,
                                   struct error *error);

/* What the callee's `use` points into, from the variables that are live at the call or jump. */
MUST_CHECK bool types_place_of_argument(struct type_cache *cache, struct image *image,
                                        uint64_t call_address, const struct argument_use *use,
                                        struct typed_place *place, struct error *error);

/*
 * For an instruction of the library's that the program's function `caller` led to. Where types are
 * named after the code that uses them, as a JVM's are, gives that name. Else leaves `place` alone.
 */
MUST_CHECK bool types_place_for_caller(struct type_cache *cache, struct image *image,
                                       uint64_t code_address, const char *caller,
                                       struct typed_place *place, struct error *error);

struct inline_frame {
    const char *function; /* NULL for the last, which the symbol table names; or if unknown */
    const char *file;     /* the place in that function; "" if unknown */
    uint32_t line;
    bool is_library;
};

/* The functions that an instruction is part of, innermost first. Empty without DWARF. */
struct inline_chain {
    const struct inline_frame *frames;
    size_t count;
};

MUST_CHECK bool types_inline_chain(struct type_cache *cache, struct image *image,
                                   uint64_t code_address, const struct inline_chain **chain,
                                   struct error *error);

const char *data_type_name(const struct data_type *type); /* "struct session", "uint64_t[8]" */
uint64_t data_type_bytes(const struct data_type *type);

/* A struct, union or class, or an array of them: worth naming a heap object after. */
bool data_type_is_aggregate(const struct data_type *type);

/*
 * Whether it is a struct or a holder of the program's own, and so may name a finding. Accepts NULL.
 */
bool data_type_is_own(const struct data_type *type);

/* What a record, or an array of them, is to the library. */
enum library_role data_type_role(const struct data_type *type);

/*
 * A pointer to numbers, locks or the library's objects says nothing of whose they are. What it
 * points to then gets a holder: a made-up record around one element, named after the place of the
 * pointer, such as "Pool::busy[]". This gives that element, or NULL for any other type.
 */
const struct data_type *data_type_held(const struct data_type *type);

/* The program's own name for a lock or a number: it has one member, or is called a lock. */
bool data_type_is_wrapper(const struct data_type *type);

/* Whether `outer` has the object of `inner` in it, with both places at one byte. */
bool typed_place_encloses(const struct typed_place *outer, const struct typed_place *inner);

/* A holder for elements that nothing holds but a function's variable: "double[] in add". */
MUST_CHECK bool types_holder_in_function(struct type_cache *cache, const struct data_type *element,
                                         const char *function, const struct data_type **holder,
                                         struct error *error);

/* The block of std::make_shared: `counts`, and then `payload`. NULL if of different images. */
MUST_CHECK bool types_shared_block(struct type_cache *cache, const struct data_type *counts,
                                   const struct data_type *payload, const struct data_type **block,
                                   struct error *error);

/*
 * A place in Rust's Arc<T> or Mutex<T> becomes one in the program's T. Outside of that, as in the
 * counts, its type gets a short name and counts as the program's. Any other place stays as it is.
 */
MUST_CHECK bool types_see_through(struct type_cache *cache, struct typed_place *place,
                                  struct error *error);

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
