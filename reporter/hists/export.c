#include "reporter/hists/export.h"

#include <inttypes.h>
#include <string.h>

#include "common/util/text.h"

bool export_open(struct report_context *context, const struct profile *profile,
                 const struct hists_options *options, struct error *error)
{
    if (!report_context_open(context, profile, options, error) ||
        (context->stacks_dropped &&
         !hist_filter_require_dimensions(profile, DIMENSION_STACK, "an export of stacks", error))) {
        return false;
    }
    return context->events.members.count > 0 || failure(error, "there are no samples to export");
}

bool export_stack_of(const struct report_context *context, const struct hist_row *hist,
                     struct stack *stack)
{
    const struct profile *profile = context->profile;

    if (hist_filter_discards(&context->filter, profile, hist) ||
        hist_filter_hides(&context->filter, profile, hist)) {
        return false;
    }
    stack_read(context, hist->stack, stack);
    if (stack->depth == 0) {
        stack->functions[stack->depth++] = hist->function;
    }
    return true;
}

void export_append_frame_name(struct buffer *out, const struct profile *profile, row_id function)
{
    const struct function_row *row = profile_row(profile, TABLE_FUNCTIONS, function);
    const char *object = row->object ? profile_text(profile, row->object) : "[unknown]";
    bool bracketed = !row->name && object[0] != '[';

    buffer_append_text(out, bracketed ? "[" : "");
    text_append_printable(out, row->name ? profile_text(profile, row->name) : object);
    buffer_append_text(out, bracketed ? "]" : "");
}

struct folded_line {
    const char *frames;
    uint64_t figure;
};

struct stack_folder {
    struct string_pool texts;
    ARRAY_OF(struct folded_line) lines; /* by the id of the text, less one */
    struct buffer text;
};

static void folder_release(struct stack_folder *folder)
{
    string_pool_release(&folder->texts);
    free(folder->lines.items);
    buffer_release(&folder->text);
}

/* Semicolons part the frames, so one in a name (as in Java and Rust) becomes a colon. */
static void replace_semicolons(struct buffer *text, size_t start)
{
    for (size_t i = start; i < text->size; i++) {
        text->bytes[i] = text->bytes[i] == ';' ? ':' : text->bytes[i];
    }
}

static bool fold_stack(struct stack_folder *folder, const struct report_context *context,
                       const struct hist_row *hist, const struct stack *stack)
{
    struct buffer *text = &folder->text;
    uint128 figure =
        context->options->show_samples ? hist->samples : hists_cost_of(context->options, hist);
    string_id id;

    buffer_truncate(text, 0);
    text_append_printable(text, profile_text(context->profile, hist->comm));
    replace_semicolons(text, 0);
    for (size_t i = stack->depth; i-- > 0;) {
        buffer_append_text(text, ";");

        size_t start = text->size;
        export_append_frame_name(text, context->profile, stack->functions[i]);
        replace_semicolons(text, start);
    }
    if (text->failed || !string_pool_add(&folder->texts, buffer_text(text), &id) ||
        (id > folder->lines.count &&
         !ARRAY_PUSH(&folder->lines,
                     (struct folded_line){string_pool_text(&folder->texts, id), 0}))) {
        return false;
    }
    struct folded_line *line = &folder->lines.items[id - 1];
    line->figure =
        add_saturating(line->figure, figure > UINT64_MAX ? UINT64_MAX : (uint64_t)figure);
    return true;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(((const struct folded_line *)a)->frames, ((const struct folded_line *)b)->frames);
}

bool export_folded(const struct report_context *context, struct buffer *out, struct error *error)
{
    struct stack_folder folder CLEANUP(folder_release) = {0};
    struct stack stack;
    size_t count;
    const struct hist_row *hists =
        profile_rows_of(context->profile, TABLE_HISTS, context->events.members.items[0], &count);

    for (size_t i = 0; i < count; i++) {
        if (export_stack_of(context, &hists[i], &stack) &&
            !fold_stack(&folder, context, &hists[i], &stack)) {
            return failure_memory(error);
        }
    }
    ARRAY_SORT(&folder.lines, compare_lines);
    for (size_t i = 0; i < folder.lines.count; i++) {
        buffer_printf(out, "%s %" PRIu64 "\n", folder.lines.items[i].frames,
                      folder.lines.items[i].figure);
    }
    return buffer_check(out, error);
}
