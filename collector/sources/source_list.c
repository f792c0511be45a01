#include "collector/sources/source_list.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "collector/metrics/stat_text.h"
#include "collector/perfdata/recording.h"
#include "common/profile/codec.h"
#include "common/util/file.h"
#include "common/util/text.h"

enum {
    FOLDER_DEPTH_LIMIT = 64,
    FIRST_LOOK_BYTES = 16
};

struct finder {
    struct source_list *list;
    struct gaps *gaps;
    struct source_search search;
    struct row_set seen; /* device and inode: one file is listed once, and links cannot loop */
};

static void finder_release(struct finder *finder)
{
    row_set_release(&finder->seen);
}

/* Turns the error into a gap, unless it is no fault of the file's. */
static bool skip(struct finder *finder, struct error *error)
{
    struct error cause = *error;

    return cause.kind != ERROR_NO_MEMORY && gaps_add(finder->gaps, error, "%s", cause.message);
}

static bool read_head(int descriptor, const char *path, size_t wanted, struct buffer *head,
                      struct error *error)
{
    while (head->size < wanted) {
        size_t before = head->size;
        uint8_t *room = buffer_extend(head, wanted - before);

        if (!room) {
            return failure_memory(error);
        }
        ssize_t got = TEMP_FAILURE_RETRY(read(descriptor, room, wanted - before));
        buffer_truncate(head, before + (got > 0 ? (size_t)got : 0));
        if (got <= 0) {
            return got == 0 || failure_errno(error, "%s: cannot read", path);
        }
    }
    return true;
}

static bool recognize(int descriptor, bool with_counts, struct source *source, bool *known,
                      struct error *error)
{
    const size_t looks[] = {FIRST_LOOK_BYTES,
                            max_u64(RECORDING_SNIFF_BYTES, STAT_TEXT_SNIFF_BYTES)};
    struct buffer *head = &source->head;

    *known = true;
    for (size_t i = 0; i < LENGTH_OF(looks); i++) {
        if (!read_head(descriptor, source->path, looks[i], head, error)) {
            return false;
        }
        if (profile_sniff(buffer_text(head), head->size)) {
            source->kind = SOURCE_PROFILE;
            return true;
        }
        if (recording_sniff(buffer_text(head), head->size)) {
            source->kind = SOURCE_RECORDING;
            return true;
        }
    }
    source->kind = SOURCE_COUNTS;
    *known = with_counts && stat_text_sniff(buffer_text(head), head->size);
    return true;
}

static bool is_named_like_ours(const char *path)
{
    static const char *const patterns[] = {"*.data", "*.data.gz", "*.data.zst", "*.hitmap"};

    for (size_t i = 0; i < LENGTH_OF(patterns); i++) {
        if (fnmatch(patterns[i], text_base_name(path), 0) == 0) {
            return true;
        }
    }
    return false;
}

static void source_release(struct source *source)
{
    close_descriptor_at(&source->descriptor);
    buffer_release(&source->head);
}

static bool add_source(struct finder *finder, struct source *source, struct error *error)
{
    if (!ARRAY_PUSH(&finder->list->sources, *source)) {
        return failure_memory(error);
    }
    *source = (struct source){.descriptor = -1};
    return true;
}

static bool add_file(struct finder *finder, const char *path, bool is_stream, bool named,
                     struct error *error)
{
    bool is_input = strcmp(path, "-") == 0;
    CLEANUP(source_release)
    struct source source = {
        .path = is_input ? "standard input" : path,
        .descriptor =
            is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC),
    };
    bool known;

    if (source.descriptor < 0) {
        error_set_errno(error, "%s: cannot open", source.path);
        return skip(finder, error);
    }
    if (!recognize(source.descriptor, named || finder->search.with_counts, &source, &known,
                   error)) {
        return skip(finder, error);
    }
    if (!known) {
        const char *cause = source.head.size
                                ? "not a perf recording, a hitmap profile or perf stat output"
                                : "the file is empty";

        return !(named || is_named_like_ours(path)) ||
               gaps_add(finder->gaps, error, "%s: offset 0: %s", source.path, cause);
    }
    source.limit_bytes =
        source.kind == SOURCE_COUNTS ? STAT_TEXT_SIZE_LIMIT : finder->search.profile_limit_bytes;
    if (!is_stream) {
        source_release(&source);
        source.descriptor = -1;
    } else if (source.kind != SOURCE_RECORDING &&
               !file_read_descriptor(source.descriptor, source.path, source.limit_bytes,
                                     &source.head, error)) {
        return skip(finder, error);
    }
    return add_source(finder, &source, error);
}

static bool add_path(struct finder *finder, const char *path, unsigned depth, struct error *error);

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool add_folder(struct finder *finder, const char *path, unsigned depth, struct error *error)
{
    struct dirent **entries;

    if (recording_is_directory(path)) {
        return add_source(finder, &(struct source){SOURCE_RECORDING, path, .descriptor = -1},
                          error);
    }
    if (depth == FOLDER_DEPTH_LIMIT) {
        return gaps_add(finder->gaps, error, "%s: more than %d folders deep", path,
                        FOLDER_DEPTH_LIMIT);
    }
    int count = scandir(path, &entries, is_visible, alphasort);
    if (count < 0) {
        error_set_errno(error, "%s: cannot list", path);
        return skip(finder, error);
    }
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    bool added = true;
    for (int i = 0; i < count; i++) {
        if (added) {
            const char *child =
                arena_printf(&finder->list->paths, "%s%s%s", path, slash, entries[i]->d_name);

            added = child ? add_path(finder, child, depth + 1, error) : failure_memory(error);
        }
        free(entries[i]);
    }
    free(entries);
    return added;
}

static bool add_path(struct finder *finder, const char *path, unsigned depth, struct error *error)
{
    bool named = depth == 0;
    bool is_input = named && strcmp(path, "-") == 0;
    struct stat status;

    if ((is_input ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0) {
        error_set_errno(error, "%s: cannot open", path);
        return !(named || is_named_like_ours(path)) || skip(finder, error);
    }
    size_t seen_before = finder->seen.count;
    if (!row_set_upsert(&finder->seen, (uint64_t[]){status.st_dev, status.st_ino, named})) {
        return failure_memory(error);
    }
    if (finder->seen.count == seen_before) {
        return true;
    }
    if (S_ISDIR(status.st_mode) && !is_input) {
        return add_folder(finder, path, depth, error);
    }
    if (is_input && isatty(STDIN_FILENO)) {
        return failure_usage(error, "standard input is a terminal, not a recording");
    }
    bool is_stream = is_input || !S_ISREG(status.st_mode);
    return (is_stream && !named) || add_file(finder, path, is_stream, named, error);
}

bool source_list_find(const string_list *arguments, struct source_search search,
                      struct source_list *list, struct gaps *gaps, struct error *error)
{
    CLEANUP(finder_release) struct finder finder = {list, gaps, search, row_set_empty(3, 3)};

    for (size_t i = 0; i < arguments->count; i++) {
        if (!add_path(&finder, arguments->items[i], 0, error)) {
            return false;
        }
    }
    return true;
}

bool source_list_has_file(const struct source_list *list, const char *path)
{
    struct stat wanted;
    struct stat status;

    if (stat(path, &wanted) != 0) {
        return false;
    }
    for (size_t i = 0; i < list->sources.count; i++) {
        if (stat(list->sources.items[i].path, &status) == 0 && status.st_dev == wanted.st_dev &&
            status.st_ino == wanted.st_ino) {
            return true;
        }
    }
    return false;
}

void source_list_release(struct source_list *list)
{
    for (size_t i = 0; i < list->sources.count; i++) {
        source_release(&list->sources.items[i]);
    }
    free(list->sources.items);
    arena_release(&list->paths);
}

bool source_contents(const struct source *source, struct buffer *storage,
                     const struct buffer **contents, struct error *error)
{
    *contents = source->descriptor >= 0 ? &source->head : storage;
    return source->descriptor >= 0 || file_read(source->path, source->limit_bytes, storage, error);
}

bool source_as_file(const struct source *source, struct profile_file *file, struct error *error)
{
    if (source->descriptor >= 0) {
        *file = profile_file_in_memory(source->head.bytes, source->head.size);
        return true;
    }
    return profile_file_at_path(source->path, file, error);
}
