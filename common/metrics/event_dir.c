#include "common/metrics/event_dir.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "common/metrics/cpu_id.h"
#include "common/metrics/json_file.h"
#include "common/metrics/perf_list.h"
#include "common/metrics/perfmon.h"
#include "common/util/file.h"
#include "common/util/text.h"

/* A file that is there, and the CPUs that it is for. */
struct model_file {
    const char *model;
    const char *cpu_pattern; /* matches an id, with or without its stepping */
    const char *kind;        /* mapfile.csv's EventType, or PERF_LIST */
    const char *path;
};

#define PERF_LIST "perf list"

struct event_dir {
    const char *path;
    bool is_one_file;
    ARRAY_OF(struct model_file) files;
    string_list models;
    struct arena text;
};

static bool names_a_model(const struct model_file *file)
{
    return strcmp(file->kind, "core") == 0 || strcmp(file->kind, "hybridcore") == 0 ||
           strcmp(file->kind, PERF_LIST) == 0;
}

static bool add_file(struct event_dir *dir, struct model_file file, struct error *error)
{
    size_t known = 0;

    if (!file.model || !file.cpu_pattern || !file.path) {
        return failure_memory(error);
    }
    while (known < dir->models.count && strcmp(dir->models.items[known], file.model) != 0) {
        known++;
    }
    if (known < dir->models.count) {
        file.model = dir->models.items[known];
    } else if (names_a_model(&file) && !ARRAY_PUSH(&dir->models, file.model)) {
        return failure_memory(error);
    }
    return ARRAY_PUSH(&dir->files, file) || failure_memory(error);
}

/* Family-model, Version, Filename, EventType, Core Type, Native Model ID, Core Role Name */
static bool add_mapfile_row(struct event_dir *dir, char *row, struct error *error)
{
    const char *fields[7];

    for (size_t i = 0; i < LENGTH_OF(fields); i++) {
        fields[i] = row ? strsep(&row, ",") : "";
    }
    const char *name = fields[2] + (fields[2][0] == '/');
    struct model_file file = {
        .model = arena_strndup(&dir->text, name, strcspn(name, "/")),
        .cpu_pattern = fields[0],
        .kind = fields[3],
        .path = arena_printf(&dir->text, "%s/%s", dir->path, name),
    };
    /* Of a hybrid CPU, only the performance cores are described. */
    bool is_other_core = fields[6][0] && strcmp(fields[6], "Core") != 0;
    if (!name[0] || is_other_core || (file.path && access(file.path, F_OK) != 0)) {
        return true;
    }
    return add_file(dir, file, error);
}

static bool read_mapfile(struct event_dir *dir, struct error *error)
{
    CLEANUP(buffer_release) struct buffer contents = {0};
    const char *path = arena_printf(&dir->text, "%s/mapfile.csv", dir->path);

    if (!path) {
        return failure_memory(error);
    }
    if (access(path, F_OK) != 0) {
        return true;
    }
    if (!file_read(path, EVENT_FILE_SIZE_LIMIT, &contents, error)) {
        return false;
    }
    char *rows = arena_strdup(&dir->text, buffer_text(&contents));
    if (!rows) {
        return failure_memory(error);
    }
    while (rows) {
        if (!add_mapfile_row(dir, strsep(&rows, "\r\n"), error)) {
            return false;
        }
    }
    return true;
}

static bool add_perf_list(struct event_dir *dir, const char *path, struct error *error)
{
    if (!path) {
        return failure_memory(error);
    }
    const char *name = text_base_name(path);
    const char *dot = strrchr(name, '.');
    const char *model = arena_strndup(&dir->text, name, dot ? (size_t)(dot - name) : strlen(name));

    return add_file(dir, (struct model_file){model, model, PERF_LIST, path}, error);
}

static int is_json_name(const struct dirent *entry)
{
    return fnmatch("*.json", entry->d_name, FNM_PERIOD) == 0;
}

static bool find_perf_lists(struct event_dir *dir, struct error *error)
{
    struct dirent **entries;
    int count = scandir(dir->path, &entries, is_json_name, alphasort);
    bool added = true;

    if (count < 0) {
        return failure_errno(error, "cannot read %s", dir->path);
    }
    for (int i = 0; i < count; i++) {
        added = added &&
                add_perf_list(dir, arena_printf(&dir->text, "%s/%s", dir->path, entries[i]->d_name),
                              error);
        free(entries[i]);
    }
    free(entries);
    return added;
}

bool event_dir_open(const char *path, struct event_dir **opened, struct error *error)
{
    CLEANUP(event_dir_free_at) struct event_dir *dir = calloc(1, sizeof(*dir));
    struct stat status;

    if (!dir) {
        return failure_memory(error);
    }
    dir->path = arena_strdup(&dir->text, path);
    if (!dir->path) {
        return failure_memory(error);
    }
    if (stat(path, &status) != 0) {
        return failure_errno(error, "cannot open %s", path);
    }
    dir->is_one_file = !S_ISDIR(status.st_mode);
    if (dir->is_one_file ? !add_perf_list(dir, dir->path, error)
                         : !read_mapfile(dir, error) || !find_perf_lists(dir, error)) {
        return false;
    }
    if (dir->models.count == 0) {
        return failure(error,
                       "%s holds no event data: it needs mapfile.csv and a model's folder from "
                       "https://github.com/intel/perfmon, or the output of 'perf list -j' as "
                       "MODEL.json",
                       path);
    }
    *opened = TAKE(dir);
    return true;
}

void event_dir_free(struct event_dir *dir)
{
    if (dir) {
        free(dir->files.items);
        free(dir->models.items);
        arena_release(&dir->text);
        free(dir);
    }
}

static const struct model_file *find_main_file(const struct event_dir *dir, const char *wanted)
{
    for (size_t i = 0; i < dir->files.count; i++) {
        const struct model_file *file = &dir->files.items[i];

        if (names_a_model(file) && (dir->is_one_file || strcasecmp(file->model, wanted) == 0 ||
                                    cpu_id_matches(file->cpu_pattern, wanted))) {
            return file;
        }
    }
    return NULL;
}

const char *event_dir_find_model(const struct event_dir *dir, const char *wanted)
{
    const struct model_file *file = find_main_file(dir, wanted);

    return file ? file->model : NULL;
}

const char *event_dir_only_model(const struct event_dir *dir)
{
    return dir->models.count == 1 ? dir->models.items[0] : NULL;
}

bool event_dir_refuse_model(const struct event_dir *dir, const char *wanted, struct error *error)
{
    CLEANUP(buffer_release) struct buffer models = {0};

    for (size_t i = 0; i < dir->models.count; i++) {
        buffer_printf(&models, "%s%s", i ? ", " : "", dir->models.items[i]);
    }
    return failure(error, "%s has no event data for the CPU model '%s'; --cpu-model can name: %s",
                   dir->path, wanted, buffer_text(&models));
}

/* Files are paired by the CPUs that they are for, as one model can borrow another's. */
static const char *companion(const struct event_dir *dir, const struct model_file *main_file,
                             const char *kind)
{
    for (size_t i = 0; i < dir->files.count; i++) {
        const struct model_file *file = &dir->files.items[i];

        if (strcmp(file->kind, kind) == 0 &&
            strcmp(file->cpu_pattern, main_file->cpu_pattern) == 0) {
            return file->path;
        }
    }
    return NULL;
}

static bool load_perfmon(const struct event_dir *dir, const struct model_file *core, bool smt_off,
                         struct catalog *catalog, struct error *error)
{
    const char *uncore = companion(dir, core, "uncore");
    const char *metrics = companion(dir, core, "metrics");

    if (!metrics) {
        return failure(error, "%s has events for %s but no metrics file", dir->path, core->model);
    }
    if (strcmp(core->kind, "hybridcore") == 0) {
        catalog->core_pmu = "cpu_core";
    }
    return perfmon_add_events(catalog, core->path, smt_off, error) &&
           (!uncore || perfmon_add_events(catalog, uncore, smt_off, error)) &&
           perfmon_finish_events(catalog, error) &&
           perfmon_add_metrics(catalog, metrics, companion(dir, core, "retire latency"), error);
}

bool event_dir_load(const struct event_dir *dir, const char *wanted, bool smt_off,
                    struct catalog **loaded, struct error *error)
{
    const struct model_file *file = find_main_file(dir, wanted);

    if (!file) {
        return event_dir_refuse_model(dir, wanted, error);
    }
    bool is_perf_list = strcmp(file->kind, PERF_LIST) == 0;
    CLEANUP(catalog_free_at)
    struct catalog *catalog =
        catalog_new(file->model, is_perf_list ? DIALECT_PERF : DIALECT_PERFMON);
    if (!catalog) {
        return failure_memory(error);
    }
    if (is_perf_list ? !perf_list_load(catalog, file->path, error)
                     : !load_perfmon(dir, file, smt_off, catalog, error)) {
        return false;
    }
    *loaded = TAKE(catalog);
    return true;
}
