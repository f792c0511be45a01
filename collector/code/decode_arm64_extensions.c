/*
 * The arm64 extensions after Armv8.0, read from their bits. Capstone 4 knows none of them, and
 * Capstone 5 gives their operands in forms that would pass for plain loads and stores.
 */
#include "collector/code/decode.h"

enum {
    STACK_POINTER = 31,
    WORD_BYTES = 8,
};

static uint8_t data_register_at(uint32_t word, unsigned shift)
{
    uint8_t number = word >> shift & 31;

    return number == 31 ? NO_REGISTER : number;
}

/* The large system extensions (ldadd, swp, cas, casp) and ldapr. */
static bool supplement_atomic(uint32_t word, struct instruction *out)
{
    bool is_operation = (word & 0x3f200c00) == 0x38200000;
    bool is_load = (word & 0x3ffffc00) == 0x38bfc000;
    bool is_cas = (word & 0x3fa07c00) == 0x08a07c00;
    bool is_cas_pair = (word & 0xbfa07c00) == 0x08207c00;

    if (!is_operation && !is_cas && !is_cas_pair) {
        return false;
    }
    out->data[0] = data_register_at(word, is_operation ? 0 : 16);
    out->written = register_bit(out->data[0]) * (is_cas_pair ? 3 : 1);
    out->memory = (struct memory_access){
        .addressing = ADDRESSING_PLAIN,
        .address = register_sum_of(word >> 5 & 31, 0),
        .width_bytes = (uint16_t)((is_cas_pair ? 8 : 1) << (word >> 30)),
        .reads = true,
        .writes = !is_load,
        .atomic = !is_load,
    };
    if (is_load && out->memory.width_bytes == WORD_BYTES) {
        out->operation = OPERATION_LOAD;
    }
    return true;
}

/* Branches with pointer authentication: braa, blraa, retaa and their kin. */
static bool supplement_branch(uint32_t word, struct instruction *out)
{
    static const uint8_t flows[] = {FLOW_INDIRECT_JUMP, FLOW_CALL, FLOW_STOP, FLOW_STOP};

    if ((word & 0xfe9ff800) != 0xd61f0800) {
        return false;
    }
    out->flow = flows[word >> 21 & 3];
    return true;
}

/* ldapur and stlur, and their narrow and sign-extending forms. */
static bool supplement_ordered(uint32_t word, struct instruction *out)
{
    if ((word & 0x3f200c00) != 0x19000000) {
        return false;
    }
    unsigned form = word >> 22 & 3; /* store, load, or load and extend the sign */
    uint64_t offset = (uint64_t)(word >> 12 & 0xff) - (word >> 12 & 0x100);

    out->data[0] = data_register_at(word, 0);
    out->written = form ? register_bit(out->data[0]) : 0;
    out->memory = (struct memory_access){
        .addressing = ADDRESSING_PLAIN,
        .address = register_sum_of(word >> 5 & 31, offset),
        .width_bytes = (uint16_t)(1 << (word >> 30)),
        .reads = form != 0,
        .writes = form == 0,
    };
    if (out->memory.width_bytes == WORD_BYTES) {
        out->operation = form ? OPERATION_LOAD : OPERATION_STORE;
    } else if (out->memory.width_bytes == 4 && form) {
        out->loads_half = form == 1 ? EXTEND_UNSIGNED_32 : EXTEND_SIGNED_32;
    }
    return true;
}

/*
 * SVE's ld1 and st1 of consecutive elements. The vector's length is the machine's, so the width
 * stays unknown, and an offset in vectors is known only if it is 0.
 */
static bool supplement_contiguous(uint32_t word, struct instruction *out)
{
    bool is_store = word >> 30 & 1;
    bool has_index = (word & 0xbe00e000) == 0xa4004000;
    bool has_no_offset = (word & 0xbe1fe000) == (is_store ? 0xa400e000 : 0xa400a000);
    unsigned size_in_memory = word >> 23 & 3; /* as a power of two */
    bool extends_sign = (word >> 21 & 3) < size_in_memory;

    if ((!has_index && !has_no_offset) || (is_store && extends_sign)) {
        return false;
    }
    out->memory = (struct memory_access){
        .addressing = ADDRESSING_PLAIN,
        .address = register_sum_of(word >> 5 & 31, 0),
        .reads = !is_store,
        .writes = is_store,
    };
    if (has_index) {
        out->memory.address.index = data_register_at(word, 16);
        out->memory.address.scale = 1U << (extends_sign ? 3 - size_in_memory : size_in_memory);
    }
    return true;
}

/* The rest of SVE. Where it has a result in a general register, the lowest bits name that. */
static bool supplement_scalable(uint32_t word, struct instruction *out)
{
    bool adds_vector_length = (word & 0xffa0f000) == 0x04205000; /* addvl and addpl: sp too */

    if ((word & 0x1e000000) != 0x04000000) {
        return false;
    }
    if (word >> 31) {
        out->memory.addressing = ADDRESSING_OPAQUE;
    } else {
        out->written = register_bit(adds_vector_length ? word & 31 : data_register_at(word, 0));
    }
    return true;
}

static bool supplement_unmodelled(uint32_t word, struct instruction *out)
{
    static const struct {
        uint32_t mask;
        uint32_t bits;
    } families[] = {
        {0x9e000000, 0x80000000}, /* SME */
        {0xff200000, 0xd9200000}, /* memory tags */
        {0xfe400000, 0x68000000}, /* stgp */
        {0x3b200c00, 0x19000400}, /* cpy and set */
        {0xff200400, 0xf8200400}, /* ldraa and ldrab */
    };

    for (size_t i = 0; i < LENGTH_OF(families); i++) {
        if ((word & families[i].mask) == families[i].bits) {
            out->written = ~register_bit(STACK_POINTER);
            out->memory.addressing = ADDRESSING_OPAQUE;
            return true;
        }
    }
    return false;
}

bool decode_arm64_unsupported(struct cursor code, struct instruction *instruction)
{
    uint32_t word = cursor_u32(&code);

    instruction->size = sizeof(word);
    return supplement_atomic(word, instruction) || supplement_branch(word, instruction) ||
           supplement_ordered(word, instruction) || supplement_contiguous(word, instruction) ||
           supplement_scalable(word, instruction) || supplement_unmodelled(word, instruction);
}
