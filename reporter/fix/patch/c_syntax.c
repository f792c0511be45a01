/*
 * Structs and variables in C and C++. The debug information gives the line of each name.
 *
 * Padding is unnamed bit fields: initializers pass over those, so positional ones keep their
 * meaning.
 */
#include <ctype.h>
#include <string.h>

#include "reporter/fix/patch/declaration.h"

#define NOT_DATA "static typedef using friend template static_assert _Static_assert operator"
#define NUMBER_WORDS "char short int long float double signed unsigned"
#define QUALIFIERS "const volatile mutable"

enum {
    WORDS_PER_LINE = 8,
    HEAD_TOKEN_LIMIT = 256,
};

struct body_reader {
    struct declaration *declaration;
    const struct tokens *tokens;
    size_t next; /* the field to look for */
    bool has_directives;
    bool has_extra_field;
    uint64_t padding_bytes;
};

/* As a macro's name is. */
static bool is_in_capitals(const struct tokens *tokens, size_t index)
{
    const struct token *token = tokens_at(tokens, index);
    size_t run = 0;

    for (size_t i = token->start; token->kind == TOKEN_WORD && i < token->end && run < 3; i++) {
        run = isupper((unsigned char)tokens->text[i]) ? run + 1 : 0;
    }
    return run == 3;
}

/* Its last token: a semicolon, or the brace that ends a function. */
static size_t statement_end(const struct tokens *tokens, size_t first, size_t close)
{
    bool is_function = false;
    bool has_value = false;

    for (size_t i = first; i < close;) {
        size_t next = tokens_skip(tokens, i);

        if (tokens_is(tokens, i, ";") ||
            (is_function && tokens_is(tokens, i, "{") && !tokens_is_any(tokens, next, "; , {"))) {
            return next - 1;
        }
        has_value |= tokens_is(tokens, i, "=") && !tokens_have_any(tokens, first, i, "operator <");
        is_function |= tokens_is(tokens, i, "(") && !has_value &&
                       !tokens_is_any(tokens, i - 1, "alignas _Alignas __attribute__");
        i = next;
    }
    return close - 1;
}

/* `long x`, `long x[2] = ...`, `long x GUARDED_BY(...)`, or `void (*x)(void)` from its bracket. */
static size_t declared_name(const struct tokens *tokens, size_t index, const char *name)
{
    if (tokens_is(tokens, index, "(") && tokens_is_any(tokens, index + 1, "* &")) {
        while (tokens_is_any(tokens, ++index, "* & " QUALIFIERS)) {
        }
        return tokens_is(tokens, index, name) ? index : 0;
    }
    bool ends_name = tokens_is_any(tokens, index + 1, "; , [ = { :") ||
                     (tokens_at(tokens, index + 1)->kind == TOKEN_WORD &&
                      (tokens_is(tokens, index + 2, "(") || is_in_capitals(tokens, index + 1) ||
                       tokens->text[tokens_at(tokens, index + 1)->start] == '_'));

    return tokens_is(tokens, index, name) && ends_name &&
                   !tokens_is_any(tokens, index - 1, "struct union enum class")
               ? index
               : 0;
}

static bool has_word(const char *text, const char *word)
{
    const char *found = strstr(text, word);

    return found && (found == text || found[-1] == ' ') &&
           !isalnum((unsigned char)found[strlen(word)]) && found[strlen(word)] != '_';
}

/* Where both spell a plain number, a change of its size shows. Typedefs cannot be followed. */
static bool has_other_type(const struct tokens *tokens, const struct declared_field *declared,
                           const struct shape_field *field)
{
    static const char *const sizes[] = {"char", "short", "long", "float", "double"};
    bool differs = false;

    for (size_t i = declared->type; i < declared->type_end; i++) {
        if (!tokens_is_any(tokens, i, NUMBER_WORDS " " QUALIFIERS)) {
            return false;
        }
    }
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        differs |= tokens_have_any(tokens, declared->type, declared->type_end, sizes[i]) !=
                   has_word(field->type_name, sizes[i]);
    }
    return differs;
}

/* Passes over the fields that have no name, and those that a macro at this token may declare. */
static void skip_hidden_fields(struct body_reader *reader, size_t index,
                               struct declared_field *statement)
{
    const struct shape *shape = reader->declaration->shape;
    size_t line = tokens_at(reader->tokens, index)->line;
    size_t next = tokens_skip(reader->tokens, index + tokens_is(reader->tokens, index + 1, "("));
    bool is_whole_macro =
        index == statement->first && is_in_capitals(reader->tokens, index) &&
        (tokens_is(reader->tokens, next, ";") || tokens_at(reader->tokens, next)->line > line);

    for (; reader->next < shape->field_count; reader->next++) {
        const struct shape_field *field = &shape->fields[reader->next];

        if (field->name && !(is_whole_macro && field->line == line)) {
            return;
        }
        if (field->name) {
            statement->first = statement->type = next;
        }
    }
}

/* Where the type ends in a statement whose first name is at `name`. */
static size_t type_end(const struct tokens *tokens, size_t first, size_t name)
{
    size_t end = first;

    while (end < name && !tokens_is_any(tokens, end, "* &")) {
        end = tokens_skip_generic(tokens, end);
    }
    return min_u64(end, name);
}

/* Returns whether it declares a field. */
static bool read_declarators(struct body_reader *reader, struct declared_field statement)
{
    const struct tokens *tokens = reader->tokens;
    const struct shape *shape = reader->declaration->shape;
    bool in_value = false;

    for (size_t i = statement.first; i < statement.last;) {
        skip_hidden_fields(reader, i, &statement);
        const struct shape_field *field = &shape->fields[reader->next];
        size_t name = reader->next < shape->field_count && !in_value
                          ? declared_name(tokens, i, field->name)
                          : 0;

        if (name && tokens_at(tokens, name)->line == field->line) {
            statement.type_end =
                statement.is_found ? statement.type_end : type_end(tokens, statement.type, i);
            statement.is_found = true;
            reader->has_extra_field |= has_other_type(tokens, &statement, field);
            reader->declaration->fields[reader->next++] = statement;
        }
        if (statement.is_found && tokens_is(tokens, i, ",")) {
            statement.comma = i;
        }
        in_value = tokens_is(tokens, i, "=") || (in_value && !tokens_is(tokens, i, ","));
        i = in_value ? tokens_skip(tokens, i) : tokens_skip_generic(tokens, i);
    }
    return statement.is_found;
}

/* One that is none of the known fields may still be padding, or a field that was added since. */
static void read_other_statement(struct body_reader *reader, size_t first, size_t last)
{
    const struct tokens *tokens = reader->tokens;

    if (tokens_have_any(tokens, first, last, "( { enum") || last - first < 2 ||
        (last - first == 2 && tokens_is_any(tokens, first, "struct class union"))) {
        return;
    }
    bool is_padding = false;
    for (size_t i = first; i < last; i++) {
        bool is_width =
            tokens_is(tokens, i, ":") && tokens_at(tokens, i + 1)->kind == TOKEN_LITERAL;

        is_padding |= is_width;
        reader->padding_bytes += is_width && tokens_is(tokens, i + 1, "64") ? LAYOUT_WORD_BYTES : 0;
    }
    reader->has_extra_field |= !is_padding && !reader->has_directives;
}

static void read_body(struct body_reader *reader)
{
    struct declaration *declaration = reader->declaration;
    const struct tokens *tokens = reader->tokens;
    const struct shape *shape = declaration->shape;
    bool has_field = false;

    for (size_t i = declaration->open + 1; i < declaration->close; i++) {
        bool is_directive = tokens_at(tokens, i)->kind == TOKEN_DIRECTIVE;

        if (is_directive || tokens_is_any(tokens, i, "public private protected")) {
            reader->has_directives |= is_directive;
            declaration->has_fixed_order |= has_field && reader->next < shape->field_count;
            i += !is_directive;
            continue;
        }
        struct declared_field statement = {
            .first = i, .last = statement_end(tokens, i, declaration->close), .type = i};

        i = statement.last;
        if (!tokens_is(tokens, i, ";") ||
            tokens_have_any(tokens, statement.first, min_u64(statement.first + 3, i), NOT_DATA)) {
            continue;
        }
        if (read_declarators(reader, statement)) {
            has_field = true;
        } else if (!tokens_have_any(tokens, statement.first, i, NOT_DATA)) {
            read_other_statement(reader, statement.first, i);
        }
    }
    while (reader->next < shape->field_count && !shape->fields[reader->next].name) {
        reader->next++;
    }
    reader->has_extra_field |= !has_field;
}

/* The start of the statement that a token is in; SIZE_MAX if it is inside brackets. */
static size_t statement_start(const struct tokens *tokens, size_t index)
{
    for (size_t steps = 0; index > 0 && steps < HEAD_TOKEN_LIMIT; steps++) {
        if (tokens_is_any(tokens, index - 1, "; { }") ||
            tokens_at(tokens, index - 1)->kind == TOKEN_DIRECTIVE) {
            return index;
        }
        if (tokens_is_any(tokens, index - 1, "( [")) {
            return SIZE_MAX;
        }
        index =
            tokens_is_any(tokens, index - 1, ") ]") ? tokens_opening(tokens, index - 1) : index - 1;
    }
    return index == 0 ? 0 : SIZE_MAX;
}

static bool is_under_pragma_pack(const struct tokens *tokens, size_t index)
{
    while (index-- > 0) {
        const struct token *token = tokens_at(tokens, index);
        const char *text = tokens->text + token->start;
        size_t length = token->kind == TOKEN_DIRECTIVE ? token->end - token->start : 0;

        if (memmem(text, length, "pragma pack", strlen("pragma pack"))) {
            return !memmem(text, length, "pop", strlen("pop")) && !memmem(text, length, "()", 2);
        }
    }
    return false;
}

static uint64_t bytes_in_holes(const struct shape *shape)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < shape->field_count; i++) {
        bytes += shape->fields[i].bytes;
    }
    return shape->bytes - min_u64(bytes, shape->bytes);
}

static bool matches(struct declaration *declaration)
{
    const struct tokens *tokens = declaration->tokens;
    const struct shape *shape = declaration->shape;
    struct body_reader reader = {.declaration = declaration, .tokens = tokens};

    if (!tokens_is(tokens, declaration->open, "{") ||
        tokens_at(tokens, declaration->open)->line < shape->line) {
        return false;
    }
    size_t head = statement_start(tokens, declaration->open);
    if (head == SIZE_MAX || tokens_at(tokens, head)->line > shape->line ||
        !tokens_have_any(tokens, head, declaration->open, "struct class")) {
        return false;
    }
    declaration->close = tokens_skip(tokens, declaration->open) - 1;
    size_t end = statement_end(tokens, declaration->close + 1, tokens->list.count);
    if (*declaration->name &&
        !tokens_have_any(tokens, head, declaration->open, declaration->name) &&
        !tokens_have_any(tokens, declaration->close, end, declaration->name) &&
        !strchr(declaration->name, '{')) {
        return false;
    }
    memset(declaration->fields, 0, shape->field_count * sizeof(*declaration->fields));
    read_body(&reader);
    if (tokens_have_any(tokens, head, declaration->open, "packed __packed__ __packed") ||
        tokens_have_any(tokens, declaration->close, end, "packed __packed__ __packed") ||
        is_under_pragma_pack(tokens, head)) {
        declaration->refusal = "it is packed, so something depends on its layout";
    }
    return reader.next == shape->field_count && !reader.has_extra_field &&
           (reader.padding_bytes <= bytes_in_holes(shape) || reader.has_directives);
}

bool declaration_matches_c_variable(struct declaration *declaration)
{
    const struct tokens *tokens = declaration->tokens;
    size_t name = declaration->close;

    if (tokens_at(tokens, name)->line != declaration->shape->line ||
        !declared_name(tokens, name, declaration->name)) {
        return false;
    }
    size_t first = statement_start(tokens, name);
    /* In `struct { ... } name`, and after `a = {...},` the statement starts before the braces. */
    while (first != SIZE_MAX && tokens_is(tokens, first - 1, "}") &&
           (first == name || tokens_is_any(tokens, first, ", *"))) {
        size_t open = tokens_opening(tokens, first - 1);

        first = open == SIZE_MAX ? open : statement_start(tokens, open);
    }
    declaration->open = first;
    if (first == SIZE_MAX || first == name || tokens_is_any(tokens, name - 1, "= . return") ||
        tokens_is(tokens, name - 2, "-")) {
        return false;
    }
    if (tokens_have_any(tokens, first, name, "template extern")) {
        declaration->refusal = "its definition is a template's, or is declared extern";
    }
    return true;
}

static const char *gap(const struct declaration *declaration, const struct layout *layout,
                       size_t slot)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    uint64_t words = layout->slots[slot].padding / LAYOUT_WORD_BYTES;

    for (uint64_t i = 0; i < words; i++) {
        const char *lead = i % WORDS_PER_LINE ? "," : i ? "; long long" : "long long";

        buffer_printf(&text, "%s :64", lead);
    }
    buffer_append_text(&text, ";");
    return document_copy(declaration->patch->document, &text);
}

static void complete(struct declaration *declaration, const struct layout *layout)
{
    if (layout->is_reordered) {
        declaration_warn(declaration,
                         "Positional initializers and structured bindings now mean other fields, "
                         "and no compiler need notice: check each.");
    }
    if (layout->is_reordered && !declaration->shape->language->casts_to_first_member) {
        declaration_warn(
            declaration,
            "The initializer order changes: fields are constructed and destroyed in the "
            "order of declaration, which designated initializers must follow too.");
    }
}

const struct declaration_syntax declaration_syntax_c = {
    .matches = matches,
    .gap = gap,
    .complete = complete,
    .comment = {"/* ", " */"},
    .ending = "",
    .has_type_first = true,
};
