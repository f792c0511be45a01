/*
 * Structs in Rust. The debug information has no lines for them, so they go by name and fields.
 *
 * Only a type can be aligned, and the compiler moves padding away. So a gap is an empty array of an
 * aligned type, in a struct that is made #[repr(C)]. Uses of the fields stay as they are, and
 * literals and patterns get the new field.
 */
#include <inttypes.h>
#include <string.h>

#include "reporter/fix/patch/declaration.h"

#define USUAL_DERIVES "Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd"

/* The keyword `struct` of the item whose fields start here; SIZE_MAX if it is none. */
static size_t find_keyword(const struct declaration *declaration)
{
    const struct tokens *tokens = declaration->tokens;

    for (size_t i = declaration->open - 1;
         i < tokens->list.count && !tokens_is_any(tokens, i, "; { }"); i--) {
        if (tokens_is(tokens, i, "struct")) {
            size_t next =
                tokens_is(tokens, i + 2, "<") ? tokens_skip_generic(tokens, i + 2) : i + 2;
            bool is_body = next == declaration->open || (tokens_is(tokens, next, "where") &&
                                                         tokens_is(tokens, declaration->open, "{"));

            return is_body && tokens_is(tokens, i + 1, declaration->name) ? i : SIZE_MAX;
        }
    }
    return SIZE_MAX;
}

static size_t skip_visibility_back(const struct tokens *tokens, size_t keyword)
{
    size_t before =
        tokens_is(tokens, keyword - 1, ")") ? tokens_opening(tokens, keyword - 1) : keyword;

    return tokens_is(tokens, before - 1, "pub") ? before - 1 : keyword;
}

static size_t skip_attributes_back(const struct tokens *tokens, size_t first)
{
    while (tokens_is(tokens, first - 1, "]") &&
           tokens_is(tokens, tokens_opening(tokens, first - 1) - 1, "#")) {
        first = tokens_opening(tokens, first - 1) - 1;
    }
    return first;
}

static size_t field_name(const struct tokens *tokens, size_t first)
{
    while (tokens_is(tokens, first, "#")) {
        first = tokens_skip(tokens, first + 1);
    }
    if (tokens_is(tokens, first, "pub")) {
        first = tokens_is(tokens, first + 1, "(") ? tokens_skip(tokens, first + 1) : first + 1;
    }
    return tokens_is(tokens, first, "r") && tokens_is(tokens, first + 1, "#") ? first + 2 : first;
}

static bool matches(struct declaration *declaration)
{
    const struct tokens *tokens = declaration->tokens;
    const struct shape *shape = declaration->shape;
    bool is_tuple = tokens_is(tokens, declaration->open, "(");
    size_t count = 0;

    if (find_keyword(declaration) == SIZE_MAX) {
        return false;
    }
    declaration->close = tokens_skip(tokens, declaration->open) - 1;
    for (size_t i = declaration->open + 1; i < declaration->close; i++, count++) {
        size_t name = field_name(tokens, i);
        struct declared_field field = {
            .is_found = true, .first = i, .type = name, .type_end = name};

        if (count == shape->field_count || !shape->fields[count].name ||
            (!is_tuple && !tokens_is(tokens, name, shape->fields[count].name))) {
            return false;
        }
        while (i < declaration->close && !tokens_is(tokens, i, ",")) {
            i = tokens_skip_generic(tokens, i);
        }
        field.last = min_u64(i, declaration->close - 1);
        declaration->fields[count] = field;
    }
    return count == shape->field_count;
}

/* Whoever could write a literal before must be able to afterwards. */
static const char *visibility(const struct declaration *declaration)
{
    for (size_t i = 0; i < declaration->shape->field_count; i++) {
        const struct declared_field *field = &declaration->fields[i];

        if (!tokens_have_any(declaration->tokens, field->first, field->type, "pub")) {
            return "";
        }
    }
    return "pub ";
}

static const char *gap_name(const struct declaration *declaration, const struct layout *layout,
                            size_t slot)
{
    size_t field = layout->slots[slot].field;
    const char *name =
        field < layout->shape->field_count ? layout->shape->fields[field].name : "end";

    return document_printf(declaration->patch->document, "_align_%s", name + strspn(name, "_"));
}

static const char *gap(const struct declaration *declaration, const struct layout *layout,
                       size_t slot)
{
    return document_printf(declaration->patch->document, "%s%s: [%sCacheLine; 0],",
                           visibility(declaration), gap_name(declaration, layout, slot),
                           declaration->name);
}

/* `Name {`, `Name::<T> {` or `Self {`, as an expression or a pattern that lists all the fields. */
static size_t find_literal(const struct declaration *declaration, const struct tokens *tokens,
                           size_t name)
{
    size_t open = name + 1;
    bool has_field = false;

    if (tokens_is(tokens, open, ":") && tokens_is(tokens, open + 2, "<")) {
        open = tokens_skip_generic(tokens, open + 2);
    }
    size_t before = name - 1;
    while (tokens_is(tokens, before, ":") && tokens_is(tokens, before - 1, ":")) {
        before -= 3;
    }
    while (tokens_is_any(tokens, before, "mut &")) {
        before--;
    }
    if (!tokens_is(tokens, open, "{") || tokens_is_any(tokens, before, "struct union impl") ||
        (tokens_is(tokens, before, ">") && tokens_is(tokens, before - 1, "-"))) {
        return 0;
    }
    size_t first = field_name(tokens, open + 1);
    for (size_t i = 0; i < declaration->shape->field_count; i++) {
        has_field |= tokens_is(tokens, first, declaration->shape->fields[i].name) &&
                     tokens_is_any(tokens, first + 1, ": , }");
    }
    has_field |= tokens_is_any(tokens, first, "ref mut");
    size_t close = tokens_skip(tokens, open) - 1;
    for (size_t i = open + 1; has_field && i < close; i = tokens_skip(tokens, i)) {
        has_field = !(tokens_is(tokens, i, ",") && tokens_is(tokens, i + 1, "."));
    }
    return has_field ? open : 0;
}

/* If an `impl` of the type starts here, the end of its block; else 0. */
static size_t find_impl_end(const struct declaration *declaration, const struct tokens *tokens,
                            size_t index)
{
    size_t subject = 0;

    if (!tokens_is(tokens, index, "impl")) {
        return 0;
    }
    for (bool has_bounds = false;
         index < tokens->list.count && !tokens_is_any(tokens, index, "{ ; )");
         index = tokens_skip_generic(tokens, index)) {
        has_bounds |= tokens_is(tokens, index, "where");
        subject = !has_bounds && tokens_at(tokens, index)->kind == TOKEN_WORD ? index : subject;
    }
    return tokens_is(tokens, subject, declaration->name) ? tokens_skip(tokens, index) : 0;
}

static void complete_literals(const struct declaration *declaration, const struct source_file *file,
                              const char *fields)
{
    const struct tokens *tokens = &file->tokens;
    size_t impl_end = 0;

    for (size_t i = 0; file != declaration->file && i < tokens->list.count; i++) {
        if (tokens_is(tokens, i, "struct") && tokens_is(tokens, i + 1, declaration->name)) {
            return;
        }
    }
    for (size_t i = 0; i < tokens->list.count; i++) {
        impl_end = max_u64(impl_end, find_impl_end(declaration, tokens, i));
        bool names_type = tokens_is(tokens, i, declaration->name) ||
                          (i < impl_end && tokens_is(tokens, i, "Self"));
        size_t open = names_type ? find_literal(declaration, tokens, i) : 0;

        if (open) {
            declaration_insert_lines(declaration, file, open + 1, fields);
        }
    }
}

static bool has_other_derives(const struct tokens *tokens, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        size_t close = tokens_is(tokens, i, "derive") ? tokens_skip(tokens, i + 1) - 1 : 0;

        for (size_t j = i + 2; j < close; j++) {
            if (!tokens_is_any(tokens, j, ", " USUAL_DERIVES)) {
                return true;
            }
        }
    }
    return false;
}

static void add_line_type(struct declaration *declaration, const struct layout *layout, size_t item)
{
    CLEANUP(buffer_release) struct buffer fields = {0};
    struct document *document = declaration->patch->document;
    size_t position = 0;

    declaration_insert_lines(
        declaration, declaration->file, item,
        document_printf(
            document,
            "#[derive(Clone, Copy, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]\n"
            "#[repr(align(%" PRIu64 "))]\n%sstruct %sCacheLine;\n\n",
            layout->line_bytes, visibility(declaration), declaration->name));
    for (size_t slot = 0; slot <= layout->shape->field_count; slot++) {
        if (layout->slots[slot].starts_line) {
            buffer_printf(&fields, "%s: [],\n", gap_name(declaration, layout, slot));
        }
    }
    for (const struct source_file *file; (file = declaration_next_user(declaration, &position));) {
        complete_literals(declaration, file, document_copy(document, &fields));
    }
    if (*visibility(declaration)) {
        declaration_warn(declaration,
                         "Literals of it outside the source folder need the new fields too.");
    }
}

static void complete(struct declaration *declaration, const struct layout *layout)
{
    struct document *document = declaration->patch->document;
    const struct tokens *tokens = declaration->tokens;
    size_t start = skip_visibility_back(tokens, find_keyword(declaration));
    size_t item = skip_attributes_back(tokens, start);
    bool has_gaps = layout_has_gaps(layout);
    bool fixes_order = has_gaps || layout->is_reordered;

    if (tokens_have_any(tokens, item, start, "packed transparent")) {
        declaration->refusal = "its #[repr] forbids an alignment";
    } else if (fixes_order && tokens_is(tokens, declaration->open, "(")) {
        declaration->refusal = "its fields have no names, so a new one would renumber them";
    } else if (has_gaps && has_other_derives(tokens, item, start)) {
        declaration->refusal = "it derives a trait that would see the new field";
    } else if (has_gaps) {
        add_line_type(declaration, layout, item);
    }
    bool needs_c = fixes_order && !tokens_have_any(tokens, item, start, "C");
    bool is_own_line = tokens_at(tokens, start - 1)->line < tokens_at(tokens, start)->line;
    declaration_insert(
        declaration, declaration->file, tokens_at(tokens, start)->start,
        document_printf(
            document, "#[repr(%salign(%" PRIu64 "))]%s%s", needs_c ? "C, " : "", layout->line_bytes,
            is_own_line ? declaration_newline(declaration->file) : " ",
            is_own_line ? declaration_indent(declaration, declaration->file, start) : ""));
    if (layout->is_reordered) {
        declaration_warn(declaration,
                         "Fields are dropped in the order of declaration, which derived "
                         "comparisons follow too. That order changes.");
    }
}

const struct declaration_syntax declaration_syntax_rust = {
    .matches = matches,
    .gap = gap,
    .complete = complete,
    .comment = {"// ", ""},
    .ending = "",
    .separator = ",",
};
