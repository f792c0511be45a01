/*
 * Holds the recorded binaries open, so that they can be read after their process has ended, their
 * container has gone or a deploy has replaced them. Nothing is copied. While a file is held, its
 * file system cannot be unmounted.
 */
#ifndef COLLECTOR_RECORD_HELD_FILES_H
#define COLLECTOR_RECORD_HELD_FILES_H

#include <sys/resource.h>
#include <sys/stat.h>

#include "collector/record/map_watch.h"
#include "common/util/build_id.h"
#include "common/util/row_set.h"

struct held_file {
    int descriptor;
    int root; /* of the file tree that it came from, borrowed; -1 if that is ours */
    struct stat status;
    struct build_id build_id; /* both as they were when it was opened */
};

struct held_root {
    int descriptor;
    struct stat status;
};

struct held_files {
    ARRAY_OF(struct held_file) files;
    ARRAY_OF(struct held_root) roots; /* of containers */
    struct row_set by_status;
    struct row_set by_map;
    struct rlimit usual_limit; /* on descriptors, while that is raised; else zero */
    size_t room;               /* for more descriptors */
    bool missed_some;          /* there may have been maps that it was not told of */
};

struct held_files held_files_empty(void);

/*
 * Raises the limit on descriptors until the release. Start children first: they would inherit it.
 */
void held_files_make_room(struct held_files *held);

/* A map_watch_visitor, whose context is the held files. */
MUST_CHECK bool held_files_add(void *context, const struct watched_map *map);

enum held_state {
    HELD_UNSEEN,  /* no process was seen to map it as code */
    HELD_MISSED,  /* it was gone, unreadable or no ELF file */
    HELD_UNCLEAR, /* these numbers stood for several files, or one that was overwritten */
    HELD_OPEN,
};

struct held_match {
    enum held_state state;
    const struct held_file *file; /* for HELD_OPEN; borrowed until the next is added */
};

/* What this process mapped under these numbers; if that is unknown or `pid` is 0, what all did. */
struct held_match held_files_find(const struct held_files *held, uint64_t device, uint64_t inode,
                                  pid_t pid);

/* Whether it has been written to since it was opened. */
bool held_file_has_changed(const struct held_file *file);

/* A path by which this process, and no other, reaches what it has open. */
struct held_path {
    char text[32];
};
struct held_path held_path_of(int descriptor);

void held_files_release(struct held_files *held);

#endif
