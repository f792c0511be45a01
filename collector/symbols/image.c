#include "collector/symbols/demangle.h"
#include "collector/symbols/image_parts.h"
#include "collector/symbols/mapped_file.h"

#include <assert.h>

struct image *image_new(uint16_t elf_machine)
{
    struct image *image = malloc(sizeof(*image));

    if (image) {
        *image = (struct image){
            .elf_machine = elf_machine,
            .shown_names_lock = PTHREAD_MUTEX_INITIALIZER,
            .dwarf_lock = PTHREAD_MUTEX_INITIALIZER,
        };
    }
    return image;
}

void image_free(struct image *image)
{
    if (!image) {
        return;
    }
    if (image->eh_frame) {
        (void)dwarf_cfi_end(image->eh_frame);
    }
    debug_info_release(&image->debug_info);
    if (!image->borrows_symbols) {
        symbol_table_release(&image->table);
    }
    kernel_parts_free(image->kernel);
    arena_release(&image->linked_code);
    elf_set_release(&image->files);
    jvm_snapshot_release(&image->jvm);
    arena_release(&image->names);
    free(image->segments.items);
    free(image->code.items);
    free(image->shown_names);
    free(image);
}

void kernel_anchors_note(struct kernel_anchors *anchors, const char *name, uint64_t address)
{
    if (strcmp(name, "_text") == 0) {
        anchors->text = address;
    } else if (strcmp(name, "_stext") == 0) {
        anchors->stext = address;
    }
}

const struct segment *image_segment_at(const struct image *image, uint64_t address)
{
    for (size_t i = 0; i < image->segments.count; i++) {
        const struct segment *segment = &image->segments.items[i];

        if (address - segment->address < segment->memory_bytes) {
            return segment;
        }
    }
    return NULL;
}

const struct segment *image_segment_of_offset(const struct image *image, uint64_t file_offset,
                                              bool executable)
{
    const struct segment *best = NULL;
    int best_fit = -1;

    /* The offsets of .bss are not in the file, and may be those of a later segment. */
    for (size_t i = 0; i < image->segments.count; i++) {
        const struct segment *segment = &image->segments.items[i];
        uint64_t within = file_offset - segment->file_offset;
        int fit = 2 * (within < segment->file_bytes) + (segment->executable == executable);

        if (within < max_u64(segment->file_bytes, segment->memory_bytes) && fit > best_fit) {
            best = segment;
            best_fit = fit;
        }
    }
    return best;
}

bool image_holds(const struct image *image, uint64_t address)
{
    const struct symbol_table *table = &image->table;

    if (image->segments.count > 0) {
        return image_segment_at(image, address) != NULL;
    }
    return table->count > 0 && address >= table->symbols[0].start &&
           address < table->symbols[table->count - 1].end;
}

const struct symbol *image_symbol_at(struct image *image, uint64_t address)
{
    return symbol_table_span(&image->table, address).symbol;
}

const struct symbol *image_symbols_in(struct image *image, uint64_t start, uint64_t end,
                                      size_t *count)
{
    return symbol_table_range(&image->table, start, end, count);
}

void image_note_lack_of_memory(struct image *image)
{
    if (image->lacked_memory) {
        *image->lacked_memory = true;
    }
}

/* Gives the name that is kept, which is a copy of `made` if there was none. `made` may be NULL. */
static const char *keep_shown_name(struct image *image, const struct symbol *symbol,
                                   const char *made)
{
    const char *name = NULL;

    (void)pthread_mutex_lock(&image->shown_names_lock);
    if (!image->shown_names) {
        image->shown_names = array_new(image->table.count, sizeof(*image->shown_names));
    }
    if (image->shown_names) {
        const char **kept = &image->shown_names[symbol - image->table.symbols];

        if (!*kept && made) {
            *kept = arena_strdup(&image->names, made);
        }
        name = *kept;
    }
    (void)pthread_mutex_unlock(&image->shown_names_lock);
    return name;
}

const char *image_symbol_name(struct image *image, const struct symbol *symbol)
{
    CLEANUP(buffer_release) struct buffer text = {0};

    assert((size_t)(symbol - image->table.symbols) < image->table.count);
    if (!image->demangles || !demangle_may_change(symbol->raw_name)) {
        return symbol->raw_name;
    }
    const char *name = keep_shown_name(image, symbol, NULL);
    if (!name) {
        /* Outside the lock, which other threads would otherwise wait for. */
        const char *made =
            demangle(symbol->raw_name, &text) ? buffer_text(&text) : symbol->raw_name;

        name = text.failed ? NULL : keep_shown_name(image, symbol, made);
    }
    if (!name) {
        image_note_lack_of_memory(image);
    }
    return name ? name : symbol->raw_name;
}

const struct go_table *image_go_table_at(const struct image *image, uint64_t address)
{
    return go_table_covers(&image->go, address) ? &image->go : NULL;
}

uint16_t image_elf_machine(const struct image *image)
{
    return image->elf_machine;
}

const uint8_t *code_section_at(const struct code_section *section, uint64_t address, size_t *size)
{
    struct cursor bytes = section->bytes;
    uint64_t within = address - section->address;

    if (within >= bytes.size) {
        return NULL;
    }
    cursor_seek(&bytes, within);
    *size = cursor_left(&bytes);
    return cursor_bytes(&bytes, *size);
}

const uint8_t *image_code_at(struct image *image, uint64_t address, size_t *size)
{
    const uint8_t *bytes = NULL;

    *size = 0;
    for (size_t i = 0; !bytes && i < image->code.count; i++) {
        bytes = code_section_at(&image->code.items[i], address, size);
    }
    return image->borrows_symbols ? kernel_parts_code_at(image, address, size) : bytes;
}

const uint8_t *image_file_bytes(struct image *image, size_t *size)
{
    *size = 0;
    return image->files.runtime ? (const uint8_t *)elf_rawfile(image->files.runtime->elf, size)
                                : NULL;
}

uint64_t image_bytes_in_files(const struct image *image)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < image->files.owned.count; i++) {
        bytes += (uint64_t)image->files.owned.items[i]->status.st_size;
    }
    return bytes;
}

bool image_has_changed(struct image *image)
{
    (void)pthread_mutex_lock(&image->dwarf_lock);
    Elf *reopened = image->debug_info.reopened;
    bool has_changed = reopened && image->files.dwarf->was_whole && !mapped_file_is_whole(reopened);
    for (size_t i = 0; i < image->files.owned.count && !has_changed; i++) {
        has_changed = elf_file_has_changed(image->files.owned.items[i]);
    }
    (void)pthread_mutex_unlock(&image->dwarf_lock);
    return has_changed;
}

bool image_has_dwarf(const struct image *image)
{
    return image->files.dwarf != NULL;
}

bool image_is_kernel(const struct image *image)
{
    return image->kernel != NULL;
}

bool image_is_dropped_code(const struct image *image, uint64_t address)
{
    return debug_info_is_dropped(&image->debug_info, address);
}

bool image_has_jvm_code(const struct image *image)
{
    return image->jvm.code.count > 0;
}

struct Dwarf *image_lock_dwarf(struct image *image)
{
    (void)pthread_mutex_lock(&image->dwarf_lock);
    return debug_info_open(&image->debug_info, &image->files);
}

void image_unlock_dwarf(struct image *image)
{
    if (image->debug_info.failed) {
        image_note_lack_of_memory(image);
    }
    (void)pthread_mutex_unlock(&image->dwarf_lock);
}

void image_lock_call_frames(struct image *image)
{
    (void)pthread_mutex_lock(&image->dwarf_lock);
}

Dwarf_Frame *image_call_frame_at(struct image *image, uint64_t address)
{
    Dwarf_Frame *frame = NULL;

    if (!image->eh_frame && image->files.runtime) {
        image->eh_frame = dwarf_getcfi_elf(image->files.runtime->elf);
    }
    if (dwarf_cfi_addrframe(image->eh_frame, address, &frame) == 0) {
        return frame;
    }
    Dwarf *dwarf = debug_info_open(&image->debug_info, &image->files);
    return dwarf && dwarf_cfi_addrframe(dwarf_getcfi(dwarf), address, &frame) == 0 ? frame : NULL;
}

bool image_demangles(const struct image *image)
{
    return image->demangles;
}

bool image_unit_at(struct image *image, uint64_t address, Dwarf_Die *unit)
{
    assert(image->debug_info.tried || !image_has_dwarf(image)); /* locking opens it */
    return debug_info_unit_at(&image->debug_info, address, unit);
}

bool image_source_line(struct image *image, uint64_t address, const char **file, uint32_t *line)
{
    bool found =
        image_lock_dwarf(image) && debug_info_line(&image->debug_info, address, file, line);
    struct go_place place;

    image_unlock_dwarf(image);
    if (!found && go_table_place(&image->go, address, &place)) {
        *file = place.file;
        *line = place.line;
        return true;
    }
    return found;
}
