#include "collector/symbols/debug_info.h"

#include <dwarf.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <zstd.h>

#include "collector/symbols/module_layout.h"
#include "collector/symbols/untrusted_file.h"
#include "common/util/text.h"

enum {
    SECTION_ZSTD = 2 /* ELFCOMPRESS_ZSTD */
};

/* libdw reads such a section only from version 0.189, and only if it was built with zstd. */
static void expand_if_zstd(struct debug_info *info, Elf *elf, Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr packing;

    if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &packing) ||
        packing.ch_type != SECTION_ZSTD || packing.ch_size > SYMBOL_FILE_LIMIT_BYTES) {
        return;
    }
    Elf_Data *data = elf_getdata(section, NULL);
    size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    void *bytes = arena_alloc(&info->expanded, packing.ch_size, 1);
    info->failed |= !bytes;
    if (bytes && data && data->d_size >= skipped &&
        ZSTD_decompress(bytes, packing.ch_size, (const char *)data->d_buf + skipped,
                        data->d_size - skipped) == packing.ch_size) {
        header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
        (void)gelf_update_shdr(section, &header);
        *data = (Elf_Data){bytes, ELF_T_BYTE, EV_CURRENT, packing.ch_size, 0, 1};
    }
}

static bool relocate_section(struct debug_info *info, const struct module_layout *layout, Elf *elf,
                             Elf_Scn *section)
{
    /* This fails for a section that is not compressed, and leaves it as it is. */
    (void)elf_compress(section, 0, 0);
    Elf_Data *data = elf_getdata(section, NULL);

    if (!data || !data->d_buf || !data->d_size) {
        return true;
    }
    void *bytes = arena_alloc(&info->expanded, data->d_size, 1);
    if (bytes) {
        data->d_buf = memcpy(bytes, data->d_buf, data->d_size);
        module_layout_relocate(layout, elf, elf_ndxscn(section), bytes, data->d_size);
    }
    return bytes != NULL;
}

/* A module's DWARF means nothing until it is relocated. */
static bool relocate_module(struct debug_info *info, Elf *elf)
{
    CLEANUP(module_layout_release) struct module_layout layout = {0};
    bool done = module_layout_read(elf, &layout);
    size_t names = 0;
    GElf_Shdr header;

    (void)elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; done && (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

        if (name && text_starts_with(name, ".zdebug_")) {
            return false;
        }
        done = !name || !text_starts_with(name, ".debug_") ||
               relocate_section(info, &layout, elf, section);
    }
    info->failed |= !done;
    return done;
}

static Dwarf *begin_elf(struct debug_info *info, Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        expand_if_zstd(info, elf, section);
    }
    if (info->is_module && !relocate_module(info, elf)) {
        return NULL;
    }
    return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

/*
 * libdw looks for .dwo files beside the file, which it can locate only by an open descriptor. If
 * the file has been replaced since, we make do with the mapping that we have.
 */
static Dwarf *begin(struct debug_info *info, const struct elf_file *file)
{
    struct stat status;
    AUTO_CLOSE int descriptor = file->path ? untrusted_file_open(file->path, &status) : -1;

    if (descriptor >= 0 && elf_file_is_same(&status, &file->status)) {
        info->reopened = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    }
    if (!info->reopened) {
        return begin_elf(info, file->elf);
    }
    Dwarf *dwarf = begin_elf(info, info->reopened);
    (void)elf_cntl(info->reopened, ELF_C_FDDONE);
    return dwarf;
}

static const char *text_attribute(Dwarf_Die *unit, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr(unit, name, &attribute));
}

static bool is_special_file(int folder, const char *name)
{
    struct stat status;

    return fstatat(folder, name, &status, 0) == 0 && !S_ISREG(status.st_mode);
}

/* libdw opens whatever a split unit names as its .dwo file, and would wait for ever on a FIFO. */
static bool names_special_file(Dwarf *dwarf, const char *path)
{
    char real[PATH_MAX];
    AUTO_CLOSE int beside =
        path && realpath(path, real) ? open(dirname(real), O_PATH | O_CLOEXEC) : -1;
    Dwarf_Die unit;
    uint8_t type;

    for (Dwarf_CU *next = NULL;
         dwarf_get_units(dwarf, next, &next, NULL, &type, &unit, NULL) == 0;) {
        if (type != DW_UT_skeleton) {
            continue;
        }
        const char *folder = text_attribute(&unit, DW_AT_comp_dir);
        const char *name = text_attribute(&unit, DW_AT_dwo_name);
        AUTO_CLOSE int compiled_in = folder ? openat(beside, folder, O_PATH | O_CLOEXEC) : -1;

        name = name ? name : text_attribute(&unit, DW_AT_GNU_dwo_name);
        if (name && (is_special_file(beside, name) || is_special_file(compiled_in, name))) {
            return true;
        }
    }
    return false;
}

Dwarf *debug_info_open(struct debug_info *info, const struct elf_set *files)
{
    if (info->tried || !files->dwarf) {
        return info->dwarf;
    }
    info->tried = true;
    if (files->shared_dwarf) {
        info->shared = begin_elf(info, files->shared_dwarf->elf);
        if (!info->shared) {
            return NULL;
        }
    }
    info->is_module = files->dwarf->header.e_type == ET_REL;
    info->dwarf = begin(info, files->dwarf);
    if (info->dwarf && info->shared) {
        dwarf_setalt(info->dwarf, info->shared);
    }
    if (info->dwarf && names_special_file(info->dwarf, files->dwarf->path)) {
        (void)dwarf_end(TAKE(info->dwarf));
    }
    return info->dwarf;
}

void debug_info_release(struct debug_info *info)
{
    (void)dwarf_end(info->dwarf);
    (void)dwarf_end(info->shared);
    (void)elf_end(info->reopened);
    arena_release(&info->expanded);
    free(info->ranges.items);
    *info = (struct debug_info){0};
}

static int compare_ranges(const void *left, const void *right)
{
    const struct unit_range *a = left;
    const struct unit_range *b = right;
    int order = compare_u64(a->start, b->start);

    /* Each unit that uses an inline function may claim it; the linker kept the first one's copy. */
    return order != 0 ? order : compare_u64(b->unit, a->unit);
}

/* Reads only the first entry of each unit. */
static void index_units(struct debug_info *info)
{
    Dwarf_Die unit;

    for (Dwarf_CU *position = NULL; !info->failed;) {
        struct unit_range range;
        Dwarf_Addr base;
        ptrdiff_t next = 0;

        if (dwarf_get_units(info->dwarf, position, &position, NULL, NULL, &unit, NULL) != 0) {
            break;
        }
        while (unit.cu && (next = dwarf_ranges(&unit, next, &base, &range.start, &range.end)) > 0) {
            range.unit = dwarf_dieoffset(&unit);
            if (!debug_info_is_dropped(info, range.start) && range.start < range.end) {
                info->failed |= !ARRAY_PUSH(&info->ranges, range);
            }
        }
    }
    ARRAY_SORT(&info->ranges, compare_ranges);
    info->indexed = true;
}

static const struct unit_range *indexed_range_at(struct debug_info *info, uint64_t address)
{
    if (!info->indexed) {
        index_units(info);
    }
    size_t begun = ARRAY_COUNT_UP_TO(info->ranges.items, info->ranges.count, start, address);
    const struct unit_range *range = begun > 0 ? &info->ranges.items[begun - 1] : NULL;
    return range && address < range->end ? range : NULL;
}

/* The unit in the main file, which has the line table even when the rest is split off. */
static bool find_main_unit(struct debug_info *info, uint64_t address, Dwarf_Die *unit)
{
    if (!info->dwarf) {
        return false;
    }
    const struct unit_range *range = indexed_range_at(info, address);
    if (range) {
        return dwarf_offdie(info->dwarf, range->unit, unit) != NULL;
    }
    /* Some assemblers give a unit's addresses in .debug_aranges alone. */
    Dwarf_Aranges *aranges;
    Dwarf_Addr start;
    Dwarf_Off offset;
    return dwarf_getaranges(info->dwarf, &aranges, NULL) == 0 &&
           dwarf_getarangeinfo(dwarf_getarange_addr(aranges, address), &start, NULL, &offset) ==
               0 &&
           !debug_info_is_dropped(info, start) && dwarf_offdie(info->dwarf, offset, unit);
}

bool debug_info_unit_at(struct debug_info *info, uint64_t address, Dwarf_Die *unit)
{
    Dwarf_Die split = {0};
    uint8_t type = 0;

    if (!find_main_unit(info, address, unit)) {
        return false;
    }
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton && split.cu) {
        *unit = split;
    }
    return true;
}

bool debug_info_line(struct debug_info *info, uint64_t address, const char **file, uint32_t *line)
{
    Dwarf_Die unit;
    int number = 0;

    if (!find_main_unit(info, address, &unit)) {
        return false;
    }
    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    const char *name = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    if (!name || dwarf_lineno(row, &number) != 0 || number <= 0) {
        return false;
    }
    *file = name;
    *line = (uint32_t)number;
    return true;
}
