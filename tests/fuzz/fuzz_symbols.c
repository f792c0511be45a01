/*
 * Any bytes as an ELF file, a kallsyms and a JIT map. What comes out must be an ordered table.
 * An ELF file is also taken for a kernel, whose accesses are named from its BTF.
 */
#include <assert.h>

#include "collector/code/code.h"
#include "collector/symbols/elf_image.h"
#include "collector/symbols/symbol_cache.h"
#include "collector/types/description.h"
#include "target.h"

static void check(struct image *image)
{
    for (size_t i = 0; i < image->table.count; i++) {
        const struct symbol *symbol = &image->table.symbols[i];
        struct go_place place;
        int32_t frame_bytes;
        size_t size;

        assert(symbol->start < symbol->end && (i == 0 || symbol[-1].start < symbol->start));
        assert(image_symbol_at(image, symbol->start) == symbol);
        assert(image_symbol_name(image, symbol));
        (void)image_code_at(image, symbol->start, &size);
        assert(!go_table_place(&image->go, symbol->end - 1, &place) || *place.file);
        assert(!go_table_frame_bytes(&image->go, symbol->end - 1, &frame_bytes) ||
               frame_bytes >= 0);
    }
}

enum {
    NAMED_LIMIT = 64 /* symbols, and instructions in each */
};

static void check_place(const struct typed_place *place)
{
    CLEANUP(arena_release) struct arena arena = {0};
    struct type_description description;
    struct error error;
    const char *name;

    if (place->type && types_name_member(place, sizeof(uint64_t), &arena, &name, &error) &&
        description_of_record(place->type, &arena, &description)) {
        assert(name && *description.name);
        for (size_t i = 1; i < description.field_count; i++) {
            assert(description.fields[i - 1].offset <= description.fields[i].offset);
        }
    }
}

static void name_symbol(struct type_cache *types, struct image *image, const struct symbol *symbol)
{
    const struct function *function;
    struct typed_place place;
    struct error error;

    if (types_place_of_data(types, image, symbol->start, &place, &error)) {
        check_place(&place);
    }
    if (!code_function_at(type_cache_code(types), image, symbol->start, &function, &error)) {
        return;
    }
    for (size_t i = 0; function && i < min_u64(function->instructions.count, NAMED_LIMIT); i++) {
        if (types_place_of_instruction(types, image, function->instructions.items[i].address,
                                       &place, &error)) {
            check_place(&place);
        }
    }
}

static void name_as_kernel(struct image *image)
{
    const struct symbol_options options = {0};
    struct symbol_cache *symbols = NULL;
    struct type_cache *types = NULL;
    struct error error;

    if (image->btf_section.size && symbol_cache_new(&options, &symbols, &error) &&
        (image->kernel = kernel_parts_new(symbols, &(struct kernel_sources){0})) &&
        type_cache_new(&types, &error)) {
        for (size_t i = 0; i < min_u64(image->table.count, NAMED_LIMIT); i++) {
            name_symbol(types, image, &image->table.symbols[i]);
        }
    }
    type_cache_free(types);
    symbol_cache_free(symbols);
}

static void read_as_elf(const uint8_t *data, size_t size)
{
    CLEANUP(image_free_at) struct image *image = NULL;
    struct buffer contents = {0};
    struct elf_set files = {0};
    struct error error;

    (void)elf_version(EV_CURRENT);
    buffer_append(&contents, data, size);
    if (!elf_file_adopt(&contents, &files.runtime, &error) || !files.runtime) {
        return;
    }
    files.symbols = files.runtime->symtab ? files.runtime : NULL;
    if (!ARRAY_PUSH(&files.owned, files.runtime)) {
        elf_file_close(files.runtime);
    } else if (elf_image_build(&files, true, &image, &error)) {
        check(image);
        name_as_kernel(image);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(image_free_at) struct image *jit = NULL;
    struct kallsyms *list = NULL;
    struct error error;

    read_as_elf(data, size);
    if (symbol_list_parse_jit_map(cursor_over(data, size), EM_X86_64, &jit, &error)) {
        check(jit);
    }
    if (kallsyms_parse(cursor_over(data, size), EM_X86_64, &list, &error)) {
        check(list->core);
        for (size_t i = 0; i < list->modules.count; i++) {
            check(list->modules.items[i].image);
        }
        kallsyms_free(list);
    }
    return 0;
}
