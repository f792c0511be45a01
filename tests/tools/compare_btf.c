/*
 * compare_btf VMLINUX BOOT_IMAGE KALLSYMS names every memory operand in a kernel's text twice: from
 * the DWARF of VMLINUX, and from the BTF and code of BOOT_IMAGE with the symbols of KALLSYMS.
 * It prints a tab-separated row for each operand that either names:
 *
 *   address, function, DWARF's enum naming, how the two relate, and each one's type and offset
 */
#include <inttypes.h>
#include <stdio.h>

#include "collector/code/code.h"
#include "collector/symbols/symbol_cache.h"
#include "collector/types/types.h"

struct comparison {
    struct type_cache *types;
    struct image *dwarf;
    struct image *btf;
};

/* A holder only says where the pointer was kept. */
static bool find_place(struct type_cache *types, struct image *image, uint64_t address,
                       struct typed_place *place, struct error *error)
{
    if (!types_place_of_instruction(types, image, address, place, error)) {
        return false;
    }
    if (place->type && data_type_held(place->type)) {
        place->type = data_type_held(place->type);
    }
    return true;
}

static const char *relation_of(const struct typed_place *dwarf, const struct typed_place *btf)
{
    if (!dwarf->type || !btf->type) {
        return dwarf->type ? "dwarf only" : "btf only";
    }
    bool in_dwarfs = typed_place_encloses(dwarf, btf);
    bool in_btfs = typed_place_encloses(btf, dwarf);

    if (in_dwarfs && in_btfs) {
        return "same";
    }
    return in_dwarfs || in_btfs ? "nested" : "different";
}

static void print_place(const struct typed_place *place)
{
    printf("\t%s\t%" PRIu64, place->type ? data_type_name(place->type) : "", place->offset);
}

static bool compare_function(const struct comparison *both, const struct symbol *symbol,
                             struct error *error)
{
    const struct function *function;
    struct typed_place dwarf;
    struct typed_place btf;

    if (!code_function_at(type_cache_code(both->types), both->dwarf, symbol->start, &function,
                          error)) {
        return false;
    }
    for (size_t i = 0; function && i < function->instructions.count; i++) {
        uint64_t address = function->instructions.items[i].address;

        if (!function->instructions.items[i].memory.addressing) {
            continue;
        }
        if (!find_place(both->types, both->dwarf, address, &dwarf, error) ||
            !find_place(both->types, both->btf, address, &btf, error)) {
            return false;
        }
        if (dwarf.type || btf.type) {
            printf("%" PRIx64 "\t%s\t%d\t%s", address, symbol->raw_name, (int)dwarf.naming,
                   relation_of(&dwarf, &btf));
            print_place(&dwarf);
            print_place(&btf);
            printf("\n");
        }
    }
    return true;
}

static bool compare_text(const struct comparison *both, struct error *error)
{
    GElf_Shdr text;
    size_t count;

    if (!elf_file_section(elf_set_main_file(&both->dwarf->files), ".text", &text) ||
        both->btf->anchors.stext != text.sh_addr) {
        return failure(error, "the symbol list does not start where the vmlinux does");
    }
    const struct symbol *symbols =
        image_symbols_in(both->dwarf, text.sh_addr, text.sh_addr + text.sh_size, &count);
    for (size_t i = 0; i < count; i++) {
        if (!symbols[i].is_data && !compare_function(both, &symbols[i], error)) {
            return false;
        }
    }
    return true;
}

static bool open_with_dwarf(struct symbol_cache *cache, struct image **image, struct error *error)
{
    const struct mapped_object object = {.kind = OBJECT_KERNEL, .path = "", .name = ""};
    const struct kernel_sources sources = {0};
    const struct wanted_binary wanted = {.object = &object, .os_release = "", .kernel = &sources};
    struct cached_symbols found;

    if (!symbol_cache_find_binary(cache, &wanted, &found, error)) {
        return false;
    }
    *image = found.image;
    return (*image && image_has_dwarf(*image)) || failure(error, "VMLINUX has no DWARF");
}

static bool open_with_btf(struct symbol_cache *cache, const char *kallsyms, struct comparison *both,
                          struct error *error)
{
    const struct kernel_sources sources = {
        .build_id = elf_set_main_file(&both->dwarf->files)->build_id, .os_release = ""};
    struct cached_symbols found;

    return symbol_cache_read(cache, SYMBOLS_KALLSYMS, kallsyms, image_elf_machine(both->dwarf),
                             &found, error) &&
           (found.kallsyms || failure(error, "%s: %s", kallsyms, found.problem)) &&
           symbol_cache_complete_listed(cache, found.kallsyms->core, &sources, &both->btf, error) &&
           (kernel_parts_btf(both->btf) ||
            failure(error, "BOOT_IMAGE has no BTF, or is of another build"));
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        (void)fputs("usage: compare_btf VMLINUX BOOT_IMAGE KALLSYMS\n", stderr);
        return 2;
    }
    const struct symbol_options options[] = {{.vmlinux = argv[1]}, {.vmlinux = argv[2]}};
    struct symbol_cache *caches[2] = {0};
    struct comparison both = {0};
    struct error error;

    bool done = symbol_cache_new(&options[0], &caches[0], &error) &&
                symbol_cache_new(&options[1], &caches[1], &error) &&
                open_with_dwarf(caches[0], &both.dwarf, &error) &&
                open_with_btf(caches[1], argv[3], &both, &error) &&
                type_cache_new(&both.types, &error) && compare_text(&both, &error);
    if (!done) {
        (void)fprintf(stderr, "%s\n", error.message);
    }
    type_cache_free(both.types);
    symbol_cache_free(caches[0]);
    symbol_cache_free(caches[1]);
    return done ? 0 : 1;
}
