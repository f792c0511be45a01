/* Finds the files of stored builds, and lets go of them once there are many. */
#ifndef COLLECTOR_LATE_NAMES_DEBUG_FILES_H
#define COLLECTOR_LATE_NAMES_DEBUG_FILES_H

#include "collector/machine/machine.h"
#include "collector/types/types.h"
#include "common/profile/profile.h"

/* Safe from many threads. */
struct debug_files;

/* Those that are in memory together. */
struct open_files;

/* Borrows the options. */
MUST_CHECK bool debug_files_new(const struct symbol_options *options, struct debug_files **files,
                                struct error *error);
void debug_files_free(struct debug_files *files); /* accepts NULL */

/* Images and types hold until the matching debug_files_return. NULL on failure. */
struct open_files *debug_files_borrow(struct debug_files *files, struct error *error);

/* Fails if what was read from them cannot be trusted. */
MUST_CHECK bool debug_files_return(struct open_files *open, struct error *error);

struct type_cache *open_files_types(const struct open_files *open);
bool open_files_demangle(const struct open_files *open);

/* Borrows the name and the path. A `build_id` that is no such thing gives an unknown one. */
struct mapped_object debug_files_object(enum object_kind kind, const char *name, const char *path,
                                        const char *build_id);

/* Gives NULL if no file has the object's build-id. `binaries` tells a kernel's architecture. */
MUST_CHECK bool open_files_find(struct open_files *open, const struct profile *binaries,
                                const struct mapped_object *object, struct image **image,
                                struct error *error);

/* The bits of enum binary_part that can be found. It is remembered, so it needs no open files. */
MUST_CHECK bool debug_files_parts_of(struct debug_files *files, const struct profile *binaries,
                                     const struct mapped_object *object, uint64_t *parts,
                                     struct error *error);

#endif
