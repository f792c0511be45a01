#include "collector/record/held_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "collector/symbols/elf_file.h"
#include "collector/symbols/untrusted_file.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

enum {
    DESCRIPTOR_LIMIT = 65536,
    SPARE_DESCRIPTORS = 256, /* for collecting; the map watch needs one more for each CPU */
};

#define SEVERAL_FILES UINT64_MAX

struct status_row {
    uint64_t device;
    uint64_t inode;
    uint64_t bytes;
    uint64_t modified_ns;
    /* Values */
    uint64_t file; /* its index plus one */
};

struct map_row {
    uint64_t device;
    uint64_t inode;
    uint64_t pid; /* 0: any */
    /* Values */
    uint64_t file; /* its index plus one, 0 if it was missed, or SEVERAL_FILES */
};

struct held_files held_files_empty(void)
{
    return (struct held_files){.by_status = ROW_SET_OF(struct status_row, file),
                               .by_map = ROW_SET_OF(struct map_row, file)};
}

void held_files_make_room(struct held_files *held)
{
    uint64_t spare = SPARE_DESCRIPTORS + (uint64_t)sysconf(_SC_NPROCESSORS_CONF);

    if (getrlimit(RLIMIT_NOFILE, &held->usual_limit) == 0) {
        struct rlimit raised = held->usual_limit;

        raised.rlim_cur = max_u64(raised.rlim_cur, min_u64(raised.rlim_max, DESCRIPTOR_LIMIT));
        if (setrlimit(RLIMIT_NOFILE, &raised) == 0 && raised.rlim_cur > spare) {
            held->room = min_u64(raised.rlim_cur, DESCRIPTOR_LIMIT) - spare;
        }
    }
    (void)elf_version(EV_CURRENT);
}

void held_files_release(struct held_files *held)
{
    for (size_t i = 0; i < held->files.count; i++) {
        (void)close(held->files.items[i].descriptor);
    }
    for (size_t i = 0; i < held->roots.count; i++) {
        (void)close(held->roots.items[i].descriptor);
    }
    if (held->usual_limit.rlim_cur > 0) {
        (void)setrlimit(RLIMIT_NOFILE, &held->usual_limit);
    }
    free(held->files.items);
    free(held->roots.items);
    row_set_release(&held->by_status);
    row_set_release(&held->by_map);
    *held = held_files_empty();
}

struct held_path held_path_of(int descriptor)
{
    struct held_path path;

    (void)snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", descriptor);
    return path;
}

bool held_file_has_changed(const struct held_file *file)
{
    struct stat now;

    return fstat(file->descriptor, &now) != 0 || !elf_file_is_same(&now, &file->status);
}

struct held_match held_files_find(const struct held_files *held, uint64_t device, uint64_t inode,
                                  pid_t pid)
{
    const struct map_row *row =
        row_set_find(&held->by_map, &(struct map_row){device, inode, (uint32_t)pid, 0});

    if (!row || row->file == 0) {
        row = row_set_find(&held->by_map, &(struct map_row){device, inode, 0, 0});
    }
    if (!row || row->file == 0) {
        return (struct held_match){row ? HELD_MISSED : HELD_UNSEEN, NULL};
    }
    if (row->file == SEVERAL_FILES) {
        return (struct held_match){HELD_UNCLEAR, NULL};
    }
    return (struct held_match){HELD_OPEN, &held->files.items[row->file - 1]};
}

/* The search for the file of one map. Running out of memory is sticky. */
struct map_search {
    struct held_files *held;
    const struct watched_map *map;
    uint64_t file; /* as in a map_row */
    bool failed;
};

static uint64_t modified_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status->st_mtim.tv_nsec;
}

static bool is_same_folder(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A container's tree has its debug files, and the programs that end before we can ask them. */
static int hold_root(struct map_search *search, const char *path)
{
    struct held_files *held = search->held;
    struct held_root root;
    struct stat ours;

    if (stat(path, &root.status) != 0 || stat("/", &ours) != 0 ||
        is_same_folder(&root.status, &ours)) {
        return -1;
    }
    for (size_t i = 0; i < held->roots.count; i++) {
        if (is_same_folder(&root.status, &held->roots.items[i].status)) {
            return held->roots.items[i].descriptor;
        }
    }
    if (!ARRAY_RESERVE(&held->roots, held->roots.count + 1)) {
        search->failed = true;
        return -1;
    }
    root.descriptor = held->room > 0 ? open(path, O_PATH | O_CLOEXEC) : -1;
    if (root.descriptor >= 0) {
        held->roots.items[held->roots.count++] = root;
        held->room--;
    }
    return root.descriptor;
}

enum place_kind {
    PLACE_OF_PROCESS, /* reached through the process that has the map */
    PLACE_GUESSED,
};

static bool is_mapped_file(const struct watched_map *map, const struct elf_file *file,
                           enum place_kind kind)
{
    enum inode_match match =
        elf_file_match_inode(file, map->device, map->inode, map->inode_generation);

    return match == INODE_SAME || (match == INODE_SAME_NUMBER && kind == PLACE_OF_PROCESS);
}

/* Takes the descriptor. */
static uint64_t hold(struct map_search *search, struct status_row key, struct held_file file)
{
    struct held_files *held = search->held;
    struct status_row *row = row_set_upsert(&held->by_status, &key);

    if (!row || !ARRAY_PUSH(&held->files, file)) {
        (void)close(file.descriptor);
        search->failed = true;
        return 0;
    }
    held->room--;
    row->file = held->files.count;
    return row->file;
}

static PRINTF_LIKE(4) void try_place(struct map_search *search, enum place_kind kind, int root,
                                     const char *format, ...)
{
    const struct watched_map *map = search->map;
    struct held_file file = {.root = root};
    struct elf_file *elf = NULL;
    struct error ignored;
    char path[PATH_MAX];
    va_list arguments;

    if (search->file || search->failed) {
        return;
    }
    va_start(arguments, format);
    (void)vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    if (stat(path, &file.status) != 0 || (uint32_t)file.status.st_ino != (uint32_t)map->inode) {
        return;
    }
    struct status_row key = {file.status.st_dev, file.status.st_ino, (uint64_t)file.status.st_size,
                             modified_ns(&file.status), 0};
    if (map->mapped_at_ns && key.modified_ns > map->mapped_at_ns &&
        key.modified_ns <= timestamp_now()) {
        search->file = SEVERAL_FILES; /* it has been overwritten already */
        return;
    }
    const struct status_row *known = row_set_find(&search->held->by_status, &key);
    if (known && kind == PLACE_OF_PROCESS) {
        search->file = known->file;
        return;
    }
    struct stat opened;
    file.descriptor = search->held->room > 0 ? untrusted_file_open(path, &opened) : -1;
    if (file.descriptor < 0) {
        return;
    }
    search->failed = !elf_file_open(held_path_of(file.descriptor).text, ELF_PLAIN, &elf, &ignored);
    bool fits = elf && elf_file_is_same(&opened, &file.status) && is_mapped_file(map, elf, kind);
    if (fits && !known) {
        file.build_id = elf->build_id;
        search->file = hold(search, key, file);
    } else {
        search->file = fits ? known->file : 0;
        (void)close(file.descriptor);
    }
    elf_file_close(elf);
}

static void try_process(struct map_search *search)
{
    const struct watched_map *map = search->map;
    char root_path[32];
    char outside[PATH_MAX] = "";

    (void)snprintf(root_path, sizeof(root_path), "/proc/%d/root", map->tid);
    int root = hold_root(search, root_path);
    try_place(search, PLACE_OF_PROCESS, root, "%s%s", root_path, map->path);
    /* After a chroot, /proc still gives paths from the outside. */
    if (!search->file && readlink(root_path, outside, sizeof(outside) - 1) > 1 &&
        text_starts_with(map->path, outside)) {
        try_place(search, PLACE_OF_PROCESS, root, "%s%s", root_path, map->path + strlen(outside));
    }
    /* These reach a deleted file; the second takes CAP_CHECKPOINT_RESTORE. */
    try_place(search, PLACE_OF_PROCESS, root, "/proc/%d/exe", map->tid);
    try_place(search, PLACE_OF_PROCESS, root, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, map->tid,
              map->start, map->end);
}

static void try_known_trees(struct map_search *search)
{
    const struct watched_map *map = search->map;
    const struct held_files *held = search->held;
    struct held_match earlier = held_files_find(held, map->device, map->inode, 0);

    if (earlier.file) {
        try_place(search, PLACE_GUESSED, earlier.file->root, "%s",
                  held_path_of(earlier.file->descriptor).text);
    }
    try_place(search, PLACE_GUESSED, -1, "%s", map->path);
    for (size_t i = 0; i < held->roots.count; i++) {
        int root = held->roots.items[i].descriptor;

        try_place(search, PLACE_GUESSED, root, "%s%s", held_path_of(root).text, map->path);
    }
}

static bool note(struct held_files *held, struct map_row noted)
{
    struct map_row *row = row_set_upsert(&held->by_map, &noted);

    if (row && noted.file) {
        row->file = row->file == 0 || row->file == noted.file ? noted.file : SEVERAL_FILES;
    }
    return row;
}

bool held_files_add(void *context, const struct watched_map *map)
{
    struct held_files *held = context;
    struct map_search search = {.held = held, .map = map};

    try_process(&search);
    try_known_trees(&search);
    return !search.failed &&
           note(held, (struct map_row){map->device, map->inode, (uint32_t)map->pid, search.file}) &&
           note(held, (struct map_row){map->device, map->inode, 0, search.file});
}
