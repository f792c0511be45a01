#include "collector/types/expression.h"

enum {
    STACK_LIMIT = 8
};

/* The register `base`, plus `constant`, plus some multiple of `stride`. */
struct term {
    uint8_t base;
    uint64_t constant;
    uint64_t stride;
};

static struct term any_multiple_of(uint64_t stride)
{
    return (struct term){.base = NO_REGISTER, .stride = stride};
}

static bool is_constant(const struct term *term)
{
    return term->base == NO_REGISTER && !term->stride;
}

static struct term combine(uint8_t atom, struct term a, struct term b)
{
    if (atom == DW_OP_plus && (a.base == NO_REGISTER || b.base == NO_REGISTER) &&
        (!a.stride || !b.stride)) {
        return (struct term){a.base == NO_REGISTER ? b.base : a.base, a.constant + b.constant,
                             a.stride + b.stride};
    }
    if ((atom == DW_OP_mul || atom == DW_OP_shl) && is_constant(&b)) {
        uint64_t factor = atom == DW_OP_mul ? b.constant : UINT64_C(1) << (b.constant & 63);

        return any_multiple_of(factor);
    }
    return any_multiple_of(1);
}

/* False for an operation that pushes nothing, or is not known. */
static bool read_operand(const Dwarf_Op *operation, struct term *term)
{
    uint8_t atom = operation->atom;

    *term = (struct term){.base = NO_REGISTER, .constant = operation->number};
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
        term->base = (uint8_t)(atom - DW_OP_breg0);
    } else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
        term->constant = (uint64_t)(atom - DW_OP_lit0);
    } else if (atom == DW_OP_entry_value || atom == DW_OP_GNU_entry_value) {
        *term = any_multiple_of(1);
    } else {
        return atom >= DW_OP_const1u && atom <= DW_OP_consts;
    }
    return true;
}

uint8_t expression_array_register(const Dwarf_Op *operations, size_t count, uint64_t element_bytes)
{
    struct term stack[STACK_LIMIT];
    size_t depth = 0;

    for (size_t i = 0; i < count; i++) {
        uint8_t atom = operations[i].atom;
        bool is_binary = atom == DW_OP_plus || atom == DW_OP_minus || atom == DW_OP_mul ||
                         atom == DW_OP_and || (atom >= DW_OP_shl && atom <= DW_OP_shra);

        if (is_binary && depth >= 2) {
            depth--;
            stack[depth - 1] = combine(atom, stack[depth - 1], stack[depth]);
        } else if ((atom == DW_OP_convert || atom == DW_OP_GNU_convert) && depth) {
            stack[depth - 1] = any_multiple_of(1);
        } else if (depth < STACK_LIMIT && read_operand(&operations[i], &stack[depth])) {
            depth++;
        } else {
            return NO_REGISTER;
        }
    }
    /* With a constant too, the register may point to a struct around the array. */
    bool steps_over_elements = depth == 1 && element_bytes > 1 && stack[0].stride &&
                               stack[0].stride % element_bytes == 0 && !stack[0].constant;
    return steps_over_elements ? stack[0].base : NO_REGISTER;
}
