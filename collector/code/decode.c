#include "collector/code/decode.h"

#include <elf.h>

enum {
    ARM64_INSTRUCTION_BYTES = 4
};

static const struct architecture architectures[] = {
    {
        .elf_machine = EM_X86_64,
        .stack_pointer = 7,
        .frame_pointer = 6,
        .task_pointer = NO_REGISTER,
        .result_address = 5,
        .return_address_bytes = 8,
        .results = 0x0003,
        .arguments = 0x0336,     /* rdx, rcx, rsi, rdi, r8, r9 */
        .lost_in_calls = 0x0f37, /* those, rax, r10 and r11 */
    },
    {
        .elf_machine = EM_AARCH64,
        .stack_pointer = 31,
        .frame_pointer = 29,
        .task_pointer = NO_REGISTER,
        .result_address = 8,
        .results = 0x00000003,
        .arguments = 0x000001ff,     /* x0 to x8 */
        .lost_in_calls = 0x4007ffff, /* x0 to x18, and x30 */
    },
};

/* In the same order. A callee keeps no register but those of the stack and the goroutine. */
static const struct architecture go_architectures[] = {
    {
        .elf_machine = EM_X86_64,
        .stack_pointer = 7,
        .frame_pointer = 6,
        .task_pointer = 14,
        .result_address = NO_REGISTER,
        .probes_pointers = true,
        .return_address_bytes = 8,
        .arguments = 0x0f3d, /* rax, rbx, rcx, rdi, rsi, and r8 to r11 */
        .lost_in_calls = 0xbf3f,
    },
    {
        .elf_machine = EM_AARCH64,
        .stack_pointer = 31,
        .frame_pointer = 29,
        .task_pointer = 28,
        .result_address = NO_REGISTER,
        .probes_pointers = true,
        .arguments = 0x0000ffff, /* x0 to x15 */
        .lost_in_calls = 0x4fffffff,
    },
};

const struct architecture *decode_architecture_of(uint16_t elf_machine)
{
    for (size_t i = 0; i < LENGTH_OF(architectures); i++) {
        if (architectures[i].elf_machine == elf_machine) {
            return &architectures[i];
        }
    }
    return NULL;
}

const struct architecture *decode_architecture_at(const struct image *image, uint64_t address)
{
    const struct architecture *usual = decode_architecture_of(image_elf_machine(image));

    return usual && image_go_table_at(image, address) ? &go_architectures[usual - architectures]
                                                      : usual;
}

bool disassembler_open(struct disassembler *disassembler, const struct architecture *architecture,
                       struct error *error)
{
    bool is_x86 = architecture->elf_machine == EM_X86_64;
    cs_err status = cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64,
                            is_x86 ? CS_MODE_64 : CS_MODE_LITTLE_ENDIAN, &disassembler->handle);

    if (status == CS_ERR_OK) {
        status = cs_option(disassembler->handle, CS_OPT_DETAIL, CS_OPT_ON);
    }
    if (status == CS_ERR_OK) {
        disassembler->scratch = cs_malloc(disassembler->handle);
        status = disassembler->scratch ? CS_ERR_OK : CS_ERR_MEM;
    }
    if (status != CS_ERR_OK) {
        disassembler_close(disassembler);
        return status == CS_ERR_MEM
                   ? failure_memory(error)
                   : failure(error, "cannot start the disassembler: %s", cs_strerror(status));
    }
    disassembler->architecture = architecture;

    /* Capstone sorts a table of x86 registers on first use, unguarded. So that use is this one. */
    struct cursor nop = cursor_over("\x90", 1);
    struct instruction ignored;
    (void)(is_x86 && disassembler_next(disassembler, &nop, 0, &ignored));
    return true;
}

void disassembler_close(struct disassembler *disassembler)
{
    if (disassembler->scratch) {
        cs_free(disassembler->scratch, 1);
    }
    if (disassembler->handle) {
        (void)cs_close(&disassembler->handle);
    }
    *disassembler = (struct disassembler){0};
}

bool decode_mnemonic_in(const char *name, const char *words)
{
    while (*words) {
        size_t same = 0;

        while (name[same] && name[same] == words[same]) {
            same++;
        }
        char next = words[same];
        if (next == '*' || (!name[same] && (next == ' ' || !next))) {
            return true;
        }
        words += same;
        while (*words && *words++ != ' ') {
        }
    }
    return false;
}

static bool decode_with_capstone(struct disassembler *disassembler, struct cursor code,
                                 struct instruction *instruction)
{
    size_t size = cursor_left(&code);
    const uint8_t *bytes = cursor_bytes(&code, size);
    uint64_t address = instruction->address;

    if (!size ||
        !cs_disasm_iter(disassembler->handle, &bytes, &size, &address, disassembler->scratch)) {
        return false;
    }
    instruction->size = (uint8_t)disassembler->scratch->size;
    if (disassembler->architecture->elf_machine == EM_X86_64) {
        const char *name = cs_insn_name(disassembler->handle, disassembler->scratch->id);

        decode_x86(disassembler->scratch, name ? name : "", instruction);
    } else {
        decode_arm64(disassembler->scratch, instruction);
    }
    return true;
}

bool disassembler_next(struct disassembler *disassembler, struct cursor *code, uint64_t address,
                       struct instruction *instruction)
{
    const struct architecture *architecture = disassembler->architecture;
    bool is_x86 = architecture->elf_machine == EM_X86_64;

    *instruction = (struct instruction){
        .address = address,
        .value = register_sum_of(NO_REGISTER, 0),
        .memory.address = register_sum_of(NO_REGISTER, 0),
        .data = {NO_REGISTER, NO_REGISTER},
    };
    bool known = is_x86 ? decode_x86_unsupported(*code, instruction)
                        : decode_arm64_unsupported(*code, instruction);
    if (!known && !decode_with_capstone(disassembler, *code, instruction)) {
        instruction->size = is_x86 ? decode_x86_length(*code) : ARM64_INSTRUCTION_BYTES;
        instruction->written = ~register_bit(architecture->stack_pointer);
        instruction->memory.addressing = ADDRESSING_OPAQUE;
        instruction->lanes.kind = LANES_OTHER;
    }
    return instruction->size && cursor_bytes(code, instruction->size);
}
