/* Turns the names that compilers give to symbols back into the programmer's. */
#ifndef COLLECTOR_SYMBOLS_DEMANGLE_H
#define COLLECTOR_SYMBOLS_DEMANGLE_H

#include "common/util/buffer.h"

/* Whether the name has the prefix of a C++ or Rust one. */
bool demangle_is_needed(const char *name);

/* The same, for any language that `demangle` knows. */
bool demangle_may_change(const char *name);

/*
 * Puts Rust without its hash, C++ with its parameters, or OCaml into `text`, which starts empty. A
 * suffix such as @plt is kept. False if the name is none of these, or if `text->failed`.
 */
bool demangle(const char *name, struct buffer *text);

#endif
