#include "collector/symbols/binder.h"

#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "collector/symbols/recording_folder.h"
#include "collector/symbols/this_host.h"
#include "common/util/host_file.h"

enum {
    PAGE_BYTES = 4096
};

struct binder binder_for(struct symbol_cache *cache, const struct recording *recording)
{
    const struct recording_info *info = recording_info(recording);
    struct binder binder = {
        .cache = cache,
        .info = info,
        .kernel = machine_kernel_mapping(recording_machine(recording)),
        .wanted.os_release = info->os_release,
    };
    struct utsname ours;
    struct stat status;

    if (uname(&ours) == 0) {
        binder.wanted.recorded_here = strcmp(info->host, ours.nodename) == 0;
        binder.has_our_release = strcmp(info->os_release, ours.release) == 0;
    }
    if (stat(info->name, &status) != 0) {
        return binder;
    }
    if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) {
        binder.wanted.recording_path = info->name;
    }
    if (S_ISREG(status.st_mode)) {
        binder.wanted.written_at = status.st_mtim;
        binder.has_folder = access(recording_folder_of(info->name).text, F_OK) == 0;
    }
    return binder;
}

static bool is_running_kernel(const struct binder *binder)
{
    if (!binder->kernel || binder->kernel->object->build_id.size == 0) {
        return binder->wanted.recorded_here && binder->has_our_release;
    }
    struct build_id running = this_host_kernel_id();
    return elf_file_build_id_matches(&binder->kernel->object->build_id, &running);
}

/* Whether the recording says where KASLR put the kernel. kptr_restrict hides that. */
static bool knows_kernel_place(const struct mapping *kernel)
{
    const char *anchor = kernel->object->reference_symbol;

    return anchor && anchor[0] && kernel->file_offset != 0;
}

/* False if the image lacks the symbol whose address was recorded. */
static bool measure_slide(const struct mapping *kernel, const struct image *image, uint64_t *slide)
{
    const char *name = kernel->object->reference_symbol;
    uint64_t anchor = 0;

    if (strcmp(name, "_text") == 0) {
        anchor = image->anchors.text;
    } else if (strcmp(name, "_stext") == 0) {
        anchor = image->anchors.stext;
    }
    for (size_t i = 0; anchor == 0 && i < image->table.count; i++) {
        if (strcmp(image->table.symbols[i].raw_name, name) == 0) {
            anchor = image->table.symbols[i].start;
        }
    }
    *slide = kernel->file_offset - anchor;
    return anchor != 0;
}

/* Sets `list->kallsyms` if the file will do. `is_vouched_for` is set on entry. */
static bool try_list(const struct binder *binder, const char *path, struct kernel_list *list,
                     struct error *error)
{
    struct cached_symbols found;
    bool knows_place = binder->kernel && knows_kernel_place(binder->kernel);

    if (!knows_place && !list->is_vouched_for) {
        list->problem = "its address was hidden when recording (kernel.kptr_restrict)";
        return true;
    }
    if (!symbol_cache_read(binder->cache, SYMBOLS_KALLSYMS, path, binder->info->elf_machine, &found,
                           error)) {
        return false;
    }
    if (!found.kallsyms) {
        return true;
    }
    list->slide = found.kallsyms->slide;
    if (found.kallsyms->core->table.count == 0) {
        list->problem = "kallsyms shows no addresses (kernel.kptr_restrict)";
    } else if (knows_place && !measure_slide(binder->kernel, found.kallsyms->core, &list->slide)) {
        list->problem = "kallsyms lacks the symbol whose address was recorded";
    } else {
        list->kallsyms = found.kallsyms;
        list->problem = NULL;
    }
    return true;
}

static bool try_cached_lists(const struct binder *binder, struct kernel_list *list,
                             struct error *error)
{
    /* The last two are how old versions of perf stored it. */
    static const struct {
        const char *folder; /* NULL: the entry under .build-id */
        const char *leaf;
    } places[] = {
        {NULL, "/kallsyms"},
        {"[kernel.kallsyms]/", "/kallsyms"},
        {"[kernel.kallsyms]/", ""},
    };
    const string_list *caches = &symbol_cache_places(binder->cache)->caches;
    const struct build_id *id = &binder->kernel->object->build_id;

    for (size_t i = 0; id->size > 0 && i < caches->count; i++) {
        for (size_t j = 0; j < LENGTH_OF(places) && !list->kallsyms; j++) {
            CLEANUP(buffer_release) struct buffer path = {0};

            if (places[j].folder) {
                buffer_printf(&path, "%s/%s%s", caches->items[i], places[j].folder,
                              build_id_format(id).text);
            } else {
                buffer_printf(&path, "%s/%s", caches->items[i], cache_entry_name(id).text);
            }
            buffer_append_text(&path, places[j].leaf);
            if (!buffer_check(&path, error) || !try_list(binder, buffer_text(&path), list, error)) {
                return false;
            }
        }
    }
    return true;
}

bool binder_find_cached_kernel(struct symbol_cache *cache, const struct mapped_object *kernel,
                               uint16_t elf_machine, struct image **image, struct error *error)
{
    const struct recording_info info = {.elf_machine = elf_machine};
    const struct mapping nowhere = {.object = kernel};
    const struct binder binder = {.cache = cache, .info = &info, .kernel = &nowhere};
    const struct kernel_sources sources = {.build_id = kernel->build_id, .os_release = ""};
    struct kernel_list list = {.is_vouched_for = true};

    *image = NULL;
    return try_cached_lists(&binder, &list, error) &&
           (!list.kallsyms ||
            symbol_cache_complete_listed(cache, list.kallsyms->core, &sources, image, error));
}

static bool is_of_recorded_boot(const struct kernel_list *list)
{
    return list->kallsyms && list->slide == list->kallsyms->slide;
}

/* A cached list is quicker to read, but one from another boot has the modules elsewhere. */
static bool try_live_list(const struct binder *binder, struct kernel_list *list,
                          struct error *error)
{
    struct kernel_list live = {.is_live = true, .problem = list->problem};

    if (is_of_recorded_boot(list) || !is_running_kernel(binder)) {
        return true;
    }
    if (!try_list(binder, host_path_in_procfs("kallsyms").text, &live, error)) {
        return false;
    }
    /* With no build-id, only the same address as well shows that it is the same kernel. */
    bool has_id = binder->kernel->object->build_id.size > 0;
    if (is_of_recorded_boot(&live) || (!list->kallsyms && (has_id || !live.kallsyms))) {
        *list = live;
    }
    return true;
}

bool binder_bind_kernel_list(const struct binder *binder, struct kernel_list *list,
                             struct error *error)
{
    const char *named = symbol_cache_places(binder->cache)->options->kallsyms;
    const char *included = binder->info->kallsyms_path;

    *list = (struct kernel_list){.problem = "not found", .is_vouched_for = true};
    if (named) {
        return try_list(binder, named, list, error);
    }
    if (included && included[0] && !try_list(binder, included, list, error)) {
        return false;
    }
    if (list->kallsyms || !binder->kernel) {
        return true;
    }
    list->is_vouched_for = false;
    return try_cached_lists(binder, list, error) && try_live_list(binder, list, error);
}

/* Of the module of that name which is loaded on this host. */
static struct build_id loaded_module_id(const struct mapped_object *object)
{
    char name[NAME_MAX + 1];

    (void)snprintf(name, sizeof(name), "%.*s", (int)strcspn(object->name + 1, "]"),
                   object->name + 1);
    return this_host_module_id(name);
}

/* The module may have been unloaded, and another build of it loaded in the same place. */
static bool was_replaced(const struct mapped_object *object)
{
    struct build_id loaded = loaded_module_id(object);

    return object->build_id.size > 0 && loaded.size > 0 &&
           !elf_file_build_id_matches(&object->build_id, &loaded);
}

/* The list's entry for a mapped module, or NULL unless it shows that very load of the module. */
static const struct listed_module *find_listed_module(const struct kernel_list *list,
                                                      const struct mapping *mapping)
{
    for (size_t i = 0; list->kallsyms && i < list->kallsyms->modules.count; i++) {
        const struct listed_module *module = &list->kallsyms->modules.items[i];

        if (strcmp(module->name, mapping->object->name) != 0) {
            continue;
        }
        bool starts_there = module->base == (mapping->start & ~(uint64_t)(PAGE_BYTES - 1));
        bool starts_within = module->base >= mapping->start && module->base < mapping->end;
        bool fits = list->is_vouched_for
                        ? starts_there || (starts_within && is_of_recorded_boot(list))
                        : starts_there && is_of_recorded_boot(list);
        return fits && !(list->is_live && was_replaced(mapping->object)) ? module : NULL;
    }
    return NULL;
}

static bool has_kept_files(const struct binder *binder, const struct mapped_object *object)
{
    static const char *const suffixes[] = {"", RECORDING_FOLDER_SYMBOLS, RECORDING_FOLDER_DWARF,
                                           RECORDING_FOLDER_SHARED_DWARF};

    for (size_t i = 0; i < LENGTH_OF(suffixes); i++) {
        if (access(recording_folder_entry(binder->info, object, suffixes[i]).text, F_OK) == 0) {
            return true;
        }
    }
    return false;
}

/* `kernel` is NULL unless the object is the kernel or a module. */
static bool bind_binary(const struct binder *binder, const struct mapped_object *object,
                        const struct kernel_sources *kernel, struct symbol_binding *binding,
                        struct error *error)
{
    struct wanted_binary wanted = binder->wanted;
    struct recording_folder_path kept = recording_folder_entry(binder->info, object, "");
    struct recording_folder_path root =
        recording_folder_entry(binder->info, object, RECORDING_FOLDER_ROOT);
    struct cached_symbols found;

    if (binder->has_folder && has_kept_files(binder, object)) {
        wanted.kept_binary = kept.text;
        wanted.kept_root = root.text;
    }
    wanted.object = object;
    wanted.kernel = kernel;
    wanted.kernel_is_running = object->kind == OBJECT_VDSO && is_running_kernel(binder);
    if (!symbol_cache_find_binary(binder->cache, &wanted, &found, error)) {
        return false;
    }
    binding->image = found.image;
    binding->problem = found.problem;
    if (found.image && object->build_id.size == 0) {
        binding->build_id = elf_set_main_file(&found.image->files)->build_id;
    }
    return true;
}

/* With no recorded id, the running kernel's applies if this is the very boot that was recorded. */
static bool identify_kernel(const struct binder *binder, struct build_id *id, struct error *error)
{
    struct kernel_list live = {.is_live = true};

    if (id->size > 0 || !is_running_kernel(binder)) {
        return true;
    }
    if (!try_list(binder, host_path_in_procfs("kallsyms").text, &live, error)) {
        return false;
    }
    if (is_of_recorded_boot(&live)) {
        *id = this_host_kernel_id();
    }
    return true;
}

static struct kernel_sources sources_of_kernel(const struct binder *binder,
                                               const struct build_id *id)
{
    const char *included = binder->info->kallsyms_path;
    struct build_id running = this_host_kernel_id();

    return (struct kernel_sources){
        .build_id = *id,
        .os_release = binder->info->os_release,
        .included_kallsyms = included && included[0] ? included : NULL,
        .is_running = elf_file_build_id_matches(id, &running),
    };
}

static bool bind_kernel(const struct binder *binder, const struct mapped_object *object,
                        struct symbol_binding *binding, struct error *error)
{
    const struct symbol_options *options = symbol_cache_places(binder->cache)->options;
    struct mapped_object identified = *object;
    struct kernel_list list;

    if (!binder->kernel) {
        return true;
    }
    if (!identify_kernel(binder, &identified.build_id, error)) {
        return false;
    }
    binding->build_id = identified.build_id;
    struct kernel_sources sources = sources_of_kernel(binder, &identified.build_id);
    struct kernel_sources of_file = {.is_running = sources.is_running};
    if (!options->kallsyms && !bind_binary(binder, &identified, &of_file, binding, error)) {
        return false;
    }
    if (binding->image && !binding->problem &&
        (knows_kernel_place(binder->kernel)
             ? measure_slide(binder->kernel, binding->image, &binding->slide)
             : options->vmlinux != NULL)) {
        return true;
    }
    if (!binder_bind_kernel_list(binder, &list, error)) {
        return false;
    }
    bool blames_vmlinux = !list.kallsyms && options->vmlinux && binding->problem;
    binding->problem = blames_vmlinux ? binding->problem : list.problem;
    if (binding->image && binding->image->files.runtime) {
        sources.stripped_vmlinux = binding->image->files.runtime->path;
    }
    binding->image = NULL;
    binding->slide = list.slide;
    return !list.kallsyms || symbol_cache_complete_listed(binder->cache, list.kallsyms->core,
                                                          &sources, &binding->image, error);
}

bool binder_bind_module(const struct binder *binder, const struct symbol_binding *kernel,
                        const struct kernel_list *list, const struct mapping *mapping,
                        struct symbol_binding *binding, struct error *error)
{
    const struct mapped_object *object = mapping->object;
    const struct listed_module *listed = find_listed_module(list, mapping);
    struct kernel_sources sources = sources_of_kernel(binder, &kernel->build_id);
    struct build_id loaded = sources.is_running ? loaded_module_id(object) : (struct build_id){0};

    sources.module = object->name;
    sources.core = kernel->image;
    sources.is_running &= object->build_id.size > 0
                              ? elf_file_build_id_matches(&object->build_id, &loaded)
                              : listed && list->is_live;
    struct kernel_sources of_file = {
        .module = sources.module, .core = sources.core, .is_running = sources.is_running};
    *binding = (struct symbol_binding){.build_id = object->build_id, .listed = listed};
    if (!bind_binary(binder, object, &of_file, binding, error)) {
        return false;
    }
    sources.module_file = binding->image;
    return !listed || symbol_cache_complete_listed(binder->cache, listed->image, &sources,
                                                   &binding->listed_image, error);
}

static PRINTF_LIKE(4) bool try_jit_map(const struct binder *binder, struct symbol_binding *binding,
                                       struct error *error, const char *format, ...)
{
    CLEANUP(buffer_release) struct buffer path = {0};
    struct cached_symbols found;
    va_list arguments;

    if (binding->image) {
        return true;
    }
    va_start(arguments, format);
    buffer_vprintf(&path, format, arguments);
    va_end(arguments);
    if (!buffer_check(&path, error) ||
        !symbol_cache_read(binder->cache, SYMBOLS_JIT_MAP, buffer_text(&path),
                           binder->info->elf_machine, &found, error)) {
        return false;
    }
    binding->image = found.image;
    binding->problem =
        found.image ? NULL : "no JIT map (/tmp/perf-PID.map) was found, and no JVM was captured";
    return true;
}

static bool bind_jit_map(const struct binder *binder, int32_t pid, struct symbol_binding *binding,
                         struct error *error)
{
    const string_list *symfs = &symbol_cache_places(binder->cache)->options->symfs;
    int32_t inner_pid = binder->wanted.recorded_here ? this_host_inner_pid(pid) : 0;

    for (size_t i = 0; i < symfs->count; i++) {
        if (!try_jit_map(binder, binding, error, "%s/tmp/perf-%d.map", symfs->items[i], pid)) {
            return false;
        }
    }
    return (inner_pid == 0 ||
            try_jit_map(binder, binding, error, "/proc/%d/root/tmp/perf-%d.map", pid, inner_pid)) &&
           try_jit_map(binder, binding, error, "/tmp/perf-%d.map", pid);
}

static bool bind_jit(const struct binder *binder, int32_t pid, struct symbol_binding *binding,
                     struct error *error)
{
    struct cursor snapshot = jvm_snapshot_find(binder->info->jvm_snapshots, pid);
    struct cached_symbols found;

    if (!bind_jit_map(binder, pid, binding, error)) {
        return false;
    }
    if (!snapshot.size) {
        return true;
    }
    if (!symbol_cache_read_jvm(binder->cache, snapshot, binding->image, binder->info->elf_machine,
                               &found, error)) {
        return false;
    }
    binding->image = found.image;
    binding->problem = found.problem;
    return true;
}

bool binder_bind_object(const struct binder *binder, const struct mapped_object *object,
                        struct symbol_binding *binding, struct error *error)
{
    struct cached_symbols found;

    *binding = (struct symbol_binding){.build_id = object->build_id};
    switch (object->kind) {
    case OBJECT_FILE:
    case OBJECT_VDSO:
        return bind_binary(binder, object, NULL, binding, error);
    case OBJECT_KERNEL:
        return bind_kernel(binder, object, binding, error);
    case OBJECT_JIT:
        return bind_jit(binder, object->jit_pid, binding, error);
    case OBJECT_KERNEL_SYMBOL:
        if (!symbol_cache_read(binder->cache, SYMBOLS_ONE_NAME, object->name,
                               binder->info->elf_machine, &found, error)) {
            return false;
        }
        binding->image = found.image;
        return true;
    default:
        return true;
    }
}
