#include "collector/types/types.h"

#include <pthread.h>

#include "collector/jvm/provider.h"
#include "collector/symbols/kernel_parts.h"
#include "collector/types/btf_provider.h"
#include "collector/types/holders.h"
#include "collector/types/inlines.h"
#include "collector/types/provider.h"
#include "collector/types/traces.h"

struct image_index {
    struct image *image;
    struct dwarf_index *info; /* owned */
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
            row_set_release(&info->chains);
            holders_release(info);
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

static const struct type_provider *provider_of(struct image *image);

static struct dwarf_index *new_dwarf_index(struct type_cache *cache, struct image *image)
{
    struct dwarf_index *info = calloc(1, sizeof(*info));

    if (info) {
        info->image = image;
        info->code = cache->code;
        info->provider = provider_of(image);
        info->traces = ROW_SET_OF(struct trace_entry, trace);
        units_init(info);
        data_type_init_index(info);
        holders_init(info);
        inlines_init(info);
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
        operand->atomic = instruction->memory.atomic;
        operand->only_probes = instruction->memory.only_probes;
    }
    return true;
}

static struct typed_place place_of_data(struct dwarf_index *info, uint64_t data_address)
{
    return info->dwarf ? place_of_static(info, data_address, NULL) : (struct typed_place){0};
}

bool types_place_of_data(struct type_cache *cache, struct image *image, uint64_t data_address,
                         struct typed_place *place, struct error *error)
{
    kernel_parts_find_described(&image, &data_address);
    struct dwarf_index *info = lock_dwarf_index(cache, image);

    *place = (struct typed_place){0};
    if (info && info->provider && info->provider->place_of_data) {
        *place = info->provider->place_of_data(info, data_address);
    }
    return unlock_dwarf_index(info, error);
}

bool types_declaration_of_data(struct type_cache *cache, struct image *image, uint64_t data_address,
                               const char **file, uint32_t *line, struct error *error)
{
    kernel_parts_find_described(&image, &data_address);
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

/* NULL if there is none. */
static const struct trace_entry *trace_variables(struct dwarf_index *info, uint64_t code_address)
{
    Dwarf_Die die;
    const struct function *function = info->dwarf && units_function_at(info, code_address, &die)
                                          ? decode_function(info, &die)
                                          : NULL;

    return function ? traces_of(info, TRACE_VARIABLES, &die, function) : NULL;
}

static struct typed_place place_of_instruction(struct dwarf_index *info, uint64_t code_address)
{
    return traces_place_of_instruction(trace_variables(info, code_address), code_address);
}

bool types_place_of_instruction(struct type_cache *cache, struct image *image,
                                uint64_t code_address, struct typed_place *place,
                                struct error *error)
{
    struct dwarf_index *info = lock_dwarf_index(cache, image);

    *place = (struct typed_place){0};
    if (info && info->provider) {
        *place = info->provider->place_of_instruction(info, code_address);
    }
    return unlock_dwarf_index(info, error);
}

bool types_argument_use(struct type_cache *cache, struct image *image, uint64_t code_address,
                        uint8_t operand, struct argument_use *use, struct error *error)
{
    const struct function *function;

    *use = (struct argument_use){0};
    if (!code_function_at(cache->code, image, code_address, &function, error)) {
        return false;
    }
    if (!function) {
        return true;
    }
    struct dwarf_index *info = lock_dwarf_index(cache, image);
    const struct traced_value *value =
        info
            ? traces_handed(traces_of(info, TRACE_ARGUMENTS, NULL, function), code_address, operand)
            : NULL;
    if (value) {
        *use = (struct argument_use){
            .is_known = true,
            .argument = (uint8_t)value->frame,
            .offset = value->offset,
            .stride = traced_value_variation(value).stride,
        };
    }
    return unlock_dwarf_index(info, error);
}

static struct typed_place place_of_argument(struct dwarf_index *info, uint64_t call_address,
                                            const struct argument_use *use)
{
    return traces_place_of_argument(trace_variables(info, call_address), call_address, use);
}

bool types_place_of_argument(struct type_cache *cache, struct image *image, uint64_t call_address,
                             const struct argument_use *use, struct typed_place *place,
                             struct error *error)
{
    struct dwarf_index *info = lock_dwarf_index(cache, image);

    *place = (struct typed_place){0};
    if (info && info->provider && info->provider->place_of_argument) {
        *place = info->provider->place_of_argument(info, call_address, use);
    }
    return unlock_dwarf_index(info, error);
}

bool types_place_for_caller(struct type_cache *cache, struct image *image, uint64_t code_address,
                            const char *caller, struct typed_place *place, struct error *error)
{
    struct dwarf_index *info = lock_dwarf_index(cache, image);

    if (info && info->provider && info->provider->place_for_caller) {
        *place = info->provider->place_for_caller(info, code_address, caller);
    }
    return unlock_dwarf_index(info, error);
}

static bool has_dwarf(struct image *image)
{
    return image_has_dwarf(image);
}

/* The first that serves an image is its provider. */
static const struct type_provider *provider_of(struct image *image)
{
    static const struct type_provider dwarf = {
        .serves = has_dwarf,
        .place_of_instruction = place_of_instruction,
        .place_of_data = place_of_data,
        .place_of_argument = place_of_argument,
    };
    static const struct type_provider *const providers[] = {&dwarf, &jvm_type_provider,
                                                            &btf_provider};

    for (size_t i = 0; i < LENGTH_OF(providers); i++) {
        if (providers[i]->serves(image)) {
            return providers[i];
        }
    }
    return NULL;
}

bool types_inline_chain(struct type_cache *cache, struct image *image, uint64_t code_address,
                        const struct inline_chain **chain, struct error *error)
{
    static const struct inline_chain unknown = {0};
    const char *file;
    uint32_t line;

    *chain = &unknown;
    if (!image_source_line(image, code_address, &file, &line)) {
        return true;
    }
    struct dwarf_index *info = lock_dwarf_index(cache, image);
    if (info) {
        *chain = inlines_chain_at(info, code_address, file, line);
    }
    return unlock_dwarf_index(info, error);
}

bool types_holder_in_function(struct type_cache *cache, const struct data_type *element,
                              const char *function, const struct data_type **holder,
                              struct error *error)
{
    struct dwarf_index *info = lock_dwarf_index(cache, element->owner->image);

    *holder = info ? holders_in_function(element, function) : NULL;
    return unlock_dwarf_index(info, error);
}

bool types_shared_block(struct type_cache *cache, const struct data_type *counts,
                        const struct data_type *payload, const struct data_type **block,
                        struct error *error)
{
    struct dwarf_index *info = lock_dwarf_index(cache, counts->owner->image);

    *block = info && payload->owner == info ? holders_shared_block(counts, payload) : NULL;
    return unlock_dwarf_index(info, error);
}

bool types_see_through(struct type_cache *cache, struct typed_place *place, struct error *error)
{
    if (!place->type || !holders_wraps_own_record(place->type)) {
        return true;
    }
    struct dwarf_index *info = lock_dwarf_index(cache, place->type->owner->image);
    if (info) {
        holders_see_through(place);
    }
    return unlock_dwarf_index(info, error);
}
