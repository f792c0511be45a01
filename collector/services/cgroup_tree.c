#include "collector/services/cgroup_tree.h"

#include <dirent.h>
#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/util/arena.h"
#include "common/util/array.h"
#include "common/util/cursor.h"

#define CONTROLLER "perf_event"

enum {
    ROOT_INODE = 1,
    LINKS_OF_A_LEAF = 2,
    CGROUP_LIMIT = 100000,
};

static bool lists(struct cursor controllers, const char *wanted)
{
    while (cursor_left(&controllers) > 0) {
        size_t length;
        const char *name = cursor_until(&controllers, ',', &length);

        if (length == strlen(wanted) && memcmp(name, wanted, length) == 0) {
            return true;
        }
    }
    return false;
}

static struct cursor take_field(struct cursor *text, char delimiter)
{
    size_t length;
    const char *field = cursor_until(text, delimiter, &length);

    return cursor_over(field, length);
}

static void take_path(struct cursor *line, struct host_path *path)
{
    size_t length = min_u64(cursor_left(line), sizeof(path->text) - 1);

    cursor_copy(line, path->text, length);
    path->text[length] = '\0';
}

/* Each line is NUMBER:CONTROLLERS:PATH, and that of v2 lists no controllers. */
bool cgroup_membership_read(const char *path, struct cgroup_membership *membership)
{
    struct host_file file;
    bool was_read = host_file_read(path, &file);

    membership->sampled.text[0] = '\0';
    membership->systemd.text[0] = '\0';
    membership->is_sampled_in_v1 = false;
    for (struct cursor lines = cursor_over(file.text, file.size); cursor_left(&lines) > 0;) {
        struct cursor line = take_field(&lines, '\n');

        (void)take_field(&line, ':');
        struct cursor controllers = take_field(&line, ':');
        if (lists(controllers, CONTROLLER)) {
            membership->is_sampled_in_v1 = true;
            take_path(&line, &membership->sampled);
        } else if (lists(controllers, "name=systemd")) {
            take_path(&line, &membership->systemd);
        } else if (controllers.size == 0 && !membership->is_sampled_in_v1) {
            take_path(&line, &membership->sampled);
        }
    }
    return was_read;
}

/* Each tree numbers its cgroups from 1, so the wrong one would give wrong names. */
static bool is_the_tree(const struct mntent *mount, bool is_v1)
{
    return is_v1 ? strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, CONTROLLER)
                 : strcmp(mount->mnt_type, "cgroup2") == 0;
}

bool cgroup_tree_find(struct cgroup_tree *tree, struct error *error)
{
    struct cgroup_membership own;
    char line[2 * PATH_MAX];
    struct mntent mount;

    (void)cgroup_membership_read(host_path_in_procfs("self/cgroup").text, &own);
    *tree = (struct cgroup_tree){.is_v1 = own.is_sampled_in_v1};
    FILE *mounts = setmntent(host_path_in_procfs("mounts").text, "re");
    if (!mounts) {
        return errno != ENOMEM || failure_memory(error);
    }
    while (!tree->is_whole && getmntent_r(mounts, &mount, line, sizeof(line))) {
        struct stat status;

        if (is_the_tree(&mount, tree->is_v1) && stat(mount.mnt_dir, &status) == 0) {
            (void)snprintf(tree->folder.text, sizeof(tree->folder.text), "%s", mount.mnt_dir);
            tree->is_whole = status.st_ino == ROOT_INODE;
        }
    }
    (void)endmntent(mounts);
    return true;
}

struct tree_walk {
    string_list folders; /* all that were found so far */
    struct arena text;
};

static void tree_walk_release(struct tree_walk *walk)
{
    free(walk->folders.items);
    arena_release(&walk->text);
}

/* False when memory runs out. */
static bool add_children(struct tree_walk *walk, const char *parent)
{
    DIR *folder = opendir(parent);
    bool added = true;

    if (!folder) {
        return errno != ENOMEM;
    }
    for (const struct dirent *entry; added && (entry = readdir(folder));) {
        if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
            strcmp(entry->d_name, "..") != 0 && walk->folders.count <= CGROUP_LIMIT) {
            const char *child = arena_printf(&walk->text, "%s/%s", parent, entry->d_name);

            added = child && ARRAY_PUSH(&walk->folders, child);
        }
    }
    (void)closedir(folder);
    return added;
}

bool cgroup_tree_walk(const struct cgroup_tree *tree, cgroup_tree_visitor *visit, void *context,
                      struct error *error)
{
    CLEANUP(tree_walk_release) struct tree_walk walk = {0};

    if (!add_children(&walk, tree->folder.text)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < walk.folders.count; i++) {
        const char *folder = walk.folders.items[i];
        struct stat status;

        if (stat(folder, &status) != 0) {
            continue;
        }
        if (!visit(context, status.st_ino, folder + strlen(tree->folder.text), error)) {
            return false;
        }
        if (status.st_nlink != LINKS_OF_A_LEAF && !add_children(&walk, folder)) {
            return failure_memory(error);
        }
    }
    return true;
}
