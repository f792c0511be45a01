/* Turns the names that compilers give to symbols back into the programmer's. */
#ifndef COLLECTOR_SYMBOLS_DEMANGLE_H
#define COLLECTOR_SYMBOLS_DEMANGLE_H

#include <stdbool.h>

/* Whether the name has the prefix of a C++ or Rust one. */
bool demangle_is_needed(const char *name);

/*
 * Rust without its hash, C++ with its parameters, or OCaml. A suffix such as @plt is kept. The
 * caller frees the result. NULL if the name is none of these, or memory runs out.
 */
char *demangle(const char *name);

#endif
