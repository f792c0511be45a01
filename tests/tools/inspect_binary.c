/*
 * inspect_binary VIEW BINARY prints tab-separated rows of what the collector makes of a binary:
 *
 *   instructions   each one's size, the registers it writes, and its memory operand
 *   names          the type and field of each memory operand
 *   stalls         for a timer sample at each instruction, the recipe or the obstacle, and
 *                  the accesses that it implies
 *   variables      the leaves of each static variable
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "collector/code/code.h"
#include "collector/stalls/stall.h"
#include "collector/symbols/symbol_cache.h"
#include "collector/types/types.h"

struct subject {
    struct type_cache *types;
    struct image *image;
    const struct symbol *symbol;
    struct arena arena;
};

typedef bool instruction_printer(struct subject *subject, const struct instruction *instruction,
                                 struct error *error);

static void print_place(struct subject *subject, uint64_t address)
{
    printf("%" PRIx64 "\t%s\t", address, image_symbol_name(subject->image, subject->symbol));
}

static bool print_instruction(struct subject *subject, const struct instruction *instruction,
                              struct error *error)
{
    const struct memory_access *memory = &instruction->memory;
    const struct register_sum *sum = &memory->address;

    (void)error;
    print_place(subject, instruction->address);
    printf("%u\t%" PRIu32 "\t%u\t%u\t%s%s\t%u\t%u\t%" PRIu64 "\t%" PRId64 "\t%" PRId64 "\n",
           instruction->size, instruction->written, memory->addressing, memory->width_bytes,
           memory->reads ? "r" : "", memory->writes ? "w" : "", sum->base, sum->index,
           sum->index == NO_REGISTER ? 0 : sum->scale, (int64_t)sum->displacement,
           (int64_t)memory->step);
    return true;
}

static bool print_name(struct subject *subject, const struct instruction *instruction,
                       struct error *error)
{
    uint64_t address = instruction->address;
    struct memory_operand operand;
    struct typed_place place;
    const char *field;

    if (!instruction->memory.addressing) {
        return true;
    }
    if (!types_operand_at(subject->types, subject->image, address, &operand, error) ||
        !types_place_of_instruction(subject->types, subject->image, address, &place, error) ||
        !types_name_member(&place, operand.width_bytes, &subject->arena, &field, error)) {
        return false;
    }
    print_place(subject, address);
    printf("%" PRIu32 "\t%d\t%s\t%" PRIu64 "\t%s\n", operand.width_bytes, (int)place.naming,
           place.type ? data_type_name(place.type) : "", place.offset, field);
    return true;
}

/* Register N holds N << 12, under an upper half that shows a missing extension; the bias is 2^48.
 */
static bool print_stall(struct subject *subject, const struct instruction *instruction,
                        struct error *error)
{
    struct stall_recipe recipe;
    uint64_t registers[64];
    uint64_t address = 0;

    for (uint64_t i = 0; i < LENGTH_OF(registers); i++) {
        registers[i] = UINT64_C(1) << 32 | i << 12;
    }
    if (!stall_recipe_at(type_cache_code(subject->types), subject->image, instruction->address,
                         &subject->arena, &recipe, error)) {
        return false;
    }
    const struct expression_inputs inputs = {
        .load_bias = UINT64_C(1) << 48, .register_mask = UINT64_MAX, .registers = registers};
    enum stall_obstacle obstacle = stall_address(&recipe, &inputs, &address);
    print_place(subject, instruction->address);
    printf("%s\t%" PRId64 "\t%" PRIx64 "\t%" PRIu16 "\t%s%s\t", stall_obstacle_text(obstacle),
           recipe.stalled.code_distance, address, recipe.stalled.width_bytes,
           recipe.stalled.reads ? "r" : "", recipe.stalled.writes ? "w" : "");
    for (size_t i = 0; i < recipe.implied_count; i++) {
        if (stall_implied_address(&recipe, &recipe.implied[i], &inputs, &address)) {
            printf("%c%" PRIx64 " ", recipe.implied[i].writes ? 'w' : 'r', address);
        }
    }
    printf(".\n");
    return true;
}

static bool print_function(struct subject *subject, instruction_printer *print, struct error *error)
{
    const struct function *function;

    if (!code_function_at(type_cache_code(subject->types), subject->image, subject->symbol->start,
                          &function, error)) {
        return false;
    }
    for (size_t i = 0; function && i < function->instructions.count; i++) {
        if (!print(subject, &function->instructions.items[i], error)) {
            return false;
        }
    }
    return true;
}

static bool print_variable(struct subject *subject, struct error *error)
{
    enum {
        SHOWN_BYTES = 256
    };
    AUTO_ARRAY field_list fields = {0};
    uint64_t address = subject->symbol->start;
    struct typed_place place;
    const char *file;
    uint32_t line;

    if (!types_place_of_data(subject->types, subject->image, address, &place, error) ||
        !types_declaration_of_data(subject->types, subject->image, address, &file, &line, error) ||
        (place.type &&
         !types_fields_in(place.type, 0, SHOWN_BYTES, &subject->arena, &fields, error))) {
        return false;
    }
    for (size_t i = 0; i < fields.count; i++) {
        const struct type_field *field = &fields.items[i];

        print_place(subject, address);
        printf("%s\t%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu32 "\t%" PRIu32 "\t%s\t%s\t%s\t%" PRIu32
               "\n",
               data_type_name(place.type), field->path, field->offset, field->bytes,
               field->bit_offset, field->bits, field->type_name, field->parent,
               *field->file ? field->file : file, *field->file ? field->line : line);
    }
    return true;
}

static bool print_view(struct subject *subject, const char *view, struct error *error)
{
    instruction_printer *print = !strcmp(view, "instructions") ? print_instruction
                                 : !strcmp(view, "names")      ? print_name
                                 : !strcmp(view, "stalls")     ? print_stall
                                                               : NULL;
    size_t count;
    const struct symbol *symbols = image_symbols_in(subject->image, 0, UINT64_MAX, &count);

    if (!print && strcmp(view, "variables") != 0) {
        return failure(error, "no view is called %s", view);
    }
    for (size_t i = 0; i < count; i++) {
        subject->symbol = &symbols[i];
        if (symbols[i].is_data ? !print && !print_variable(subject, error)
                               : print && !print_function(subject, print, error)) {
            return false;
        }
        arena_release(&subject->arena);
    }
    return true;
}

static bool open_image(struct symbol_cache *symbols, const char *path, struct image **image,
                       struct error *error)
{
    struct mapped_object object = {.kind = OBJECT_FILE, .path = path, .name = path};
    struct wanted_binary wanted = {.object = &object, .os_release = ""};
    struct cached_symbols found;

    if (!symbol_cache_find_binary(symbols, &wanted, &found, error)) {
        return false;
    }
    *image = found.image;
    return found.image || failure(error, "%s: %s", path, found.problem);
}

int main(int argc, char **argv)
{
    const char *root = "/";
    const struct symbol_options options = {.symfs = {.items = &root, .count = 1}};
    struct symbol_cache *symbols = NULL;
    struct subject subject = {0};
    struct error error;

    bool done = (argc == 3 || failure(&error, "usage: inspect_binary VIEW BINARY")) &&
                symbol_cache_new(&options, &symbols, &error) &&
                open_image(symbols, argv[2], &subject.image, &error) &&
                type_cache_new(&subject.types, &error) && print_view(&subject, argv[1], &error);
    if (!done) {
        (void)fprintf(stderr, "%s\n", error.message);
    }
    arena_release(&subject.arena);
    type_cache_free(subject.types);
    symbol_cache_free(symbols);
    return done ? 0 : 1;
}
