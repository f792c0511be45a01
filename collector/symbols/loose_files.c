#include "collector/symbols/loose_files.h"

#include <dirent.h>
#include <errno.h>

#include "collector/symbols/elf_file.h"

struct loose_folder {
    const char *path;
    enum loose_depth depth;
    loose_file_list files; /* by path */
};

struct folder_walk {
    struct arena *kept;
    struct loose_folder *folder;
    struct arena scratch;
    string_list pending;
    size_t entry_count;
};

static void folder_walk_release(struct folder_walk *walk)
{
    arena_release(&walk->scratch);
    free(walk->pending.items);
}

static bool add_file(struct folder_walk *walk, const char *path, struct error *error)
{
    struct elf_file *file;

    if (!elf_file_open(path, ELF_PLAIN, &file, error)) {
        return false;
    }
    if (!file) {
        return true;
    }
    struct loose_file loose = {file->build_id, arena_strdup(walk->kept, path),
                               (uint64_t)file->status.st_size};
    elf_file_close(file);
    return (loose.path && ARRAY_PUSH(&walk->folder->files, loose)) || failure_memory(error);
}

/* Links to folders are not followed, so the walk has no cycles. */
static bool add_entry(struct folder_walk *walk, const char *folder, const char *name,
                      struct error *error)
{
    const char *path = arena_printf(&walk->scratch, "%s/%s", folder, name);
    struct stat status;

    if (!path) {
        return failure_memory(error);
    }
    if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        return add_file(walk, path, error);
    }
    return walk->folder->depth == LOOSE_IN_FOLDER || ARRAY_PUSH(&walk->pending, path) ||
           failure_memory(error);
}

/* A folder that cannot be read holds nothing for us. */
static bool read_folder(struct folder_walk *walk, const char *path, struct error *error)
{
    DIR *folder = opendir(path);
    bool done = folder || errno != ENOMEM || failure_memory(error);

    while (done && folder && walk->entry_count++ < LOOSE_ENTRY_LIMIT) {
        const struct dirent *entry = readdir(folder);

        if (!entry) {
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            done = add_entry(walk, path, entry->d_name, error);
        }
    }
    if (folder) {
        (void)closedir(folder);
    }
    return done;
}

static int compare_paths(const void *left, const void *right)
{
    const struct loose_file *a = left;
    const struct loose_file *b = right;

    return strcmp(a->path, b->path);
}

/* The shallowest first, so that the limit cuts off the deepest. */
static bool list_files(struct arena *kept, struct loose_folder *folder, struct error *error)
{
    CLEANUP(folder_walk_release) struct folder_walk walk = {.kept = kept, .folder = folder};
    bool done = ARRAY_PUSH(&walk.pending, folder->path) || failure_memory(error);

    for (size_t i = 0; done && i < walk.pending.count; i++) {
        done = read_folder(&walk, walk.pending.items[i], error);
    }
    ARRAY_SORT(&folder->files, compare_paths);
    return done;
}

/* NULL when memory runs out. */
static const struct loose_folder *find_folder(struct loose_files *files, const char *path,
                                              enum loose_depth depth, struct error *error)
{
    for (size_t i = files->folders.count; i-- > 0;) {
        const struct loose_folder *known = files->folders.items[i];

        if (known->depth == depth && strcmp(known->path, path) == 0) {
            return known;
        }
    }
    struct loose_folder *folder = arena_alloc(&files->memory, 1, sizeof(*folder));
    const char *kept_path = arena_strdup(&files->memory, path);
    if (!folder || !kept_path) {
        (void)failure_memory(error);
        return NULL;
    }
    *folder = (struct loose_folder){.path = kept_path, .depth = depth};
    if (list_files(&files->memory, folder, error) &&
        (ARRAY_PUSH(&files->folders, folder) || failure_memory(error))) {
        return folder;
    }
    free(folder->files.items);
    return NULL;
}

bool loose_files_find(struct loose_files *files, const char *folder, enum loose_depth depth,
                      const struct build_id *id, loose_file_list *found, struct error *error)
{
    (void)pthread_mutex_lock(&files->lock);
    const struct loose_folder *listed = find_folder(files, folder, depth, error);
    (void)pthread_mutex_unlock(&files->lock);

    for (size_t i = 0; listed && i < listed->files.count; i++) {
        const struct loose_file *file = &listed->files.items[i];

        if (elf_file_build_id_matches(id, &file->build_id) && !ARRAY_PUSH(found, *file)) {
            return failure_memory(error);
        }
    }
    return listed != NULL;
}

void loose_files_release(struct loose_files *files)
{
    for (size_t i = 0; i < files->folders.count; i++) {
        free(files->folders.items[i]->files.items);
    }
    free(files->folders.items);
    arena_release(&files->memory);
}
