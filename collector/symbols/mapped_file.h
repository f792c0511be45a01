/*
 * Binaries are mapped, not copied, so cp or scp can cut one short under us, and a disk can fail.
 * Reading then gives zeros instead of SIGBUS, and the reader asks afterwards whether that happened.
 */
#ifndef COLLECTOR_SYMBOLS_MAPPED_FILE_H
#define COLLECTOR_SYMBOLS_MAPPED_FILE_H

#include <libelf.h>
#include <stdbool.h>

/* Installs a handler for SIGBUS, for the whole process. Call it before any binary is opened. */
void mapped_file_catch_faults(void);

/*
 * False once zeros stand in for a part of it. Also false from the start where that cannot be
 * told: if the file is not mapped, or there is no /proc.
 */
bool mapped_file_is_whole(Elf *elf);

#endif
