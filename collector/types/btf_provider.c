#include "collector/types/btf_provider.h"

#include <elf.h>
#include <string.h>

#include "collector/symbols/kernel_parts.h"
#include "collector/types/btf_types.h"
#include "collector/types/traces.h"
#include "common/util/text.h"

enum {
    WORD_BYTES = 8
};

/* A function or a variable. */
struct named_entry {
    const char *name;
    uint32_t id;
    uint32_t type_id;
    bool is_ambiguous;          /* several static ones have the name */
    const struct symbol *found; /* in the image; NULL for the kernel's, seen from a module */
    const struct symbol *cold;  /* the rarely run part that the compiler set apart */
};

/* In the index's arena. */
struct btf_names {
    struct named_entry *entries; /* by name */
    size_t count;
    const struct btf_type *per_cpu; /* the section of the kernel's per-CPU variables, or NULL */
};

/* The name of a symbol, up to `length`. */
struct name_part {
    const char *text;
    size_t length;
};

static int compare_entries(const void *left, const void *right)
{
    const struct named_entry *a = left;
    const struct named_entry *b = right;
    int order = strcmp(a->name, b->name);

    return order ? order : compare_u64(b->id, a->id);
}

static int compare_to_entry(const void *key, const void *item)
{
    const struct name_part *part = key;
    const char *name = ((const struct named_entry *)item)->name;
    int order = strncmp(part->text, name, part->length);

    return order ? order : -(name[part->length] != '\0');
}

static struct named_entry *find_entry(const struct btf_names *names, const char *text,
                                      size_t length)
{
    struct name_part part = {text, length};

    return bsearch(&part, names->entries, names->count, sizeof(*names->entries), compare_to_entry);
}

/* Leaves one entry for each name. A module's own hides the kernel's, and comes first. */
static void merge_namesakes(struct btf_names *names, uint32_t first_own_id)
{
    size_t kept = 0;

    for (size_t i = 0; i < names->count; i++) {
        const struct named_entry *entry = &names->entries[i];
        struct named_entry *last = kept ? &names->entries[kept - 1] : NULL;

        if (!last || strcmp(last->name, entry->name) != 0) {
            names->entries[kept++] = *entry;
        } else if ((last->id >= first_own_id) == (entry->id >= first_own_id)) {
            last->is_ambiguous |= last->type_id != entry->type_id;
        }
    }
    names->count = kept;
}

static void list_entries(const struct btf *btf, struct btf_names *names)
{
    for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
        const struct btf_type *entry = btf__type_by_id(btf, id);
        bool is_wanted = btf_is_func(entry) || btf_is_var(entry) || btf_is_datasec(entry);
        const char *name = is_wanted ? btf__name_by_offset(btf, entry->name_off) : NULL;

        if (name && !btf_is_datasec(entry)) {
            names->entries[names->count++] =
                (struct named_entry){.name = name, .id = id, .type_id = entry->type};
        } else if (name && !names->per_cpu && strcmp(name, ".data..percpu") == 0) {
            names->per_cpu = entry;
        }
    }
}

/* The length of "name" in "name.cold" or "name.cold.2"; 0 for any other symbol. */
static size_t cold_part_of(const char *name)
{
    size_t length = strcspn(name, ".");

    return text_starts_with(name + length, ".cold") ? length : 0;
}

/* BTF may list one of several static functions with a name, and does not say which. */
static void match_symbols(struct image *image, struct btf_names *names, uint32_t first_own_id)
{
    size_t count;
    const struct symbol *symbols = image_symbols_in(image, 0, UINT64_MAX, &count);

    for (const struct symbol *symbol = symbols; symbol < symbols + count; symbol++) {
        const char *name = symbol->raw_name;
        size_t length = strcspn(name, ".");
        struct named_entry *entry = find_entry(names, name, length);

        if (entry && cold_part_of(name)) {
            entry->cold = symbol;
        } else if (entry && !name[length]) {
            /* A function of the module that BTF leaves out is not the kernel's of that name. */
            entry->is_ambiguous |=
                entry->found || (entry->id < first_own_id && !kernel_parts_is_import(symbol));
            entry->found = symbol;
        }
    }
}

/* NULL when memory runs out. */
static const struct btf_names *names_of(struct dwarf_index *info)
{
    if (info->provider_state) {
        return info->provider_state;
    }
    const struct btf *btf = kernel_parts_btf(info->image);
    const struct btf *base = btf__base_btf(btf);
    uint32_t first_own_id = base ? btf__type_cnt(base) : 0;
    struct btf_names *names = dwarf_index_need(info, arena_alloc(&info->arena, 1, sizeof(*names)));
    struct named_entry *entries =
        dwarf_index_need(info, arena_alloc(&info->arena, btf__type_cnt(btf), sizeof(*entries)));

    if (!names || !entries) {
        return NULL;
    }
    names->entries = entries;
    list_entries(btf, names);
    qsort(entries, names->count, sizeof(*entries), compare_entries);
    merge_namesakes(names, first_own_id);
    match_symbols(info->image, names, first_own_id);
    info->provider_state = names;
    return names;
}

/* A clone such as "get.isra.0" has no entry, and need not take what its source says. */
static const struct btf_type *entry_named(struct dwarf_index *info, const char *name)
{
    const struct btf_names *names = names_of(info);
    const struct named_entry *entry = names ? find_entry(names, name, strlen(name)) : NULL;

    return entry && !entry->is_ambiguous ? btf__type_by_id(kernel_parts_btf(info->image), entry->id)
                                         : NULL;
}

static const struct data_type *pointed_to(const struct data_type *pointer)
{
    return btf_types_read(pointer->owner, pointer->target_id);
}

/* Whether it is passed in one general register. */
static bool is_word(const struct btf_type *type)
{
    return type && (btf_is_ptr(type) ||
                    ((btf_is_int(type) || btf_is_any_enum(type) || btf_is_composite(type)) &&
                     type->size > 0 && type->size <= WORD_BYTES));
}

static const struct data_type *target_of(struct dwarf_index *info, const struct btf_type *type)
{
    return type && btf_is_ptr(type) ? btf_types_read(info, type->type) : NULL;
}

static uint8_t argument_register(uint16_t elf_machine, size_t position)
{
    static const uint8_t x86[] = {5, 4, 1, 2, 8, 9}; /* rdi, rsi, rdx, rcx, r8, r9 */
    enum {
        ARM64_ARGUMENTS = 8
    };

    if (elf_machine == EM_X86_64) {
        return position < LENGTH_OF(x86) ? x86[position] : NO_REGISTER;
    }
    return position < ARM64_ARGUMENTS ? (uint8_t)position : NO_REGISTER;
}

static bool prototype_at(struct dwarf_index *info, uint64_t address, struct prototype *prototype)
{
    const struct btf *btf = kernel_parts_btf(info->image);
    uint64_t offset;
    const struct symbol *symbol = kernel_parts_symbol_at(info->image, address, &offset);
    const struct btf_type *function =
        symbol && !offset ? entry_named(info, symbol->raw_name) : NULL;
    const struct btf_type *entry =
        function && btf_is_func(function) ? btf__type_by_id(btf, function->type) : NULL;

    if (!entry || !btf_is_func_proto(entry)) {
        return false;
    }
    const struct btf_type *result = btf_types_peel(btf, entry->type);
    *prototype = (struct prototype){.result = target_of(info, result)};
    /* A larger struct takes two registers or none, and as a result may take the first. */
    bool is_placed = result && (btf_is_void(result) || is_word(result));
    for (size_t i = 0; is_placed && i < btf_vlen(entry); i++) {
        const struct btf_type *argument = btf_types_peel(btf, btf_params(entry)[i].type);
        uint8_t number = argument_register(image_elf_machine(info->image), i);

        is_placed = number != NO_REGISTER && is_word(argument);
        if (is_placed) {
            prototype->arguments[number] = target_of(info, argument);
        }
    }
    return true;
}

static struct typed_place place_in_variable(struct dwarf_index *info,
                                            const struct btf_type *variable, uint64_t offset)
{
    const struct data_type *type =
        variable && btf_is_var(variable) ? btf_types_read(info, variable->type) : NULL;

    return type && offset < data_type_extent(type)
               ? (struct typed_place){.type = type, .offset = offset, .naming = NAMING_VARIABLE}
               : (struct typed_place){0};
}

static struct typed_place place_in_per_cpu(struct dwarf_index *info, uint64_t offset)
{
    const struct btf_names *names = names_of(info);
    const struct btf_type *section = names ? names->per_cpu : NULL;

    for (size_t i = 0; section && offset <= UINT32_MAX && i < btf_vlen(section); i++) {
        const struct btf_var_secinfo *variable = &btf_var_secinfos(section)[i];

        if (offset - variable->offset < variable->size) {
            return place_in_variable(info,
                                     btf__type_by_id(kernel_parts_btf(info->image), variable->type),
                                     offset - variable->offset);
        }
    }
    return (struct typed_place){0};
}

static struct typed_place place_of_data(struct dwarf_index *info, uint64_t address)
{
    uint64_t offset;
    const struct symbol *symbol = kernel_parts_symbol_at(info->image, address, &offset);

    if (!symbol || !(symbol->is_data || kernel_parts_is_import(symbol))) {
        return (struct typed_place){0};
    }
    /* x86 reads `current` through an alias that only the linker knows. */
    bool is_alias = strcmp(symbol->raw_name, "const_pcpu_hot") == 0 ||
                    strcmp(symbol->raw_name, "const_current_task") == 0;
    const char *name = symbol->raw_name + (is_alias ? strlen("const_") : 0);
    return place_in_variable(info, entry_named(info, name), offset);
}

static struct typed_place place_of_per_cpu(struct dwarf_index *info, uint64_t address,
                                           bool in_image)
{
    uint64_t offset = address;
    struct typed_place place = {0};

    if (!in_image || kernel_parts_per_cpu_offset(info->image, address, &offset)) {
        place = place_in_per_cpu(info, offset);
    }
    return place.type || !in_image ? place : place_of_data(info, address);
}

static struct code_range range_of(const struct symbol *symbol)
{
    return (struct code_range){symbol->start, symbol->end};
}

static const struct trace_entry *trace_at(struct dwarf_index *info, uint64_t address)
{
    const struct btf_names *names = names_of(info);
    const struct symbol *symbol = image_symbol_at(info->image, address);

    if (!names || !symbol || symbol->is_data) {
        return NULL;
    }
    size_t cold_length = cold_part_of(symbol->raw_name);
    const struct named_entry *named =
        find_entry(names, symbol->raw_name, cold_length ? cold_length : strlen(symbol->raw_name));
    bool has_parts = named && named->found && named->cold && !named->is_ambiguous &&
                     (symbol == named->found || symbol == named->cold);
    struct code_range ranges[] = {range_of(has_parts ? named->found : symbol),
                                  range_of(has_parts ? named->cold : symbol)};
    const struct function *function = NULL;
    struct error error;

    info->failed |=
        !code_function_of(info->code, info->image, ranges, has_parts ? 2 : 1, &function, &error);
    return function ? traces_of(info, TRACE_PROTOTYPES, NULL, function) : NULL;
}

/* BTF does not show casts, but a pointer to bytes that is used for more than one has been cast. */
static bool was_cast(const struct typed_place *place, const struct instruction *instruction)
{
    const struct data_type *type = place->type->held ? place->type->held : place->type;

    return type->kind == TYPE_SCALAR && type->bytes < instruction->memory.width_bytes;
}

static struct typed_place place_of_instruction(struct dwarf_index *info, uint64_t address)
{
    const struct trace_entry *entry = trace_at(info, address);
    struct typed_place place = traces_place_of_instruction(entry, address);

    return place.type && was_cast(&place, function_instruction_at(entry->function, address))
               ? (struct typed_place){0}
               : place;
}

static struct typed_place place_of_argument(struct dwarf_index *info, uint64_t address,
                                            const struct argument_use *use)
{
    return traces_place_of_argument(trace_at(info, address), address, use);
}

static bool serves(struct image *image)
{
    return kernel_parts_btf(image) != NULL;
}

const struct type_provider btf_provider = {
    .serves = serves,
    .place_of_instruction = place_of_instruction,
    .place_of_data = place_of_data,
    .place_of_argument = place_of_argument,
    .place_of_per_cpu = place_of_per_cpu,
    .pointed_to = pointed_to,
    .prototype_at = prototype_at,
};
