#include "collector/symbols/module_layout.h"

#include <endian.h>

#include "common/util/cursor.h"
#include "common/util/text.h"

enum {
    ARM64_BRANCH_MASK = (1 << 26) - 1,
    ARM64_INSTRUCTION_BYTES = 4,
    /* An x86 operand counts from the end of its instruction, so its addend is a little low. */
    IMPORT_MARGIN_BYTES = 8,
};

enum relocation_form {
    FORM_UNKNOWN,
    FORM_ADDRESS_64,
    FORM_ADDRESS_32,
    FORM_DISTANCE_32,
    FORM_ARM64_BRANCH,
};

/* The section that is being linked. */
struct linked_section {
    uint16_t elf_machine;
    uint64_t start;
    uint8_t *bytes;
    size_t size;
};

/* Puts the section at `*next`, if it ends below `limit`. */
static uint64_t place(const GElf_Shdr *header, uint64_t *next, uint64_t limit)
{
    uint64_t alignment = max_u64(header->sh_addralign, 1);
    uint64_t start = add_saturating(*next, (alignment - *next % alignment) % alignment);

    *next = add_saturating(start, header->sh_size);
    return *next <= limit ? start : MODULE_NOT_LOADED;
}

/*
 * The kernel packs the code sections of a module in order, leaving out those for initialization.
 * It sizes a PLT itself, so we cannot place what follows one; nor data, whose place has changed
 * from version to version.
 */
bool module_layout_read(Elf *elf, struct module_layout *layout)
{
    uint64_t next_code = 0;
    uint64_t next_made_up = MODULE_MADE_UP_START;
    bool follows_plt = false;
    size_t names = 0;
    GElf_Shdr header;

    (void)elf_getshdrstrndx(elf, &names);
    for (size_t index = 0; gelf_getshdr(elf_getscn(elf, index), &header); index++) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        bool is_code = name && header.sh_flags & SHF_EXECINSTR;
        uint64_t start = MODULE_NOT_LOADED;

        follows_plt |=
            is_code && (strcmp(name, ".plt") == 0 || strcmp(name, ".text.ftrace_trampoline") == 0);
        if (header.sh_flags & SHF_ALLOC) {
            start = is_code && !follows_plt && !text_starts_with(name, ".init")
                        ? place(&header, &next_code, MODULE_MADE_UP_START)
                        : place(&header, &next_made_up, MODULE_IMPORTS_START);
        }
        if (!ARRAY_PUSH(&layout->starts, start)) {
            return false;
        }
    }
    return true;
}

void module_layout_release(struct module_layout *layout)
{
    free(layout->starts.items);
    *layout = (struct module_layout){0};
}

static enum relocation_form form_of(uint16_t elf_machine, uint64_t type)
{
    static const struct {
        uint16_t elf_machine;
        uint16_t type;
        enum relocation_form form;
    } forms[] = {
        {EM_X86_64, R_X86_64_64, FORM_ADDRESS_64},
        {EM_X86_64, R_X86_64_32, FORM_ADDRESS_32},
        {EM_X86_64, R_X86_64_32S, FORM_ADDRESS_32},
        {EM_X86_64, R_X86_64_PC32, FORM_DISTANCE_32},
        {EM_X86_64, R_X86_64_PLT32, FORM_DISTANCE_32},
        {EM_AARCH64, R_AARCH64_ABS64, FORM_ADDRESS_64},
        {EM_AARCH64, R_AARCH64_ABS32, FORM_ADDRESS_32},
        {EM_AARCH64, R_AARCH64_CALL26, FORM_ARM64_BRANCH},
        {EM_AARCH64, R_AARCH64_JUMP26, FORM_ARM64_BRANCH},
    };

    for (size_t i = 0; i < LENGTH_OF(forms); i++) {
        if (forms[i].elf_machine == elf_machine && forms[i].type == type) {
            return forms[i].form;
        }
    }
    return FORM_UNKNOWN;
}

static bool find_target(const struct module_layout *layout, Elf_Data *symbols,
                        const GElf_Rela *relocation, uint64_t *target)
{
    uint64_t index = GELF_R_SYM(relocation->r_info);
    uint64_t addend = (uint64_t)relocation->r_addend;
    GElf_Sym symbol;

    if (index > INT32_MAX || !gelf_getsym(symbols, (int)index, &symbol)) {
        return false;
    }
    if (symbol.st_shndx == SHN_UNDEF) {
        *target = module_layout_import_address(index) + addend;
        /* Further into it, the address would be that of another import. */
        return index < MODULE_IMPORT_LIMIT && addend + IMPORT_MARGIN_BYTES < MODULE_IMPORT_BYTES;
    }
    if (symbol.st_shndx >= min_u64(layout->starts.count, SHN_LORESERVE)) {
        return false;
    }
    /* DWARF's sections refer to each other by offset. */
    uint64_t start = layout->starts.items[symbol.st_shndx];
    *target = (start == MODULE_NOT_LOADED ? 0 : start) + symbol.st_value + addend;
    return true;
}

static void apply(const struct linked_section *section, const GElf_Rela *relocation,
                  uint64_t target)
{
    enum relocation_form form = form_of(section->elf_machine, GELF_R_TYPE(relocation->r_info));
    uint64_t distance = target - (section->start + relocation->r_offset);
    struct cursor field = cursor_over(section->bytes, section->size);

    cursor_seek(&field, relocation->r_offset);
    uint64_t value = form == FORM_ADDRESS_64 ? cursor_u64(&field) : cursor_u32(&field);
    if (form == FORM_UNKNOWN || field.overrun) {
        return;
    }
    if (form == FORM_ARM64_BRANCH) {
        value &= ~(uint64_t)ARM64_BRANCH_MASK;
        value |= distance / ARM64_INSTRUCTION_BYTES & ARM64_BRANCH_MASK;
    } else {
        value = form == FORM_DISTANCE_32 ? distance : target;
    }
    value = htole64(value);
    memcpy(section->bytes + relocation->r_offset, &value, field.position - relocation->r_offset);
}

void module_layout_relocate(const struct module_layout *layout, Elf *elf, size_t section_index,
                            uint8_t *bytes, size_t size)
{
    GElf_Ehdr file;
    GElf_Shdr header;
    GElf_Rela relocation;
    uint64_t target;

    if (section_index >= layout->starts.count || !gelf_getehdr(elf, &file)) {
        return;
    }
    struct linked_section section = {file.e_machine, layout->starts.items[section_index], bytes,
                                     size};
    for (Elf_Scn *table = NULL; (table = elf_nextscn(elf, table));) {
        if (!gelf_getshdr(table, &header) || header.sh_type != SHT_RELA ||
            header.sh_info != section_index) {
            continue;
        }
        Elf_Data *relocations = elf_getdata(table, NULL);
        Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
        for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
            if (find_target(layout, symbols, &relocation, &target)) {
                apply(&section, &relocation, target);
            }
        }
    }
}
