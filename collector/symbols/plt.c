#include "collector/symbols/plt.h"

#include <inttypes.h>

struct relocation {
    uint64_t target;
    uint64_t addend;
    const char *name; /* NULL if it refers to no symbol */
};

typedef ARRAY_OF(struct relocation) relocations;

/* Running out of memory is sticky. */
struct plt_reader {
    const struct elf_file *file;
    uint64_t bias;
    struct arena *names;
    const symbol_candidates *known;
    symbol_candidates stubs;
    bool failed;
};

struct plt_shape {
    uint64_t header_bytes;
    uint64_t slot_bytes;
};

static bool is_x86(const struct elf_file *file)
{
    return file->header.e_machine == EM_X86_64 || file->header.e_machine == EM_386;
}

static struct plt_shape shape_of(const struct elf_file *file, const GElf_Shdr *section)
{
    uint64_t entry_bytes = section->sh_entsize;

    switch (file->header.e_machine) {
    case EM_386:
    case EM_X86_64:
        if (entry_bytes != 8 && entry_bytes != 16) {
            entry_bytes = section->sh_addralign == 8 ? 8 : 16;
        }
        return (struct plt_shape){entry_bytes, entry_bytes};
    case EM_ARM:
        return (struct plt_shape){20, 12};
    case EM_AARCH64:
    case EM_RISCV:
        return (struct plt_shape){32, 16};
    default:
        return (struct plt_shape){entry_bytes, entry_bytes};
    }
}

static const char *symbol_name(const struct elf_file *file, Elf_Scn *table, uint64_t index)
{
    GElf_Shdr header;
    GElf_Sym entry;

    if (index == 0 || index >= SYMBOL_TABLE_LIMIT || !gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)index, &entry)) {
        return NULL;
    }
    const char *name = elf_strptr(file->elf, header.sh_link, entry.st_name);
    return name && name[0] ? name : NULL;
}

static bool get_relocation(Elf_Data *entries, const GElf_Shdr *header, int index, GElf_Rela *entry)
{
    GElf_Rel plain;

    if (header->sh_type == SHT_RELA) {
        return gelf_getrela(entries, index, entry) != NULL;
    }
    if (!gelf_getrel(entries, index, &plain)) {
        return false;
    }
    *entry = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    return true;
}

static void read_relocations(struct plt_reader *reader, const char *section_name, relocations *list)
{
    GElf_Shdr header;
    GElf_Rela entry;
    Elf_Data *entries = elf_getdata(elf_file_section(reader->file, section_name, &header), NULL);

    for (uint32_t i = 0; entries && i < SYMBOL_TABLE_LIMIT && !reader->failed; i++) {
        if (!get_relocation(entries, &header, (int)i, &entry)) {
            break;
        }
        /* Most of .rela.dyn is of this kind, and no stub jumps through one. */
        if (is_x86(reader->file) && GELF_R_TYPE(entry.r_info) == R_X86_64_RELATIVE) {
            continue;
        }
        Elf_Scn *table = elf_getscn(reader->file->elf, header.sh_link);
        struct relocation relocation = {
            .target = entry.r_offset,
            .addend = (uint64_t)entry.r_addend,
            .name = symbol_name(reader->file, table, GELF_R_SYM(entry.r_info)),
        };
        reader->failed = !ARRAY_PUSH(list, relocation);
    }
}

static int compare_targets(const void *a, const void *b)
{
    return compare_u64(((const struct relocation *)a)->target,
                       ((const struct relocation *)b)->target);
}

static void add_stub(struct plt_reader *reader, uint64_t address, uint64_t size, const char *name)
{
    uint64_t start = address + reader->bias;
    struct symbol_candidate stub = {
        .symbol = {.start = start, .end = add_saturating(start, size), .raw_name = name},
        .limit = UINT64_MAX,
    };

    reader->failed = reader->failed || !name || !ARRAY_PUSH(&reader->stubs, stub);
}

static void add_slot(struct plt_reader *reader, const GElf_Shdr *section, uint64_t offset,
                     uint64_t size, const struct relocation *relocation)
{
    const char *callee = relocation ? relocation->name : NULL;

    /* An ifunc's relocation has no symbol, only the address of its resolver. */
    if (relocation && !callee && relocation->addend != 0) {
        const struct symbol *resolver =
            symbol_candidates_find(reader->known, relocation->addend + reader->bias);

        callee = resolver ? resolver->raw_name : NULL;
    }
    const char *name = callee ? arena_printf(reader->names, "%s@plt", callee)
                              : arena_printf(reader->names, "offset_%#" PRIx64 "@plt",
                                             section->sh_offset + offset);
    add_stub(reader, section->sh_addr + offset, size, name);
}

/* Slot i belongs to relocation i. */
static void add_lazy_stubs(struct plt_reader *reader)
{
    AUTO_ARRAY relocations list = {0};
    const struct elf_file *file = reader->file;
    GElf_Shdr slots;
    GElf_Shdr second;

    if (!elf_file_section(file, ".plt", &slots) || !(slots.sh_flags & SHF_EXECINSTR)) {
        return;
    }
    read_relocations(reader, ".rela.plt", &list);
    read_relocations(reader, ".rel.plt", &list);
    if (is_x86(file)) {
        ARRAY_SORT(&list, compare_targets);
    }
    struct plt_shape shape = shape_of(file, &slots);
    uint64_t offset = shape.header_bytes;
    if (is_x86(file) && elf_file_section(file, ".plt.sec", &second)) {
        /* With indirect branch tracking, calls go to a second table. */
        add_stub(reader, slots.sh_addr, slots.sh_size, ".plt");
        slots = second;
        shape = shape_of(file, &slots);
        offset = 0;
    } else if (list.count * shape.slot_bytes == slots.sh_size) {
        offset = 0;
    } else if (offset > 0) {
        add_stub(reader, slots.sh_addr, min_u64(offset, slots.sh_size), ".plt");
    }
    for (size_t i = 0; i < list.count && shape.slot_bytes > 0 && offset < slots.sh_size; i++) {
        add_slot(reader, &slots, offset, shape.slot_bytes, &list.items[i]);
        offset = add_saturating(offset, shape.slot_bytes);
    }
}

/* Decodes "[endbr64] [bnd] jmp *DISPLACEMENT(%rip)". 0 if the slot is something else. */
static uint64_t jump_target(struct cursor slot, uint64_t address)
{
    static const uint32_t endbr64 = 0xfa1e0ff3;
    static const uint8_t bnd = 0xf2;
    static const uint16_t indirect_jump = 0x25ff;
    struct cursor ahead = slot;

    if (cursor_u32(&ahead) == endbr64) {
        slot = ahead;
    }
    ahead = slot;
    if (cursor_u8(&ahead) == bnd) {
        slot = ahead;
    }
    bool jumps = cursor_u16(&slot) == indirect_jump;
    int64_t displacement = (int32_t)cursor_u32(&slot);
    return jumps && !slot.overrun ? address + slot.position + (uint64_t)displacement : 0;
}

/* Functions whose address is also taken are called through .plt.got, in no particular order. */
static void add_got_stubs(struct plt_reader *reader)
{
    AUTO_ARRAY relocations list = {0};
    const struct elf_file *file = reader->file;
    GElf_Shdr section;

    if (file->header.e_machine != EM_X86_64 || !elf_file_section(file, ".plt.got", &section)) {
        return;
    }
    read_relocations(reader, ".rela.dyn", &list);
    ARRAY_SORT(&list, compare_targets);

    uint64_t slot_bytes = shape_of(file, &section).slot_bytes;
    struct cursor slots = elf_file_bytes(file, &section);
    while (cursor_left(&slots) >= slot_bytes && list.count > 0) {
        uint64_t offset = slots.position;
        struct relocation key = {
            .target = jump_target(cursor_slice(&slots, slot_bytes), section.sh_addr + offset)};

        add_slot(reader, &section, offset, slot_bytes,
                 bsearch(&key, list.items, list.count, sizeof(key), compare_targets));
    }
}

bool plt_add_symbols(const struct elf_file *file, uint64_t bias, struct arena *names,
                     symbol_candidates *candidates, struct error *error)
{
    struct plt_reader reader = {.file = file, .bias = bias, .names = names, .known = candidates};

    add_lazy_stubs(&reader);
    add_got_stubs(&reader);
    for (size_t i = 0; i < reader.stubs.count && !reader.failed; i++) {
        reader.failed = !ARRAY_PUSH(candidates, reader.stubs.items[i]);
    }
    free(reader.stubs.items);
    return reader.failed ? failure_memory(error)
                         : symbol_candidates_settle(candidates, ALIAS_LAST_LISTED, error);
}
