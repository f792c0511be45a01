/* Structs in Go. The debug information has no lines for them, so they go by name and fields. */
#include <inttypes.h>
#include <string.h>

#include "common/util/text.h"
#include "reporter/fix/patch/declaration.h"

/* Its last token. A line ends a statement, unless it ends in a comma. */
static size_t statement_end(const struct tokens *tokens, size_t first, size_t close)
{
    size_t next = tokens_skip(tokens, first);

    while (next < close && !tokens_is(tokens, next - 1, ";") &&
           (tokens_at(tokens, next)->line == tokens_at(tokens, next - 1)->line ||
            tokens_is(tokens, next - 1, ","))) {
        next = tokens_skip(tokens, next);
    }
    return min_u64(next, close) - 1;
}

/* `a, b T`, or an embedded type, which is named after itself. False if they are other fields. */
static bool read_statement(struct declaration *declaration, struct declared_field statement,
                           size_t *next)
{
    const struct tokens *tokens = declaration->tokens;
    const struct shape *shape = declaration->shape;
    size_t name = statement.first + tokens_is(tokens, statement.first, "*");

    name += tokens_is(tokens, name + 1, ".") ? 2 : 0;
    statement.type = name + 1;
    while (tokens_is(tokens, statement.type, ",")) {
        statement.type += 2;
    }
    statement.type_end = statement.last + !tokens_is(tokens, statement.last, ";");
    for (; name < statement.type; name += 2) {
        if (*next == shape->field_count || !shape->fields[*next].name ||
            !tokens_is(tokens, name, shape->fields[*next].name)) {
            return false;
        }
        declaration->fields[(*next)++] = statement;
        statement.comma = name + 1;
    }
    return true;
}

static bool matches(struct declaration *declaration)
{
    const struct tokens *tokens = declaration->tokens;
    size_t name = declaration->open - 2;
    size_t next = 0;

    if (!tokens_is(tokens, declaration->open - 1, "struct")) {
        return false;
    }
    name = tokens_is(tokens, name, "]") ? tokens_opening(tokens, name) - 1 : name;
    bool is_of_main = text_starts_with(language_bare_type_name(declaration->shape->name), "main.");
    if (*declaration->name && (!tokens_is(tokens, name, declaration->name) ||
                               tokens_is(tokens, 1, "main") != is_of_main)) {
        return false;
    }
    declaration->close = tokens_skip(tokens, declaration->open) - 1;
    for (size_t i = declaration->open + 1; i < declaration->close; i++) {
        struct declared_field statement = {
            .is_found = true, .first = i, .last = statement_end(tokens, i, declaration->close)};

        if (!read_statement(declaration, statement, &next)) {
            return false;
        }
        i = statement.last;
    }
    return next == declaration->shape->field_count;
}

static const char *gap(const struct declaration *declaration, const struct layout *layout,
                       size_t slot)
{
    return document_printf(declaration->patch->document, "_ [%" PRIu64 "]byte",
                           layout->slots[slot].padding);
}

static bool has_no_keys(const struct tokens *tokens, size_t open)
{
    return !tokens_is(tokens, open + 1, "}") && !tokens_is(tokens, open + 2, ":");
}

/* `Name{1, 2}` or `[]Name{{1, 2}}`, from the brace after the name. */
static bool starts_unkeyed_literal(const struct tokens *tokens, size_t name, size_t open)
{
    size_t before = name - (tokens_is(tokens, name - 1, ".") ? 3 : 1);

    before -= tokens_is(tokens, before, "*");
    if (!tokens_is(tokens, before, "]")) {
        return !tokens_is(tokens, before, ")") && has_no_keys(tokens, open);
    }
    size_t close = tokens_skip(tokens, open) - 1;
    for (size_t i = open + 1; i < close; i = tokens_skip(tokens, i)) {
        if (tokens_is(tokens, i, "{") && tokens_is_any(tokens, i - 1, "{ , :") &&
            has_no_keys(tokens, i)) {
            return true;
        }
    }
    return false;
}

static bool is_in_its_package(const struct declaration *declaration, const struct source_file *file)
{
    const char *own = declaration->file->name;
    size_t length = (size_t)(text_base_name(own) - own);

    return text_base_name(file->name) == file->name + length && !strncmp(own, file->name, length);
}

/* A literal with no keys must list every field, padding too. */
static void complete(struct declaration *declaration, const struct layout *layout)
{
    size_t position = 0;

    (void)layout;
    if (!*declaration->name) {
        declaration->refusal = "it has no name, so every place that spells it must change alike";
        return;
    }
    for (const struct source_file *file; (file = declaration_next_user(declaration, &position));) {
        const struct tokens *tokens = &file->tokens;

        for (size_t i = 0; i < tokens->list.count; i++) {
            size_t open = tokens_is(tokens, i, declaration->name) ? i + 1 : 0;

            open = open && tokens_is(tokens, open, "[") ? tokens_skip(tokens, open) : open;
            if (open && tokens_is(tokens, open, "{") &&
                tokens_is(tokens, i - 1, ".") != is_in_its_package(declaration, file) &&
                starts_unkeyed_literal(tokens, i, open)) {
                declaration->refusal = document_printf(
                    declaration->patch->document,
                    "the literal at %s:%zu has no field names, and would no longer compile",
                    file->name, tokens_at(tokens, i)->line);
                return;
            }
        }
    }
}

const struct declaration_syntax declaration_syntax_go = {
    .matches = matches,
    .gap = gap,
    .complete = complete,
    .comment = {"// ", ""},
    .ending = ";",
};
