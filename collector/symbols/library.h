/*
 * What belongs to a language's library and not to the program: its binaries, source files,
 * functions and types. None of these gives memory its name. One table in library.c lists them all.
 */
#ifndef COLLECTOR_SYMBOLS_LIBRARY_H
#define COLLECTOR_SYMBOLS_LIBRARY_H

#include "common/util/basics.h"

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
    /* Members of its types */
    LIBRARY_ELEMENTS, /* points into the array of a container, or to the object of a pointer */
};

enum library_part {
    LIBRARY_BINARY,   /* by its file name */
    LIBRARY_SOURCE,   /* by its path */
    LIBRARY_FUNCTION, /* by its mangled name */
    LIBRARY_TYPE,     /* by its qualified name, without "struct" or "class" */
    LIBRARY_MEMBER,
};

/* `name` may be NULL, which is not the library's. */
enum library_role library_role_of(enum library_part part, const char *name);

static inline bool library_has(enum library_part part, const char *name)
{
    return library_role_of(part, name) != LIBRARY_NONE;
}

#endif
