#include "collector/perfdata/recording.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "collector/perfdata/appendix.h"
#include "collector/perfdata/describe.h"
#include "collector/perfdata/header.h"
#include "collector/perfdata/scan.h"
#include "collector/perfdata/spe/samples.h"
#include "common/util/text.h"

#define MAIN_PART_NAME "data"
#define KALLSYMS_NAME "kcore_dir/kallsyms"

bool recording_sniff(const void *bytes, size_t size)
{
    uint8_t first[MAGIC_BYTES];
    size_t first_size;
    struct error error;

    return !input_peek(bytes, size, first, sizeof(first), &first_size, &error) ||
           (first_size == sizeof(first) && header_has_magic(first));
}

static bool is_part_name(const char *name)
{
    uint64_t number;

    return text_starts_with(name, MAIN_PART_NAME ".") &&
           text_parse_u64(name + strlen(MAIN_PART_NAME "."), &number);
}

static bool starts_with_magic(int folder, const char *name)
{
    struct stat status;
    uint8_t first[MAGIC_BYTES];

    if (fstatat(folder, name, &status, 0) != 0 || !S_ISREG(status.st_mode)) {
        return false;
    }
    AUTO_CLOSE int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
    return file >= 0 && read(file, first, sizeof(first)) == sizeof(first) &&
           header_has_magic(first);
}

/* Whether `data` is a recording, and `data.0` is not one too, as in a folder of several. */
static bool holds_one_recording(int folder)
{
    return starts_with_magic(folder, MAIN_PART_NAME) &&
           !starts_with_magic(folder, MAIN_PART_NAME ".0") &&
           (faccessat(folder, MAIN_PART_NAME ".0", F_OK, 0) == 0 ||
            faccessat(folder, "kcore_dir", F_OK, 0) == 0);
}

bool recording_is_directory(const char *path)
{
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return folder >= 0 && holds_one_recording(folder);
}

static struct recording *recording_new(const char *name)
{
    struct recording *recording = calloc(1, sizeof(*recording));

    if (!recording) {
        return NULL;
    }
    recording->info = (struct recording_info){.name = arena_strdup(&recording->arena, name),
                                              .host = "",
                                              .os_release = "",
                                              .arch = "",
                                              .cpu_id = "",
                                              .cpu_description = ""};
    recording->main = NO_INPUT;
    recording->scratch = NO_INPUT;
    recording->folder = -1;
    event_table_init(&recording->events);
    recording->deferred_chains = ROW_SET_OF(struct deferred_chain, part);
    recording->record_counts = ROW_SET_OF(struct record_count, count);
    recording->cgroups = ROW_SET_OF(struct recorded_cgroup, path);
    recording->builder = machine_builder_new();
    if (!recording->info.name || !recording->builder) {
        recording_close(recording);
        return NULL;
    }
    return recording;
}

void recording_close(struct recording *recording)
{
    if (!recording) {
        return;
    }
    input_close(&recording->main);
    input_close(&recording->scratch);
    close_descriptor_at(&recording->folder);
    free(recording->part_names.items);
    event_table_release(&recording->events);
    topology_release(&recording->topology);
    machine_builder_free(recording->builder);
    machine_free(recording->machine);
    free(recording->chunks.items);
    free(recording->baselines.items);
    row_set_release(&recording->deferred_chains);
    row_set_release(&recording->record_counts);
    row_set_release(&recording->cgroups);
    string_pool_release(&recording->cgroup_paths);
    arena_release(&recording->arena);
    free(recording);
}

static bool read_contents(struct recording *recording, struct error *error)
{
    CLEANUP(trace_data_release) struct trace_data trace = {0};
    struct file_extent records;

    if (!header_read(recording, &records, error) || !appendix_read(recording, error) ||
        !scan_recording(recording, records, &trace, error)) {
        return false;
    }
    if (recording->events.events.count == 0) {
        return recording->info.damage ? failure(error, "%s", recording->damage)
                                      : failure(error, "offset %" PRIu64 ": it declares no events",
                                                recording->main.size);
    }
    if (recording->has_parts && recording->part_names.count == 0) {
        recording_note_damage(recording, PART_MAIN, recording->main.size,
                              "its samples are in data.N files; name the folder that holds them");
    }
    recording->info.has_times = describe_has_times(&recording->events);
    recording->info.skipped = trace_data_skipped(&trace);
    if (!machine_builder_finish(recording->builder, !recording->info.has_times,
                                &recording->machine)) {
        return failure_memory(error);
    }
    machine_builder_free(TAKE(recording->builder));
    return spe_add_samples(recording, &trace, error) &&
           (describe_recording(recording) || failure_memory(error));
}

static bool read_descriptor(struct recording *recording, int descriptor, const void *head,
                            size_t head_size, struct error *error)
{
    const char *damage;

    if (!input_open(descriptor, head, head_size, &recording->main, &damage, error)) {
        return false;
    }
    if (damage) {
        recording_note_damage(recording, PART_MAIN, recording->main.size, "%s", damage);
    }
    if (read_contents(recording, error)) {
        return true;
    }
    /* That is the cause of whatever else is wrong. */
    return damage && error->kind == ERROR_FAILED ? failure(error, "%s", recording->damage) : false;
}

static int compare_part_names(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

static bool list_parts(struct recording *recording, const char *path, struct error *error)
{
    DIR *folder = opendir(path);
    bool listed = true;

    if (!folder) {
        return failure_errno(error, "cannot list the folder");
    }
    for (struct dirent *entry = readdir(folder); entry && listed; entry = readdir(folder)) {
        if (is_part_name(entry->d_name)) {
            const char *name = arena_strdup(&recording->arena, entry->d_name);

            listed = name && ARRAY_PUSH(&recording->part_names, name);
        }
    }
    (void)closedir(folder);
    ARRAY_SORT(&recording->part_names, compare_part_names);
    return listed || failure_memory(error);
}

/* perf numbers the parts from 0, so a gap means that one was not copied. */
static void check_parts_complete(struct recording *recording)
{
    for (uint32_t i = 0; i < recording->part_names.count; i++) {
        const char *digits = recording->part_names.items[i] + strlen(MAIN_PART_NAME ".");
        uint64_t number;

        if (text_parse_u64(digits, &number) && number != i) {
            recording_note_damage(recording, PART_FIRST_IN_FOLDER + i, 0,
                                  "data.%" PRIu32 " should come before it, and is missing", i);
        }
    }
}

static bool read_directory(struct recording *recording, const char *path, struct error *error)
{
    recording->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (recording->folder < 0) {
        return failure_errno(error, "cannot open");
    }
    if (!starts_with_magic(recording->folder, MAIN_PART_NAME)) {
        return failure(error, "not a perf recording: the folder holds none named 'data'");
    }
    AUTO_CLOSE int main_part = openat(recording->folder, MAIN_PART_NAME, O_RDONLY | O_CLOEXEC);
    if (main_part < 0) {
        return failure_errno(error, MAIN_PART_NAME ": cannot open");
    }
    if (faccessat(recording->folder, KALLSYMS_NAME, R_OK, 0) == 0) {
        recording->info.kallsyms_path = arena_printf(&recording->arena, "%s/" KALLSYMS_NAME, path);
        if (!recording->info.kallsyms_path) {
            return failure_memory(error);
        }
    }
    if (!list_parts(recording, path, error)) {
        return false;
    }
    check_parts_complete(recording);
    return read_descriptor(recording, main_part, NULL, 0, error);
}

static bool read_path(struct recording *recording, const char *path, struct error *error)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        return failure_errno(error, "cannot open");
    }
    return S_ISDIR(status.st_mode) ? read_directory(recording, path, error)
                                   : read_descriptor(recording, descriptor, NULL, 0, error);
}

bool recording_open_from(const struct recording_origin *origin, struct recording **recording,
                         struct error *error)
{
    struct recording *opened = recording_new(origin->name);

    if (!opened) {
        return failure_memory(error);
    }
    opened->needs_no_id = origin->needs_no_id;
    opened->thread_count = origin->thread_count;
    if (!(origin->descriptor < 0 ? read_path(opened, origin->name, error)
                                 : read_descriptor(opened, origin->descriptor, origin->head,
                                                   origin->head_size, error))) {
        recording_close(opened);
        return failure_within(error, "%s", origin->name);
    }
    *recording = opened;
    return true;
}

bool recording_open(const char *path, struct recording **recording, struct error *error)
{
    return recording_open_from(&(struct recording_origin){path, .descriptor = -1}, recording,
                               error);
}

const struct recording_info *recording_info(const struct recording *recording)
{
    return &recording->info;
}

const struct machine *recording_machine(const struct recording *recording)
{
    return recording->machine;
}

const char *recording_cgroup_path(const struct recording *recording, uint64_t cgroup)
{
    const struct recorded_cgroup *row = row_set_find(&recording->cgroups, &cgroup);

    return row ? string_pool_text(&recording->cgroup_paths, row->path) : NULL;
}

int recording_node_of_cpu(const struct recording *recording, uint32_t cpu)
{
    return topology_number_of_cpu(&recording->topology.nodes, cpu);
}

int recording_socket_of_cpu(const struct recording *recording, uint32_t cpu)
{
    return topology_number_of_cpu(&recording->topology.sockets, cpu);
}

int recording_node_of_memory(const struct recording *recording, uint64_t physical_address)
{
    int node = topology_node_of_memory(&recording->topology, physical_address);

    return node < (int)recording->topology.node_count ? node : -1;
}

size_t recording_chunk_count(const struct recording *recording)
{
    return recording->chunks.count;
}
