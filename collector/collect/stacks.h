/* Reading a sample's call stack, and the nearest callers of an access. */
#ifndef COLLECTOR_COLLECT_STACKS_H
#define COLLECTOR_COLLECT_STACKS_H

#include "collector/collect/worker.h"
#include "collector/unwind/unwind.h"

enum {
    NEAREST_CALLERS = 4, /* that reports show */
    CALLER_LIMIT = 7,    /* more are kept, up to this, until one is the program's own */
};

struct stack_entry {
    uint64_t address;
    uint8_t mode;
};

/* The recorded chain without perf's markers, innermost first. Returns how many entries it has. */
size_t stacks_read_entries(const struct sample *sample, struct stack_entry *entries, size_t limit);

/* False if the sample has no registers or no copy of its stack. */
bool stacks_start_unwinding(const struct worker *worker, const struct sample *sample,
                            uint16_t elf_machine, struct unwind_frame *frame);

/* The callers that an access keeps, nearest first. An address of 0 ends them. */
struct callers {
    uint64_t addresses[CALLER_LIMIT];
    uint64_t modes;     /* a byte for each */
    uint64_t are_calls; /* those in user mode; otherwise each is the address after a call */
};

static inline uint8_t callers_mode(const struct callers *callers, size_t index)
{
    return (uint8_t)(callers->modes >> 8 * index);
}

/* What a sample reader must be asked for to find callers; 0 if the recording has none. */
unsigned stacks_reader_extras(const struct recording_info *info);

static inline bool stacks_sample_has_callers(const struct sample *sample)
{
    return sample->stack || sample->user_stack_words;
}

/* `callers` starts zeroed. The worker's last lookup of code does not survive this. */
MUST_CHECK bool stacks_find_callers(struct worker *worker, const struct sample *sample,
                                    space_id space, struct callers *callers, struct error *error);

/* Gives the innermost frame, or 0 if there is none. */
MUST_CHECK bool stacks_add_callers(struct worker *worker, const struct callers *callers,
                                   space_id space, uint64_t time_ns, row_id *frame,
                                   struct error *error);

#endif
