/* Finds entries in the compilation units: functions, static variables, scopes and definitions. */
#include <string.h>
#include <xxhash.h>

#include "collector/types/type_name.h"

enum purpose {
    FIND_FUNCTIONS = 1,
    FIND_VARIABLES = 2,
    FIND_SCOPES = 4,
    FIND_DEFINITIONS = 8,
};

struct function_range {
    struct code_range range;
    Dwarf_Die die;
};

struct unit_entry {
    const void *key; /* the address of its entry, which is unique across files */
    uint64_t purposes_served;
    ARRAY_OF(struct function_range) functions; /* by address */
};

struct die_entry {
    uint64_t key;
    Dwarf_Die die;
};

struct unnamed_list {
    uint64_t stem_hash;
    size_t first; /* both as `next` */
    size_t last;
};

struct walk {
    struct dwarf_index *info;
    struct unit_entry *unit;
    unsigned purposes;
};

void units_init(struct dwarf_index *info)
{
    info->units = ROW_SET_OF(struct unit_entry, purposes_served);
    info->variables = ROW_SET_OF(struct die_entry, die);
    info->scopes = ROW_SET_OF(struct die_entry, die);
    info->definitions = ROW_SET_OF(struct die_entry, die);
    info->unnamed_lists = ROW_SET_OF(struct unnamed_list, first);
}

void units_release(struct dwarf_index *info)
{
    for (size_t i = 0; i < info->units.count; i++) {
        free(((struct unit_entry *)row_set_at(&info->units, i))->functions.items);
    }
    row_set_release(&info->units);
    row_set_release(&info->variables);
    row_set_release(&info->scopes);
    row_set_release(&info->definitions);
    string_pool_release(&info->definition_names);
    row_set_release(&info->unnamed_lists);
    free(info->unnamed.items);
}

/* The first entry for a key stays. */
static void remember(struct dwarf_index *info, struct row_set *set, uint64_t key, Dwarf_Die *die)
{
    struct die_entry *entry = dwarf_index_need(info, row_set_upsert(set, &key));

    if (entry && !entry->die.addr) {
        entry->die = *die;
    }
}

static bool recall(const struct row_set *set, uint64_t key, Dwarf_Die *die)
{
    const struct die_entry *entry = row_set_find(set, &key);

    if (entry) {
        *die = entry->die;
    }
    return entry != NULL;
}

static void note_function(struct walk *walk, Dwarf_Die *die)
{
    struct function_range found = {.die = *die};
    Dwarf_Addr base;
    ptrdiff_t next = 0;

    while ((next = dwarf_ranges(die, next, &base, &found.range.start, &found.range.end)) > 0) {
        if (!image_is_dropped_code(walk->info->image, found.range.start) &&
            found.range.start < found.range.end) {
            walk->info->failed |= !ARRAY_PUSH(&walk->unit->functions, found);
        }
    }
}

static bool static_address(Dwarf_Die *variable, uint64_t *address)
{
    Dwarf_Attribute location;
    Dwarf_Attribute indexed;
    Dwarf_Block block;
    Dwarf_Op *operations;
    size_t count;

    /* A look at the first byte spares libdw from parsing and keeping every local's location. */
    if (dwarf_formblock(dwarf_attr(variable, DW_AT_location, &location), &block) != 0 ||
        !block.length) {
        return false;
    }
    /* Go writes this form, which libdw 0.188 refuses as a location in DWARF 4. */
    if (block.data[0] == DW_OP_addr && block.length == 1 + sizeof(*address)) {
        memcpy(address, block.data + 1, sizeof(*address));
        return true;
    }
    if ((block.data[0] != DW_OP_addr && block.data[0] != DW_OP_addrx &&
         block.data[0] != DW_OP_GNU_addr_index) ||
        dwarf_getlocation(&location, &operations, &count) != 0 || !count) {
        return false;
    }
    *address = operations[0].number;
    if (operations[0].atom != DW_OP_addr &&
        (dwarf_getlocation_attr(&location, &operations[0], &indexed) != 0 ||
         dwarf_formaddr(&indexed, address) != 0)) {
        return false;
    }
    /* Clang merges a unit's globals, and finds each at an offset from the first. */
    if (count == 2 && operations[1].atom == DW_OP_plus_uconst) {
        *address += operations[1].number;
        return true;
    }
    return count == 1;
}

static void note_variable(struct dwarf_index *info, Dwarf_Die *die)
{
    Dwarf_Die type;
    uint64_t address;
    uint64_t bytes;

    if (!static_address(die, &address) || !die_type(die, &type)) {
        return;
    }
    /* One of no size shares its address with the next. */
    if (dwarf_aggregate_size(&type, &bytes) != 0 || bytes != 0) {
        remember(info, &info->variables, address, die);
    }
}

static bool name_id(struct dwarf_index *info, Dwarf_Die *die, string_id *id)
{
    struct buffer name CLEANUP(buffer_release) = {0};

    type_name_append_qualified(info, die, &name);
    info->failed |=
        name.failed || !string_pool_add(&info->definition_names, buffer_text(&name), id);
    return !info->failed;
}

/* Of the name without its scope and its template arguments. */
static uint64_t stem_hash_of(const char *name)
{
    return XXH3_64bits(name, strcspn(name, "<"));
}

/* A large program has millions, and to qualify a name takes a walk of its whole unit. */
static void note_definition(struct dwarf_index *info, Dwarf_Die *die)
{
    const char *name = dwarf_hasattr(die, DW_AT_declaration) ? NULL : dwarf_diename(die);
    struct unnamed_list *list =
        name ? dwarf_index_need(
                   info, row_set_upsert(&info->unnamed_lists, &(uint64_t){stem_hash_of(name)}))
             : NULL;

    if (!list) {
        return;
    }
    if (!ARRAY_PUSH(&info->unnamed, (struct unnamed_definition){*die, 0})) {
        info->failed = true;
        return;
    }
    *(list->first ? &info->unnamed.items[list->last - 1].next : &list->first) = info->unnamed.count;
    list->last = info->unnamed.count;
}

/* Names the definitions with that stem, until the wanted one is known. */
static bool find_definition(struct dwarf_index *info, uint64_t stem_hash, string_id wanted,
                            Dwarf_Die *definition)
{
    while (!recall(&info->definitions, wanted, definition)) {
        struct unnamed_list *list = row_set_find(&info->unnamed_lists, &stem_hash);
        string_id id;

        if (!list || !list->first) {
            return false;
        }
        struct unnamed_definition next = info->unnamed.items[list->first - 1];
        list->first = next.next;
        if (name_id(info, &next.die, &id)) {
            remember(info, &info->definitions, id, &next.die);
        }
    }
    return true;
}

static bool is_closure(Dwarf_Die *die)
{
    const char *name = dwarf_tag(die) == DW_TAG_subprogram ? dwarf_diename(die) : NULL;

    return name && name[0] == '{';
}

/* Returns whether its children are worth a visit. */
static bool visit(struct walk *walk, Dwarf_Die *die, Dwarf_Die *parent)
{
    int tag = dwarf_tag(die);
    bool is_class = die_is_class(die);
    bool is_namespace = tag == DW_TAG_namespace;

    if (tag == DW_TAG_subprogram && walk->purposes & FIND_FUNCTIONS) {
        note_function(walk, die);
    }
    if (tag == DW_TAG_variable && walk->purposes & FIND_VARIABLES) {
        note_variable(walk->info, die);
    }
    if ((is_class || is_namespace || tag == DW_TAG_typedef || is_closure(die)) &&
        walk->purposes & FIND_SCOPES &&
        (die_is_class(parent) || dwarf_tag(parent) == DW_TAG_namespace)) {
        remember(walk->info, &walk->info->scopes, (uintptr_t)die->addr, parent);
    }
    if (walk->purposes & FIND_DEFINITIONS) {
        if (is_class) {
            note_definition(walk->info, die);
        }
        /* What lies in a function or an unnamed namespace is another unit's own. */
        return is_class || (is_namespace && dwarf_diename(die));
    }
    if (tag == DW_TAG_subprogram) {
        return !dwarf_hasattr(die, DW_AT_declaration);
    }
    return is_class || is_namespace || tag == DW_TAG_lexical_block || tag == DW_TAG_module;
}

static void walk_children(struct walk *walk, Dwarf_Die *parent, size_t depth)
{
    Dwarf_Die child;

    FOR_EACH_CHILD(&child, parent)
    {
        if (visit(walk, &child, parent) && depth < NESTING_LIMIT) {
            walk_children(walk, &child, depth + 1);
        }
    }
}

static int compare_function_ranges(const void *left, const void *right)
{
    const struct function_range *a = left;
    const struct function_range *b = right;

    return a->range.start != b->range.start
               ? compare_u64(a->range.start, b->range.start)
               : compare_u64((uintptr_t)a->die.addr, (uintptr_t)b->die.addr);
}

/* The entry is borrowed until another unit is walked. */
static const struct unit_entry *walk_unit(struct dwarf_index *info, Dwarf_Die *unit,
                                          unsigned purposes)
{
    struct unit_entry *entry = dwarf_index_need(info, row_set_upsert(&info->units, &unit->addr));

    if (entry && purposes & ~entry->purposes_served) {
        struct walk walk = {info, entry, purposes & ~(unsigned)entry->purposes_served};

        entry->purposes_served |= purposes;
        walk_children(&walk, unit, 0);
        if (walk.purposes & FIND_FUNCTIONS) {
            ARRAY_SORT(&entry->functions, compare_function_ranges);
        }
    }
    return entry;
}

/* A skeleton gives way to its unit in a .dwo file. */
static bool full_unit(Dwarf_CU *unit, Dwarf_Die *die)
{
    Dwarf_Die split;
    uint8_t kind;

    if (dwarf_cu_info(unit, NULL, &kind, die, &split, NULL, NULL, NULL) != 0) {
        return false;
    }
    if (kind == DW_UT_skeleton) {
        *die = split;
    }
    return die->addr != NULL;
}

static bool next_unit(struct dwarf_index *info, struct unit_search *search, Dwarf_Die *unit)
{
    while (!search->finished && !info->failed) {
        search->finished =
            dwarf_get_units(info->dwarf, search->unit, &search->unit, NULL, NULL, NULL, NULL) != 0;
        if (!search->finished && full_unit(search->unit, unit)) {
            return true;
        }
    }
    return false;
}

static bool same_name(Dwarf_Die *a, Dwarf_Die *b)
{
    const char *first = dwarf_diename(a);
    const char *second = dwarf_diename(b);

    return first && second ? !strcmp(first, second) : first == second;
}

bool units_function_at(struct dwarf_index *info, uint64_t address, Dwarf_Die *function)
{
    Dwarf_Die unit;

    if (!image_unit_at(info->image, address, &unit) || !full_unit(unit.cu, &unit)) {
        return false;
    }
    const struct unit_entry *entry = walk_unit(info, &unit, FIND_FUNCTIONS | FIND_VARIABLES);
    if (!entry) {
        return false;
    }
    size_t begun =
        ARRAY_COUNT_UP_TO(entry->functions.items, entry->functions.count, range.start, address);
    if (!begun || address >= entry->functions.items[begun - 1].range.end) {
        return false;
    }
    struct function_range *found = &entry->functions.items[begun - 1];
    *function = found->die;
    return begun == 1 || address >= found[-1].range.end || same_name(&found[-1].die, function);
}

bool units_variable_at(struct dwarf_index *info, uint64_t address, Dwarf_Die *variable)
{
    Dwarf_Die unit;

    /* Nothing in DWARF says which unit holds a data address. */
    while (!recall(&info->variables, address, variable)) {
        if (!next_unit(info, &info->variable_search, &unit)) {
            return false;
        }
        (void)walk_unit(info, &unit, FIND_VARIABLES);
    }
    return true;
}

static bool is_plain_c(Dwarf_Die *unit)
{
    enum {
        LANGUAGE_C17 = 0x2c
    };
    int language = dwarf_srclang(unit);

    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17;
}

bool units_scope_of(struct dwarf_index *info, Dwarf_Die *die, Dwarf_Die *scope)
{
    Dwarf_Die unit;
    Dwarf_Die declaration;

    if (die_follow(die, DW_AT_specification, &declaration)) {
        die = &declaration;
    }
    return dwarf_diecu(die, &unit, NULL, NULL) && !is_plain_c(&unit) &&
           walk_unit(info, &unit, FIND_SCOPES) &&
           recall(&info->scopes, (uintptr_t)die->addr, scope);
}

bool units_definition_of(struct dwarf_index *info, Dwarf_Die *declaration, Dwarf_Die *definition)
{
    Dwarf_Die unit;
    string_id id;

    /* In C, two units may mean different things by one tag. */
    if (!dwarf_diecu(declaration, &unit, NULL, NULL) || is_plain_c(&unit) ||
        !name_id(info, declaration, &id)) {
        return false;
    }
    const char *name = dwarf_diename(declaration);
    uint64_t stem_hash = stem_hash_of(name ? name : "");

    while (!find_definition(info, stem_hash, id, definition)) {
        if (!next_unit(info, &info->definition_search, &unit)) {
            return false;
        }
        if (!is_plain_c(&unit)) {
            (void)walk_unit(info, &unit, FIND_DEFINITIONS);
        }
    }
    return true;
}
