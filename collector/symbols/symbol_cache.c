#include "collector/symbols/symbol_cache.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <xxhash.h>

#include "collector/jvm/image.h"
#include "collector/symbols/btf_file.h"
#include "collector/symbols/debuginfod.h"
#include "collector/symbols/elf_image.h"
#include "collector/symbols/mapped_file.h"
#include "collector/symbols/untrusted_file.h"
#include "common/util/file.h"

struct cache_entry {
    pthread_mutex_t lock; /* held while it is loaded, so that others wait and do not load too */
    bool loaded;
    struct cached_symbols symbols; /* owned */
    struct image *withdrawn[2];    /* owned: other threads may still be reading them */
};

struct symbol_cache {
    struct search_places places;
    struct loose_files loose;
    atomic_bool lacked_memory;
    pthread_mutex_t lock; /* guards the rest */
    struct arena memory;
    struct string_pool keys;
    ARRAY_OF(struct cache_entry *) entries; /* by key id - 1 */
};

static bool check_readable(const char *option, const char *path, struct error *error)
{
    struct stat status;

    if (path && (access(path, R_OK) != 0 || stat(path, &status) != 0)) {
        return failure_errno(error, "%s %s", option, path);
    }
    return !path || !S_ISDIR(status.st_mode) || failure(error, "%s %s: is a folder", option, path);
}

static bool check_btf(const char *named, struct error *error)
{
    char path[PATH_MAX];
    struct stat status;
    struct btf *btf;

    if (!named) {
        return true;
    }
    bool is_folder = stat(named, &status) == 0 && S_ISDIR(status.st_mode);
    (void)snprintf(path, sizeof(path), "%s%s", named, is_folder ? "/vmlinux" : "");
    if (!check_readable("--btf", path, error) || !btf_file_read(path, NULL, &btf, error)) {
        return false;
    }
    bool is_btf = btf != NULL;
    btf__free(btf);
    return is_btf ||
           failure(error,
                   "--btf %s: not BTF that libbpf can read; name a copy of /sys/kernel/btf, "
                   "or give a kernel image to --vmlinux",
                   path);
}

static bool check_options(const struct symbol_options *options, struct error *error)
{
    struct stat status;

    /* A cache that does not exist is only empty: perf creates it when it first has a file. */
    for (size_t i = 0; i < options->buildid_dirs.count; i++) {
        const char *path = options->buildid_dirs.items[i];

        if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode)) {
            return failure(error,
                           "--buildid-dir %s: not a folder; unpack the output of perf archive "
                           "with tar -xf FILE -C FOLDER, and name that folder",
                           path);
        }
    }
    for (size_t i = 0; i < options->symfs.count; i++) {
        if (stat(options->symfs.items[i], &status) != 0 || !S_ISDIR(status.st_mode)) {
            return failure(error, "--symfs %s: not a folder", options->symfs.items[i]);
        }
    }
    return check_readable("--kallsyms", options->kallsyms, error) &&
           check_readable("--vmlinux", options->vmlinux, error) && check_btf(options->btf, error);
}

static bool add_cache(struct symbol_cache *cache, const char *folder, const char *below)
{
    if (!folder || !folder[0]) {
        return true;
    }
    const char *path = arena_printf(&cache->memory, "%s%s", folder, below);
    return path && ARRAY_PUSH(&cache->places.caches, path);
}

static bool list_caches(struct symbol_cache *cache, const struct symbol_options *options)
{
    for (size_t i = 0; i < options->buildid_dirs.count; i++) {
        if (!add_cache(cache, options->buildid_dirs.items[i], "")) {
            return false;
        }
    }
    for (size_t i = 0; i < options->symfs.count; i++) {
        if (!add_cache(cache, options->symfs.items[i], "/.debug")) {
            return false;
        }
    }
    return add_cache(cache, getenv("PERF_BUILDID_DIR"), "") &&
           add_cache(cache, getenv("HOME"), "/.debug");
}

bool symbol_cache_new(const struct symbol_options *options, struct symbol_cache **cache,
                      struct error *error)
{
    btf_file_silence_library();
    if (!check_options(options, error)) {
        return false;
    }
    if (elf_version(EV_CURRENT) == EV_NONE) {
        return failure(error, "libelf: %s", elf_errmsg(-1));
    }
    mapped_file_catch_faults();
    *cache = malloc(sizeof(**cache));
    if (!*cache) {
        return failure_memory(error);
    }
    **cache = (struct symbol_cache){
        .loose.lock = PTHREAD_MUTEX_INITIALIZER,
        .places = {.options = options,
                   .loose = &(*cache)->loose,
                   .use_debuginfod = debuginfod_is_configured()},
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (!list_caches(*cache, options)) {
        symbol_cache_free(TAKE(*cache));
        return failure_memory(error);
    }
    return true;
}

void symbol_cache_free(struct symbol_cache *cache)
{
    if (!cache) {
        return;
    }
    for (size_t i = 0; i < cache->entries.count; i++) {
        struct cache_entry *entry = cache->entries.items[i];

        image_free(entry->symbols.image);
        image_free(entry->withdrawn[0]);
        image_free(entry->withdrawn[1]);
        kallsyms_free(entry->symbols.kallsyms);
    }
    free(cache->entries.items);
    free(cache->places.caches.items);
    loose_files_release(&cache->loose);
    string_pool_release(&cache->keys);
    arena_release(&cache->memory);
    free(cache);
}

bool symbol_cache_check(const struct symbol_cache *cache, struct error *error)
{
    return !cache->lacked_memory || failure_memory(error);
}

void symbol_cache_share_folders(struct symbol_cache *cache, struct symbol_cache *other)
{
    cache->places.loose = other->places.loose;
}

const struct search_places *symbol_cache_places(const struct symbol_cache *cache)
{
    return &cache->places;
}

static struct cache_entry *find_or_add_entry(struct symbol_cache *cache, const char *key)
{
    string_id id;

    if (!string_pool_add(&cache->keys, key, &id)) {
        return NULL;
    }
    while (cache->entries.count < id) {
        struct cache_entry *entry = arena_alloc(&cache->memory, 1, sizeof(*entry));

        if (!entry || !ARRAY_PUSH(&cache->entries, entry)) {
            return NULL;
        }
        *entry = (struct cache_entry){.lock = PTHREAD_MUTEX_INITIALIZER};
    }
    return cache->entries.items[id - 1];
}

/* Returns it locked, or NULL when memory runs out. */
static struct cache_entry *lock_entry(struct symbol_cache *cache, const struct buffer *key)
{
    if (key->failed) {
        return NULL;
    }
    (void)pthread_mutex_lock(&cache->lock);
    struct cache_entry *entry = find_or_add_entry(cache, buffer_text(key));
    (void)pthread_mutex_unlock(&cache->lock);
    if (entry) {
        (void)pthread_mutex_lock(&entry->lock);
    }
    return entry;
}

static bool unlock_entry(struct cache_entry *entry, struct cached_symbols *found)
{
    bool loaded = entry->loaded;

    *found = entry->symbols;
    (void)pthread_mutex_unlock(&entry->lock);
    return loaded;
}

static bool load_binary(struct symbol_cache *cache, const struct wanted_binary *wanted,
                        struct cached_symbols *symbols, struct error *error)
{
    CLEANUP(elf_set_release) struct elf_set files = {0};
    const struct search_places *places = &cache->places;
    enum object_kind kind = wanted->object->kind;
    bool demangles =
        !places->options->no_demangle && kind != OBJECT_KERNEL && kind != OBJECT_MODULE;

    if (!elf_search(places, wanted, &files, error)) {
        return false;
    }
    const char *fetch_problem = files.fetch_problem;
    if (!elf_set_main_file(&files)) {
        symbols->problem = fetch_problem ? fetch_problem : files.problem;
        return true;
    }
    if (!elf_image_build(&files, demangles, &symbols->image, error)) {
        return false;
    }
    symbols->image->lacked_memory = &cache->lacked_memory;
    if (wanted->kernel && !(symbols->image->kernel = kernel_parts_new(cache, wanted->kernel))) {
        image_free(TAKE(symbols->image));
        return failure_memory(error);
    }
    if (symbols->image->table.count == 0) {
        symbols->problem = fetch_problem ? fetch_problem : SYMBOL_PROBLEM_STRIPPED;
    }
    return true;
}

static bool find_binary(struct symbol_cache *cache, const struct wanted_binary *wanted,
                        struct cached_symbols *found, struct error *error)
{
    CLEANUP(buffer_release) struct buffer key = {0};
    const struct mapped_object *object = wanted->object;

    /* The key has all that the search goes by, so that no answer depends on who asked first. */
    buffer_printf(&key, "binary %d %s ", object->kind, build_id_format(&object->build_id).text);
    if (object->build_id.size == 0) {
        buffer_printf(&key, "%" PRIx64 " %" PRIx64 " %" PRIx64 " %d %d %jd.%ld ", object->device,
                      object->inode, object->inode_generation, wanted->recorded_here,
                      wanted->kernel_is_running, (intmax_t)wanted->written_at.tv_sec,
                      wanted->written_at.tv_nsec);
    }
    /* Copies of a binary beside many recordings are one. */
    for (size_t i = 0; i < wanted->beside.count; i++) {
        buffer_printf(&key, "%" PRIu64 " ", wanted->beside.items[i].bytes);
    }
    if (wanted->kernel) {
        kernel_sources_append_key(wanted->kernel, &key);
    }
    buffer_printf(&key, "%s %s %s", object->kind == OBJECT_KERNEL ? wanted->os_release : "",
                  wanted->kept_binary ? wanted->kept_binary : "", object->path);

    struct cache_entry *entry = lock_entry(cache, &key);
    if (!entry) {
        return failure_memory(error);
    }
    /* A binary that changed is looked for once more. */
    if (entry->symbols.image && entry->symbols.image->is_withdrawn) {
        entry->withdrawn[entry->withdrawn[0] != NULL] = entry->symbols.image;
        entry->symbols = (struct cached_symbols){0};
        entry->loaded = entry->withdrawn[1] != NULL;
    }
    entry->loaded = entry->loaded || load_binary(cache, wanted, &entry->symbols, error);
    if (entry->withdrawn[0] && !entry->symbols.image) {
        entry->symbols.problem = "it changed while it was read";
    }
    return unlock_entry(entry, found);
}

bool symbol_cache_find_binary(struct symbol_cache *cache, const struct wanted_binary *wanted,
                              struct cached_symbols *found, struct error *error)
{
    if (!find_binary(cache, wanted, found, error)) {
        return false;
    }
    const struct image *image = found->image;
    if (!wanted->recording_path || wanted->object->build_id.size == 0 ||
        (image && image->files.runtime && image->files.dwarf)) {
        return true;
    }
    struct wanted_binary nearby = *wanted;
    AUTO_ARRAY loose_file_list beside = {0};
    char path[PATH_MAX];
    (void)snprintf(path, sizeof(path), "%s", wanted->recording_path);
    if (!loose_files_find(cache->places.loose, dirname(path), LOOSE_IN_FOLDER,
                          &wanted->object->build_id, &beside, error)) {
        return false;
    }
    nearby.beside = beside;
    return beside.count == 0 || find_binary(cache, &nearby, found, error);
}

static bool make_one_name(const char *name, uint16_t elf_machine, struct image **image,
                          struct error *error)
{
    CLEANUP(image_free_at) struct image *built = image_new(elf_machine);
    struct symbol_candidate only = {.symbol.end = UINT32_MAX, .limit = UINT64_MAX};
    symbol_candidates candidates = {.items = &only, .count = 1};

    if (!built || !(only.symbol.raw_name = arena_strdup(&built->names, name))) {
        return failure_memory(error);
    }
    if (!symbol_table_finish(&built->table, &candidates, error)) {
        return false;
    }
    *image = TAKE(built);
    return true;
}

static bool load_text(const struct symbol_options *options, enum symbol_source source,
                      const char *path, uint16_t elf_machine, struct cached_symbols *symbols,
                      struct error *error)
{
    CLEANUP(buffer_release) struct buffer contents = {0};

    /* What the user names may be a pipe. */
    if (options->kallsyms && strcmp(path, options->kallsyms) == 0) {
        if (!file_read(path, SYMBOL_FILE_LIMIT_BYTES, &contents, error)) {
            return failure_within(error, "--kallsyms");
        }
    } else if (!untrusted_file_read(path, &contents)) {
        symbols->problem = "not found";
        return buffer_check(&contents, error);
    }
    struct cursor text = cursor_over(contents.bytes, contents.size);
    return source == SYMBOLS_KALLSYMS
               ? kallsyms_parse(text, elf_machine, &symbols->kallsyms, error)
               : symbol_list_parse_jit_map(text, elf_machine, &symbols->image, error);
}

bool symbol_cache_read(struct symbol_cache *cache, enum symbol_source source, const char *name,
                       uint16_t elf_machine, struct cached_symbols *found, struct error *error)
{
    CLEANUP(buffer_release) struct buffer key = {0};

    buffer_printf(&key, "list %d %d %s", source, elf_machine, name);
    struct cache_entry *entry = lock_entry(cache, &key);
    if (!entry) {
        return failure_memory(error);
    }
    if (!entry->loaded) {
        entry->loaded = source == SYMBOLS_ONE_NAME
                            ? make_one_name(name, elf_machine, &entry->symbols.image, error)
                            : load_text(cache->places.options, source, name, elf_machine,
                                        &entry->symbols, error);
    }
    return unlock_entry(entry, found);
}

static bool complete_listed(struct symbol_cache *cache, const struct image *listed,
                            const struct kernel_sources *sources, struct image **image,
                            struct error *error)
{
    CLEANUP(image_free_at) struct image *built = image_new(listed->elf_machine);

    if (!built || !(built->kernel = kernel_parts_new(cache, sources))) {
        return failure_memory(error);
    }
    built->table = listed->table;
    built->borrows_symbols = true;
    built->anchors = listed->anchors;
    built->lacked_memory = &cache->lacked_memory;
    *image = TAKE(built);
    return true;
}

bool symbol_cache_complete_listed(struct symbol_cache *cache, const struct image *listed,
                                  const struct kernel_sources *sources, struct image **image,
                                  struct error *error)
{
    CLEANUP(buffer_release) struct buffer key = {0};
    struct cached_symbols found;

    buffer_printf(&key, "listed %p ", (const void *)listed);
    kernel_sources_append_key(sources, &key);
    struct cache_entry *entry = lock_entry(cache, &key);
    if (!entry) {
        return failure_memory(error);
    }
    entry->loaded =
        entry->loaded || complete_listed(cache, listed, sources, &entry->symbols.image, error);
    bool loaded = unlock_entry(entry, &found);
    *image = found.image;
    return loaded;
}

bool symbol_cache_read_jvm(struct symbol_cache *cache, struct cursor snapshot,
                           const struct image *listed, uint16_t elf_machine,
                           struct cached_symbols *found, struct error *error)
{
    CLEANUP(buffer_release) struct buffer key = {0};
    XXH128_hash_t hash = XXH3_128bits(snapshot.bytes, snapshot.size);

    buffer_printf(&key, "jvm %d %" PRIx64 " %" PRIx64 " %p", elf_machine, hash.high64, hash.low64,
                  (const void *)listed);
    struct cache_entry *entry = lock_entry(cache, &key);
    if (!entry) {
        return failure_memory(error);
    }
    if (!entry->loaded &&
        jvm_image_read(snapshot, listed, elf_machine, &entry->symbols.image, error)) {
        const char *problem = entry->symbols.image->jvm.problem;

        entry->symbols.problem = *problem ? problem : NULL;
        entry->loaded = true;
    }
    return unlock_entry(entry, found);
}
