#include "collector/unwind/unwind.h"

#include <dwarf.h>
#include <elf.h>
#include <string.h>

#include "collector/code/decode.h"
#include "collector/jvm/image.h"
#include "collector/symbols/go_table.h"

enum {
    NO_PERF_REGISTER = 64,
    DWARF_RBX = 3,
};

/* The bits of perf's register mask. */
static const struct perf_registers {
    uint16_t elf_machine;
    uint8_t instruction_pointer;
    uint8_t stack_pointer;
    uint8_t frame_pointer;
    uint8_t link;
    uint8_t rbx;
} perf_registers[] = {
    {EM_X86_64, 8, 7, 6, NO_PERF_REGISTER, 1},
    {EM_AARCH64, 32, 31, 29, 30, NO_PERF_REGISTER},
};

/* arm64 keeps a signature in the bits above a return address. */
#define USER_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

static bool narrow_offset(uint64_t number, int32_t *offset)
{
    *offset = (int32_t)number;
    return *offset == (int64_t)number;
}

/* Where a register was saved, or 0 if it was not. False for any other rule. */
static bool read_saved_offset(Dwarf_Frame *frame, int number, int32_t *offset)
{
    Dwarf_Op room[3];
    Dwarf_Op *operations;
    size_t count;

    *offset = 0;
    if (dwarf_frame_register(frame, number, room, &operations, &count) != 0) {
        return false;
    }
    return count == 0 ||
           (count == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
            operations[1].atom == DW_OP_plus_uconst && narrow_offset(operations[1].number, offset));
}

/* The linker's expression for x86-64's PLT: a stub has pushed a word once it is far enough in. */
static bool read_plt_offset(const Dwarf_Op *operations, size_t count, uint64_t address,
                            int32_t *offset)
{
    enum {
        THRESHOLD_AT = 4,
        STUB_BYTES = 16
    };
    static const uint8_t atoms[] = {DW_OP_breg7, DW_OP_breg16, DW_OP_lit15, DW_OP_and, DW_OP_lit0,
                                    DW_OP_ge,    DW_OP_lit3,   DW_OP_shl,   DW_OP_plus};

    for (size_t i = 0; i < LENGTH_OF(atoms); i++) {
        if (count != LENGTH_OF(atoms) || (i != THRESHOLD_AT && operations[i].atom != atoms[i])) {
            return false;
        }
    }
    bool has_pushed =
        address % STUB_BYTES >= (uint64_t)(operations[THRESHOLD_AT].atom - DW_OP_lit0);
    return narrow_offset(operations->number + (has_pushed ? sizeof(uint64_t) : 0), offset);
}

/* Where a signal's frame has a register: at the stack pointer plus this. */
static bool read_signal_offset(Dwarf_Frame *frame, int number,
                               const struct architecture *architecture, int32_t *offset)
{
    Dwarf_Op room[3];
    Dwarf_Op *operations;
    size_t count;

    return dwarf_frame_register(frame, number, room, &operations, &count) == 0 && count > 0 &&
           operations[count - 1].atom == DW_OP_breg0 + architecture->stack_pointer &&
           narrow_offset(operations[count - 1].number, offset);
}

static struct unwind_rule read_signal_rule(Dwarf_Frame *frame, int return_address,
                                           const struct architecture *architecture)
{
    struct unwind_rule rule = {.base = UNWIND_FROM_SIGNAL};

    if (!read_signal_offset(frame, architecture->stack_pointer, architecture, &rule.frame_offset) ||
        !read_signal_offset(frame, return_address, architecture, &rule.return_address_offset) ||
        !read_signal_offset(frame, architecture->frame_pointer, architecture,
                            &rule.frame_pointer_offset)) {
        rule.base = UNWIND_STOP;
    }
    return rule;
}

static struct unwind_rule read_rule(Dwarf_Frame *frame, uint64_t address,
                                    const struct architecture *architecture)
{
    const struct unwind_rule stop = {.base = UNWIND_STOP};
    struct unwind_rule rule = stop;
    bool is_signal = false;
    int return_address = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    Dwarf_Op *operations;
    size_t count;

    if (return_address >= 0 && is_signal) {
        return read_signal_rule(frame, return_address, architecture);
    }
    if (return_address < 0 || dwarf_frame_cfa(frame, &operations, &count) != 0 ||
        !read_saved_offset(frame, return_address, &rule.return_address_offset) ||
        !read_saved_offset(frame, architecture->frame_pointer, &rule.frame_pointer_offset)) {
        return stop;
    }
    bool has_rbx = architecture->elf_machine == EM_X86_64;
    int32_t rbx_offset;

    if (has_rbx && read_saved_offset(frame, DWARF_RBX, &rbx_offset) &&
        rbx_offset == (int16_t)rbx_offset) {
        rule.rbx_offset = (int16_t)rbx_offset;
    }
    if (read_plt_offset(operations, count, address, &rule.frame_offset)) {
        rule.base = UNWIND_FROM_STACK_POINTER;
        return rule;
    }
    if (count != 1 || operations->atom != DW_OP_bregx ||
        !narrow_offset(operations->number2, &rule.frame_offset)) {
        return stop;
    }
    if (operations->number == architecture->stack_pointer) {
        rule.base = UNWIND_FROM_STACK_POINTER;
    } else if (operations->number == architecture->frame_pointer) {
        rule.base = UNWIND_FROM_FRAME_POINTER;
    } else if (has_rbx && operations->number == DWARF_RBX) {
        rule.base = UNWIND_FROM_RBX;
    }
    return rule;
}

/* On arm64, a function that has a frame keeps the link register at its bottom. */
static struct unwind_rule go_rule(int32_t frame_bytes, const struct architecture *architecture)
{
    int32_t pushed = architecture->return_address_bytes;

    return (struct unwind_rule){
        .base = frame_bytes < INT32_MAX - pushed ? UNWIND_FROM_STACK_POINTER : UNWIND_STOP,
        .frame_offset = (int32_t)((uint32_t)frame_bytes + (uint32_t)pushed),
        .return_address_offset = pushed ? -pushed : -frame_bytes,
    };
}

/* On both machines, HotSpot's frames end with the caller's frame pointer and the return address. */
static struct unwind_rule jvm_rule(uint32_t frame_bytes)
{
    const int32_t word_bytes = sizeof(uint64_t);

    return (struct unwind_rule){
        .base = frame_bytes ? UNWIND_FROM_STACK_POINTER : UNWIND_STOP,
        .frame_offset = (int32_t)frame_bytes,
        .return_address_offset = -word_bytes,
        .frame_pointer_offset = -2 * word_bytes,
    };
}

/* On arm64 the linker describes no PLT stub. It has no frame, and leaves the link register alone.
 */
static bool is_in_arm64_stub(struct image *image, uint64_t address)
{
    const struct symbol *symbol =
        image_elf_machine(image) == EM_AARCH64 ? image_symbol_at(image, address) : NULL;

    return symbol && strstr(symbol->raw_name, "@plt");
}

struct unwind_rule unwind_rule_at(struct image *image, uint64_t address)
{
    const struct architecture *architecture =
        image ? decode_architecture_of(image_elf_machine(image)) : NULL;
    struct unwind_rule rule = {.base = UNWIND_STOP};

    if (!architecture) {
        return rule;
    }
    if (image_has_jvm_code(image)) {
        return jvm_rule(jvm_image_frame_bytes(image, address));
    }
    const struct go_table *go = image_go_table_at(image, address);
    int32_t frame_bytes;
    if (go && go_table_frame_bytes(go, address, &frame_bytes)) {
        return go_rule(frame_bytes, architecture);
    }
    image_lock_call_frames(image);
    AUTO_FREE Dwarf_Frame *frame = image_call_frame_at(image, address);
    if (frame) {
        rule = read_rule(frame, address, architecture);
    }
    image_unlock_dwarf(image);
    if (!frame && is_in_arm64_stub(image, address)) {
        rule.base = UNWIND_FROM_STACK_POINTER;
    }
    return rule;
}

/* 0 if it was not sampled. */
static uint64_t sampled_register(uint64_t mask, const uint64_t *registers, uint8_t number)
{
    uint64_t bit = number < NO_PERF_REGISTER ? UINT64_C(1) << number : 0;

    return mask & bit ? registers[__builtin_popcountll(mask & (bit - 1))] : 0;
}

bool unwind_start(uint16_t elf_machine, uint64_t mask, const uint64_t *registers,
                  const uint64_t *stack, size_t stack_words, struct unwind_frame *frame)
{
    for (size_t i = 0; i < LENGTH_OF(perf_registers); i++) {
        const struct perf_registers *bits = &perf_registers[i];

        if (bits->elf_machine == elf_machine) {
            *frame = (struct unwind_frame){
                .address = sampled_register(mask, registers, bits->instruction_pointer),
                .stack_pointer = sampled_register(mask, registers, bits->stack_pointer),
                .frame_pointer = sampled_register(mask, registers, bits->frame_pointer),
                .rbx = sampled_register(mask, registers, bits->rbx),
                .link = sampled_register(mask, registers, bits->link),
                .stack = stack,
                .stack_words = stack_words,
            };
            frame->stack_start = frame->stack_pointer;
            return frame->address && frame->stack_pointer;
        }
    }
    return false;
}

static bool read_word(const struct unwind_frame *frame, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - frame->stack_start;

    if (offset % sizeof(uint64_t) || offset / sizeof(uint64_t) >= frame->stack_words) {
        return false;
    }
    *word = frame->stack[offset / sizeof(uint64_t)];
    return true;
}

static bool leave_signal(struct unwind_frame *frame, const struct unwind_rule *rule)
{
    uint64_t base = frame->stack_pointer;

    frame->was_interrupted = true;
    frame->rbx = 0;
    frame->link = 0;
    return read_word(frame, base + (uint64_t)rule->return_address_offset, &frame->address) &&
           read_word(frame, base + (uint64_t)rule->frame_pointer_offset, &frame->frame_pointer) &&
           read_word(frame, base + (uint64_t)rule->frame_offset, &frame->stack_pointer) &&
           frame->stack_pointer > base;
}

static uint64_t base_of(const struct unwind_frame *frame, enum unwind_base base)
{
    if (base == UNWIND_FROM_STACK_POINTER) {
        return frame->stack_pointer;
    }
    return base == UNWIND_FROM_FRAME_POINTER ? frame->frame_pointer : frame->rbx;
}

static void restore(const struct unwind_frame *frame, uint64_t frame_address, int32_t offset,
                    uint64_t *value)
{
    uint64_t saved_at = frame_address + (uint64_t)offset;

    /* Below the stack pointer, an epilogue has restored it and the rule has not caught up. */
    if (offset && saved_at >= frame->stack_pointer && !read_word(frame, saved_at, value)) {
        *value = 0;
    }
}

bool unwind_step(struct unwind_frame *frame, const struct unwind_rule *rule)
{
    if (rule->base <= UNWIND_STOP) {
        return false;
    }
    if (rule->base == UNWIND_FROM_SIGNAL) {
        return leave_signal(frame, rule);
    }
    uint64_t frame_address = base_of(frame, rule->base) + (uint64_t)rule->frame_offset;
    uint64_t return_address = frame->link;

    if (frame_address < frame->stack_pointer ||
        (rule->return_address_offset &&
         !read_word(frame, frame_address + (uint64_t)rule->return_address_offset,
                    &return_address))) {
        return false;
    }
    restore(frame, frame_address, rule->frame_pointer_offset, &frame->frame_pointer);
    restore(frame, frame_address, rule->rbx_offset, &frame->rbx);
    frame->address = return_address & USER_ADDRESS_MASK;
    frame->stack_pointer = frame_address;
    frame->link = 0;
    frame->was_interrupted = false;
    return frame->address != 0;
}
