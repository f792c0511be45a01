/* Any bytes as an ELF file, a kallsyms and a JIT map. What comes out must be an ordered table. */
#include <assert.h>

#include "collector/symbols/elf_image.h"
#include "collector/symbols/symbol_lists.h"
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
