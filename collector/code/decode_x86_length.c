/*
 * The x86 encodings that Capstone knows only in part: VEX, EVEX, and the escapes that new scalar
 * instructions go into. Their layout is regular, so an unknown one can still be stepped over, and
 * the rest of its function is not lost.
 */
#include "collector/code/decode.h"

enum {
    PREFIX_VEX2 = 0xc5,
    PREFIX_VEX3 = 0xc4,
    PREFIX_EVEX = 0x62,
    MAP_0F = 1,
    MAP_0F3A = 3,
    LONGEST_INSTRUCTION_BYTES = 15,
};

static bool has_immediate(unsigned map, uint8_t opcode)
{
    if (map == MAP_0F) {
        return (opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
               (opcode >= 0xc4 && opcode <= 0xc6);
    }
    return map == MAP_0F3A;
}

static void skip_operands(struct cursor *code)
{
    uint8_t modrm = cursor_u8(code);
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;

    if (mode == 3) {
        return;
    }
    if (base == 4) {
        base = cursor_u8(code) & 7;
    }
    if (mode == 1) {
        cursor_skip(code, 1);
    } else if (mode == 2 || base == 5) {
        cursor_skip(code, 4);
    }
}

static uint8_t measure_vector_instruction(struct cursor code)
{
    size_t start = code.position;
    uint8_t prefix = cursor_u8(&code);
    unsigned map = cursor_u8(&code) & 7;

    if (prefix == PREFIX_VEX2) {
        map = MAP_0F;
    } else if (prefix == PREFIX_VEX3) {
        cursor_skip(&code, 1);
    } else if (prefix == PREFIX_EVEX) {
        cursor_skip(&code, 2);
    } else {
        return 0;
    }
    uint8_t opcode = cursor_u8(&code);
    skip_operands(&code);
    cursor_skip(&code, has_immediate(map, opcode) ? 1 : 0);
    return code.overrun ? 0 : (uint8_t)(code.position - start);
}

/* Such as tpause, movdiri and serialize. */
static uint8_t measure_escaped_instruction(struct cursor code)
{
    size_t start = code.position;
    uint8_t byte = cursor_u8(&code);

    while (byte == 0x66 || byte == 0x67 || byte == 0xf2 || byte == 0xf3 || byte == 0x64 ||
           byte == 0x65) {
        byte = cursor_u8(&code);
    }
    if ((byte & 0xf0) == 0x40) {
        byte = cursor_u8(&code);
    }
    uint8_t opcode = cursor_u8(&code);
    bool is_map = opcode == 0x38 || opcode == 0x3a;
    bool is_hint = opcode == 0x0d || (opcode >= 0x18 && opcode <= 0x1f);
    bool is_group = opcode <= 0x01 || opcode == 0xae || opcode == 0xc7;

    if (byte != 0x0f || !(is_map || is_hint || is_group)) {
        return 0;
    }
    cursor_skip(&code, is_map ? 1 : 0);
    skip_operands(&code);
    cursor_skip(&code, opcode == 0x3a ? 1 : 0);
    size_t length = code.position - start;
    return code.overrun || length > LONGEST_INSTRUCTION_BYTES ? 0 : (uint8_t)length;
}

uint8_t decode_x86_length(struct cursor code)
{
    uint8_t length = measure_vector_instruction(code);

    return length ? length : measure_escaped_instruction(code);
}

/* The shadow-stack and protection-key instructions, which only ever write a register. */
static uint8_t measure_system_instruction(struct cursor code)
{
    size_t start = code.position;
    uint8_t byte = cursor_u8(&code);
    bool repeated = byte == 0xf3;

    if (repeated) {
        byte = cursor_u8(&code);
    }
    if ((byte & 0xf0) == 0x40) {
        byte = cursor_u8(&code);
    }
    if (byte != 0x0f) {
        return 0;
    }
    uint8_t opcode = cursor_u8(&code);
    uint8_t modrm = cursor_u8(&code);
    bool is_rdssp = repeated && opcode == 0x1e && (modrm & 0xf8) == 0xc8;
    bool is_incssp = repeated && opcode == 0xae && (modrm & 0xf8) == 0xe8;
    bool is_pkru = !repeated && opcode == 0x01 && (modrm & 0xfe) == 0xee;

    return is_rdssp || is_incssp || is_pkru ? (uint8_t)(code.position - start) : 0;
}

bool decode_x86_unsupported(struct cursor code, struct instruction *instruction)
{
    instruction->size = measure_system_instruction(code);
    if (instruction->size) {
        instruction->written = ~register_bit(7);
    }
    return instruction->size != 0;
}
