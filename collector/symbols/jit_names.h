/* Names for JIT code that are the same on every host and after every restart. */
#ifndef COLLECTOR_SYMBOLS_JIT_NAMES_H
#define COLLECTOR_SYMBOLS_JIT_NAMES_H

#include "collector/machine/machine.h"
#include "common/util/buffer.h"

/* The program that a process ran last: its executable, or else its command. Borrowed. */
const char *jit_names_program(const struct machine *machine, int32_t pid);

/* Appends a method's name without its compiler's tier, and without a lambda's serial number. */
void jit_names_append_stable(struct buffer *out, const char *method);

#endif
