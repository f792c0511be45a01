#include "collector/record/kept_files.h"

#include <errno.h>
#include <stdio.h>

#include "collector/symbols/recording_folder.h"
#include "collector/symbols/symbol_cache.h"
#include "common/util/file.h"
#include "common/util/text.h"

struct keeper {
    const struct held_files *held;
    struct recording *recording;
    struct symbol_cache *cache;
};

static void keeper_release(struct keeper *keeper)
{
    symbol_cache_free(keeper->cache);
    recording_close(keeper->recording);
}

/* NULL unless it is held, and is still as it was. */
static const struct held_file *held_file_of(const struct held_files *held,
                                            const struct mapped_object *object)
{
    if (object->kind != OBJECT_FILE || object->inode_generation == INODE_GENERATION_UNCLEAR) {
        return NULL;
    }
    if (object->build_id.size == 0) {
        return held_files_find(held, object->device, object->inode, 0).file;
    }
    for (size_t i = 0; i < held->files.count; i++) {
        const struct held_file *file = &held->files.items[i];

        if (elf_file_build_id_matches(&object->build_id, &file->build_id) &&
            !held_file_has_changed(file)) {
            return file;
        }
    }
    return NULL;
}

static bool add_link(const struct keeper *keeper, const struct mapped_object *object,
                     const char *suffix, int descriptor, struct error *error)
{
    struct recording_folder_path path =
        recording_folder_entry(recording_info(keeper->recording), object, suffix);

    return descriptor < 0 || symlink(held_path_of(descriptor).text, path.text) == 0 ||
           errno == EEXIST || failure_errno(error, "%s: cannot create", path.text);
}

bool kept_files_link(const char *recording_path, const struct held_files *held, struct error *error)
{
    CLEANUP(keeper_release) struct keeper keeper = {.held = held};

    if (!recording_open(recording_path, &keeper.recording, error) ||
        !file_make_folders(recording_folder_of(recording_path).text, 0700, error)) {
        return false;
    }
    const struct machine *machine = recording_machine(keeper.recording);
    for (size_t i = 0; i < machine_object_count(machine); i++) {
        const struct mapped_object *object = machine_object(machine, i);
        const struct held_file *file = held_file_of(held, object);

        if (file && (!add_link(&keeper, object, "", file->descriptor, error) ||
                     !add_link(&keeper, object, RECORDING_FOLDER_ROOT, file->root, error))) {
            return false;
        }
    }
    return true;
}

static bool is_out_of_reach(const struct held_files *held, const struct mapped_object *object)
{
    const struct held_file *file = held_file_of(held, object);
    struct stat status;

    return file && (stat(object->path, &status) != 0 || !elf_file_is_same(&status, &file->status));
}

struct sampled_objects {
    const struct machine *machine;
    bool *is_sampled; /* by index */
    space_id space;   /* of the latest sample, as is the time */
    uint64_t time_ns;
};

static void mark_addresses(struct sampled_objects *marks, const uint64_t *addresses, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct mapping *mapping =
            machine_mapping_at(marks->machine, marks->space, addresses[i], marks->time_ns);

        if (mapping) {
            marks->is_sampled[mapping->object->index] = true;
        }
    }
}

static void mark_sample(void *context, const struct recording_info *info,
                        const struct sample *sample)
{
    struct sampled_objects *marks = context;
    space_id previous = marks->space;

    marks->time_ns = sample->time_ns;
    marks->space =
        machine_thread_at(marks->machine, sample->pid, sample->tid, sample->time_ns).space;
    /* Where only its libraries are sampled, the program still has the data. */
    const struct mapped_object *program =
        marks->space == previous ? NULL
                                 : machine_program_of(marks->machine, marks->space, marks->time_ns);
    if (program) {
        marks->is_sampled[program->index] = true;
    }
    mark_addresses(marks, (uint64_t[]){sample->ip, sample->data_address}, 2);
    mark_addresses(marks, sample->stack, sample->stack ? sample->stack_depth : 0);
    if (sample->user_stack_words > 0) {
        int registers = __builtin_popcountll(info->events[sample->event].user_register_mask);

        /* Any word of the stack may be a caller's address. */
        mark_addresses(marks, sample->user_registers + registers, sample->user_stack_words);
    }
}

/* What was reached through /proc lasts no longer than a process does. */
static bool copy_if_transient(const struct keeper *keeper, const struct mapped_object *object,
                              const struct elf_file *file, const char *suffix, struct error *error)
{
    const struct recording_info *info = recording_info(keeper->recording);
    size_t size = 0;

    if (!file || !file->path || !text_starts_with(file->path, "/proc/")) {
        return true;
    }
    const char *bytes = elf_rawfile(file->elf, &size);
    return file_make_folders(recording_folder_of(info->name).text, 0700, error) &&
           file_replace(recording_folder_entry(info, object, suffix).text, bytes, size, 0600,
                        error);
}

static bool copy_binary(const struct keeper *keeper, const struct mapped_object *object,
                        struct error *error)
{
    const struct held_file *file = held_file_of(keeper->held, object);
    struct search_places places = *symbol_cache_places(keeper->cache);
    CLEANUP(elf_set_release) struct elf_set found = {0};

    if (!file) {
        return true;
    }
    struct held_path binary = held_path_of(file->descriptor);
    struct held_path root = held_path_of(file->root);
    struct wanted_binary wanted = {
        .object = object, .kept_binary = binary.text, .kept_root = root.text};
    places.use_debuginfod = false;
    if (!elf_search(&places, &wanted, &found, error)) {
        return false;
    }
    struct elf_file *dwarf = found.dwarf == found.runtime ? NULL : found.dwarf;
    bool has_symbols_apart = found.symbols != found.runtime && found.symbols != dwarf;
    return copy_if_transient(keeper, object, found.runtime, "", error) &&
           copy_if_transient(keeper, object, dwarf, RECORDING_FOLDER_DWARF, error) &&
           copy_if_transient(keeper, object, has_symbols_apart ? found.symbols : NULL,
                             RECORDING_FOLDER_SYMBOLS, error) &&
           copy_if_transient(keeper, object, found.shared_dwarf, RECORDING_FOLDER_SHARED_DWARF,
                             error);
}

bool kept_files_copy(const char *recording_path, const struct held_files *held, struct error *error)
{
    const struct symbol_options usual_places = {0};
    CLEANUP(keeper_release) struct keeper keeper = {.held = held};

    if (!recording_open(recording_path, &keeper.recording, error) ||
        !symbol_cache_new(&usual_places, &keeper.cache, error)) {
        return false;
    }
    const struct machine *machine = recording_machine(keeper.recording);
    AUTO_FREE bool *is_sampled = array_new(machine_object_count(machine), sizeof(*is_sampled));
    struct sampled_objects marks = {.machine = machine, .is_sampled = is_sampled};
    unsigned extras = SAMPLE_STACKS | SAMPLE_REGISTERS | SAMPLE_USER_STACKS;
    bool is_marked = false;
    if (!is_sampled) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < machine_object_count(machine); i++) {
        const struct mapped_object *object = machine_object(machine, i);

        if (!is_out_of_reach(held, object)) {
            continue;
        }
        /* Most recordings have no such binary, and their samples need not be read. */
        if ((!is_marked &&
             !sample_reader_visit_all(keeper.recording, extras, mark_sample, &marks, error)) ||
            (is_sampled[i] && !copy_binary(&keeper, object, error))) {
            return false;
        }
        is_marked = true;
    }
    return true;
}

bool kept_files_set_aside(const char *recording_path, struct error *error)
{
    struct recording_folder_path folder = recording_folder_of(recording_path);
    struct stat status;
    char old_path[PATH_MAX + sizeof(".old")];

    if (stat(recording_path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        return true;
    }
    (void)snprintf(old_path, sizeof(old_path), "%s.old", recording_path);
    struct recording_folder_path old_folder = recording_folder_of(old_path);
    return file_remove_tree(old_folder.text, error) &&
           (rename(folder.text, old_folder.text) == 0 || errno == ENOENT ||
            failure_errno(error, "%s: cannot rename", folder.text));
}
