#include "collector/code/segments.h"

#include <dwarf.h>
#include <gelf.h>

static struct cursor slice_of(struct cursor file, uint64_t offset, uint64_t size)
{
    cursor_seek(&file, offset);
    return file.overrun ? cursor_over(NULL, 0) : cursor_slice(&file, size);
}

static bool read_program_headers(struct segments *segments, Elf *elf, struct cursor file)
{
    GElf_Phdr header;

    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        struct loaded_segment segment = {header.p_vaddr,
                                         slice_of(file, header.p_offset, header.p_filesz)};

        if (header.p_type == PT_GNU_EH_FRAME) {
            segments->unwind_index = header.p_vaddr;
        } else if (header.p_type == PT_LOAD && !ARRAY_PUSH(&segments->loaded, segment)) {
            return false;
        }
    }
    return true;
}

static Elf_Scn *section_named(Elf *elf, const char *wanted, GElf_Shdr *header)
{
    size_t names;

    if (elf_getshdrstrndx(elf, &names) != 0) {
        return NULL;
    }
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        const char *name =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;

        if (name && !strcmp(name, wanted)) {
            return section;
        }
    }
    return NULL;
}

/* False if it is not an address within this binary. */
static bool relocation_target(const GElf_Rela *relocation, Elf_Data *symbols, uint64_t *target)
{
    uint64_t type = GELF_R_TYPE(relocation->r_info);
    GElf_Sym symbol;

    *target = (uint64_t)relocation->r_addend;
    if (type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE) {
        return true;
    }
    if ((type != R_X86_64_GLOB_DAT && type != R_AARCH64_GLOB_DAT) ||
        !gelf_getsym(symbols, (int)GELF_R_SYM(relocation->r_info), &symbol)) {
        return false;
    }
    *target += symbol.st_value;
    return symbol.st_shndx != SHN_UNDEF;
}

static int compare_slots(const void *a, const void *b)
{
    return compare_u64(((const struct relocated_slot *)a)->address,
                       ((const struct relocated_slot *)b)->address);
}

static bool read_slots(struct segments *segments, Elf *elf)
{
    GElf_Shdr table;
    GElf_Shdr header;
    GElf_Rela relocation;
    Elf_Scn *section = section_named(elf, ".rela.dyn", &header);

    if (!section || !section_named(elf, ".got", &table)) {
        return true;
    }
    Elf_Data *relocations = elf_getdata(section, NULL);
    Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        struct relocated_slot slot = {.address = relocation.r_offset};

        if (slot.address - table.sh_addr < table.sh_size &&
            relocation_target(&relocation, symbols, &slot.target) &&
            !ARRAY_PUSH(&segments->slots, slot)) {
            return false;
        }
    }
    ARRAY_SORT(&segments->slots, compare_slots);
    return true;
}

bool segments_read(struct segments *segments, const uint8_t *file, size_t size, struct error *error)
{
    GElf_Ehdr header;
    bool done = true;
    /* libelf only reads the bytes. The symbol cache has called elf_version. */
    Elf *elf = file ? elf_memory((char *)file, size) : NULL;

    if (elf && gelf_getclass(elf) == ELFCLASS64 && gelf_getehdr(elf, &header)) {
        segments->fixed_address = header.e_type == ET_EXEC;
        done = read_program_headers(segments, elf, cursor_over(file, size)) &&
               read_slots(segments, elf);
    }
    (void)elf_end(elf);
    if (!done) {
        segments_release(segments);
        return failure_memory(error);
    }
    return true;
}

void segments_release(struct segments *segments)
{
    free(segments->loaded.items);
    free(segments->slots.items);
    *segments = (struct segments){0};
}

struct cursor segments_bytes_at(const struct segments *segments, uint64_t address)
{
    for (size_t i = 0; i < segments->loaded.count; i++) {
        const struct loaded_segment *segment = &segments->loaded.items[i];
        uint64_t offset = address - segment->address;

        if (offset < segment->bytes.size) {
            return slice_of(segment->bytes, offset, segment->bytes.size - offset);
        }
    }
    return cursor_over(NULL, 0);
}

static uint64_t read_relative(struct cursor *cursor, uint64_t base)
{
    return base + (uint64_t)(int64_t)(int32_t)cursor_u32(cursor);
}

/* Its range starts a byte before its code, which may be in the middle of an instruction. */
static bool is_signal_frame(const struct segments *segments, uint64_t common_entry)
{
    struct cursor entry = segments_bytes_at(segments, common_entry);
    size_t length;

    cursor_skip(&entry, 9); /* its length, id and version */
    const char *augmentation = cursor_until(&entry, '\0', &length);
    return memchr(augmentation, 'S', length) != NULL;
}

/* Reads a frame description in the one encoding that compilers use for these machines. */
static bool read_frame_range(const struct segments *segments, uint64_t address, uint64_t start,
                             struct code_range *range)
{
    struct cursor frame = segments_bytes_at(segments, address);

    cursor_skip(&frame, 4); /* its length */
    uint64_t common_entry = address + 4 - cursor_u32(&frame);
    range->start = read_relative(&frame, address + 8);
    range->end = add_saturating(range->start, cursor_u32(&frame));
    return !frame.overrun && range->start == start && !is_signal_frame(segments, common_entry);
}

bool segments_function_at(const struct segments *segments, uint64_t address,
                          struct code_range *range)
{
    enum {
        ENTRY_BYTES = 8
    };
    uint64_t base = segments->unwind_index;
    struct cursor index = segments_bytes_at(segments, base);
    bool usual = base && cursor_u8(&index) == 1 &&
                 cursor_u8(&index) == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) &&
                 cursor_u8(&index) == DW_EH_PE_udata4 &&
                 cursor_u8(&index) == (DW_EH_PE_datarel | DW_EH_PE_sdata4);

    cursor_skip(&index, 4);
    uint64_t high = cursor_u32(&index);
    struct cursor table = cursor_slice(&index, high * ENTRY_BYTES);
    uint64_t low = 0;

    if (!usual || table.overrun || !high) {
        return false;
    }
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;

        cursor_seek(&table, middle * ENTRY_BYTES);
        *(read_relative(&table, base) <= address ? &low : &high) = middle;
    }
    cursor_seek(&table, low * ENTRY_BYTES);
    uint64_t start = read_relative(&table, base);
    return read_frame_range(segments, read_relative(&table, base), start, range) &&
           address >= range->start && address < range->end;
}

bool segments_slot_target(const struct segments *segments, uint64_t address, uint64_t *target)
{
    struct relocated_slot wanted = {.address = address};
    const struct relocated_slot *slot =
        segments->slots.count ? bsearch(&wanted, segments->slots.items, segments->slots.count,
                                        sizeof(wanted), compare_slots)
                              : NULL;

    if (slot) {
        *target = slot->target;
    }
    return slot != NULL;
}
