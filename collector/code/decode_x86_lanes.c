/* The SSE and AVX instructions with which compilers take a pointer out of a pair that they copy. */
#include "collector/code/decode.h"

/* VECTOR_COUNT for any other operand. */
static uint8_t vector_number(const cs_x86_op *operand)
{
    bool is_followed = operand->type == X86_OP_REG && operand->reg >= X86_REG_XMM0 &&
                       operand->reg < X86_REG_XMM0 + VECTOR_COUNT;

    return is_followed ? (uint8_t)(operand->reg - X86_REG_XMM0) : VECTOR_COUNT;
}

struct lane_move decode_x86_lanes(const cs_insn *decoded, const char *name)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    const cs_x86_op *target = &x86->operands[0];

    if (x86->op_count < 2 || target->type != X86_OP_REG) {
        return (struct lane_move){0};
    }
    const cs_x86_op *last = &x86->operands[x86->op_count - 1];
    bool is_unmasked_pair = x86->op_count == 2;
    struct lane_move move = {.to = vector_number(target), .from = vector_number(&target[1])};

    name += name[0] == 'v';
    if (target->size < VECTOR_BYTES) {
        if (target->size == VECTOR_BYTES / 2 && move.from < VECTOR_COUNT &&
            decode_mnemonic_in(name, "movq pextrq")) {
            move.kind = last->type == X86_OP_IMM && last->imm & 1 ? LANES_GET_HIGH : LANES_GET_LOW;
        }
    } else if (move.to < VECTOR_COUNT && is_unmasked_pair && last->type == X86_OP_MEM &&
               decode_mnemonic_in(name, "movdqu* movdqa* movups movaps movupd movapd")) {
        move.kind = LANES_LOAD;
    } else if (move.to < VECTOR_COUNT && is_unmasked_pair && move.from < VECTOR_COUNT &&
               decode_mnemonic_in(name, "movhlps")) {
        move.kind = LANES_HIGH_TO_LOW;
    } else {
        move.kind = LANES_OTHER;
    }
    return move;
}
