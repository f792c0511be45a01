/* A sample's call stack as an array. */
#ifndef REPORTER_HISTS_STACK_H
#define REPORTER_HISTS_STACK_H

#include "reporter/hists/report_context.h"

enum {
    /* The kernel's default limit is 127 frames. */
    DEEPEST_STACK = 1024
};

struct stack {
    row_id functions[DEEPEST_STACK]; /* innermost first */
    size_t depth;
};

/* Reads the frames that --max-stack, --no-inline and --hide-unresolved leave. */
void stack_read(const struct report_context *context, row_id frame, struct stack *stack);

#endif
