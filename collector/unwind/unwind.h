/*
 * Finds a sample's callers from its registers and a copy of its stack, with no frame pointers.
 *
 * The call frame information of an address is reduced once to a rule, which the caller keeps.
 * Applying a rule is a few loads. Only the stack pointer, the frame pointer and the return address
 * are followed, which is all that compilers' code needs; and rbx, by which glibc's lazy binding
 * finds its frame. For x86-64 and arm64.
 */
#ifndef COLLECTOR_UNWIND_UNWIND_H
#define COLLECTOR_UNWIND_UNWIND_H

#include "collector/symbols/image.h"

enum unwind_base {
    UNWIND_NOT_READ, /* a zeroed rule */
    UNWIND_STOP,     /* the outermost frame, no information, or a form that is not followed */
    UNWIND_FROM_STACK_POINTER,
    UNWIND_FROM_FRAME_POINTER,
    UNWIND_FROM_RBX,
    UNWIND_FROM_SIGNAL, /* the offsets are those of the saved registers, from the stack pointer */
};

/* The frame address is `base` plus `frame_offset`; the other offsets count from it. */
struct unwind_rule {
    int32_t frame_offset;
    int32_t return_address_offset; /* 0: it is still in the link register */
    int32_t frame_pointer_offset;  /* 0: the caller's is still in its register */
    int16_t rbx_offset;            /* likewise */
    uint16_t base;
};

/* `image` may be NULL. Safe from many threads. */
struct unwind_rule unwind_rule_at(struct image *image, uint64_t address);

/* One frame of a stack. It borrows the copy. */
struct unwind_frame {
    uint64_t address; /* of the code: where the sample was taken, and then a return address */
    uint64_t stack_pointer;
    uint64_t frame_pointer;
    uint64_t rbx;
    uint64_t link;        /* arm64's link register; 0 past the first frame */
    bool was_interrupted; /* by a signal, so `address` is no return address */
    const uint64_t *stack;
    size_t stack_words;
    uint64_t stack_start;
};

/* `registers` has one value for each bit of perf's `mask`. False if one that it needs is absent. */
bool unwind_start(uint16_t elf_machine, uint64_t mask, const uint64_t *registers,
                  const uint64_t *stack, size_t stack_words, struct unwind_frame *frame);

/* Moves to the caller. False if the rule or the copy of the stack ends here. */
bool unwind_step(struct unwind_frame *frame, const struct unwind_rule *rule);

#endif
