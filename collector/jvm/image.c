#include "collector/jvm/image.h"
#include "common/language/language.h"
#include "common/language/library.h"

static bool add_code(struct image *image, const struct jvm_code *code, size_t count,
                     const struct image *listed, struct error *error)
{
    AUTO_ARRAY symbol_candidates candidates = {0};
    bool added = true;

    for (size_t i = 0; added && i < count; i++) {
        struct symbol symbol = {
            .start = code[i].start, .end = code[i].start + code[i].size, .raw_name = code[i].name};
        struct code_section section = {code[i].start, cursor_over(code[i].bytes, code[i].size)};

        added = ARRAY_PUSH(&candidates,
                           (struct symbol_candidate){.symbol = symbol, .limit = UINT64_MAX}) &&
                (!code[i].bytes || ARRAY_PUSH(&image->code, section));
    }
    for (size_t i = 0; added && listed && i < listed->table.count; i++) {
        const struct symbol *symbol = &listed->table.symbols[i];

        added = jvm_code_in(code, count, symbol->start, symbol->end) ||
                ARRAY_PUSH(&candidates,
                           (struct symbol_candidate){.symbol = *symbol, .limit = UINT64_MAX});
    }
    if (!added) {
        return failure_memory(error);
    }
    if (!symbol_candidates_settle(&candidates, ALIAS_LAST_LISTED, error) ||
        !symbol_table_finish(&image->table, &candidates, error)) {
        return false;
    }
    /* The compilations of one method are one function. */
    for (size_t i = 0; i < image->table.count; i++) {
        image->table.symbols[i].ordinal = 0;
    }
    return true;
}

bool jvm_image_of_code(const struct jvm_code *code, uint16_t elf_machine, struct image **image,
                       struct error *error)
{
    CLEANUP(image_free_at) struct image *built = image_new(elf_machine);

    if (!built) {
        return failure_memory(error);
    }
    if (!add_code(built, code, 1, NULL, error)) {
        return false;
    }
    *image = TAKE(built);
    return true;
}

bool jvm_image_read(struct cursor compressed_snapshot, const struct image *listed,
                    uint16_t elf_machine, struct image **image, struct error *error)
{
    CLEANUP(image_free_at) struct image *built = image_new(elf_machine);

    if (!built) {
        return failure_memory(error);
    }
    if (!jvm_snapshot_read(compressed_snapshot, &built->jvm, error) ||
        !add_code(built, built->jvm.code.items, built->jvm.code.count, listed, error)) {
        return false;
    }
    *image = TAKE(built);
    return true;
}

bool jvm_image_is_library_name(const char *name)
{
    return library_role_in(LANGUAGE_JAVA, LIBRARY_TYPE, name) != LIBRARY_NONE;
}

static const struct jvm_code *code_around(const struct image *image, uint64_t address)
{
    return jvm_code_in(image->jvm.code.items, image->jvm.code.count, address, address + 1);
}

bool jvm_image_is_own_code(const struct image *image, uint64_t address)
{
    const struct jvm_code *code = code_around(image, address);

    return code && code->bytes && !jvm_image_is_library_name(code->name);
}

uint32_t jvm_image_frame_bytes(const struct image *image, uint64_t address)
{
    const struct jvm_code *code = code_around(image, address);
    bool has_frame = code && address - code->start >= code->prologue_bytes;

    return has_frame ? code->frame_words * (uint32_t)sizeof(uint64_t) : 0;
}
