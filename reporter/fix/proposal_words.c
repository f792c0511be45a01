#include "reporter/fix/proposal_words.h"

#include <inttypes.h>
#include <string.h>

#include "common/util/text.h"
#include "reporter/hunt/wording.h"

enum {
    ITEMS_LISTED = 8
};

const char *proposal_words_phrase(struct document *document, const char *phrase,
                                  uint64_t line_bytes, const char *names)
{
    CLEANUP(buffer_release) struct buffer text = {0};

    for (const char *mark; (mark = strchr(phrase, '$')); phrase = mark + strlen("$B")) {
        buffer_append(&text, phrase, (size_t)(mark - phrase));
        if (mark[1] == 'B') {
            buffer_printf(&text, "%" PRIu64, line_bytes);
        } else {
            buffer_append_text(&text, names);
        }
    }
    buffer_append_text(&text, phrase);
    return document_copy(document, &text);
}

/* "a, b and c". Frees the list. */
static const char *join(struct document *document, string_list *items)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    size_t listed = items->count > ITEMS_LISTED ? ITEMS_LISTED - 1 : items->count;

    for (size_t i = 0; i < listed; i++) {
        buffer_printf(&text, "%s%s", wording_list_separator(i, min_u64(items->count, ITEMS_LISTED)),
                      items->items[i]);
    }
    if (listed < items->count) {
        buffer_printf(&text, " and %zu more", items->count - listed);
    }
    free(TAKE(items->items));
    return document_copy(document, &text);
}

static const char *with_place(struct document *document, const char *name,
                              const struct shape *shape, uint64_t line)
{
    return *shape->file && line ? document_printf(document, "%s (%s:%" PRIu64 ")", name,
                                                  text_base_name(shape->file), line)
                                : name;
}

static const char *name_field(const struct shape *shape, size_t index)
{
    const struct shape_field *field = &shape->fields[index];

    return field->name ? field->name : field->type_name;
}

static const char *locate_field(struct document *document, const struct shape *shape, size_t index)
{
    return with_place(document, name_field(shape, index), shape, shape->fields[index].line);
}

static const char *name_type(const struct shape *shape)
{
    return shape->language->names_struct ? shape->name : language_bare_type_name(shape->name);
}

static const char *list_variables(struct document *document, const struct proposal *proposal,
                                  bool with_places)
{
    string_list names = {0};

    for (size_t i = 0; i < proposal->variables.count; i++) {
        const struct shape *variable = proposal->variables.items[i];

        document->failed |= !ARRAY_PUSH(&names, with_place(document, variable->name, variable,
                                                           with_places ? variable->line : 0));
    }
    return join(document, &names);
}

const char *proposal_words_subject(struct document *document, const struct proposal *proposal)
{
    if (proposal->kind == PROPOSAL_VARIABLES) {
        return list_variables(document, proposal, false);
    }
    return proposal->shape ? proposal->shape->name : NULL;
}

static const char *describe_worst_pair(struct document *document, const struct shape *shape)
{
    const struct shape_pair *worst = row_set_at(&shape->pairs, 0);

    for (size_t i = 1; i < shape->pairs.count; i++) {
        const struct shape_pair *pair = row_set_at(&shape->pairs, i);

        worst = pair->cost > worst->cost ? pair : worst;
    }
    if (!worst->is_across) {
        return document_printf(document, "In %s, %s and %s are used by different threads.",
                               name_type(shape), name_field(shape, worst->first),
                               name_field(shape, worst->second));
    }
    if (worst->first != SHAPE_OUTSIDE && worst->second != SHAPE_OUTSIDE) {
        return document_printf(
            document, "Objects of %s, %s each, lie side by side, and different threads use them.",
            name_type(shape), wording_counted(document, shape->bytes, "byte"));
    }
    bool is_first = worst->first != SHAPE_OUTSIDE;
    return document_printf(document, "In %s, %s shares a line with %s.", name_type(shape),
                           name_field(shape, is_first ? worst->first : worst->second),
                           is_first ? "what follows the object"
                                    : "the start of the object or what precedes it, such as a "
                                      "reference count");
}

static const char *list_order(struct document *document, const struct layout *layout)
{
    CLEANUP(buffer_release) struct buffer text = {0};

    for (size_t i = 0; i < layout->shape->field_count; i++) {
        buffer_printf(&text, "%s%s", i ? ", " : "",
                      name_field(layout->shape, layout->slots[i].field));
    }
    return document_copy(document, &text);
}

/* The fields that have a gap before them. */
static const char *list_gaps(struct document *document, const struct layout *layout)
{
    string_list names = {0};

    for (size_t i = 0; i < layout->shape->field_count; i++) {
        const struct layout_slot *slot = &layout->slots[i];

        if (slot->padding || slot->starts_line) {
            document->failed |=
                !ARRAY_PUSH(&names, locate_field(document, layout->shape, slot->field));
        }
    }
    return join(document, &names);
}

static const char *describe_padding(struct document *document, const struct layout *layout)
{
    const struct shape *shape = layout->shape;
    string_list gaps = {0};

    for (size_t i = 0; i <= shape->field_count; i++) {
        const struct layout_slot *slot = &layout->slots[i];
        const char *gap = NULL;

        if (slot->starts_line) {
            gap = document_printf(document, "%s(%" PRIu64 ") on %s", shape->language->align_keyword,
                                  layout->line_bytes, locate_field(document, shape, slot->field));
        } else if (slot->padding) {
            bool is_end = i == shape->field_count;

            gap = document_printf(
                document, "%" PRIu64 " bytes%s %s %s", slot->padding,
                gaps.count ? "" : " of padding", is_end ? "after" : "before",
                locate_field(document, shape, is_end ? slot[-1].field : slot->field));
        }
        document->failed |= gap && !ARRAY_PUSH(&gaps, gap);
    }
    return gaps.count ? document_printf(document, "put %s", join(document, &gaps)) : "";
}

static const char *describe_gaps(struct document *document, const struct layout *layout)
{
    const struct shape *shape = layout->shape;
    const struct language_phrases *phrases = &shape->language->phrases;

    if (shape->language->spacing == LANGUAGE_PADS_WORDS) {
        return describe_padding(document, layout);
    }
    const char *fields = list_gaps(document, layout);
    const char *within = *fields ? proposal_words_phrase(document, phrases->separate_fields,
                                                         layout->line_bytes, fields)
                                 : "";
    bool is_aligned = !*fields && layout->alignment > shape->alignment;
    if (!is_aligned && !layout->slots[shape->field_count].padding) {
        return within;
    }
    return document_printf(
        document, "%s%s%s", within, *within ? "; and " : "",
        proposal_words_phrase(document, phrases->separate_objects, layout->line_bytes,
                              with_place(document, name_type(shape), shape, shape->line)));
}

static const char *describe_layout(struct document *document, const struct proposal *proposal)
{
    const struct layout *layout = &proposal->chosen.layout;
    const char *why = describe_worst_pair(document, proposal->shape);

    if (proposal->chosen.removed_share <= 0) {
        return document_printf(
            document, "%s Keep them %" PRIu64 " bytes apart. Padding cannot do that safely, as %s.",
            why, proposal->line_bytes,
            proposal->shape->flags & TYPE_IS_PACKED
                ? "the type is packed"
                : "it would have to go before the first field, among bit fields or after an array "
                  "of no length, or would bring other fields together");
    }
    const char *gaps = describe_gaps(document, layout);
    if (!layout->is_reordered) {
        return document_printf(document, "%s To part them, %s.", why, gaps);
    }
    return document_printf(document, "%s To part them, declare the fields in the order %s%s%s.",
                           why, list_order(document, layout), *gaps ? "; and " : "", gaps);
}

const char *proposal_words_elements(struct document *document, const struct language *language,
                                    uint64_t line_bytes, const char *array)
{
    return document_printf(
        document,
        "Threads use different elements of %s, and several fit in one line. Let each work on a "
        "local copy and store it once, or %s.",
        array,
        proposal_words_phrase(document, language->phrases.separate_elements, line_bytes, ""));
}

const char *proposal_words_variables(struct document *document, const struct language *language,
                                     uint64_t line_bytes, const char *variables)
{
    return document_printf(
        document, "%s are separate variables that the linker put in one line: %s.", variables,
        proposal_words_phrase(document, language->phrases.separate_variables, line_bytes, ""));
}

const char *proposal_words_edit(struct document *document, const struct proposal *proposal,
                                const struct language *fallback)
{
    const struct language *language = proposal_language(proposal);
    const char *field = NULL;

    language = language ? language : fallback;
    if (proposal->kind == PROPOSAL_LAYOUT) {
        return describe_layout(document, proposal);
    }
    if (proposal->kind == PROPOSAL_VARIABLES) {
        return proposal_words_variables(document, language, proposal->line_bytes,
                                        list_variables(document, proposal, true));
    }
    if (proposal->shape && proposal->field != SHAPE_OUTSIDE) {
        field = locate_field(document, proposal->shape, proposal->field);
    }
    if (proposal->kind == PROPOSAL_ELEMENTS) {
        return proposal_words_elements(document, language, proposal->line_bytes,
                                       field ? field : "an array");
    }
    return document_printf(
        document,
        "Threads use different parts of %s, whose layout is a library's. Give each "
        "thread an object of its own, or use it less often.",
        field ? field : "this data");
}

const char *proposal_words_effect(struct document *document, const struct proposal *proposal)
{
    double removed = proposal_removed_share(proposal);
    const char *growth = "";

    if (removed <= 0) {
        return NULL;
    }
    if (proposal->kind == PROPOSAL_LAYOUT &&
        proposal->shape->language->spacing != LANGUAGE_ASKS_RUNTIME) {
        growth = document_printf(document, ", and takes the type from %s to %s bytes",
                                 text_grouped(proposal->now.bytes).text,
                                 text_grouped(proposal->chosen.layout.bytes).text);
    }
    return document_printf(document, "On the sampled accesses, that removes %s of this cost%s.",
                           wording_percent(document, removed), growth);
}
