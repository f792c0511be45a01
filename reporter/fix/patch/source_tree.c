#include "reporter/fix/patch/source_tree.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "common/util/file.h"

enum {
    SOURCE_LIMIT_BYTES = 64 << 20,
    FILE_LIMIT = 4 * 1000 * 1000,
};

struct folder_walk {
    struct source_tree *tree;
    size_t folder;
    size_t prefix_length; /* of the folder's path and a slash */
    string_list pending;  /* folders */
};

static void close_folder(DIR **folder)
{
    if (*folder) {
        (void)closedir(*folder);
    }
}

static bool add_entry(struct folder_walk *walk, const char *parent, const char *name,
                      struct error *error)
{
    const char *path = arena_printf(&walk->tree->arena, "%s/%s", parent, name);
    struct stat status;

    if (!path) {
        return failure_memory(error);
    }
    if (lstat(path, &status) != 0) {
        return true;
    }
    if (S_ISDIR(status.st_mode)) {
        return ARRAY_PUSH(&walk->pending, path) || failure_memory(error);
    }
    if (walk->tree->files.count == FILE_LIMIT) {
        return failure(error, "%s: the source folders hold more than %d files; name smaller ones",
                       parent, FILE_LIMIT);
    }
    struct source_file file = {
        .path = path, .name = path + walk->prefix_length, .folder = walk->folder};
    return !S_ISREG(status.st_mode) || ARRAY_PUSH(&walk->tree->files, file) ||
           failure_memory(error);
}

/* One further down that cannot be listed is passed over, like a file that is not there. */
static bool list_folder(struct folder_walk *walk, const char *path, struct error *error)
{
    CLEANUP(close_folder) DIR *folder = opendir(path);

    if (!folder && errno == ENOMEM) {
        return failure_memory(error);
    }
    if (!folder) {
        return strlen(path) >= walk->prefix_length ||
               failure_errno(error, "cannot read the source folder %s", path);
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] != '.' && !add_entry(walk, path, entry->d_name, error)) {
            return false;
        }
    }
    return true;
}

static int compare_files(const void *left, const void *right)
{
    const struct source_file *a = left;
    const struct source_file *b = right;

    return a->folder != b->folder ? compare_u64(a->folder, b->folder) : strcmp(a->name, b->name);
}

bool source_tree_open(const string_list *folders, struct source_tree *tree, struct error *error)
{
    bool listed = true;

    for (size_t i = 0; listed && i < folders->count; i++) {
        struct folder_walk walk = {tree, i, strlen(folders->items[i]) + 1, {0}};

        listed = list_folder(&walk, folders->items[i], error);
        while (listed && walk.pending.count > 0) {
            listed = list_folder(&walk, walk.pending.items[--walk.pending.count], error);
        }
        free(walk.pending.items);
    }
    ARRAY_SORT(&tree->files, compare_files);
    return listed;
}

void source_tree_release(struct source_tree *tree)
{
    for (size_t i = 0; i < tree->files.count; i++) {
        buffer_release(&tree->files.items[i].text);
        free(tree->files.items[i].tokens.list.items);
    }
    free(tree->files.items);
    arena_release(&tree->arena);
    *tree = (struct source_tree){0};
}

static bool read_text(struct source_tree *tree, struct source_file *file)
{
    struct error error;

    file->was_read = true;
    if (!file_read(file->path, SOURCE_LIMIT_BYTES, &file->text, &error)) {
        file->problem = arena_strdup(&tree->arena, error.message);
    } else if (strlen(buffer_text(&file->text)) != file->text.size) {
        error.kind = ERROR_FAILED;
        file->problem = arena_printf(&tree->arena, "%s is not text, or is in UTF-16", file->path);
    } else {
        return true;
    }
    buffer_release(&file->text);
    return file->problem && error.kind != ERROR_NO_MEMORY;
}

bool source_tree_read(struct source_tree *tree, struct source_file *file,
                      enum language_syntax syntax, const char *word, bool *has_word)
{
    if (!file->was_read && !read_text(tree, file)) {
        return false;
    }
    *has_word = !file->problem && strstr(buffer_text(&file->text), word);
    return !*has_word || file->tokens.text ||
           tokens_read(buffer_text(&file->text), syntax, &file->tokens);
}
