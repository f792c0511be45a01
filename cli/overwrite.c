#include "cli/overwrite.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "collector/metrics/stat_text.h"
#include "collector/perfdata/recording.h"
#include "common/profile/containment.h"
#include "common/profile/profile_file.h"
#include "common/util/row_set.h"
#include "common/util/text.h"
#include "reporter/nightly/archive.h"

static const char *const kind_names[] = {
    [FILE_KIND_RECORDING] = "a recording",   [FILE_KIND_PROFILE] = "a profile",
    [FILE_KIND_COUNTS] = "perf stat output", [FILE_KIND_PROGRAM] = "a program",
    [FILE_KIND_STORE] = "a shard's store",
};

/* The files that a command reads. */
struct input_files {
    struct row_set inodes; /* device and inode */
};

static void input_files_release(struct input_files *inputs)
{
    row_set_release(&inputs->inodes);
}

static bool add_input(struct input_files *inputs, const char *path, struct error *error)
{
    struct stat status;

    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0) {
        return true;
    }
    return row_set_upsert(&inputs->inodes, (uint64_t[]){status.st_dev, status.st_ino}) ||
           failure_memory(error);
}

static bool input_files_start(struct input_files *inputs, const string_list *paths,
                              struct error *error)
{
    *inputs = (struct input_files){.inodes = row_set_empty(2, 2)};
    for (size_t i = 0; i < paths->count; i++) {
        if (!add_input(inputs, paths->items[i], error)) {
            return false;
        }
    }
    return true;
}

/* Some files have no mark of their own: the parts of a --threads recording, and a store's log. */
static enum file_kind kind_by_place(const char *path)
{
    char real[PATH_MAX];

    if (!realpath(path, real)) {
        return FILE_KIND_OTHER;
    }
    const char *name = text_base_name(real);
    if (strcmp(name, "shard.db") == 0 || strcmp(name, "shard.db-wal") == 0) {
        return FILE_KIND_STORE;
    }
    bool is_part = text_starts_with(name, "data.");
    return is_part && recording_is_directory(dirname(real)) ? FILE_KIND_RECORDING : FILE_KIND_OTHER;
}

static enum file_kind kind_by_content(const struct buffer *head)
{
    const char *text = buffer_text(head);

    if (profile_sniff(text, head->size)) {
        return FILE_KIND_PROFILE;
    }
    if (recording_sniff(text, head->size)) {
        return FILE_KIND_RECORDING;
    }
    if (text_starts_with(text, ELFMAG)) {
        return FILE_KIND_PROGRAM;
    }
    /* Saved counts open with a comment. Without that test, a CSV report could pass for them. */
    return text[0] == '#' && stat_text_sniff(text, head->size) ? FILE_KIND_COUNTS : FILE_KIND_OTHER;
}

static bool find_kind(const char *path, enum file_kind *kind, struct error *error)
{
    CLEANUP(buffer_release) struct buffer head = {0};
    uint8_t *room = buffer_extend(&head, RECORDING_SNIFF_BYTES);

    if (!room) {
        return failure_memory(error);
    }
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = descriptor < 0 ? -1 : TEMP_FAILURE_RETRY(read(descriptor, room, head.size));
    if (size < 0) {
        return failure_errno(error, "%s: will not write over a file that cannot be read", path);
    }
    buffer_truncate(&head, (size_t)size);
    errno = 0;
    *kind = kind_by_content(&head);
    if (errno == ENOMEM) {
        return failure_memory(error); /* the sniffers then claim the file */
    }
    *kind = *kind == FILE_KIND_OTHER ? kind_by_place(path) : *kind;
    return true;
}

static bool is_input(const struct input_files *inputs, const struct stat *status)
{
    return row_set_find(&inputs->inodes, (uint64_t[]){status->st_dev, status->st_ino}) != NULL;
}

static bool check_file(const char *path, enum file_kind written, struct input_files *inputs,
                       struct error *error)
{
    struct stat status;
    enum file_kind kind;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        return true;
    }
    if (!find_kind(path, &kind, error)) {
        return false;
    }
    if (kind != FILE_KIND_OTHER && kind != written) {
        /* Scripts know status 1 from `cluster backup` onto its own store. */
        error_set(error, kind == FILE_KIND_STORE ? ERROR_FAILED : ERROR_USAGE,
                  "%s: will not write over %s; choose another name", path, kind_names[kind]);
        return false;
    }
    /* Whether a profile can be added to in place is known only from the result. */
    return kind == FILE_KIND_PROFILE || !is_input(inputs, &status) ||
           failure_usage(error, "%s: will not write over an input of this command; write elsewhere",
                         path);
}

bool overwrite_check(const char *path, enum file_kind written, const string_list *inputs,
                     struct error *error)
{
    CLEANUP(input_files_release) struct input_files files;

    return input_files_start(&files, inputs, error) &&
           (strcmp(path, "-") == 0 || check_file(path, written, &files, error));
}

static bool check_nothing_lost(const struct profile *existing, const struct profile *result,
                               struct error *error)
{
    if (!containment_check_recordings(existing, result, error)) {
        return false;
    }
    uint64_t lacking = existing->has.dimensions & ~result->has.dimensions;
    if (lacking) {
        return failure(error, "this run lacks its --keep %s", dimension_name(lacking));
    }
    return existing->newest_format <= PROFILE_FORMAT ||
           failure(error, "a newer hitmap wrote it, and this one would drop a part");
}

static bool load_recordings(const char *path, struct profile **existing, struct error *error)
{
    return profile_load(path, (struct profile_needs){.dimensions = UINT64_MAX}, existing, error);
}

/* Whether the shell could have made them all of one pattern, such as *.hitmap. */
static bool could_be_one_pattern(const char *first, const string_list *others)
{
    size_t folder_length = (size_t)(text_base_name(first) - first);
    const char *ending = strrchr(first + folder_length, '.');
    bool could_be =
        ending && others->count > 0 &&
        (strcmp(first, others->items[0]) < 0 || strcasecmp(first, others->items[0]) < 0);

    for (size_t i = 0; could_be && i < others->count; i++) {
        const char *other = others->items[i];
        const char *other_ending = strrchr(other, '.');

        could_be = text_base_name(other) == other + folder_length &&
                   strncmp(other, first, folder_length) == 0 && other_ending &&
                   strcmp(other_ending, ending) == 0;
    }
    return could_be;
}

/* An earlier result is about as large as the new one; a file that was meant as a source is not. */
static bool check_not_meant_as_source(const char *path, const struct profile *result,
                                      struct error *error)
{
    AUTO_PROFILE struct profile *existing = NULL;

    if (!load_recordings(path, &existing, error)) {
        return error->kind == ERROR_FAILED;
    }
    if (containment_check_recordings(existing, result, error)) {
        return true;
    }
    if (error->kind != ERROR_FAILED) {
        return false;
    }
    if (profile_count(existing, TABLE_RECORDINGS) <=
        max_u64(profile_count(result, TABLE_RECORDINGS) / 2, 1)) {
        return failure_usage(error,
                             "%s: will not write over what looks like the first of the sources, as "
                             "after '-o *.hitmap'; if it is the output, put -o after the sources",
                             path);
    }
    command_warn("warning: %s is taken for the output, and replaced: %s", path, error->message);
    return true;
}

bool overwrite_check_result(const struct profile_output *output, const struct profile *result,
                            const string_list *inputs, struct error *error)
{
    CLEANUP(input_files_release) struct input_files files = {0};
    AUTO_PROFILE struct profile *existing = NULL;
    const char *path = output->path;
    struct stat status;

    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size == 0) {
        return true;
    }
    if (!input_files_start(&files, inputs, error)) {
        return false;
    }
    if (output->was_read || is_input(&files, &status)) {
        return (load_recordings(path, &existing, error) &&
                check_nothing_lost(existing, result, error)) ||
               failure_within(error, "%s: will not write over an input of this command", path);
    }
    return !output->precedes_inputs || !could_be_one_pattern(path, inputs) ||
           check_not_meant_as_source(path, result, error);
}

static bool check_night(const char *folder, const char *day, struct input_files *inputs,
                        struct error *error)
{
    CLEANUP(buffer_release) struct buffer path = {0};

    for (const char *const *name = archive_night_files; *name; name++) {
        bool is_profile = strcmp(*name, NIGHT_PROFILE_FILE) == 0;

        buffer_truncate(&path, 0);
        buffer_printf(&path, "%s/%s/%s", folder, day, *name);
        if (!buffer_check(&path, error) ||
            !check_file(buffer_text(&path), is_profile ? FILE_KIND_PROFILE : FILE_KIND_OTHER,
                        inputs, error)) {
            return false;
        }
    }
    return true;
}

bool overwrite_check_nights(const char *folder, const string_list *inputs, struct error *error)
{
    CLEANUP(input_files_release) struct input_files files;
    CLEANUP(buffer_release) struct buffer index = {0};
    struct dirent **entries;

    buffer_printf(&index, "%s/" ARCHIVE_INDEX_FILE, folder);
    if (!input_files_start(&files, inputs, error) || !buffer_check(&index, error) ||
        !check_file(buffer_text(&index), FILE_KIND_OTHER, &files, error)) {
        return false;
    }
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0) {
        return errno == ENOENT || failure_errno(error, "%s: cannot list", folder);
    }
    bool allowed = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;

        allowed = allowed && (!archive_is_day(name) || check_night(folder, name, &files, error));
        free(entries[i]);
    }
    free(entries);
    return allowed;
}
