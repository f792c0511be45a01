#include "reporter/hists/stack.h"

void stack_read(const struct report_context *context, row_id frame, struct stack *stack)
{
    const struct hists_options *options = context->options;
    uint64_t limit =
        options->max_stack ? min_u64(options->max_stack, DEEPEST_STACK) : DEEPEST_STACK;

    stack->depth = 0;
    for (uint64_t seen = 0; frame && seen < limit;) {
        const struct frame_row *row = profile_row(context->profile, TABLE_FRAMES, frame);
        const struct function_row *function =
            profile_row(context->profile, TABLE_FUNCTIONS, row->function);

        frame = row->caller;
        if (options->no_inlined && function->ordinal == FUNCTION_INLINED) {
            continue;
        }
        seen++;
        if (function->name || !options->filters.hide_unresolved) {
            stack->functions[stack->depth++] = row->function;
        }
    }
}
