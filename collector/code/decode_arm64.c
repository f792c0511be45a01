/* arm64 through Capstone 4 or 5. decode_arm64_extensions.c takes what came after Armv8.0. */
#include "collector/code/decode.h"

enum {
    STACK_POINTER = 31,
    WORD_BYTES = 8,
};

static bool is_narrow(arm64_reg name)
{
    return (name >= ARM64_REG_W0 && name <= ARM64_REG_W30) || name == ARM64_REG_WZR;
}

/* The zero register is none, which is how a sum treats it too. */
static uint8_t register_number(arm64_reg name)
{
    if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28) {
        return (uint8_t)(name - ARM64_REG_X0);
    }
    if (name >= ARM64_REG_W0 && name <= ARM64_REG_W30) {
        return (uint8_t)(name - ARM64_REG_W0);
    }
    if (name == ARM64_REG_X29 || name == ARM64_REG_X30) {
        return name == ARM64_REG_X29 ? 29 : 30;
    }
    return name == ARM64_REG_SP || name == ARM64_REG_WSP ? STACK_POINTER : NO_REGISTER;
}

static uint8_t operand_register(const cs_arm64 *arm, size_t position)
{
    if (position >= arm->op_count || arm->operands[position].type != ARM64_OP_REG) {
        return NO_REGISTER;
    }
    return register_number(arm->operands[position].reg);
}

static bool is_general(const cs_arm64_op *operand)
{
    return operand->type == ARM64_OP_REG &&
           (register_number(operand->reg) != NO_REGISTER || operand->reg == ARM64_REG_XZR ||
            operand->reg == ARM64_REG_WZR);
}

/* Makes the register the sum's index, as the operand shifts and extends it. */
static bool set_index(const cs_arm64_op *operand, arm64_reg name, struct register_sum *sum)
{
    sum->index = register_number(name);
    sum->scale = UINT64_C(1) << (operand->shift.type ? operand->shift.value & 63 : 0);
    sum->extension = operand->ext == ARM64_EXT_UXTW   ? EXTEND_UNSIGNED_32
                     : operand->ext == ARM64_EXT_SXTW ? EXTEND_SIGNED_32
                                                      : EXTEND_NONE;
    bool whole = !operand->ext || operand->ext == ARM64_EXT_UXTX || operand->ext == ARM64_EXT_SXTX;
    return (whole || sum->extension) &&
           (!operand->shift.type || operand->shift.type == ARM64_SFT_LSL);
}

/* 0 if it is not known. */
static unsigned register_bytes(const cs_arm64_op *operand)
{
    static const struct {
        arm64_reg first;
        unsigned bytes;
    } banks[] = {
        {ARM64_REG_B0, 1}, {ARM64_REG_H0, 2},  {ARM64_REG_S0, 4},
        {ARM64_REG_D0, 8}, {ARM64_REG_Q0, 16},
    };

    if (is_general(operand)) {
        return is_narrow(operand->reg) ? 4 : WORD_BYTES;
    }
    for (size_t i = 0; i < LENGTH_OF(banks); i++) {
        if (operand->reg >= banks[i].first && operand->reg < banks[i].first + 32) {
            return banks[i].bytes;
        }
    }
#if CS_API_MAJOR < 5
    if (operand->vess) {
        return 1U << (operand->vess - ARM64_VESS_B);
    }
#endif
    return 0;
}

/* How much a load or store moves for one of its registers. */
static unsigned transfer_bytes(const char *name, const cs_arm64_op *operand)
{
    static const uint8_t vector_bytes[][2] = {
        [ARM64_VAS_8B] = {8, 1},
        [ARM64_VAS_16B] = {16, 1},
        [ARM64_VAS_4H] = {8, 2},
        [ARM64_VAS_8H] = {16, 2},
        [ARM64_VAS_2S] = {8, 4},
        [ARM64_VAS_4S] = {16, 4},
        [ARM64_VAS_1D] = {8, 8},
        [ARM64_VAS_2D] = {16, 8},
#if CS_API_MAJOR >= 5 /* which gives one lane as an arrangement */
        [ARM64_VAS_1B] = {1, 1},
        [ARM64_VAS_1H] = {2, 2},
        [ARM64_VAS_1S] = {4, 4},
#endif
    };
    char suffix = name[strlen(name) - 1];

    if (operand->vas && operand->vas < LENGTH_OF(vector_bytes)) {
        bool replicates_one_element = suffix == 'r';
        return vector_bytes[operand->vas][replicates_one_element];
    }
    return suffix == 'b' ? 1 : suffix == 'h' ? 2 : suffix == 'w' ? 4 : register_bytes(operand);
}

/* `position` is that of the address among the operands: the registers come before it. */
static void translate_transfer(const cs_insn *decoded, size_t position, struct instruction *out)
{
    const cs_arm64 *arm = &decoded->detail->arm64;
    const char *name = decoded->mnemonic;
    const cs_arm64_op *address = &arm->operands[position];
    struct memory_access *memory = &out->memory;
    bool has_status = decode_mnemonic_in(name, "stx* stlx*");
    size_t first = has_status ? 1 : 0;

    memory->addressing = ADDRESSING_PLAIN;
    memory->reads = name[0] == 'l';
    memory->writes = !memory->reads;
    memory->atomic = has_status || decode_mnemonic_in(name, "ldx* ldax*");
    out->written = has_status ? register_bit(operand_register(arm, 0)) : 0;
    for (size_t i = first; i < position; i++) {
        memory->width_bytes += (uint16_t)transfer_bytes(name, &arm->operands[i]);
        out->written |= memory->reads ? register_bit(operand_register(arm, i)) : 0;
    }
    if (is_general(&arm->operands[first]) &&
        transfer_bytes(name, &arm->operands[first]) == WORD_BYTES) {
        out->operation = memory->reads ? OPERATION_LOAD : OPERATION_STORE;
        out->data[0] = operand_register(arm, first);
        out->data[1] = first + 1 < position ? operand_register(arm, first + 1) : NO_REGISTER;
    } else if (is_general(&arm->operands[first]) && memory->reads && memory->width_bytes == 4) {
        out->loads_half =
            decode_mnemonic_in(name, "ldrsw ldursw") ? EXTEND_SIGNED_32 : EXTEND_UNSIGNED_32;
        out->data[0] = operand_register(arm, first);
    }
    if (address->type == ARM64_OP_IMM) {
        memory->address.displacement = (uint64_t)address->imm;
        memory->address.in_image = true;
        return;
    }
    memory->address =
        register_sum_of(register_number(address->mem.base), (uint64_t)address->mem.disp);
    if (address->mem.index && !set_index(address, address->mem.index, &memory->address)) {
        memory->addressing = ADDRESSING_OPAQUE;
    }
    if (position + 1 == arm->op_count && arm->writeback &&
        decode_mnemonic_in(name, "ld1* ld2* ld3* ld4* st1 st2 st3 st4")) {
        memory->step = memory->width_bytes; /* Capstone 5 leaves this constant out */
    } else if (position + 1 == arm->op_count) {
        memory->step = arm->writeback ? memory->address.displacement : 0;
    } else if (address[1].type == ARM64_OP_IMM) {
        memory->step = (uint64_t)address[1].imm;
    } else {
        out->written |= register_bit(memory->address.base);
    }
}

static enum instruction_operation translate_addition(const cs_arm64 *arm, bool subtracts,
                                                     struct register_sum *value)
{
    const cs_arm64_op *addend = &arm->operands[2];

    *value = register_sum_of(operand_register(arm, 1), 0);
    if (addend->type == ARM64_OP_IMM) {
        uint64_t constant = (uint64_t)addend->imm << (addend->shift.value & 63);

        value->displacement = subtracts ? -constant : constant;
        return OPERATION_SUM;
    }
    if (!set_index(addend, addend->reg, value)) {
        return OPERATION_OTHER;
    }
    value->scale = subtracts ? -value->scale : value->scale;
    return OPERATION_SUM;
}

/* Shifts and extensions. Inserting fewer than 32 bits also masks, which a sum cannot say. */
static enum instruction_operation translate_shift(const cs_arm64 *arm, const char *name,
                                                  struct register_sum *value)
{
    bool by_constant = arm->op_count > 2 && arm->operands[2].type == ARM64_OP_IMM;

    if (arm->op_count > 2 && !by_constant) {
        return OPERATION_OTHER;
    }
    value->scale = UINT64_C(1) << (by_constant ? arm->operands[2].imm & 63 : 0);
    if (arm->op_count == 4 && arm->operands[3].imm != 32) {
        return OPERATION_PRODUCT;
    }
    value->index = operand_register(arm, 1);
    value->extension = name[0] == 's'   ? EXTEND_SIGNED_32
                       : name[0] == 'u' ? EXTEND_UNSIGNED_32
                                        : EXTEND_NONE;
    return OPERATION_SUM;
}

static enum instruction_operation translate_move(const cs_arm64 *arm, const char *name,
                                                 struct register_sum *value)
{
    const cs_arm64_op *source = &arm->operands[1];

    if (source->type != ARM64_OP_IMM) {
        *value = register_sum_of(operand_register(arm, 1), 0);
        return is_general(source) ? OPERATION_SUM : OPERATION_OTHER;
    }
    uint64_t constant = (uint64_t)source->imm << (source->shift.value & 63);
    *value = register_sum_of(NO_REGISTER, strcmp(name, "movn") ? constant : ~constant);
    value->in_image = name[0] == 'a';
    return OPERATION_SUM;
}

static enum instruction_operation translate_operation(const cs_insn *decoded,
                                                      struct instruction *out)
{
    const cs_arm64 *arm = &decoded->detail->arm64;
    const char *name = decoded->mnemonic;
    struct register_sum *value = &out->value;

    if (arm->op_count == 3 && decode_mnemonic_in(name, "add adds sub subs")) {
        return translate_addition(arm, name[0] == 's', value);
    }
    if (decode_mnemonic_in(name, "mov movz movn adr adrp")) {
        return translate_move(arm, name, value);
    }
    if (decode_mnemonic_in(name, "lsl sxtw uxtw sbfiz ubfiz")) {
        return translate_shift(arm, name, value);
    }
    if (decode_mnemonic_in(name, "mul smull umull madd smaddl umaddl")) {
        *value = register_sum_of(operand_register(arm, 3), 0);
        value->index = operand_register(arm, 1);
        value->scale = 1;
        out->data[1] = operand_register(arm, 2);
        return OPERATION_PRODUCT;
    }
    if (decode_mnemonic_in(name, "and ands") && arm->operands[2].type == ARM64_OP_IMM) {
        *value = register_sum_of(operand_register(arm, 1), (uint64_t)arm->operands[2].imm);
        return OPERATION_MASK;
    }
    if (!strcmp(name, "orr") && arm->operands[2].type == ARM64_OP_IMM &&
        operand_register(arm, 1) == NO_REGISTER) {
        *value = register_sum_of(NO_REGISTER, (uint64_t)arm->operands[2].imm);
        return OPERATION_SUM;
    }
    if (!strcmp(name, "csel")) {
        value->base = operand_register(arm, 1);
        value->index = operand_register(arm, 2);
        return OPERATION_SELECT;
    }
    return OPERATION_OTHER;
}

static enum flow flow_of(const char *name)
{
    if (decode_mnemonic_in(name, "b.* bc.* cbz cbnz tbz tbnz")) {
        return FLOW_BRANCH;
    }
    if (decode_mnemonic_in(name, "bl blr")) {
        return FLOW_CALL;
    }
    if (decode_mnemonic_in(name, "b br")) {
        return name[1] ? FLOW_INDIRECT_JUMP : FLOW_JUMP;
    }
    return decode_mnemonic_in(name, "ret eret brk hlt") ? FLOW_STOP : FLOW_NEXT;
}

void decode_arm64(const cs_insn *decoded, struct instruction *instruction)
{
    const cs_arm64 *arm = &decoded->detail->arm64;
    const char *name = decoded->mnemonic;
    size_t position = 0;

    while (position < arm->op_count && arm->operands[position].type == ARM64_OP_REG) {
        position++;
    }
    instruction->flow = (uint8_t)flow_of(name);
    if (instruction->flow != FLOW_NEXT) {
        if (position < arm->op_count && instruction->flow != FLOW_STOP) {
            instruction->target = (uint64_t)arm->operands[arm->op_count - 1].imm;
        }
    } else if (position > 0 && position < arm->op_count && decode_mnemonic_in(name, "ld* st*")) {
        translate_transfer(decoded, position, instruction);
    } else if (decode_mnemonic_in(name, "nop")) {
        instruction->operation = OPERATION_PADDING;
    } else if (decode_mnemonic_in(name, "cmp") && !arm->operands[1].shift.value) {
        bool with_constant = arm->operands[1].type == ARM64_OP_IMM;

        instruction->comparison = COMPARISON_SUBTRACT;
        instruction->compared_bytes = is_narrow(arm->operands[0].reg) ? 4 : WORD_BYTES;
        instruction->value = register_sum_of(operand_register(arm, 0),
                                             with_constant ? (uint64_t)arm->operands[1].imm : 0);
        instruction->value.index = operand_register(arm, 1);
    } else if (decode_mnemonic_in(name, "svc hvc smc")) {
        instruction->written = register_bit(0) | register_bit(1);
    } else if (operand_register(arm, 0) != NO_REGISTER &&
               !decode_mnemonic_in(name, "cmp cmn tst ccmp ccmn msr prf* dc ic at tlbi")) {
        instruction->data[0] = operand_register(arm, 0);
        instruction->written = register_bit(instruction->data[0]);
        instruction->narrow = is_narrow(arm->operands[0].reg);
        instruction->operation = (uint8_t)translate_operation(decoded, instruction);
    }
}
