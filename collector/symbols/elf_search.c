#include "collector/symbols/elf_search.h"

#include <limits.h>
#include <stdio.h>

#include "collector/compression/decompressor.h"
#include "collector/symbols/debuginfod.h"
#include "collector/symbols/recording_folder.h"
#include "collector/symbols/this_host.h"
#include "collector/symbols/untrusted_file.h"
#include "common/util/text.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* How a file can show that it belongs when there is no build-id to compare. */
enum proof {
    PROOF_NONE,
    PROOF_NAMED,    /* the user pointed us to it */
    PROOF_INODE,    /* it is the very file that was mapped */
    PROOF_CHECKSUM, /* the binary's .gnu_debuglink has its CRC */
};

/* Running out of memory is sticky: try everything, then check `failed` once. */
struct file_search {
    const struct search_places *places;
    const struct wanted_binary *wanted;
    struct elf_set *set;
    struct build_id id;
    char path[PATH_MAX]; /* the recorded one */
    uint32_t link_crc;
    bool wants_shared_dwarf; /* `id` is then that of the dwz file */
    bool failed;
    struct error *error;
};

struct cache_entry_name cache_entry_name(const struct build_id *id)
{
    struct cache_entry_name name;
    struct build_id_text digits = build_id_format(id);

    (void)snprintf(name.text, sizeof(name.text), ".build-id/%.2s/%s", digits.text, digits.text + 2);
    return name;
}

struct elf_file *elf_set_main_file(const struct elf_set *set)
{
    if (set->runtime) {
        return set->runtime;
    }
    return set->symbols ? set->symbols : set->dwarf;
}

void elf_set_release(struct elf_set *set)
{
    for (size_t i = 0; i < set->owned.count; i++) {
        elf_file_close(set->owned.items[i]);
    }
    free(set->owned.items);
    *set = (struct elf_set){0};
}

static bool is_over(const struct file_search *search)
{
    const struct elf_set *set = search->set;

    if (search->failed || search->wants_shared_dwarf) {
        return search->failed || set->shared_dwarf;
    }
    /* A module's DWARF is looked for only where the kernel's was found. */
    const struct kernel_sources *kernel = search->wanted->kernel;
    bool wants_dwarf =
        !kernel || !kernel->module || (kernel->core && image_has_dwarf(kernel->core));

    return set->symbols && set->runtime && (set->dwarf || !wants_dwarf);
}

static bool is_mapped_file(const struct wanted_binary *wanted, const struct elf_file *file)
{
    const struct mapped_object *object = wanted->object;
    const struct stat *status = &file->status;
    enum inode_match match =
        elf_file_match_inode(file, object->device, object->inode, object->inode_generation);

    if (match == INODE_DIFFERS || (match == INODE_SAME_NUMBER && !wanted->recorded_here) ||
        object->inode_generation == INODE_GENERATION_UNCLEAR) {
        return false;
    }
    const struct timespec *written = &wanted->written_at;
    return written->tv_sec == 0 || status->st_mtim.tv_sec < written->tv_sec ||
           (status->st_mtim.tv_sec == written->tv_sec &&
            status->st_mtim.tv_nsec <= written->tv_nsec);
}

static bool belongs(const struct file_search *search, const struct elf_file *file, enum proof proof)
{
    if (search->id.size > 0) {
        return elf_file_build_id_matches(&search->id, &file->build_id);
    }
    switch (proof) {
    case PROOF_NAMED:
        return true;
    case PROOF_INODE:
        return is_mapped_file(search->wanted, file);
    case PROOF_CHECKSUM:
        return elf_file_crc(file) == search->link_crc;
    default:
        return false;
    }
}

/* Takes the file, and gives it the roles that are still open. */
static void keep(struct file_search *search, struct elf_file *file)
{
    struct elf_set *set = search->set;

    if (!ARRAY_PUSH(&set->owned, file)) {
        elf_file_close(file);
        search->failed = !failure_memory(search->error);
        return;
    }
    if (search->wants_shared_dwarf) {
        set->shared_dwarf = file;
        return;
    }
    if (!set->runtime && file->has_code) {
        set->runtime = file;
    }
    /* Beside DWARF the symbol table is whole; elsewhere it may have lost its local symbols. */
    if (file->symtab && (!set->symbols || (file->has_dwarf && !set->dwarf))) {
        set->symbols = file;
    }
    if (!set->dwarf && file->has_dwarf) {
        set->dwarf = file;
    }
    if (file->build_id.size > 0) {
        search->id = file->build_id;
    }
}

static void consider(struct file_search *search, struct elf_file *file, enum proof proof)
{
    if (belongs(search, file, proof)) {
        keep(search, file);
        return;
    }
    elf_file_close(file);
    if (proof == PROOF_NAMED || proof == PROOF_INODE) {
        search->set->problem = search->id.size > 0
                                   ? "the file here has another build-id"
                                   : "recorded with no build-id, and the file here may be another "
                                     "(--symfs / uses it all the same)";
    }
}

static PRINTF_LIKE(3) void try_path(struct file_search *search, enum proof proof,
                                    const char *format, ...)
{
    bool is_module = search->wanted->object->kind == OBJECT_MODULE;
    struct elf_file *file;
    char path[PATH_MAX];
    va_list arguments;

    if (is_over(search) || (proof == PROOF_NONE && search->id.size == 0)) {
        return;
    }
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= sizeof(path)) {
        return;
    }
    if (!elf_file_open(path, is_module ? ELF_MAY_BE_COMPRESSED : ELF_PLAIN, &file, search->error)) {
        search->failed = true;
    } else if (file) {
        consider(search, file, proof);
    }
}

static void try_memory(struct file_search *search, struct buffer *contents, enum proof proof)
{
    struct elf_file *file;

    if (!elf_file_adopt(contents, &file, search->error)) {
        search->failed = true;
    } else if (file) {
        consider(search, file, proof);
    }
}

static void try_cache(struct file_search *search, const char *cache, const struct build_id *id)
{
    /* The entry is a folder in perf's cache, and a file in an old one or a distribution's. */
    static const char *const endings[] = {"/elf", "/debug", "/vdso", "", ".debug"};
    struct cache_entry_name entry = cache_entry_name(id);

    for (size_t i = 0; i < LENGTH_OF(endings); i++) {
        try_path(search, PROOF_NONE, "%s/%s%s", cache, entry.text, endings[i]);
    }
}

/* Older perf pads the 8- and 16-byte ids that some linkers write. */
static struct build_id without_padding(struct build_id id)
{
    static const uint8_t zeros[BUILD_ID_BYTES];

    for (uint8_t size = 8; size < id.size; size += 8) {
        if (memcmp(id.bytes + size, zeros, id.size - size) == 0) {
            id.size = size;
        }
    }
    return id;
}

static void try_caches(struct file_search *search)
{
    const string_list *caches = &search->places->caches;
    struct build_id recorded = search->id;
    struct build_id unpadded = without_padding(recorded);

    for (size_t i = 0; i < caches->count && recorded.size > 0; i++) {
        try_cache(search, caches->items[i], &recorded);
        if (unpadded.size != recorded.size) {
            try_cache(search, caches->items[i], &unpadded);
        }
    }
}

static void try_debug_link(struct file_search *search, const char *root)
{
    struct cursor rest;
    const struct elf_file *runtime = search->set->runtime;
    const char *name = runtime ? elf_file_link(runtime, ".gnu_debuglink", &rest) : NULL;

    if (!name) {
        return;
    }
    cursor_skip(&rest, -rest.position % 4);
    search->link_crc = cursor_u32(&rest);

    const char *path = search->path;
    int folder = (int)(text_base_name(path) - path);
    try_path(search, PROOF_CHECKSUM, "%s%.*s%s", root, folder, path, name);
    try_path(search, PROOF_CHECKSUM, "%s%.*s.debug/%s", root, folder, path, name);
    try_path(search, PROOF_CHECKSUM, "%s" DEBUG_ROOT "%.*s%s", root, folder, path, name);
    try_path(search, PROOF_CHECKSUM, "%s", name);
}

static void try_debug_files(struct file_search *search, const char *root)
{
    const char *path = search->path;
    const char *name = text_base_name(path);
    struct build_id id = without_padding(search->id);

    try_path(search, PROOF_NONE, "%s" DEBUG_ROOT "/%s.debug", root, cache_entry_name(&id).text);
    if (path[0] != '/') {
        return;
    }
    try_debug_link(search, root);
    try_path(search, PROOF_NONE, "%s" DEBUG_ROOT "%s.debug", root, path);
    try_path(search, PROOF_NONE, "%s" DEBUG_ROOT "%s", root, path);
    try_path(search, PROOF_NONE, "%s%s.debug", root, path);
    try_path(search, PROOF_NONE, "%s%.*s.debug/%s", root, (int)(name - path), path, name);
    if (text_starts_with(path, "/usr/")) {
        try_path(search, PROOF_NONE, "%s" DEBUG_ROOT "%s", root, path + strlen("/usr"));
    }
}

/* The debug file of "ext4.ko.xz" is "ext4.ko" or "ext4.ko.debug". */
static void try_module_debug_files(struct file_search *search, const char *root)
{
    const char *path =
        search->path + (text_starts_with(search->path, "/usr/") ? strlen("/usr") : 0);
    const char *suffix = strstr(text_base_name(path), ".ko.");

    if (suffix) {
        int stem = (int)(suffix - path);

        try_path(search, PROOF_NONE, "%s" DEBUG_ROOT "%.*s.ko", root, stem, path);
        try_path(search, PROOF_NONE, "%s" DEBUG_ROOT "%.*s.ko.debug", root, stem, path);
    }
}

static void try_vmlinux(struct file_search *search, const char *root)
{
    static const struct {
        const char *before_release;
        const char *after_release;
    } places[] = {
        {"/boot/vmlinux-", ""},
        {DEBUG_ROOT "/boot/vmlinux-", ""},
        {DEBUG_ROOT "/boot/vmlinux-", ".debug"},
        {DEBUG_ROOT "/lib/modules/", "/vmlinux"},
        {"/lib/modules/", "/build/vmlinux"},
    };

    try_path(search, PROOF_NONE, "%s/boot/vmlinux", root);
    try_path(search, PROOF_NONE, "%s/vmlinux", root[0] ? root : ".");
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        try_path(search, PROOF_NONE, "%s%s%s%s", root, places[i].before_release,
                 search->wanted->os_release, places[i].after_release);
    }
}

/* Looks in one file tree: ours, a container's, or the one that --symfs names. */
static void try_root(struct file_search *search, const char *root, enum proof proof)
{
    bool is_kernel = search->wanted->object->kind == OBJECT_KERNEL;

    if (search->path[0] == '/' && (!search->set->runtime || search->id.size > 0)) {
        try_path(search, is_kernel ? PROOF_NONE : proof, "%s%s", root, search->path);
    }
    if (is_kernel) {
        try_vmlinux(search, root);
    } else if (search->wanted->object->kind == OBJECT_MODULE) {
        try_module_debug_files(search, root);
    }
    try_debug_files(search, root);
}

static void try_kept_files(struct file_search *search)
{
    const char *kept = search->wanted->kept_binary;

    if (kept) {
        try_path(search, PROOF_NAMED, "%s", kept);
        try_path(search, PROOF_NAMED, "%s" RECORDING_FOLDER_DWARF, kept);
        try_path(search, PROOF_NAMED, "%s" RECORDING_FOLDER_SYMBOLS, kept);
    }
}

/* Any of them may have ended, as a health probe does, and its pid may be another's by now. */
static void try_processes(struct file_search *search)
{
    const struct mapped_object *object = search->wanted->object;

    for (size_t i = 0; i < object->pid_count && !search->set->runtime && !search->failed; i++) {
        char root[32];

        (void)snprintf(root, sizeof(root), "/proc/%d/root", object->pids[i]);
        if (access(root, F_OK) == 0) {
            try_root(search, root, PROOF_INODE);
            /* This reaches a program even after an upgrade has deleted it. */
            const char *problem = search->set->problem;
            try_path(search, PROOF_INODE, "/proc/%d/exe", object->pids[i]);
            search->set->problem = problem;
        }
    }
}

static void try_roots(struct file_search *search)
{
    const string_list *symfs = &search->places->options->symfs;

    for (size_t i = 0; i < symfs->count; i++) {
        try_root(search, symfs->items[i], PROOF_NAMED);
        try_path(search, PROOF_NONE, "%s/%s", symfs->items[i], text_base_name(search->path));
    }
    try_kept_files(search);
    try_root(search, "", PROOF_INODE);
    if (search->wanted->kept_root) {
        try_debug_files(search, search->wanted->kept_root);
    }
    try_processes(search);
}

static void try_each(struct file_search *search, const loose_file_list *files)
{
    for (size_t i = 0; i < files->count; i++) {
        try_path(search, PROOF_NONE, "%s", files->items[i].path);
    }
}

static void try_trees(struct file_search *search, const string_list *trees)
{
    for (size_t i = 0; i < trees->count && search->id.size > 0 && !is_over(search); i++) {
        AUTO_ARRAY loose_file_list files = {0};

        /* --symfs / says to trust this host's files, not to read all of them. */
        if (strcmp(trees->items[i], "/") != 0) {
            search->failed = !loose_files_find(search->places->loose, trees->items[i],
                                               LOOSE_IN_TREE, &search->id, &files, search->error);
            try_each(search, &files);
        }
    }
}

static void try_loose_files(struct file_search *search)
{
    try_each(search, &search->wanted->beside);
    try_trees(search, &search->places->options->buildid_dirs);
    try_trees(search, &search->places->options->symfs);
}

static void try_our_vdso(struct file_search *search)
{
    CLEANUP(buffer_release) struct buffer contents = {0};

    if (!is_over(search) && !search->set->runtime) {
        this_host_copy_vdso(&contents);
        bool is_ours = search->id.size == 0 && search->wanted->kernel_is_running;
        try_memory(search, &contents, is_ours ? PROOF_NAMED : PROOF_NONE);
    }
}

static void try_debuginfod(struct file_search *search, enum debuginfod_part part)
{
    if (search->places->use_debuginfod && search->id.size > 0 && !is_over(search)) {
        struct build_id id = without_padding(search->id);
        AUTO_FREE char *path = debuginfod_fetch(&id, part, &search->set->fetch_problem);

        if (path) {
            try_path(search, PROOF_NONE, "%s", path);
        }
    }
}

/* "MiniDebugInfo": the symbols that .dynsym lacks, as an xz-compressed ELF file in a section. */
static void try_embedded_symbols(struct file_search *search)
{
    CLEANUP(buffer_release) struct buffer contents = {0};
    struct elf_set *set = search->set;
    struct elf_file *file = NULL;
    GElf_Shdr header;

    if (search->failed || set->symbols || !set->runtime ||
        !elf_file_section(set->runtime, ".gnu_debugdata", &header)) {
        return;
    }
    struct cursor packed = elf_file_bytes(set->runtime, &header);
    if (decompressor_read_frame(packed, SYMBOL_FILE_LIMIT_BYTES, &contents) || contents.failed) {
        search->failed = !elf_file_adopt(&contents, &file, search->error);
    }
    if (file) {
        keep(search, file);
    }
}

static void try_shared_dwarf_at(struct file_search *search, const char *root, const char *name)
{
    const char *linking_path = search->set->dwarf->path;

    try_path(search, PROOF_NONE, "%s" DEBUG_ROOT "/%s.debug", root,
             cache_entry_name(&search->id).text);
    if (name[0] == '/') {
        try_path(search, PROOF_NONE, "%s%s", root, name);
        return;
    }
    int folder = (int)(text_base_name(search->path) - search->path);
    try_path(search, PROOF_NONE, "%s%.*s%s", root, folder, search->path, name);

    char real[PATH_MAX];
    if (linking_path && realpath(linking_path, real)) {
        try_path(search, PROOF_NONE, "%.*s%s", (int)(text_base_name(real) - real), real, name);
    }
}

/* Left to itself libdw takes any file of the right name, so without the right one, use no DWARF. */
static void find_shared_dwarf(struct file_search *search)
{
    struct elf_set *set = search->set;
    const string_list *symfs = &search->places->options->symfs;
    struct cursor rest;
    const char *name = set->dwarf ? elf_file_link(set->dwarf, ".gnu_debugaltlink", &rest) : NULL;

    if (!name) {
        return;
    }
    size_t id_size = cursor_left(&rest);
    search->id = elf_file_make_build_id(cursor_bytes(&rest, id_size), id_size);
    search->wants_shared_dwarf = true;
    try_caches(search);
    for (size_t i = 0; i < symfs->count; i++) {
        try_shared_dwarf_at(search, symfs->items[i], name);
    }
    try_shared_dwarf_at(search, "", name);
    if (search->wanted->kept_binary) {
        try_path(search, PROOF_NONE, "%s" RECORDING_FOLDER_SHARED_DWARF,
                 search->wanted->kept_binary);
        try_shared_dwarf_at(search, search->wanted->kept_root, name);
    }
    try_loose_files(search);
    try_debuginfod(search, DEBUGINFOD_DEBUG_FILE);
    if (!set->shared_dwarf) {
        set->dwarf = NULL;
    }
}

static void set_path(struct file_search *search, const char *recorded)
{
    static const char deleted[] = " (deleted)";
    size_t length = strlen(recorded);

    /* The same build may have been installed again since. */
    if (length > strlen(deleted) && strcmp(recorded + length - strlen(deleted), deleted) == 0) {
        length -= strlen(deleted);
    }
    if (length < sizeof(search->path)) {
        memcpy(search->path, recorded, length);
    }
}

bool elf_search(const struct search_places *places, const struct wanted_binary *wanted,
                struct elf_set *set, struct error *error)
{
    const struct mapped_object *object = wanted->object;
    struct file_search search = {
        .places = places, .wanted = wanted, .set = set, .id = object->build_id, .error = error};

    set->problem = SYMBOL_PROBLEM_NOT_FOUND;
    set_path(&search, object->path);
    if (object->kind == OBJECT_KERNEL && places->options->vmlinux) {
        try_path(&search, PROOF_NAMED, "%s", places->options->vmlinux);
    }
    try_caches(&search);
    if (object->kind == OBJECT_VDSO) {
        try_our_vdso(&search);
    }
    try_roots(&search);
    if (object->build_id.size == 0) {
        try_caches(&search); /* the binary may have told us its id */
    }
    try_loose_files(&search);
    if (!set->dwarf) {
        try_debuginfod(&search, DEBUGINFOD_DEBUG_FILE);
    }
    if (!set->runtime) {
        try_debuginfod(&search, DEBUGINFOD_EXECUTABLE);
    }
    try_embedded_symbols(&search);
    find_shared_dwarf(&search);
    return !search.failed;
}
