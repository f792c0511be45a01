#include "collector/types/types.h"

#include <pthread.h>

#include "collector/types/tracer.h"

struct image_index {
    struct image *image;
    struct dwarf_index *info; /* owned */
};

struct trace_entry {
    const void *die_address;
    const struct function *function; /* NULL if it could not be decoded */
    const struct typed_place *places;
};

struct type_cache {
    struct code_cache *code;
    pthread_mutex_t lock; /* for `images`; what is in them is under each one's DWARF lock */
    struct row_set images;
};

bool type_cache_new(struct type_cache **cache, struct error *error)
{
    AUTO_FREE struct type_cache *fresh = malloc(sizeof(*fresh));

    if (!fresh) {
        return failure_memory(error);
    }
    *fresh = (struct type_cache){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .images = ROW_SET_OF(struct image_index, info),
    };
    if (!code_cache_new(&fresh->code, error)) {
        return false;
    }
    *cache = TAKE(fresh);
    return true;
}

void type_cache_free(struct type_cache *cache)
{
    if (!cache) {
        return;
    }
    for (size_t i = 0; i < cache->images.count; i++) {
        struct dwarf_index *info = ((struct image_index *)row_set_at(&cache->images, i))->info;

        if (info) {
            units_release(info);
            row_set_release(&info->types);
            row_set_release(&info->traces);
            arena_release(&info->arena);
            free(info);
        }
    }
    row_set_release(&cache->images);
    code_cache_free(cache->code);
    (void)pthread_mutex_destroy(&cache->lock);
    free(cache);
}

struct code_cache *type_cache_code(struct type_cache *cache)
{
    return cache->code;
}

static struct dwarf_index *new_dwarf_index(struct type_cache *cache, struct image *image)
{
    struct dwarf_index *info = calloc(1, sizeof(*info));

    if (info) {
        info->image = image;
        info->code = cache->code;
        info->traces = ROW_SET_OF(struct trace_entry, function);
        units_init(info);
        data_type_init_index(info);
    }
    return info;
}

/* Takes the image's DWARF lock, unless memory runs out and it returns NULL. */
static struct dwarf_index *lock_dwarf_index(struct type_cache *cache, struct image *image)
{
    (void)pthread_mutex_lock(&cache->lock);
    struct image_index *entry = row_set_upsert(&cache->images, &(struct image_index){image, NULL});
    if (entry && !entry->info) {
        entry->info = new_dwarf_index(cache, image);
    }
    struct dwarf_index *info = entry ? entry->info : NULL;
    (void)pthread_mutex_unlock(&cache->lock);

    if (info) {
        Dwarf *dwarf = image_lock_dwarf(image);

        info->dwarf = dwarf;
    }
    return info;
}

static bool unlock_dwarf_index(struct dwarf_index *info, struct error *error)
{
    bool failed = !info || info->failed;

    if (info) {
        image_unlock_dwarf(info->image);
    }
    return !failed || failure_memory(error);
}

bool types_operand_at(struct type_cache *cache, struct image *image, uint64_t code_address,
                      struct memory_operand *operand, struct error *error)
{
    const struct function *function;

    *operand = (struct memory_operand){0};
    if (!code_function_at(cache->code, image, code_address, &function, error)) {
        return false;
    }
    const struct instruction *instruction =
        function ? function_instruction_at(function, code_address) : NULL;
    if (instruction) {
        operand->width_bytes = instruction->memory.width_bytes;
        operand->reads = instruction->memory.reads;
        operand->writes = instruction->memory.writes;
    }
    return true;
}

bool types_place_of_data(struct type_cache *cache, struct image *image, uint64_t data_address,
                         struct typed_place *place, struct error *error)
{
    struct dwarf_index *info = lock_dwarf_index(cache, image);

    *place = (struct typed_place){0};
    if (info && info->dwarf) {
        *place = place_of_static(info, data_address, NULL);
    }
    return unlock_dwarf_index(info, error);
}

bool types_declaration_of_data(struct type_cache *cache, struct image *image, uint64_t data_address,
                               const char **file, uint32_t *line, struct error *error)
{
    struct dwarf_index *info = lock_dwarf_index(cache, image);
    Dwarf_Die variable;

    *file = "";
    *line = 0;
    if (info && info->dwarf && place_of_static(info, data_address, &variable).type) {
        *file = die_declaration(&variable, line);
    }
    return unlock_dwarf_index(info, error);
}

/* Compilers list the piece that is entered first, and then the cold one. */
static const struct function *decode_function(struct dwarf_index *info, Dwarf_Die *die)
{
    AUTO_ARRAY ARRAY_OF(struct code_range) ranges = {0};
    const struct function *function = NULL;
    struct code_range range;
    struct error error;
    Dwarf_Addr base;
    ptrdiff_t next = 0;

    while ((next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0) {
        info->failed |= range.start < range.end && !ARRAY_PUSH(&ranges, range);
    }
    info->failed |=
        !code_function_of(info->code, info->image, ranges.items, ranges.count, &function, &error);
    return function;
}

static struct typed_place place_of_instruction(struct dwarf_index *info, uint64_t code_address)
{
    size_t traced_before = info->traces.count;
    Dwarf_Die die;

    if (!units_function_at(info, code_address, &die)) {
        return (struct typed_place){0};
    }
    struct trace_entry *trace = dwarf_index_need(info, row_set_upsert(&info->traces, &die.addr));
    if (trace && info->traces.count > traced_before) {
        trace->function = decode_function(info, &die);
        trace->places = trace->function ? tracer_run(info, &die, trace->function) : NULL;
    }
    const struct instruction *instruction =
        trace && trace->places ? function_instruction_at(trace->function, code_address) : NULL;
    return instruction ? trace->places[instruction - trace->function->instructions.items]
                       : (struct typed_place){0};
}

bool types_place_of_instruction(struct type_cache *cache, struct image *image,
                                uint64_t code_address, struct typed_place *place,
                                struct error *error)
{
    struct dwarf_index *info = lock_dwarf_index(cache, image);

    *place = (struct typed_place){0};
    if (info && info->dwarf) {
        *place = place_of_instruction(info, code_address);
    }
    return unlock_dwarf_index(info, error);
}
