#include "collector/symbols/kernel_parts.h"

#include <stdio.h>

#include "collector/symbols/boot_image.h"
#include "collector/symbols/btf_file.h"
#include "collector/symbols/kcore.h"
#include "collector/symbols/module_layout.h"
#include "collector/symbols/symbol_cache.h"
#include "collector/symbols/untrusted_file.h"
#include "common/util/host_file.h"
#include "common/util/text.h"

enum {
    /* Of one function, from kcore. The largest in a kernel has some 100 KiB. */
    FUNCTION_READ_LIMIT_BYTES = 1 << 20
};

struct kernel_parts {
    struct symbol_cache *cache;
    struct kernel_sources sources;
    pthread_mutex_t lock; /* held while it is loaded, and for `memory` afterwards */
    atomic_bool is_loaded;
    struct arena memory;

    struct btf *btf;            /* owned, like the next */
    struct elf_file *boot_file; /* if it is NULL, the code may come from `kcore` */
    struct code_section text;
    const char *kcore;
    const struct kallsyms *kcore_list; /* of the boot that `kcore` shows */
    uint64_t slide;                    /* an address in the file or the kcore, minus the image's */
};

void kernel_sources_append_key(const struct kernel_sources *sources, struct buffer *key)
{
    const char *const texts[] = {sources->os_release, sources->included_kallsyms,
                                 sources->stripped_vmlinux, sources->module};

    buffer_printf(key, "%s %d %p %p ", build_id_format(&sources->build_id).text,
                  sources->is_running, (void *)sources->core, (void *)sources->module_file);
    for (size_t i = 0; i < LENGTH_OF(texts); i++) {
        buffer_printf(key, "%s\n", texts[i] ? texts[i] : "");
    }
}

static bool keep_text(struct kernel_parts *parts, const char **text)
{
    return !*text || (*text = arena_strdup(&parts->memory, *text));
}

struct kernel_parts *kernel_parts_new(struct symbol_cache *cache,
                                      const struct kernel_sources *sources)
{
    struct kernel_parts *parts = malloc(sizeof(*parts));

    if (!parts) {
        return NULL;
    }
    *parts = (struct kernel_parts){
        .cache = cache, .sources = *sources, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!keep_text(parts, &parts->sources.os_release) ||
        !keep_text(parts, &parts->sources.included_kallsyms) ||
        !keep_text(parts, &parts->sources.stripped_vmlinux) ||
        !keep_text(parts, &parts->sources.module)) {
        kernel_parts_free(TAKE(parts));
    }
    return parts;
}

void kernel_parts_free(struct kernel_parts *parts)
{
    if (parts) {
        btf__free(parts->btf);
        elf_file_close(parts->boot_file);
        arena_release(&parts->memory);
        free(parts);
    }
}

static const struct symbol_options *options_of(const struct kernel_parts *parts)
{
    return symbol_cache_places(parts->cache)->options;
}

/* With no recorded build-id, only a file that the user named will do. */
static bool try_boot_file(struct image *image, const char *path, bool is_named, struct error *error)
{
    struct kernel_parts *parts = image->kernel;
    const struct build_id *id = &parts->sources.build_id;
    uint64_t start = image->anchors.stext ? image->anchors.stext : image->anchors.text;
    struct elf_file *file;
    GElf_Shdr text;

    if (parts->boot_file || !path || !start || (id->size == 0 && !is_named)) {
        return true;
    }
    if (!boot_image_open(path, &file, error)) {
        return false;
    }
    if (!file || !file->has_code || !elf_file_section(file, ".text", &text) ||
        (id->size > 0 && !elf_file_build_id_matches(id, &file->build_id))) {
        elf_file_close(file);
        return true;
    }
    parts->boot_file = file;
    parts->text = (struct code_section){start, elf_file_bytes(file, &text)};
    parts->slide = text.sh_addr - start;
    return true;
}

static bool try_boot_files_under(struct image *image, const char *root, struct error *error)
{
    const char *release = image->kernel->sources.os_release;
    char in_boot[PATH_MAX];
    char with_modules[PATH_MAX];

    (void)snprintf(in_boot, sizeof(in_boot), "%s/boot/vmlinuz-%s", root, release);
    (void)snprintf(with_modules, sizeof(with_modules), "%s/lib/modules/%s/vmlinuz", root, release);
    return try_boot_file(image, in_boot, false, error) &&
           try_boot_file(image, with_modules, false, error);
}

static bool find_boot_file(struct image *image, struct error *error)
{
    const struct symbol_options *options = options_of(image->kernel);

    if (!try_boot_file(image, options->vmlinux, true, error) ||
        !try_boot_file(image, image->kernel->sources.stripped_vmlinux, false, error)) {
        return false;
    }
    for (size_t i = 0; i < options->symfs.count; i++) {
        if (!try_boot_files_under(image, options->symfs.items[i], error)) {
            return false;
        }
    }
    return try_boot_files_under(image, "", error);
}

/* False if the list lacks the module. */
static bool find_slide(const struct kallsyms *list, const char *module, uint64_t *slide)
{
    *slide = list->slide;
    for (size_t i = 0; module && i < list->modules.count; i++) {
        if (strcmp(list->modules.items[i].name, module) == 0) {
            *slide = list->modules.items[i].base;
            return true;
        }
    }
    return !module && list->core->table.count > 0;
}

/* A kcore lies beside the kallsyms that says where things are in it. */
static bool try_kcore(struct image *image, const char *kallsyms, struct error *error)
{
    struct kernel_parts *parts = image->kernel;
    struct cached_symbols found;

    if (parts->boot_file || parts->kcore || !kallsyms) {
        return true;
    }
    int folder = (int)(text_base_name(kallsyms) - kallsyms);
    const char *path = arena_printf(&parts->memory, "%.*skcore", folder, kallsyms);
    struct stat status;
    if (!path) {
        return failure_memory(error);
    }
    /* Lockdown refuses /proc/kcore only when it is opened. */
    AUTO_CLOSE int descriptor = untrusted_file_open(path, &status);
    if (descriptor < 0) {
        return true;
    }
    if (!symbol_cache_read(parts->cache, SYMBOLS_KALLSYMS, kallsyms, image->elf_machine, &found,
                           error)) {
        return false;
    }
    if (found.kallsyms && find_slide(found.kallsyms, parts->sources.module, &parts->slide)) {
        parts->kcore = path;
        parts->kcore_list = found.kallsyms;
    }
    return true;
}

/* A kcore has the code as it ran, and is quicker to read; but only a boot file brings its BTF. */
static bool find_code(struct image *image, struct error *error)
{
    const struct kernel_sources *sources = &image->kernel->sources;
    struct host_path live = host_path_in_procfs("kallsyms");
    const char *live_list = sources->is_running ? live.text : NULL;
    bool has_other_btf = image->kernel->btf != NULL;

    if (!sources->module && !has_other_btf && !find_boot_file(image, error)) {
        return false;
    }
    if (!try_kcore(image, sources->included_kallsyms, error) ||
        !try_kcore(image, live_list, error)) {
        return false;
    }
    return sources->module || !has_other_btf || image->kernel->kcore ||
           find_boot_file(image, error);
}

static bool try_btf_section(struct kernel_parts *parts, struct cursor section, struct btf *base,
                            struct error *error)
{
    return parts->btf || btf_file_parse(section, base, &parts->btf, error);
}

/* In a folder like /sys/kernel/btf. */
static bool try_btf_folder(struct kernel_parts *parts, const char *folder, struct btf *base,
                           struct error *error)
{
    const char *name = parts->sources.module ? parts->sources.module + 1 : "vmlinux";
    char path[PATH_MAX + NAME_MAX];

    if (parts->btf || !folder) {
        return true;
    }
    (void)snprintf(path, sizeof(path), "%s/%.*s", folder, (int)strcspn(name, "]/"), name);
    return btf_file_read(path, base, &parts->btf, error);
}

static struct kernel_parts *loaded_parts(struct image *image);

static bool find_btf(struct image *image, struct error *error)
{
    struct kernel_parts *parts = image->kernel;
    const struct kernel_sources *sources = &parts->sources;
    const struct kernel_parts *core = sources->core ? loaded_parts(sources->core) : NULL;
    struct btf *base = core ? core->btf : NULL;
    const char *named = options_of(parts)->btf;
    struct host_path live = host_path_in_sysfs("kernel/btf");

    if (sources->module && !base) {
        return true;
    }
    if (!try_btf_section(parts, image->btf_section, base, error) ||
        !try_btf_folder(parts, named, base, error) ||
        (named && !parts->btf && !base && !btf_file_read(named, NULL, &parts->btf, error))) {
        return false;
    }
    return try_btf_folder(parts, sources->is_running ? live.text : NULL, base, error);
}

static bool load(struct image *image, struct error *error)
{
    struct kernel_parts *parts = image->kernel;
    GElf_Shdr header;

    /* Symbols from a file have the file's addresses, which only its own code fits. */
    if (!find_btf(image, error) || (image->borrows_symbols && !find_code(image, error))) {
        return false;
    }
    return !parts->boot_file || !elf_file_section(parts->boot_file, ".BTF", &header) ||
           try_btf_section(parts, elf_file_bytes(parts->boot_file, &header), NULL, error);
}

/* NULL if the image is not the kernel's. */
static struct kernel_parts *loaded_parts(struct image *image)
{
    struct kernel_parts *parts = image->kernel;
    struct error error;

    if (parts && !parts->is_loaded) {
        (void)pthread_mutex_lock(&parts->lock);
        if (!parts->is_loaded && !load(image, &error)) {
            image_note_lack_of_memory(image);
        }
        parts->is_loaded = true;
        (void)pthread_mutex_unlock(&parts->lock);
    }
    return parts;
}

/* Only the rest of one function, so that none of the kernel's data is ever read. */
static const uint8_t *read_from_kcore(struct image *image, uint64_t address, size_t *size)
{
    struct kernel_parts *parts = image->kernel;
    const struct symbol *symbol = image_symbol_at(image, address);

    if (!symbol || symbol->is_data) {
        return NULL;
    }
    size_t wanted = min_u64(symbol->end - address, FUNCTION_READ_LIMIT_BYTES);
    (void)pthread_mutex_lock(&parts->lock);
    uint8_t *bytes = arena_alloc(&parts->memory, wanted, 1);
    (void)pthread_mutex_unlock(&parts->lock);
    if (!bytes) {
        image_note_lack_of_memory(image);
        return NULL;
    }
    *size = kcore_read(parts->kcore, address + parts->slide, bytes, wanted);
    return *size ? bytes : NULL;
}

const uint8_t *kernel_parts_code_at(struct image *image, uint64_t address, size_t *size)
{
    const struct kernel_parts *parts = loaded_parts(image);

    *size = 0;
    return parts->kcore ? read_from_kcore(image, address, size)
                        : code_section_at(&parts->text, address, size);
}

const struct btf *kernel_parts_btf(struct image *image)
{
    const struct kernel_parts *parts = loaded_parts(image);

    return parts ? parts->btf : NULL;
}

bool kernel_parts_per_cpu_offset(struct image *image, uint64_t address, uint64_t *offset)
{
    const struct kernel_parts *parts = loaded_parts(image);

    *offset = parts ? address + parts->slide : 0;
    return parts && (!parts->sources.module || parts->kcore);
}

const struct symbol *kernel_parts_symbol_at(struct image *image, uint64_t address, uint64_t *offset)
{
    const struct kernel_parts *parts = loaded_parts(image);
    const struct symbol *symbol = parts ? image_symbol_at(image, address) : NULL;

    if (!symbol && parts && parts->kcore && parts->sources.module) {
        /* Its data may lie below its code. */
        uint64_t running = address + parts->slide;
        bool is_near = address + (UINT64_C(1) << 31) <= UINT32_MAX;

        address = (uint32_t)address;
        symbol = is_near ? image_symbol_at(image, address) : NULL;
        if (!symbol) {
            address = running - parts->kcore_list->slide;
            symbol = image_symbol_at(parts->kcore_list->core, address);
        }
    }
    *offset = symbol ? address - symbol->start : 0;
    return symbol;
}

bool kernel_parts_is_import(const struct symbol *symbol)
{
    return symbol->start >= MODULE_IMPORTS_START &&
           symbol->start < module_layout_import_address(MODULE_IMPORT_LIMIT);
}

/* NULL unless exactly one variable has the name. */
static const struct symbol *only_variable_named(const struct image *image, const char *name)
{
    const struct symbol *found = NULL;

    for (size_t i = 0; i < image->table.count; i++) {
        const struct symbol *symbol = &image->table.symbols[i];

        if (symbol->is_data && strcmp(symbol->raw_name, name) == 0) {
            if (found) {
                return NULL;
            }
            found = symbol;
        }
    }
    return found;
}

void kernel_parts_find_described(struct image **image, uint64_t *address)
{
    struct image *file = (*image)->kernel ? (*image)->kernel->sources.module_file : NULL;
    const struct symbol *listed =
        file && image_has_dwarf(file) ? image_symbol_at(*image, *address) : NULL;
    const struct symbol *variable = listed ? only_variable_named(file, listed->raw_name) : NULL;

    /* A listed symbol reaches to the next one, and so may end in padding. */
    if (variable && *address - listed->start < variable->end - variable->start) {
        *image = file;
        *address += variable->start - listed->start;
    }
}
