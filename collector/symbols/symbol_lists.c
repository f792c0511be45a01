#include "collector/symbols/symbol_lists.h"

#include <ctype.h>

#include "common/util/text.h"

enum {
    PAGE_BYTES = 4096,
    MODULE_LIMIT = 1 << 14,
};

/* Before Linux 6.15, x86 lists per-CPU variables by their offsets, which are below this. */
#define PER_CPU_OFFSET_LIMIT (UINT64_C(1) << 24)

static struct cursor next_line(struct cursor *text)
{
    size_t length;
    const char *line = cursor_until(text, '\n', &length);

    return cursor_over(line, length > 0 && line[length - 1] == '\r' ? length - 1 : length);
}

static inline int peek(struct cursor cursor)
{
    return cursor_u8(&cursor);
}

/* False if there were none. */
static inline bool skip_blanks(struct cursor *line)
{
    size_t before = line->position;

    while (peek(*line) == ' ' || peek(*line) == '\t') {
        cursor_skip(line, 1);
    }
    return line->position > before;
}

/* A hex number and the blanks that must follow it. */
static ALWAYS_INLINE bool read_hex_field(struct cursor *line, uint64_t *value)
{
    struct cursor ahead = *line;
    uint64_t number = 0;

    if (cursor_u8(&ahead) == '0' && tolower(cursor_u8(&ahead)) == 'x') {
        *line = ahead;
    }
    size_t start = line->position;
    while (isxdigit(peek(*line)) && number >> 60 == 0) {
        uint8_t digit = cursor_u8(line);

        number = number << 4 | (uint64_t)((digit & 0xf) + (digit > '9' ? 9 : 0));
    }
    *value = number;
    return line->position > start && skip_blanks(line);
}

static bool add_jit_symbol(struct cursor line, struct image *image, symbol_candidates *candidates)
{
    struct symbol_candidate candidate = {.limit = UINT64_MAX};
    struct symbol *symbol = &candidate.symbol;
    uint64_t size;
    size_t length;

    (void)skip_blanks(&line);
    if (!read_hex_field(&line, &symbol->start) || !read_hex_field(&line, &size)) {
        return true;
    }
    const char *name = cursor_until(&line, '\0', &length);
    symbol->end = add_saturating(symbol->start, max_u64(size, 1));
    symbol->raw_name = arena_strndup(&image->names, name, length);
    return symbol->raw_name && (length == 0 || ARRAY_PUSH(candidates, candidate));
}

bool symbol_list_parse_jit_map(struct cursor text, uint16_t elf_machine, struct image **image,
                               struct error *error)
{
    AUTO_ARRAY symbol_candidates candidates = {0};
    CLEANUP(image_free_at) struct image *built = image_new(elf_machine);

    if (!built) {
        return failure_memory(error);
    }
    while (cursor_left(&text) > 0) {
        if (!add_jit_symbol(next_line(&text), built, &candidates)) {
            return failure_memory(error);
        }
    }
    if (!symbol_candidates_settle(&candidates, ALIAS_LAST_LISTED, error) ||
        !symbol_table_finish(&built->table, &candidates, error)) {
        return false;
    }
    *image = TAKE(built);
    return true;
}

/* While a list is read, `ordinal` holds each symbol's module: its string id, or 0 for the core. */
struct kallsyms_reader {
    struct kallsyms *list;
    symbol_candidates candidates;
    struct kernel_anchors anchors;
    uint64_t rodata_start;
    uint64_t rodata_end;
};

static bool is_assembler_label(const char *name)
{
    return name[0] == '\0' || name[0] == '$' || text_starts_with(name, ".L") ||
           text_starts_with(name, "L0") || text_starts_with(name, ".klp.sym.");
}

static void note_landmark(struct kallsyms_reader *reader, const struct symbol *symbol)
{
    if (symbol->raw_name[0] != '_') {
        return;
    }
    kernel_anchors_note(&reader->anchors, symbol->raw_name, symbol->start);
    if (strcmp(symbol->raw_name, "__start_rodata") == 0) {
        reader->rodata_start = symbol->start;
    } else if (strcmp(symbol->raw_name, "__end_rodata") == 0) {
        reader->rodata_end = symbol->start;
    }
}

/* "ADDRESS TYPE name", then perhaps a tab and "[module]". False when memory runs out. */
static bool read_kernel_symbol(struct kallsyms_reader *reader, struct cursor line)
{
    struct symbol symbol = {0};
    string_id module = 0;
    size_t length;

    /* Addresses are all zero for a user who may not see them. */
    if (!read_hex_field(&line, &symbol.start) || symbol.start == 0) {
        return true;
    }
    int type = toupper(cursor_u8(&line));
    if (!skip_blanks(&line) || type == '\0' || !strchr("TWDBRA", type)) {
        return true;
    }
    const char *name = cursor_until(&line, '\t', &length);
    symbol.raw_name = arena_strndup(&reader->list->core->names, name, length);
    name = cursor_until(&line, ' ', &length);
    if (!symbol.raw_name ||
        !string_pool_add_bytes(&reader->list->module_names, name, length, &module)) {
        return false;
    }
    if (module == 0) {
        note_landmark(reader, &symbol);
    }
    if (type == 'A' || is_assembler_label(symbol.raw_name) || module > MODULE_LIMIT) {
        return true;
    }
    symbol.end = symbol.start;
    symbol.ordinal = (uint32_t)module;
    symbol.is_data = type != 'T' && type != 'W';
    symbol.is_read_only = type != 'D' && type != 'B';
    return ARRAY_PUSH(&reader->candidates,
                      (struct symbol_candidate){.symbol = symbol, .limit = UINT64_MAX});
}

/* Copies from different boots must give one address for a symbol, or hosts would not merge. */
static uint64_t slide_of(const struct kernel_anchors *anchors, uint16_t elf_machine)
{
    uint64_t listed = anchors->text ? anchors->text : anchors->stext;
    uint64_t usual = elf_machine == EM_AARCH64 ? 0xffff800080000000 : 0xffffffff81000000;

    return listed ? (listed & ~(uint64_t)(PAGE_BYTES - 1)) - usual : 0;
}

static bool add_modules(struct kallsyms_reader *reader, struct error *error)
{
    struct kallsyms *list = reader->list;
    size_t count = min_u64(string_pool_count(&list->module_names), MODULE_LIMIT);

    for (string_id id = 1; id <= count; id++) {
        struct listed_module module = {
            .name = string_pool_text(&list->module_names, id),
            .image = image_new(list->core->elf_machine),
        };

        if (!module.image || !ARRAY_PUSH(&list->modules, module)) {
            image_free(module.image);
            return failure_memory(error);
        }
    }
    list->modules_start = UINT64_MAX;
    for (size_t i = 0; i < reader->candidates.count; i++) {
        const struct symbol *symbol = &reader->candidates.items[i].symbol;

        if (symbol->ordinal == 0 || symbol->ordinal > list->modules.count) {
            continue;
        }
        struct listed_module *module = &list->modules.items[symbol->ordinal - 1];
        if (module->base == 0 && !symbol->is_data) {
            module->base = symbol->start & ~(uint64_t)(PAGE_BYTES - 1);
        }
        list->modules_start = min_u64(list->modules_start, symbol->start);
        list->modules_end = max_u64(list->modules_end, symbol->end);
    }
    return true;
}

/* Gives a settled symbol the addresses of its image. False if it has no place there. */
static bool move_into_image(const struct kallsyms_reader *reader, size_t index,
                            struct symbol *symbol)
{
    const symbol_candidates *all = &reader->candidates;
    const struct kallsyms *list = reader->list;
    uint64_t text = max_u64(reader->anchors.text, reader->anchors.stext);
    bool is_last =
        index + 1 == all->count || all->items[index + 1].symbol.ordinal != symbol->ordinal;
    uint64_t end =
        is_last ? min_u64(symbol->end, symbol_table_default_end(symbol->start)) : symbol->end;
    uint64_t size = end - symbol->start;

    if (symbol->start < PER_CPU_OFFSET_LIMIT && text > PER_CPU_OFFSET_LIMIT) {
        return false;
    }
    /* On x86 these are listed as plain data, since part of the section is written during boot. */
    if (symbol->start >= reader->rodata_start && symbol->start < reader->rodata_end) {
        symbol->is_read_only = true;
    }
    if (symbol->ordinal == 0) {
        symbol->start -= list->slide;
    } else {
        const struct listed_module *module = &list->modules.items[symbol->ordinal - 1];

        if (symbol->start - module->base + (UINT64_C(1) << 31) > UINT32_MAX) {
            return false;
        }
        symbol->start = listed_module_address(module, symbol->start);
    }
    symbol->end = add_saturating(symbol->start, size);
    return true;
}

static bool fill_images(struct kallsyms_reader *reader, struct error *error)
{
    struct kallsyms *list = reader->list;
    size_t count = list->modules.count + 1;
    AUTO_FREE symbol_candidates *parts = array_new(count, sizeof(*parts));
    bool filled = true;

    if (!parts) {
        return failure_memory(error);
    }
    /* Nearly all are the core's, so those stay where they are. */
    size_t core_count = 0;
    for (size_t i = 0; filled && i < reader->candidates.count; i++) {
        struct symbol_candidate candidate = reader->candidates.items[i];

        if (!move_into_image(reader, i, &candidate.symbol)) {
            continue;
        }
        if (candidate.symbol.ordinal == 0) {
            reader->candidates.items[core_count++] = candidate;
        } else {
            filled =
                ARRAY_PUSH(&parts[candidate.symbol.ordinal], candidate) || failure_memory(error);
        }
    }
    parts[0] = (symbol_candidates){TAKE(reader->candidates.items), core_count, core_count};
    for (size_t i = 0; i < count; i++) {
        struct image *image = i == 0 ? list->core : list->modules.items[i - 1].image;

        filled = filled && symbol_candidates_settle(&parts[i], ALIAS_LAST_LISTED, error) &&
                 symbol_table_finish(&image->table, &parts[i], error);
        free(parts[i].items);
    }
    return filled;
}

static bool read_list(struct kallsyms_reader *reader, struct cursor text, struct error *error)
{
    struct kallsyms *list = reader->list;
    const struct kernel_anchors *listed = &reader->anchors;

    while (cursor_left(&text) > 0) {
        if (!read_kernel_symbol(reader, next_line(&text))) {
            return failure_memory(error);
        }
    }
    list->slide = slide_of(listed, list->core->elf_machine);
    list->core->anchors.text = listed->text ? listed->text - list->slide : 0;
    list->core->anchors.stext = listed->stext ? listed->stext - list->slide : 0;
    return symbol_candidates_settle(&reader->candidates, ALIAS_LAST_LISTED, error) &&
           add_modules(reader, error) && fill_images(reader, error);
}

bool kallsyms_parse(struct cursor text, uint16_t elf_machine, struct kallsyms **list,
                    struct error *error)
{
    struct kallsyms_reader reader = {.list = calloc(1, sizeof(**list))};

    if (!reader.list || !(reader.list->core = image_new(elf_machine))) {
        free(reader.list);
        return failure_memory(error);
    }
    bool parsed = read_list(&reader, text, error);
    free(reader.candidates.items);
    if (!parsed) {
        kallsyms_free(reader.list);
        return false;
    }
    *list = reader.list;
    return true;
}

void kallsyms_free(struct kallsyms *list)
{
    if (!list) {
        return;
    }
    for (size_t i = 0; i < list->modules.count; i++) {
        image_free(list->modules.items[i].image);
    }
    free(list->modules.items);
    string_pool_release(&list->module_names);
    image_free(list->core);
    free(list);
}
