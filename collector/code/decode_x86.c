/*
 * x86-64 through Capstone. Its read and write flags on operands are often wrong (a store by movups
 * is a read, test is a write), so direction comes from the operand's position and the mnemonic.
 */
#include "collector/code/decode.h"

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R11 = R8 + 3,
    WORD_BYTES = 8,
};

/* The first operand is otherwise the destination. */
static const char only_reads_first[] =
    "cmp test bt push call jmp lcall ljmp mul div idiv nop ptest vptest vtest* comis* ucomis* "
    "vcomis* vucomis* ldmxcsr vldmxcsr fxrstor* xrstor* frstor fld* fild fbld fadd fiadd fsub* "
    "fisub* fmul fimul fdiv* fidiv* fcom* ficom* out verr verw";
static const char only_writes_first[] =
    "mov* vmov* kmov* set* pop stos* fst* fist* fnst* fbstp fnsave fxsave* xsave* stmxcsr vstmxcsr "
    "pextr* vpextr* extractps vextract* vmaskmov* vpmaskmov* vpmov* vcvtps2ph";
static const char never_touches_memory[] = "lea nop prefetch* clflush* clwb invlpg bnd*";

static uint8_t register_number(x86_reg name)
{
    static const x86_reg legacy[][5] = {
        [RAX] = {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
        [RDX] = {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
        [RCX] = {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
        [RBX] = {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
        [RSI] = {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
        [RDI] = {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
        [RBP] = {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
        [RSP] = {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
    };
    static const x86_reg numbered[] = {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B};

    for (size_t i = 0; i < LENGTH_OF(numbered); i++) {
        if (name >= numbered[i] && name < numbered[i] + 8) {
            return (uint8_t)(R8 + name - numbered[i]);
        }
    }
    for (size_t number = 0; name != X86_REG_INVALID && number < LENGTH_OF(legacy); number++) {
        for (size_t i = 0; i < LENGTH_OF(legacy[0]); i++) {
            if (legacy[number][i] == name) {
                return (uint8_t)number;
            }
        }
    }
    return NO_REGISTER;
}

/* The general register that is operand `position`, or NO_REGISTER. */
static uint8_t operand_register(const cs_x86 *x86, size_t position)
{
    if (position >= x86->op_count || x86->operands[position].type != X86_OP_REG) {
        return NO_REGISTER;
    }
    return register_number(x86->operands[position].reg);
}

/* False for a vector index, or for addresses cut to 32 bits. */
static bool translate_address(const cs_insn *decoded, const x86_op_mem *operand,
                              struct register_sum *sum)
{
    *sum = (struct register_sum){
        .base = register_number(operand->base),
        .index = register_number(operand->index),
        .scale = (uint64_t)operand->scale,
        .displacement = (uint64_t)operand->disp,
        .in_image = operand->base == X86_REG_RIP,
    };
    if (sum->in_image) {
        sum->displacement += decoded->address + decoded->size;
    }
    bool has_index = operand->index != X86_REG_INVALID && operand->index != X86_REG_RIZ;
    return decoded->detail->x86.addr_size == WORD_BYTES && has_index == (sum->index != NO_REGISTER);
}

static bool first_is_source(const cs_x86 *x86, const char *name)
{
    return decode_mnemonic_in(name, only_reads_first) ||
           (x86->op_count == 1 && !strcmp(name, "imul"));
}

static void translate_memory(const cs_insn *decoded, const char *name, struct memory_access *memory)
{
    const cs_x86 *x86 = &decoded->detail->x86;

    for (size_t i = 0; i < x86->op_count; i++) {
        const cs_x86_op *operand = &x86->operands[i];

        if (operand->type != X86_OP_MEM || decode_mnemonic_in(name, never_touches_memory)) {
            continue;
        }
        if (memory->addressing || !translate_address(decoded, &operand->mem, &memory->address)) {
            *memory = (struct memory_access){.addressing = ADDRESSING_OPAQUE};
            return;
        }
        memory->addressing = operand->mem.segment == X86_REG_FS   ? ADDRESSING_THREAD
                             : operand->mem.segment == X86_REG_GS ? ADDRESSING_PER_CPU
                                                                  : ADDRESSING_PLAIN;
        memory->width_bytes = operand->size;
        if (decode_mnemonic_in(name, "comis* vcomis*")) {
            memory->width_bytes = name[strlen(name) - 1] == 's' ? 4 : 8;
        }
        bool exchanges = decoded->id == X86_INS_XCHG;
        memory->atomic = exchanges || x86->prefix[0] == X86_PREFIX_LOCK;
        memory->writes = exchanges || (i == 0 && !first_is_source(x86, name));
        memory->reads = i > 0 || !decode_mnemonic_in(name, only_writes_first);
    }
}

static bool is_string_operation(const cs_x86 *x86)
{
    uint8_t opcode = x86->opcode[0];

    return (opcode >= 0xa4 && opcode <= 0xa7) || (opcode >= 0xaa && opcode <= 0xaf);
}

static register_set written_registers(const cs_insn *decoded, const char *name)
{
    const cs_detail *detail = decoded->detail;
    register_set written = 0;

    for (size_t i = 0; i < detail->regs_write_count; i++) {
        written |= register_bit(register_number(detail->regs_write[i]));
    }
    if (operand_register(&detail->x86, 0) != NO_REGISTER && !first_is_source(&detail->x86, name)) {
        written |= register_bit(operand_register(&detail->x86, 0));
    }
    if (is_string_operation(&detail->x86)) {
        written |= register_bit(RSI) | register_bit(RDI) | register_bit(RCX);
    }
    switch (decoded->id) {
    case X86_INS_XCHG:
    case X86_INS_XADD:
    case X86_INS_MULX:
        return written | register_bit(operand_register(&detail->x86, 1));
    case X86_INS_CMPXCHG:
    case X86_INS_XBEGIN:
    case X86_INS_XLATB:
        return written | register_bit(RAX);
    case X86_INS_SYSCALL:
        return written | register_bit(RAX) | register_bit(RCX) | register_bit(R11);
    case X86_INS_CDQ:
    case X86_INS_CQO:
        return register_bit(RDX);
    default:
        return written;
    }
}

static void translate_condition(const cs_insn *decoded, struct instruction *out)
{
    static const struct {
        x86_insn if_met;
        x86_insn unless_met;
        uint8_t condition;
    } branches[] = {
        {X86_INS_JE, X86_INS_JNE, CONDITION_EQUAL},
        {X86_INS_JB, X86_INS_JAE, CONDITION_BELOW},
        {X86_INS_JBE, X86_INS_JA, CONDITION_BELOW | CONDITION_EQUAL},
        {X86_INS_JL, X86_INS_JGE, CONDITION_LESS},
        {X86_INS_JLE, X86_INS_JG, CONDITION_LESS | CONDITION_EQUAL},
    };

    for (size_t i = 0; i < LENGTH_OF(branches); i++) {
        if (decoded->id == branches[i].if_met || decoded->id == branches[i].unless_met) {
            out->condition = branches[i].condition;
            out->is_negated = decoded->id == branches[i].unless_met;
        }
    }
}

static void translate_flow(const cs_insn *decoded, const char *name, struct instruction *out)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    bool direct = x86->op_count == 1 && x86->operands[0].type == X86_OP_IMM;

    if (decoded->id == X86_INS_CALL) {
        out->flow = FLOW_CALL;
        out->written = 0;
    } else if (decoded->id == X86_INS_JMP) {
        out->flow = direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    } else if (direct && decode_mnemonic_in(name, "j* loop* xbegin")) {
        out->flow = FLOW_BRANCH;
        translate_condition(decoded, out);
    } else if (decode_mnemonic_in(name, "ret* iret* sysret* ud2 int3 ljmp")) {
        out->flow = FLOW_STOP;
    }
    if (direct && out->flow != FLOW_NEXT && out->flow != FLOW_STOP) {
        out->target = (uint64_t)x86->operands[0].imm;
    }
}

static void translate_stack_operation(const cs_insn *decoded, struct instruction *out)
{
    bool pushes = decoded->id == X86_INS_PUSH;
    uint8_t data = operand_register(&decoded->detail->x86, 0);

    if (out->memory.addressing || data == RSP) {
        /* Two accesses, of which only the stack pointer's move is worth keeping. */
        out->memory = (struct memory_access){.addressing = ADDRESSING_OPAQUE};
        out->operation = data == RSP && !pushes ? OPERATION_OTHER : OPERATION_SUM;
        out->value = register_sum_of(RSP, (uint64_t)(pushes ? -WORD_BYTES : WORD_BYTES));
        out->data[0] = RSP;
        out->written = register_bit(RSP);
        return;
    }
    out->memory = (struct memory_access){
        .addressing = ADDRESSING_PLAIN,
        .address = register_sum_of(RSP, (uint64_t)(pushes ? -WORD_BYTES : 0)),
        .step = (uint64_t)(pushes ? -WORD_BYTES : WORD_BYTES),
        .width_bytes = WORD_BYTES,
        .reads = !pushes,
        .writes = pushes,
    };
    out->operation = pushes ? OPERATION_STORE : OPERATION_LOAD;
    out->data[0] = data;
    out->written = pushes ? 0 : register_bit(data);
}

static struct register_sum scaled(uint8_t base, uint8_t index, uint64_t scale)
{
    return (struct register_sum){.base = base, .index = index, .scale = scale};
}

/* For an instruction whose last operand is a constant. */
static enum instruction_operation with_constant(const cs_insn *decoded, uint8_t result,
                                                struct register_sum *value)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    uint64_t constant = (uint64_t)x86->operands[x86->op_count - 1].imm;

    if (x86->operands[0].size < WORD_BYTES) {
        constant = (uint64_t)(int64_t)(int32_t)constant;
    }
    switch (decoded->id) {
    case X86_INS_MOV:
    case X86_INS_MOVABS:
        *value = register_sum_of(NO_REGISTER, constant);
        return OPERATION_SUM;
    case X86_INS_ADD:
    case X86_INS_SUB:
        *value = register_sum_of(result, decoded->id == X86_INS_ADD ? constant : -constant);
        return OPERATION_SUM;
    case X86_INS_SHL:
    case X86_INS_SAL:
        *value = scaled(NO_REGISTER, result, UINT64_C(1) << (constant & 63));
        return OPERATION_SUM;
    case X86_INS_IMUL:
        /* With no register to multiply, the factor comes from memory and is unknown. */
        *value = scaled(NO_REGISTER, operand_register(x86, 1), constant);
        return value->index == NO_REGISTER ? OPERATION_PRODUCT : OPERATION_SUM;
    case X86_INS_AND:
        *value = register_sum_of(result, constant);
        return OPERATION_MASK;
    default:
        return OPERATION_OTHER;
    }
}

static enum instruction_operation with_register(const cs_insn *decoded, const char *name,
                                                uint8_t source, struct instruction *out)
{
    uint8_t result = out->data[0];

    switch (decoded->id) {
    case X86_INS_MOV:
        out->value = register_sum_of(source, 0);
        return OPERATION_SUM;
    case X86_INS_MOVSXD:
        out->value = scaled(NO_REGISTER, source, 1);
        out->value.extension = EXTEND_SIGNED_32;
        return OPERATION_SUM;
    case X86_INS_ADD:
    case X86_INS_SUB:
        out->value = scaled(result, source, decoded->id == X86_INS_ADD ? 1 : UINT64_MAX);
        return OPERATION_SUM;
    case X86_INS_XOR:
        return source == result ? OPERATION_SUM : OPERATION_OTHER;
    case X86_INS_IMUL:
        out->value = scaled(NO_REGISTER, result, 1);
        out->data[1] = source;
        return OPERATION_PRODUCT;
    default:
        out->value = scaled(result, source, 0);
        return decode_mnemonic_in(name, "cmov*") ? OPERATION_SELECT : OPERATION_OTHER;
    }
}

static enum instruction_operation with_memory(const cs_insn *decoded, struct instruction *out)
{
    if (decoded->id == X86_INS_LEA) {
        return translate_address(decoded, &decoded->detail->x86.operands[1].mem, &out->value)
                   ? OPERATION_SUM
                   : OPERATION_OTHER;
    }
    if (out->memory.width_bytes == 4 && decoded->id == X86_INS_MOV) {
        out->loads_half = EXTEND_UNSIGNED_32;
    } else if (decoded->id == X86_INS_MOVSXD) {
        out->loads_half = EXTEND_SIGNED_32;
    }
    if (out->memory.width_bytes != WORD_BYTES) {
        return OPERATION_OTHER;
    }
    if (decoded->id == X86_INS_MOV || decoded->id == X86_INS_MOVABS) {
        return OPERATION_LOAD;
    }
    return decoded->id == X86_INS_ADD ? OPERATION_ADD_LOADED : OPERATION_OTHER;
}

static enum instruction_operation with_one_operand(const cs_insn *decoded, struct instruction *out)
{
    uint8_t result = out->data[0];

    if (decoded->id == X86_INS_NEG) {
        out->value = scaled(NO_REGISTER, result, UINT64_MAX);
        return OPERATION_SUM;
    }
    if (decoded->id == X86_INS_INC || decoded->id == X86_INS_DEC) {
        out->value = register_sum_of(result, decoded->id == X86_INS_INC ? 1 : UINT64_MAX);
        return OPERATION_SUM;
    }
    return OPERATION_OTHER;
}

static bool is_high_byte(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG &&
           (operand->reg == X86_REG_AH || operand->reg == X86_REG_BH ||
            operand->reg == X86_REG_CH || operand->reg == X86_REG_DH);
}

static void translate_comparison(const cs_insn *decoded, struct instruction *out)
{
    const cs_x86 *x86 = &decoded->detail->x86;

    if (!out->memory.addressing && !is_high_byte(&x86->operands[0]) &&
        !is_high_byte(&x86->operands[1])) {
        out->comparison = decoded->id == X86_INS_CMP ? COMPARISON_SUBTRACT : COMPARISON_AND;
        out->compared_bytes = x86->operands[0].size;
        out->value = scaled(operand_register(x86, 0), operand_register(x86, 1), 0);
        if (x86->operands[1].type == X86_OP_IMM) {
            out->value.displacement = (uint64_t)x86->operands[1].imm;
        }
    }
}

/* A shift to the right, or a zero extension. */
static void translate_bit_field(const cs_insn *decoded, struct instruction *out)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    const cs_x86_op *source = &x86->operands[1];
    unsigned bits = 8U * x86->operands[0].size;

    if (decoded->id == X86_INS_SHR && source->type == X86_OP_IMM) {
        out->value.base = out->data[0];
        out->field_start = (uint8_t)((uint64_t)source->imm % bits);
        out->field_bits = (uint8_t)(bits - out->field_start);
    } else if (decoded->id == X86_INS_MOVZX && operand_register(x86, 1) != NO_REGISTER) {
        out->value.base = operand_register(x86, 1);
        out->field_start = is_high_byte(source) ? 8 : 0;
        out->field_bits = (uint8_t)(8 * source->size);
    }
}

static enum instruction_operation translate_operation(const cs_insn *decoded, const char *name,
                                                      struct instruction *out)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    uint8_t source = operand_register(x86, 1);

    if (decoded->id == X86_INS_NOP) {
        return OPERATION_PADDING;
    }
    if (decoded->id == X86_INS_CMP || decoded->id == X86_INS_TEST) {
        out->written = 0;
        out->tests_with_al = decoded->id == X86_INS_TEST && x86->operands[1].type == X86_OP_REG &&
                             x86->operands[1].reg == X86_REG_AL;
        translate_comparison(decoded, out);
        return OPERATION_COMPARE;
    }
    if (decoded->id == X86_INS_CDQE) {
        out->data[0] = RAX;
        out->value = scaled(NO_REGISTER, RAX, 1);
        out->value.extension = EXTEND_SIGNED_32;
        return OPERATION_SUM;
    }
    if (decoded->id == X86_INS_MOV && out->memory.writes) {
        out->data[0] = source;
        return out->memory.width_bytes == WORD_BYTES ? OPERATION_STORE : OPERATION_OTHER;
    }
    out->data[0] = operand_register(x86, 0);
    if (out->data[0] == NO_REGISTER || x86->operands[0].size < 4) {
        return OPERATION_OTHER;
    }
    out->narrow = x86->operands[0].size == 4;
    if (x86->op_count == 1) {
        return with_one_operand(decoded, out);
    }
    translate_bit_field(decoded, out);
    if (out->field_bits) {
        return OPERATION_OTHER;
    }
    if (x86->operands[x86->op_count - 1].type == X86_OP_IMM) {
        return with_constant(decoded, out->data[0], &out->value);
    }
    if (x86->operands[1].type == X86_OP_MEM) {
        return with_memory(decoded, out);
    }
    return source == NO_REGISTER ? OPERATION_OTHER : with_register(decoded, name, source, out);
}

/* Compilers prefer a locked instruction that changes nothing on the stack to mfence. */
static bool is_fence(const cs_insn *decoded, const struct memory_access *memory)
{
    const cs_x86_op *source = &decoded->detail->x86.operands[1];

    return decoded->id == X86_INS_MFENCE ||
           (memory->atomic && memory->address.base == RSP &&
            (decoded->id == X86_INS_ADD || decoded->id == X86_INS_OR) &&
            source->type == X86_OP_IMM && source->imm == 0);
}

void decode_x86(const cs_insn *decoded, const char *name, struct instruction *instruction)
{
    translate_memory(decoded, name, &instruction->memory);
    if (decoded->id == X86_INS_PUSH || decoded->id == X86_INS_POP) {
        translate_stack_operation(decoded, instruction);
        return;
    }
    instruction->written = written_registers(decoded, name);
    instruction->is_fence = is_fence(decoded, &instruction->memory);
    translate_flow(decoded, name, instruction);
    instruction->lanes = decode_x86_lanes(decoded, name);
    instruction->operation = (uint8_t)translate_operation(decoded, name, instruction);
}
