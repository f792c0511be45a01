#include "reporter/hunt/code_use.h"

#include <inttypes.h>
#include <string.h>

enum {
    CALLERS_SHOWN = 4
};

const char *code_use_name(struct document *document, const struct profile *profile,
                          string_id function, string_id dso, uint64_t address)
{
    if (function) {
        return profile_text(profile, function);
    }
    return document_printf(document, "%s%s0x%" PRIx64, profile_text(profile, dso), dso ? "+" : "",
                           address);
}

struct value code_use_callers(struct document *document, const struct profile *profile,
                              const struct code_use *code)
{
    const char *names[CALLERS_SHOWN];
    size_t count = 0;

    for (row_id id = code->callers; id && count < CALLERS_SHOWN;) {
        const struct frame_row *frame = profile_row(profile, TABLE_FRAMES, id);
        const struct function_row *function =
            profile_row(profile, TABLE_FUNCTIONS, frame->function);

        if (!function->object) {
            break;
        }
        names[count++] =
            code_use_name(document, profile, function->name, function->object, function->address);
        id = frame->caller;
    }
    return document_text_list(document, names, count);
}

bool code_use_next_frame(struct document *document, const char **chain, struct chain_frame *frame)
{
    const char *text = *chain;

    if (!text || !*text) {
        return false;
    }
    int length = (int)strcspn(text, "\n");
    int name_length = (int)strcspn(text, "\t\n");
    int source_length = length - name_length - 1;

    frame->function = document_printf(document, "%.*s", name_length, text);
    frame->source = source_length > 0
                        ? document_printf(document, "%.*s", source_length, text + name_length + 1)
                        : NULL;
    *chain = text + length + (text[length] != '\0');
    return true;
}
