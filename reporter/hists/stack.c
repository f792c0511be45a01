#include "reporter/hists/stack.h"

void stack_read(const struct report_context *context, row_id frame, struct stack *stack)
{
    const struct hists_options *options = context->options;
    uint64_t limit =
        options->max_stack ? min_u64(options->max_stack, DEEPEST_STACK) : DEEPEST_STACK;
    const struct frame_row *frames = profile_rows(context->profile, TABLE_FRAMES);
    bool takes_all = !options->no_inlined && !options->filters.hide_unresolved;
    size_t depth = 0;

    for (uint64_t seen = 0; frame && seen < limit; frame = frames[frame - 1].caller) {
        row_id function = frames[frame - 1].function;
        const struct function_row *row =
            takes_all ? NULL : profile_row(context->profile, TABLE_FUNCTIONS, function);

        if (row && options->no_inlined && row->ordinal == FUNCTION_INLINED) {
            continue;
        }
        seen++;
        if (!row || !options->filters.hide_unresolved || row->name) {
            stack->functions[depth++] = function;
        }
    }
    stack->depth = depth;
}
