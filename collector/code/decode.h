/* Private to this folder: turns bytes into instructions with Capstone. A disassembler is one
 * thread's, and only one may be opened at a time. */
#ifndef COLLECTOR_CODE_DECODE_H
#define COLLECTOR_CODE_DECODE_H

#include <capstone/capstone.h>

#include "collector/code/instruction.h"
#include "collector/symbols/image.h"
#include "common/util/cursor.h"
#include "common/util/error.h"

/* Starts zeroed. */
struct disassembler {
    const struct architecture *architecture;
    csh handle;
    cs_insn *scratch; /* owned */
};

/* NULL for a machine that we cannot decode. */
const struct architecture *decode_architecture_of(uint16_t elf_machine);

/* Likewise, with the calling convention of the code at an address. */
const struct architecture *decode_architecture_at(const struct image *image, uint64_t address);

MUST_CHECK bool disassembler_open(struct disassembler *disassembler,
                                  const struct architecture *architecture, struct error *error);
void disassembler_close(struct disassembler *disassembler);

/* Consumes one instruction. False if not even its length can be told. */
bool disassembler_next(struct disassembler *disassembler, struct cursor *code, uint64_t address,
                       struct instruction *instruction);

/* These fill in a blank instruction from what Capstone decoded. */
void decode_x86(const cs_insn *decoded, const char *name, struct instruction *instruction);
void decode_arm64(const cs_insn *decoded, struct instruction *instruction);
struct lane_move decode_x86_lanes(const cs_insn *decoded, const char *name);

/* These take what Capstone does not know, or gets wrong. False leaves it to Capstone. */
bool decode_x86_unsupported(struct cursor code, struct instruction *instruction);
bool decode_arm64_unsupported(struct cursor code, struct instruction *instruction);

/* The last resort for x86: the length of an instruction of regular layout, or 0. */
uint8_t decode_x86_length(struct cursor code);

/* Whether the name is one of the space-separated words. A word that ends in * is a prefix. */
bool decode_mnemonic_in(const char *name, const char *words);

#endif
