#include "collector/late_names/debug_files.h"

#include <pthread.h>
#include <string.h>

#include "collector/perfdata/describe.h"
#include "collector/symbols/binder.h"
#include "collector/symbols/build_place.h"

/* Files of more bytes than this, or more of them, are closed when their last user is done. */
enum {
    OPEN_LIMIT_BYTES = 32 << 20,
    OPEN_LIMIT_IMAGES = 64,
};

struct known_build {
    uint64_t id[3]; /* its bytes, and then their number */
    uint64_t kind;
    /* Values */
    uint64_t parts;
    uint64_t elf_machine; /* of a kernel, once it was needed */
};

struct open_files {
    struct debug_files *owner;
    struct symbol_cache *symbols;
    struct type_cache *types;
    /* The rest is under the owner's lock. */
    ARRAY_OF(struct image *) images;
    uint64_t bytes;
    size_t users;
};

struct debug_files {
    const struct symbol_options *options;
    struct symbol_cache *folders; /* only for its lists of the files in folders */
    pthread_mutex_t lock;
    struct open_files *current; /* or NULL */
    struct row_set known;       /* struct known_build */
};

static void open_files_free(struct open_files *open)
{
    if (open) {
        type_cache_free(open->types);
        symbol_cache_free(open->symbols);
        free(open->images.items);
        free(open);
    }
}

bool debug_files_new(const struct symbol_options *options, struct debug_files **files,
                     struct error *error)
{
    struct debug_files *made = malloc(sizeof(*made));

    if (!made) {
        return failure_memory(error);
    }
    *made = (struct debug_files){.options = options,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .known = ROW_SET_OF(struct known_build, parts)};
    if (!symbol_cache_new(options, &made->folders, error)) {
        free(made);
        return false;
    }
    *files = made;
    return true;
}

void debug_files_free(struct debug_files *files)
{
    if (files) {
        open_files_free(files->current);
        symbol_cache_free(files->folders);
        row_set_release(&files->known);
        free(files);
    }
}

static struct open_files *open_files_new(struct debug_files *files, struct error *error)
{
    struct open_files *open = calloc(1, sizeof(*open));

    if (!open) {
        (void)failure_memory(error);
        return NULL;
    }
    open->owner = files;
    if (!symbol_cache_new(files->options, &open->symbols, error) ||
        !type_cache_new(&open->types, error)) {
        open_files_free(open);
        return NULL;
    }
    symbol_cache_share_folders(open->symbols, files->folders);
    return open;
}

struct open_files *debug_files_borrow(struct debug_files *files, struct error *error)
{
    (void)pthread_mutex_lock(&files->lock);
    if (!files->current) {
        files->current = open_files_new(files, error);
    }
    struct open_files *open = files->current;
    if (open) {
        open->users++;
    }
    (void)pthread_mutex_unlock(&files->lock);
    return open;
}

bool debug_files_return(struct open_files *open, struct error *error)
{
    struct debug_files *files = open->owner;
    bool is_sound = symbol_cache_check(open->symbols, error);

    (void)pthread_mutex_lock(&files->lock);
    for (size_t i = 0; is_sound && i < open->images.count; i++) {
        is_sound = !image_has_changed(open->images.items[i]) ||
                   failure(error, "a binary or debug file changed while it was read, or hitmap ran "
                                  "out of memory reading it; try again");
    }
    if (files->current == open &&
        (!is_sound || open->bytes > OPEN_LIMIT_BYTES || open->images.count > OPEN_LIMIT_IMAGES)) {
        files->current = NULL;
    }
    bool is_unused = --open->users == 0 && files->current != open;
    (void)pthread_mutex_unlock(&files->lock);
    if (is_unused) {
        open_files_free(open);
    }
    return is_sound;
}

struct type_cache *open_files_types(const struct open_files *open)
{
    return open->types;
}

bool open_files_demangle(const struct open_files *open)
{
    return !open->owner->options->no_demangle;
}

struct mapped_object debug_files_object(enum object_kind kind, const char *name, const char *path,
                                        const char *build_id)
{
    struct mapped_object object = {.kind = kind, .name = name, .path = path};
    size_t digits = strspn(build_id, "0123456789abcdef");

    if (build_id[digits] || digits % 2 || digits / 2 > BUILD_ID_BYTES) {
        return object;
    }
    for (size_t i = 0; i < digits; i += 2) {
        const char byte[] = {build_id[i], build_id[i + 1], '\0'};

        object.build_id.bytes[object.build_id.size++] = (uint8_t)strtoul(byte, NULL, 16);
    }
    return object;
}

static struct known_build key_of(const struct mapped_object *object)
{
    struct known_build key = {.kind = object->kind};
    uint8_t *bytes = (uint8_t *)key.id;

    memcpy(bytes, object->build_id.bytes, object->build_id.size);
    bytes[BUILD_ID_BYTES] = object->build_id.size;
    return key;
}

static bool recall(struct debug_files *files, const struct mapped_object *object,
                   struct known_build *known)
{
    *known = key_of(object);
    (void)pthread_mutex_lock(&files->lock);
    const struct known_build *found = row_set_find(&files->known, known);
    *known = found ? *found : *known;
    (void)pthread_mutex_unlock(&files->lock);
    return found != NULL;
}

/* With the lock held. False when memory runs out. */
static bool note_found(struct open_files *open, const struct mapped_object *object,
                       struct image *image, uint16_t elf_machine)
{
    struct known_build key = key_of(object);
    struct known_build *known = row_set_upsert(&open->owner->known, &key);

    if (!known) {
        return false;
    }
    known->parts |= build_place_parts_of(image);
    known->elf_machine = elf_machine;
    for (size_t i = 0; i < open->images.count; i++) {
        if (open->images.items[i] == image) {
            return true;
        }
    }
    open->bytes += image ? image_bytes_in_files(image) : 0;
    return !image || ARRAY_PUSH(&open->images, image);
}

static uint16_t machine_of(struct debug_files *files, const struct profile *profile,
                           const struct mapped_object *kernel)
{
    const struct binary_row *binaries = profile_rows(profile, TABLE_BINARIES);
    struct build_id_text build_id = build_id_format(&kernel->build_id);
    struct known_build known;

    if (recall(files, kernel, &known)) {
        return (uint16_t)known.elf_machine;
    }
    for (size_t i = 0; i < profile_count(profile, TABLE_BINARIES); i++) {
        if (strcmp(profile_text(profile, binaries[i].build_id), build_id.text) == 0) {
            const struct recording_row *recording =
                profile_row(profile, TABLE_RECORDINGS, binaries[i].recording);

            return describe_elf_machine_of(profile_text(profile, recording->arch));
        }
    }
    return EM_NONE;
}

bool open_files_find(struct open_files *open, const struct profile *binaries,
                     const struct mapped_object *object, struct image **image, struct error *error)
{
    static const struct kernel_sources of_file;
    const struct wanted_binary wanted = {
        .object = object,
        .os_release = "",
        .kernel = object->kind == OBJECT_KERNEL ? &of_file : NULL,
    };
    struct cached_symbols found;

    *image = NULL;
    if (object->build_id.size == 0) {
        return true;
    }
    if (!symbol_cache_find_binary(open->symbols, &wanted, &found, error)) {
        return false;
    }
    *image = found.image;
    uint16_t elf_machine = wanted.kernel ? machine_of(open->owner, binaries, object) : EM_NONE;
    if (wanted.kernel && !(build_place_parts_of(*image) & BINARY_SYMBOLS) &&
        !binder_find_cached_kernel(open->symbols, object, elf_machine, image, error)) {
        return false;
    }
    (void)pthread_mutex_lock(&open->owner->lock);
    bool is_noted = note_found(open, object, *image, elf_machine);
    (void)pthread_mutex_unlock(&open->owner->lock);
    return is_noted || failure_memory(error);
}

bool debug_files_parts_of(struct debug_files *files, const struct profile *binaries,
                          const struct mapped_object *object, uint64_t *parts, struct error *error)
{
    struct known_build known;
    struct image *image;
    struct error later;

    if (recall(files, object, &known)) {
        *parts = known.parts;
        return true;
    }
    struct open_files *open = debug_files_borrow(files, error);
    if (!open) {
        return false;
    }
    bool searched = open_files_find(open, binaries, object, &image, error);
    *parts = searched ? build_place_parts_of(image) : 0;
    return debug_files_return(open, searched ? error : &later) && searched;
}
