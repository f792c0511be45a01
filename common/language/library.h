/*
 * What belongs to a language's library and not to the program: its binaries, source files,
 * functions and types. None of these gives memory its name. Each language has a list of rules.
 */
#ifndef COMMON_LANGUAGE_LIBRARY_H
#define COMMON_LANGUAGE_LIBRARY_H

#include "common/language/language.h"

enum library_role {
    LIBRARY_NONE, /* the program's own */
    LIBRARY_OTHER,
    /* Functions */
    LIBRARY_HELPER, /* works on what its arguments point to, and passes them on in order */
    LIBRARY_LOCK,   /* a helper whose first argument is a lock */
    LIBRARY_GUARD,  /* makes an object that takes the lock which is its second argument */
    /* Types */
    LIBRARY_SHARED_POINTER,
    LIBRARY_SHARED_COUNTS, /* of a shared pointer; the object may follow in the same block */
    LIBRARY_ONE_FIELD,     /* a lock or an atomic, whose members mean nothing to the program */
    LIBRARY_CELL,          /* holds a value of the program's, perhaps beside a lock */
    LIBRARY_COUNTED,       /* a block of reference counts, and then the value */
    LIBRARY_ERASED_ARRAY,  /* points to an array of its first type argument, but declares bytes */
    /* Members of its types */
    LIBRARY_ELEMENTS, /* points into the array of a container, or to the object of a pointer */
};

enum library_part {
    LIBRARY_BINARY,    /* by its file name */
    LIBRARY_SOURCE,    /* by its path */
    LIBRARY_FUNCTION,  /* by its mangled name */
    LIBRARY_RUST_PATH, /* a function again, by its mangled name from the crate on */
    LIBRARY_TYPE,      /* by its qualified name, without "struct" or "class" */
    LIBRARY_MEMBER,
    LIBRARY_THREAD, /* by its name: one that runs tasks which move among threads */
};

enum {
    LIBRARY_PATTERN_LIMIT = 32
};

/* In a list, the first that fits decides, and one with no role is the end. */
struct library_rule {
    enum library_part part;
    enum library_role role;
    const char *patterns[LIBRARY_PATTERN_LIMIT]; /* globs, up to the first NULL */
};

/* For the table of languages. */
extern const struct library_rule library_of_c[], library_of_cxx[], library_of_go[],
    library_of_rust[], library_of_java[], library_of_kernel[];

/* In any language but the kernel's. `name` may be NULL, which is not the library's. */
enum library_role library_role_of(enum library_part part, const char *name);

/*
 * In one language, or in C, which all but the kernel call. Rust's `core` is a program's own name in
 * C++.
 */
enum library_role library_role_in(enum language_id language, enum library_part part,
                                  const char *name);

static inline bool library_has(enum library_part part, const char *name)
{
    return library_role_of(part, name) != LIBRARY_NONE;
}

#endif
