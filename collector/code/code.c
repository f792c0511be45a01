#include "collector/code/code.h"

#include <elf.h>
#include <pthread.h>
#include <string.h>

#include "collector/code/decode.h"
#include "collector/code/function.h"
#include "collector/symbols/kernel_parts.h"
#include "common/util/row_set.h"

enum {
    USUAL_INSTRUCTION_BYTES = 4
};

struct image_segments {
    const struct image *image;
    struct segments *segments; /* owned */
};

struct function_entry {
    const struct image *image;
    struct code_range first_range;
    uint64_t range_count;
    struct function *function; /* owned */
};

struct code_cache {
    pthread_mutex_t lock; /* guards the rest, but is not held while a function is decoded */
    ARRAY_OF(struct disassembler) idle;
    struct row_set images;
    struct row_set functions;
};

bool code_cache_new(struct code_cache **cache, struct error *error)
{
    *cache = malloc(sizeof(**cache));
    if (!*cache) {
        return failure_memory(error);
    }
    **cache = (struct code_cache){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .images = ROW_SET_OF(struct image_segments, segments),
        .functions = ROW_SET_OF(struct function_entry, function),
    };
    return true;
}

void code_cache_free(struct code_cache *cache)
{
    if (!cache) {
        return;
    }
    for (size_t i = 0; i < cache->images.count; i++) {
        struct image_segments *entry = row_set_at(&cache->images, i);

        if (entry->segments) {
            segments_release(entry->segments);
            free(entry->segments);
        }
    }
    for (size_t i = 0; i < cache->functions.count; i++) {
        function_free(((struct function_entry *)row_set_at(&cache->functions, i))->function);
    }
    row_set_release(&cache->images);
    row_set_release(&cache->functions);
    for (size_t i = 0; i < cache->idle.count; i++) {
        disassembler_close(&cache->idle.items[i]);
    }
    free(cache->idle.items);
    (void)pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static bool find_segments(struct code_cache *cache, struct image *image,
                          const struct segments **segments, struct error *error)
{
    struct image_segments *entry =
        row_set_upsert(&cache->images, &(struct image_segments){image, NULL});

    if (!entry) {
        return failure_memory(error);
    }
    if (!entry->segments) {
        AUTO_FREE struct segments *fresh = calloc(1, sizeof(*fresh));
        size_t size = 0;
        const uint8_t *file = image_file_bytes(image, &size);

        if (!fresh) {
            return failure_memory(error);
        }
        if (!segments_read(fresh, file, size, error)) {
            return false;
        }
        entry->segments = TAKE(fresh);
    }
    *segments = entry->segments;
    return true;
}

static int compare_instructions(const void *a, const void *b)
{
    return compare_u64(((const struct instruction *)a)->address,
                       ((const struct instruction *)b)->address);
}

/* Go reads the first byte of an object, into nothing that it uses, to fault if it is nil. */
static bool is_nil_check(const struct instruction *instruction)
{
    enum {
        ARM64_SCRATCH = 27
    };
    const struct memory_access *memory = &instruction->memory;

    if (memory->width_bytes != 1 || memory->writes || memory->address.displacement ||
        memory->address.index != NO_REGISTER) {
        return false;
    }
    return instruction->tests_with_al || instruction->written == register_bit(ARM64_SCRATCH);
}

/*
 * The kernel's functions start with a call that keeps every register, and is a no-op once booted.
 */
static bool is_tracing_hook(struct image *image, const struct instruction *instruction)
{
    uint64_t offset;
    const struct symbol *callee = instruction->flow == FLOW_CALL && image_is_kernel(image)
                                      ? kernel_parts_symbol_at(image, instruction->target, &offset)
                                      : NULL;

    return callee && strcmp(callee->raw_name, "__fentry__") == 0;
}

static void make_padding(struct instruction *instruction)
{
    instruction->operation = OPERATION_PADDING;
    instruction->flow = FLOW_NEXT;
    instruction->target = 0;
    instruction->written = 0;
    instruction->memory = (struct memory_access){.address = register_sum_of(NO_REGISTER, 0)};
}

static bool decode_ranges(struct disassembler *disassembler, struct image *image,
                          const struct code_range *ranges, size_t range_count,
                          struct function *function)
{
    uint64_t budget = FUNCTION_BYTES_LIMIT;

    for (size_t i = 0; i < range_count; i++) {
        size_t size = 0;
        const uint8_t *bytes = image_code_at(image, ranges[i].start, &size);
        uint64_t wanted = ranges[i].end - ranges[i].start;
        struct cursor code = cursor_over(bytes, min_u64(size, min_u64(wanted, budget)));
        struct instruction instruction;

        budget -= code.size;
        if (!ARRAY_RESERVE(&function->instructions, function->instructions.count +
                                                        code.size / USUAL_INSTRUCTION_BYTES + 1)) {
            return false;
        }
        while (
            cursor_left(&code) &&
            disassembler_next(disassembler, &code, ranges[i].start + code.position, &instruction)) {
            instruction.memory.only_probes =
                function->architecture->probes_pointers && is_nil_check(&instruction);
            if (is_tracing_hook(image, &instruction)) {
                make_padding(&instruction);
            }
            if (!ARRAY_PUSH(&function->instructions, instruction)) {
                return false;
            }
        }
        function->hidden_targets |= code.position != wanted;
    }
    if (range_count > 1) {
        ARRAY_SORT(&function->instructions, compare_instructions);
    }
    return true;
}

static bool take_disassembler(struct code_cache *cache, const struct architecture *architecture,
                              struct disassembler *disassembler, struct error *error)
{
    for (size_t i = 0; i < cache->idle.count; i++) {
        if (cache->idle.items[i].architecture->elf_machine == architecture->elf_machine) {
            *disassembler = cache->idle.items[i];
            cache->idle.items[i] = cache->idle.items[--cache->idle.count];
            return true;
        }
    }
    return disassembler_open(disassembler, architecture, error);
}

/* Lets go of the lock meanwhile. The caller owns the function. */
static bool decode_function(struct code_cache *cache, struct image *image,
                            const struct code_range *ranges, size_t range_count,
                            struct function **function, struct error *error)
{
    const struct architecture *architecture = decode_architecture_at(image, ranges[0].start);
    struct disassembler disassembler = {0};
    const struct segments *segments;

    if (!find_segments(cache, image, &segments, error) ||
        !take_disassembler(cache, architecture, &disassembler, error)) {
        return false;
    }
    (void)pthread_mutex_unlock(&cache->lock);
    *function = malloc(sizeof(**function));
    if (*function) {
        **function = (struct function){
            .architecture = architecture,
            .entry = ranges[0].start,
            .fixed_address = segments->fixed_address,
        };
    }
    bool is_decoded = *function &&
                      decode_ranges(&disassembler, image, ranges, range_count, *function) &&
                      function_link(*function, segments);
    (void)pthread_mutex_lock(&cache->lock);

    if (!ARRAY_PUSH(&cache->idle, disassembler)) {
        disassembler_close(&disassembler);
        is_decoded = false;
    }
    if (!is_decoded) {
        function_free(TAKE(*function));
    }
    return is_decoded || failure_memory(error);
}

static bool find_function(struct code_cache *cache, struct image *image,
                          const struct code_range *ranges, size_t range_count,
                          const struct function **function, struct error *error)
{
    if (!range_count || !decode_architecture_at(image, ranges[0].start)) {
        return true;
    }
    const struct function_entry key = {image, ranges[0], range_count, NULL};
    struct function_entry *entry = row_set_find(&cache->functions, &key);

    if (!entry) {
        struct function *fresh;

        if (!decode_function(cache, image, ranges, range_count, &fresh, error)) {
            return false;
        }
        /* Another thread may have been quicker. */
        entry = row_set_upsert(&cache->functions, &key);
        if (entry && !entry->function) {
            entry->function = TAKE(fresh);
        }
        function_free(fresh);
        if (!entry) {
            return failure_memory(error);
        }
    }
    *function = entry->function->instructions.count ? entry->function : NULL;
    return true;
}

bool code_function_of(struct code_cache *cache, struct image *image,
                      const struct code_range *ranges, size_t range_count,
                      const struct function **function, struct error *error)
{
    *function = NULL;
    (void)pthread_mutex_lock(&cache->lock);
    bool done = find_function(cache, image, ranges, range_count, function, error);
    (void)pthread_mutex_unlock(&cache->lock);
    return done;
}

/* A label may lie in the middle of a function, whose other branches would then go unseen. */
static bool find_bounds(const struct segments *segments, const struct symbol *symbol,
                        uint64_t address, struct code_range *range)
{
    bool in_code = symbol && !symbol->is_data;

    if ((!in_code || symbol->is_label) && segments_function_at(segments, address, range)) {
        return true;
    }
    if (in_code) {
        *range = (struct code_range){symbol->start, symbol->end};
    }
    return in_code;
}

bool code_function_at(struct code_cache *cache, struct image *image, uint64_t address,
                      const struct function **function, struct error *error)
{
    const struct symbol *symbol = image_symbol_at(image, address);
    const struct segments *segments;
    struct code_range range;

    *function = NULL;
    (void)pthread_mutex_lock(&cache->lock);
    bool done = find_segments(cache, image, &segments, error);
    if (done && find_bounds(segments, symbol, address, &range)) {
        done = find_function(cache, image, &range, 1, function, error);
    }
    (void)pthread_mutex_unlock(&cache->lock);
    return done;
}

bool code_slot_target(struct code_cache *cache, struct image *image, uint64_t slot_address,
                      uint64_t *target)
{
    (void)pthread_mutex_lock(&cache->lock);
    const struct image_segments *entry =
        row_set_find(&cache->images, &(struct image_segments){image, NULL});
    bool found =
        entry && entry->segments && segments_slot_target(entry->segments, slot_address, target);
    (void)pthread_mutex_unlock(&cache->lock);
    return found;
}
