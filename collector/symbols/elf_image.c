#include "collector/symbols/elf_image.h"

#include "collector/symbols/module_layout.h"
#include "collector/symbols/plt.h"
#include "common/util/text.h"

enum {
    /* Programs have fewer than ten of each. The limit bounds a linear search. */
    SEGMENT_LIMIT = 256,
    CODE_SECTION_LIMIT = 4096,

    STRENGTH_GLOBAL = 1,
    STRENGTH_NOT_WEAK = 2,
    STRENGTH_TYPED = 4,
};

/* Where a section lies in the image. */
struct section_placement {
    bool is_loaded;
    bool is_code;
    bool may_have_labels;
    uint64_t start;
    uint64_t end;
    uint64_t value_bias; /* add to the value of a symbol in it */
};

typedef ARRAY_OF(struct section_placement) placements;

/*
 * What to add to the file's addresses to get the image's. prelink moves a binary and leaves its
 * debug file behind; we follow the debug file, so that its DWARF can be used as it is.
 */
static uint64_t prelink_bias(const struct image *image, const struct elf_file *file)
{
    const struct elf_set *files = &image->files;
    const struct elf_file *reference = files->dwarf ? files->dwarf : elf_set_main_file(files);
    GElf_Shdr theirs;
    GElf_Shdr ours;

    if (!elf_file_section(reference, ".text", &theirs) || !elf_file_section(file, ".text", &ours)) {
        return 0;
    }
    return theirs.sh_addr - ours.sh_addr;
}

/* One for each section, by index. */
static bool place_sections(const struct image *image, const struct elf_file *file,
                           placements *sections, struct error *error)
{
    uint64_t bias = prelink_bias(image, file);
    CLEANUP(module_layout_release) struct module_layout module = {0};
    GElf_Shdr header;

    if (file->header.e_type == ET_REL && !module_layout_read(file->elf, &module)) {
        return failure_memory(error);
    }
    for (size_t index = 0; gelf_getshdr(elf_getscn(file->elf, index), &header); index++) {
        const char *name = elf_file_section_name(file, &header);
        struct section_placement placement = {
            .is_loaded = header.sh_flags & SHF_ALLOC,
            .is_code = header.sh_flags & SHF_EXECINSTR,
            .may_have_labels = strstr(name, "text") || strstr(name, "data"),
            .start = header.sh_addr + bias,
            .value_bias = bias,
        };

        if (index < module.starts.count) {
            placement.start = module.starts.items[index];
            placement.value_bias = placement.start;
            placement.is_loaded = placement.start != MODULE_NOT_LOADED;
        }
        placement.end = add_saturating(placement.start, header.sh_size);
        if (!ARRAY_PUSH(sections, placement)) {
            return failure_memory(error);
        }
    }
    return true;
}

/* These mark changes between code and data, and name nothing. */
static bool is_mapping_symbol(uint16_t machine, const char *name)
{
    if (name[0] != '$' || name[1] == '\0') {
        return false;
    }
    if (machine == EM_ARM || machine == EM_AARCH64) {
        return strchr("adtx", name[1]) && (name[2] == '\0' || name[2] == '.');
    }
    return machine == EM_RISCV && strchr("dx", name[1]);
}

static bool names_a_place(const GElf_Sym *entry, const struct section_placement *section)
{
    int visibility = GELF_ST_VISIBILITY(entry->st_other);

    switch (GELF_ST_TYPE(entry->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
    case STT_OBJECT:
        return true;
    case STT_NOTYPE:
        return section->may_have_labels && visibility != STV_HIDDEN && visibility != STV_INTERNAL;
    default:
        return false;
    }
}

static struct symbol_candidate candidate_from(const GElf_Sym *entry, const char *name,
                                              const struct section_placement *section,
                                              uint16_t machine)
{
    int type = GELF_ST_TYPE(entry->st_info);
    int binding = GELF_ST_BIND(entry->st_info);
    uint64_t thumb_bit = machine == EM_ARM && type == STT_FUNC ? entry->st_value & 1 : 0;
    uint64_t start = entry->st_value - thumb_bit + section->value_bias;

    return (struct symbol_candidate){
        .symbol.start = start,
        .symbol.end = add_saturating(start, entry->st_size),
        .symbol.raw_name = name,
        .symbol.is_data = type == STT_OBJECT || (type == STT_NOTYPE && !section->is_code),
        .symbol.is_label = entry->st_size == 0,
        .limit = entry->st_size == 0 ? section->end : UINT64_MAX,
        .strength = (type != STT_NOTYPE ? STRENGTH_TYPED : 0) |
                    (binding != STB_WEAK ? STRENGTH_NOT_WEAK : 0) |
                    (binding == STB_GLOBAL ? STRENGTH_GLOBAL : 0),
    };
}

/* Files with more than 65,279 sections keep their symbols' section numbers in a second table. */
static Elf_Data *extended_indexes(const struct elf_file *file, Elf_Scn *table)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB_SHNDX &&
            header.sh_link == elf_ndxscn(table)) {
            return elf_getdata(section, NULL);
        }
    }
    return NULL;
}

static bool add_symbols(struct image *image, const struct elf_file *file, Elf_Scn *table,
                        symbol_candidates *candidates, struct error *error)
{
    AUTO_ARRAY placements sections = {0};
    Elf_Data *entries = elf_getdata(table, NULL);
    Elf_Data *indexes = extended_indexes(file, table);
    GElf_Shdr header;
    GElf_Sym entry;
    Elf32_Word extended = 0;

    if (!entries || !gelf_getshdr(table, &header)) {
        return true;
    }
    if (!place_sections(image, file, &sections, error)) {
        return false;
    }
    for (uint32_t i = 1; i < SYMBOL_TABLE_LIMIT; i++) {
        if (!gelf_getsymshndx(entries, indexes, (int)i, &entry, &extended)) {
            break;
        }
        size_t index = entry.st_shndx < SHN_LORESERVE ? entry.st_shndx : SHN_UNDEF;
        index = entry.st_shndx == SHN_XINDEX ? extended : index;
        if (index == SHN_UNDEF || index >= sections.count || !sections.items[index].is_loaded ||
            !names_a_place(&entry, &sections.items[index])) {
            continue;
        }
        const char *name = elf_strptr(file->elf, header.sh_link, entry.st_name);
        if (!name || !name[0] || is_mapping_symbol(image->elf_machine, name)) {
            continue;
        }
        struct symbol_candidate candidate =
            candidate_from(&entry, name, &sections.items[index], image->elf_machine);
        if (candidate.symbol.is_label) {
            kernel_anchors_note(&image->anchors, name, candidate.symbol.start);
        }
        if (!ARRAY_PUSH(candidates, candidate)) {
            return failure_memory(error);
        }
    }
    return true;
}

/* They say what a module's code calls, as a PLT does for a program. */
static bool add_imports(const struct elf_file *module, symbol_candidates *candidates,
                        struct error *error)
{
    Elf_Data *entries = elf_getdata(module->symtab, NULL);
    GElf_Shdr header;
    GElf_Sym entry;

    if (!gelf_getshdr(module->symtab, &header)) {
        return true;
    }
    for (uint32_t i = 1; i < MODULE_IMPORT_LIMIT && gelf_getsym(entries, (int)i, &entry); i++) {
        uint64_t start = module_layout_import_address(i);
        const char *name = elf_strptr(module->elf, header.sh_link, entry.st_name);
        struct symbol_candidate candidate = {
            .symbol = {.start = start, .end = start + MODULE_IMPORT_BYTES, .raw_name = name},
            .limit = UINT64_MAX,
        };

        if (entry.st_shndx == SHN_UNDEF && name && *name && !ARRAY_PUSH(candidates, candidate)) {
            return failure_memory(error);
        }
    }
    return true;
}

static bool add_go_functions(const struct go_table *table, symbol_candidates *candidates,
                             struct error *error)
{
    for (uint64_t i = 0; i < min_u64(table->function_count, SYMBOL_TABLE_LIMIT); i++) {
        struct go_function function;

        if (!go_table_function(table, i, &function)) {
            continue;
        }
        struct symbol_candidate candidate = {
            .symbol = {.start = function.start, .end = function.end, .raw_name = function.name},
            .limit = UINT64_MAX,
        };
        if (!ARRAY_PUSH(candidates, candidate)) {
            return failure_memory(error);
        }
    }
    return true;
}

/* As in perf, .symtab is settled alone before .dynsym joins it: that decides some aliases. */
static bool read_symbols(struct image *image, struct error *error)
{
    AUTO_ARRAY symbol_candidates candidates = {0};
    const struct elf_file *full = image->files.symbols;
    const struct elf_file *runtime = image->files.runtime;
    enum alias_rule rule = image->demangles ? ALIAS_BEST_DEMANGLED_NAME : ALIAS_BEST_RAW_NAME;

    if (full && !(add_symbols(image, full, full->symtab, &candidates, error) &&
                  symbol_candidates_settle(&candidates, rule, error))) {
        return false;
    }
    if (!full && !(add_go_functions(&image->go, &candidates, error) &&
                   symbol_candidates_settle(&candidates, rule, error))) {
        return false;
    }
    if (runtime && runtime->dynsym &&
        !(add_symbols(image, runtime, runtime->dynsym, &candidates, error) &&
          symbol_candidates_settle(&candidates, rule, error))) {
        return false;
    }
    if (runtime && runtime->header.e_type == ET_REL &&
        !(add_imports(runtime, &candidates, error) &&
          symbol_candidates_settle(&candidates, rule, error))) {
        return false;
    }
    if (runtime && runtime->header.e_type != ET_REL && candidates.count > 0 &&
        !plt_add_symbols(runtime, prelink_bias(image, runtime), &image->names, &candidates,
                         error)) {
        return false;
    }
    return symbol_table_finish(&image->table, &candidates, error);
}

/*
 * objcopy leaves a debug file's segments with their addresses but not their offsets. Linkers put
 * each at the first free offset that agrees with its address, so we can work those out again.
 */
static void restore_file_offset(const struct image *image, const GElf_Phdr *header,
                                struct segment *segment)
{
    uint64_t free_from = 0;
    uint64_t alignment = max_u64(header->p_align, 1);

    if (image->segments.count > 0) {
        const struct segment *previous = &image->segments.items[image->segments.count - 1];

        free_from = previous->file_offset + previous->file_bytes;
    }
    segment->file_offset = free_from + (header->p_vaddr - free_from) % alignment;
    segment->file_bytes = segment->memory_bytes;
}

static bool has_lost_offsets(const struct elf_file *file)
{
    GElf_Phdr header;

    for (int i = 0; !file->has_code && gelf_getphdr(file->elf, i, &header); i++) {
        if (header.p_type == PT_LOAD && (header.p_flags & PF_X)) {
            return header.p_filesz != header.p_memsz;
        }
    }
    return false;
}

static bool read_segments(struct image *image, const struct elf_file *file, struct error *error)
{
    uint64_t bias = prelink_bias(image, file);
    bool restores_offsets = has_lost_offsets(file);
    GElf_Phdr header;

    for (int i = 0; i < SEGMENT_LIMIT && gelf_getphdr(file->elf, i, &header); i++) {
        struct segment segment = {
            .address = header.p_vaddr + bias,
            .memory_bytes = min_u64(header.p_memsz, UINT64_MAX - (header.p_vaddr + bias)),
            .file_offset = header.p_offset,
            .file_bytes = header.p_filesz,
            .writable = header.p_flags & PF_W,
            .executable = header.p_flags & PF_X,
        };

        if (header.p_type == PT_GNU_RELRO) {
            image->relro_start = segment.address;
            image->relro_end = segment.address + segment.memory_bytes;
        }
        if (header.p_type != PT_LOAD) {
            continue;
        }
        if (restores_offsets) {
            restore_file_offset(image, &header, &segment);
        }
        if (!ARRAY_PUSH(&image->segments, segment)) {
            return failure_memory(error);
        }
    }
    return true;
}

/* False when memory runs out. */
static bool link_code(struct image *image, const struct module_layout *layout, Elf *elf,
                      size_t section_index, struct cursor *code)
{
    uint8_t *linked = arena_alloc(&image->linked_code, code->size, 1);

    if (linked) {
        memcpy(linked, code->bytes, code->size);
        module_layout_relocate(layout, elf, section_index, linked, code->size);
        *code = cursor_over(linked, code->size);
    }
    return linked != NULL;
}

static bool find_code(struct image *image, const struct elf_file *file, struct error *error)
{
    AUTO_ARRAY placements sections = {0};
    CLEANUP(module_layout_release) struct module_layout module = {0};
    bool is_module = file->header.e_type == ET_REL;
    GElf_Shdr header;

    if (!place_sections(image, file, &sections, error)) {
        return false;
    }
    if (is_module && !module_layout_read(file->elf, &module)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < sections.count && image->code.count < CODE_SECTION_LIMIT; i++) {
        const struct section_placement *section = &sections.items[i];

        if (!section->is_loaded || !section->is_code ||
            !gelf_getshdr(elf_getscn(file->elf, i), &header)) {
            continue;
        }
        struct code_section code = {section->start, elf_file_bytes(file, &header)};
        if ((is_module && code.bytes.size &&
             !link_code(image, &module, file->elf, i, &code.bytes)) ||
            !ARRAY_PUSH(&image->code, code)) {
            return failure_memory(error);
        }
    }
    return true;
}

/* A module that is built apart from its kernel has BTF that only the kernel's loader can place. */
static struct cursor find_btf(const struct elf_file *file)
{
    GElf_Shdr header;

    return !elf_file_section(file, ".BTF.base", &header) && elf_file_section(file, ".BTF", &header)
               ? elf_file_bytes(file, &header)
               : cursor_over(NULL, 0);
}

bool elf_image_build(struct elf_set *files, bool demangles, struct image **image,
                     struct error *error)
{
    const struct elf_file *main_file = elf_set_main_file(files);
    CLEANUP(image_free_at) struct image *built = image_new(main_file->header.e_machine);

    if (!built) {
        elf_set_release(files);
        return failure_memory(error);
    }
    built->files = *files;
    *files = (struct elf_set){0};
    built->demangles = demangles;
    go_table_read(&built->go, main_file);
    if (!read_segments(built, main_file, error) || !find_code(built, main_file, error) ||
        !read_symbols(built, error)) {
        return false;
    }
    built->btf_section = find_btf(main_file);
    *image = TAKE(built);
    return true;
}
