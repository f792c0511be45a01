/*
 * ELF files that lie anywhere in a folder, under any name, found by their build-ids. A folder is
 * read when it is first asked about. Safe from many threads.
 */
#ifndef COLLECTOR_SYMBOLS_LOOSE_FILES_H
#define COLLECTOR_SYMBOLS_LOOSE_FILES_H

#include <pthread.h>

#include "common/util/arena.h"
#include "common/util/array.h"
#include "common/util/build_id.h"

enum {
    LOOSE_ENTRY_LIMIT = 200000 /* files and folders that are looked at in one tree */
};

enum loose_depth {
    LOOSE_IN_FOLDER,
    LOOSE_IN_TREE,
};

struct loose_file {
    struct build_id build_id;
    const char *path;
    uint64_t bytes;
};

typedef ARRAY_OF(struct loose_file) loose_file_list;

struct loose_folder;

/* Starts zeroed, but for its lock. */
struct loose_files {
    pthread_mutex_t lock;
    ARRAY_OF(struct loose_folder *) folders;
    struct arena memory;
};

/* Appends the files with this build-id. Their paths are borrowed. Fails only for lack of memory. */
MUST_CHECK bool loose_files_find(struct loose_files *files, const char *folder,
                                 enum loose_depth depth, const struct build_id *id,
                                 loose_file_list *found, struct error *error);

void loose_files_release(struct loose_files *files);

#endif
