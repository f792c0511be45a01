#include "collector/types/bindings.h"

#include <string.h>

#include "collector/types/expression.h"
#include "collector/types/layout.h"
#include "common/util/text.h"

enum {
    POINTER_BYTES = 8,
    LARGEST_RESULT_IN_REGISTERS = 16,
    /* Per function; the variables past it go unnamed. */
    BINDING_LIMIT = 1 << 18,
};

struct bindings_reader {
    struct dwarf_index *info;
    struct bindings *bindings;
    uint8_t frame_base; /* what DW_OP_fbreg counts from; NO_REGISTER if it is nothing simple */
    uint64_t frame_base_offset;
};

/* Bytes [first, end) of a variable, and the expression that says where they are. */
struct piece {
    const Dwarf_Op *operations;
    size_t count;
    uint64_t first;
    uint64_t end;
};

static uint8_t register_named(const Dwarf_Op *operation)
{
    bool is_register = operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31;

    return is_register ? (uint8_t)(operation->atom - DW_OP_reg0) : NO_REGISTER;
}

/* For an operation that computes a register plus a constant. */
static uint8_t register_added_to(const struct bindings_reader *reading, const Dwarf_Op *operation,
                                 uint64_t *addend)
{
    *addend = operation->number;
    if (operation->atom == DW_OP_fbreg) {
        *addend += reading->frame_base_offset;
        return reading->frame_base;
    }
    bool is_based = operation->atom >= DW_OP_breg0 && operation->atom <= DW_OP_breg31;
    return is_based ? (uint8_t)(operation->atom - DW_OP_breg0) : NO_REGISTER;
}

static void read_frame_base(struct bindings_reader *reading, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;

    reading->frame_base = NO_REGISTER;
    if (dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &operations,
                          &count) == 0 &&
        count == 1) {
        reading->frame_base =
            operations->atom == DW_OP_call_frame_cfa ? FRAME_ADDRESS : register_named(operations);
        if (reading->frame_base == NO_REGISTER) {
            reading->frame_base =
                register_added_to(reading, operations, &reading->frame_base_offset);
        }
    }
}

static void add_binding(struct bindings_reader *reading, const struct binding *binding)
{
    if (binding->type && binding->base != NO_REGISTER &&
        reading->bindings->all.count < BINDING_LIMIT) {
        reading->info->failed |= !ARRAY_PUSH(&reading->bindings->all, *binding);
    }
}

/* No register holds the pointer, but one may hold the array that it points into. */
static void bind_array(struct bindings_reader *reading, struct binding binding,
                       const struct piece *piece)
{
    binding.type = layout_pointer_target(binding.type, piece->first);
    if (binding.type) {
        binding.base =
            expression_array_register(piece->operations, piece->count - 1, binding.type->bytes);
        add_binding(reading, &binding);
    }
}

/* `binding` comes with its scope, its range, and the variable's own type. */
static void bind_piece(struct bindings_reader *reading, struct binding binding,
                       const struct piece *piece)
{
    bool is_value =
        piece->count > 1 && piece->operations[piece->count - 1].atom == DW_OP_stack_value;
    uint64_t addend = 0;

    if (piece->end <= piece->first || (piece->count != 1 && !is_value)) {
        return;
    }
    if (piece->count > 2) {
        bind_array(reading, binding, piece);
        return;
    }
    binding.base = register_named(piece->operations);
    bool in_register = binding.base != NO_REGISTER;
    if (!in_register) {
        binding.base = register_added_to(reading, piece->operations, &addend);
    }
    if (in_register || is_value) {
        if (binding.base >= REGISTER_COUNT || piece->end - piece->first != POINTER_BYTES) {
            return;
        }
        binding.type = layout_pointer_target(binding.type, piece->first);
        binding.offset = -addend;
    } else {
        binding.offset = piece->first - addend;
        binding.first_byte = piece->first;
        binding.end_byte = piece->end;
    }
    add_binding(reading, &binding);
}

/* An optimizer may spread a struct over several registers and stack slots. */
static void bind_expression(struct bindings_reader *reading, const struct binding *binding,
                            const Dwarf_Op *operations, size_t count)
{
    struct piece piece = {.operations = operations};

    for (size_t i = 0; i < count; i++) {
        if (operations[i].atom == DW_OP_bit_piece) {
            return;
        }
        if (operations[i].atom != DW_OP_piece) {
            piece.count++;
            continue;
        }
        piece.end = piece.first + operations[i].number;
        bind_piece(reading, *binding, &piece);
        piece = (struct piece){.operations = &operations[i + 1], .first = piece.end};
    }
    if (piece.operations == operations) {
        piece.end = binding->type->bytes;
        bind_piece(reading, *binding, &piece);
    }
}

static void read_variable(struct bindings_reader *reading, Dwarf_Die *variable, Dwarf_Die *scope,
                          uint32_t depth)
{
    struct binding binding = {.scope = *scope, .depth = depth};
    struct code_range *range = &binding.range;
    Dwarf_Attribute location;
    Dwarf_Op *operations;
    Dwarf_Addr base;
    ptrdiff_t next = 0;
    size_t count;

    if (!dwarf_attr(variable, DW_AT_location, &location)) {
        return;
    }
    binding.type = data_type_completed(data_type_of_entry(reading->info, variable));
    if (!binding.type) {
        return;
    }
    if (dwarf_getlocation(&location, &operations, &count) == 0) {
        binding.is_home = true;
        while ((next = dwarf_ranges(scope, next, &base, &range->start, &range->end)) > 0) {
            bind_expression(reading, &binding, operations, count);
        }
        return;
    }
    while ((next = dwarf_getlocations(&location, next, &base, &range->start, &range->end,
                                      &operations, &count)) > 0) {
        /* GCC writes an empty range for a variable that lives only between two instructions. */
        range->end += range->start == range->end;
        bind_expression(reading, &binding, operations, count);
    }
}

static void read_call_site(struct bindings_reader *reading, Dwarf_Die *die,
                           unsigned address_attribute, unsigned callee_attribute)
{
    struct call_site call;
    Dwarf_Attribute attribute;

    if (dwarf_formaddr(dwarf_attr(die, address_attribute, &attribute), &call.return_address) == 0 &&
        die_follow(die, callee_attribute, &call.callee)) {
        reading->info->failed |= !ARRAY_PUSH(&reading->bindings->calls, call);
    }
}

static void read_scope(struct bindings_reader *reading, Dwarf_Die *scope, uint32_t depth)
{
    Dwarf_Die child;

    FOR_EACH_CHILD(&child, scope)
    {
        switch (dwarf_tag(&child)) {
        case DW_TAG_variable:
        case DW_TAG_formal_parameter:
            read_variable(reading, &child, scope, depth);
            break;
        case DW_TAG_GNU_formal_parameter_pack:
        case DW_TAG_lexical_block:
        case DW_TAG_inlined_subroutine:
            if (depth < NESTING_LIMIT) {
                read_scope(reading, &child, depth + 1);
            }
            break;
        case DW_TAG_call_site:
            read_call_site(reading, &child, DW_AT_call_return_pc, DW_AT_call_origin);
            break;
        case DW_TAG_GNU_call_site:
            read_call_site(reading, &child, DW_AT_low_pc, DW_AT_abstract_origin);
            break;
        default:
            break;
        }
    }
}

static int compare_calls(const void *a, const void *b)
{
    return compare_u64(((const struct call_site *)a)->return_address,
                       ((const struct call_site *)b)->return_address);
}

/* A clone such as get.isra.0 need not take or return what its source says. */
static bool is_clone(struct dwarf_index *info, uint64_t address)
{
    const struct symbol *symbol = image_symbol_at(info->image, address);

    return symbol && strchr(symbol->raw_name, '.');
}

/* A large struct is returned through a pointer that no variable describes. */
static void bind_result(struct bindings_reader *reading, Dwarf_Die *die,
                        const struct function *function)
{
    struct binding binding = {
        .range = {function->entry, function->entry + 1},
        .type = data_type_of_entry(reading->info, die),
        .scope = *die,
        .base = function->architecture->result_address,
    };

    if (binding.type && binding.type->kind == TYPE_RECORD &&
        binding.type->bytes > LARGEST_RESULT_IN_REGISTERS &&
        !is_clone(reading->info, function->entry)) {
        add_binding(reading, &binding);
    }
}

static void read_conventions(struct bindings_reader *reading, Dwarf_Die *die,
                             const struct function *function)
{
    const struct architecture *architecture = function->architecture;
    register_set *lost = &reading->bindings->lost_in_calls;
    Dwarf_Attribute attribute;
    Dwarf_Die unit;

    *lost = architecture->lost_in_calls;
    if (!dwarf_diecu(die, &unit, NULL, NULL)) {
        return;
    }
    int language = dwarf_srclang(&unit);
    const char *producer = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));
    if (producer && text_starts_with(producer, "GNU ")) {
        /* GCC keeps values in the scratch registers that it knows a callee to leave alone. Only a
         * result is new, for any other register that is used after the call must have survived. */
        *lost = architecture->results;
    }
    if (language != DW_LANG_Go && language != DW_LANG_Rust) {
        bind_result(reading, die, function);
    }
}

void bindings_read(struct dwarf_index *info, Dwarf_Die *die, const struct function *function,
                   struct bindings *bindings)
{
    struct bindings_reader reading = {.info = info, .bindings = bindings};

    read_conventions(&reading, die, function);
    read_frame_base(&reading, die);
    read_scope(&reading, die, 0);
    ARRAY_SORT(&bindings->calls, compare_calls);
}

void bindings_release(struct bindings *bindings)
{
    free(bindings->all.items);
    free(bindings->calls.items);
    *bindings = (struct bindings){0};
}

const struct data_type *bindings_call_result(struct dwarf_index *info,
                                             const struct bindings *bindings,
                                             const struct instruction *call)
{
    struct call_site wanted = {.return_address = call->address + call->size};
    const struct call_site *site =
        bindings->calls.count ? bsearch(&wanted, bindings->calls.items, bindings->calls.count,
                                        sizeof(wanted), compare_calls)
                              : NULL;
    Dwarf_Die callee;
    Dwarf_Die result;

    if (call->target && is_clone(info, call->target)) {
        return NULL;
    }
    if (site) {
        callee = site->callee;
    } else if (!call->target || !units_function_at(info, call->target, &callee)) {
        return NULL;
    }
    if (!die_type(&callee, &result) || !die_peel(&result, &result) || die_is_class(&result)) {
        return NULL;
    }
    const struct data_type *type = data_type_of_entry(info, &callee);
    return type && type->kind == TYPE_POINTER ? data_type_pointed_to(type) : NULL;
}
