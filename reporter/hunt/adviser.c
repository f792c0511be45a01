#include "reporter/hunt/adviser.h"

#include <inttypes.h>
#include <string.h>

#include "reporter/fix/proposal_words.h"
#include "reporter/hunt/wording.h"

enum {
    NAMES_LISTED = 4
};

void adviser_say(struct adviser *adviser, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (adviser->advice.count < ADVICE_LIMIT) {
        adviser->advice.steps[adviser->advice.count++] =
            document_vprintf(adviser->document, format, arguments);
    }
    va_end(arguments);
}

void adviser_include(struct adviser *adviser, field_set *set, const struct field_use *field)
{
    if (set->count > 0 && strcmp(set->items[set->count - 1]->label, field->label) == 0) {
        return;
    }
    adviser->document->failed |= !ARRAY_PUSH(set, field);
}

const char *adviser_phrase(struct adviser *adviser, const char *phrase, const char *names)
{
    return proposal_words_phrase(adviser->document, phrase, adviser->block_bytes, names);
}

const char *adviser_locate(struct adviser *adviser, const struct field_use *field, const char *name)
{
    const char *place = field_use_declaration(adviser->document, adviser->findings->profile, field);

    return place ? document_printf(adviser->document, "%s (%s)", name, place) : name;
}

const char *adviser_list(struct adviser *adviser, const field_set *set, bool with_places)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    size_t listed = set->count > NAMES_LISTED ? NAMES_LISTED - 1 : set->count;
    bool are_offsets =
        set->count > 1 && !set->items[0]->holder && !set->items[set->count - 1]->holder;

    for (size_t i = 0; i < listed; i++) {
        const struct field_use *field = set->items[i];

        buffer_append_text(&text, wording_list_separator(i, min_u64(set->count, NAMES_LISTED)));
        if (are_offsets) {
            buffer_printf(&text, "%s%" PRIu64, i ? "" : "offsets ", field->offset);
        } else {
            buffer_append_text(&text, with_places ? adviser_locate(adviser, field, field->label)
                                                  : field->label);
        }
    }
    if (listed < set->count) {
        buffer_printf(&text, " and %zu more", set->count - listed);
    }
    return document_copy(adviser->document, &text);
}
