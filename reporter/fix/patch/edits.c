/* Writes a layout into a declaration, in the style of its lines. */
#include <inttypes.h>
#include <string.h>

#include "reporter/fix/patch/declaration.h"

#define GAP_COMMENT "against false sharing"

struct editor {
    struct declaration *declaration;
    const struct declaration_syntax *syntax;
    const struct layout *layout;
    struct document *document;
    const struct tokens *tokens;
};

static void replace(const struct declaration *declaration, const struct source_file *file,
                    size_t start, size_t end, const char *text)
{
    struct patch *patch = declaration->patch;
    struct diff_edit edit = {file, start, end, text, patch->edits.count};

    patch->document->failed |= !ARRAY_PUSH(&patch->edits, edit);
}

void declaration_insert(const struct declaration *declaration, const struct source_file *file,
                        size_t offset, const char *text)
{
    replace(declaration, file, offset, offset, text);
}

void declaration_warn(const struct declaration *declaration, const char *warning)
{
    declaration->patch->document->failed |= !ARRAY_PUSH(declaration->warnings, warning);
}

const char *declaration_newline(const struct source_file *file)
{
    const char *text = buffer_text(&file->text);
    size_t length = strcspn(text, "\n");

    return length > 0 && text[length - 1] == '\r' ? "\r\n" : "\n";
}

static size_t line_start(const char *text, size_t offset)
{
    while (offset > 0 && text[offset - 1] != '\n') {
        offset--;
    }
    return offset;
}

const char *declaration_indent(const struct declaration *declaration,
                               const struct source_file *file, size_t token)
{
    const char *text = file->tokens.text;
    const char *line = text + line_start(text, tokens_at(&file->tokens, token)->start);

    return document_printf(declaration->patch->document, "%.*s", (int)strspn(line, " \t"), line);
}

/* The start of its line, or of the comments above it; SIZE_MAX if other code comes before it. */
static size_t start_of_lines(const struct tokens *tokens, size_t token)
{
    size_t lead = tokens_at(tokens, token)->lead;
    size_t start = line_start(tokens->text, lead);

    return start + strspn(tokens->text + start, " \t") == lead ? start : SIZE_MAX;
}

/* The start of the next line; SIZE_MAX if other code follows it on its own. */
static size_t end_of_lines(const struct tokens *tokens, size_t token)
{
    size_t end = tokens_at(tokens, token)->trail;

    end += strspn(tokens->text + end, " \t\r");
    return tokens->text[end] == '\n' ? end + 1 : SIZE_MAX;
}

/* Each line of `text` between `before` and `after`. */
static const char *wrap_lines(struct document *document, const char *before, const char *text,
                              const char *after)
{
    CLEANUP(buffer_release) struct buffer lines = {0};

    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        buffer_printf(&lines, "%s%.*s%s", length ? before : "", (int)length, text, after);
    }
    return document_copy(document, &lines);
}

static const char *as_lines(const struct declaration *declaration, const struct source_file *file,
                            size_t token, const char *text)
{
    return wrap_lines(declaration->patch->document, declaration_indent(declaration, file, token),
                      text, declaration_newline(file));
}

void declaration_insert_lines(const struct declaration *declaration, const struct source_file *file,
                              size_t token, const char *text)
{
    size_t start = start_of_lines(&file->tokens, token);

    if (start == SIZE_MAX) {
        declaration_insert(declaration, file, tokens_at(&file->tokens, token)->start,
                           wrap_lines(declaration->patch->document, "", text, " "));
    } else {
        declaration_insert(declaration, file, start, as_lines(declaration, file, token, text));
    }
}

static const char *text_of(const struct editor *editor, size_t start, size_t end)
{
    return document_printf(editor->document, "%.*s", (int)(end - start),
                           editor->tokens->text + start);
}

static const char *gap_text(const struct editor *editor, size_t slot)
{
    return editor->syntax->gap(editor->declaration, editor->layout, slot);
}

/* The gap as whole lines, with a comment, indented like the token. */
static const char *gap_lines(const struct editor *editor, size_t slot, size_t token)
{
    const char *gap =
        document_printf(editor->document, "%s %s" GAP_COMMENT "%s", gap_text(editor, slot),
                        editor->syntax->comment[0], editor->syntax->comment[1]);

    return as_lines(editor->declaration, editor->declaration->file, token, gap);
}

static void insert(const struct editor *editor, size_t offset, const char *text)
{
    declaration_insert(editor->declaration, editor->declaration->file, offset, text);
}

static void insert_before(const struct editor *editor, size_t slot, size_t token)
{
    size_t start = start_of_lines(editor->tokens, token);

    if (start != SIZE_MAX) {
        insert(editor, start, gap_lines(editor, slot, token));
    } else {
        insert(editor, tokens_at(editor->tokens, token)->start,
               document_printf(editor->document, "%s%s ", gap_text(editor, slot),
                               editor->syntax->ending));
    }
}

static void insert_after(const struct editor *editor, size_t slot,
                         const struct declared_field *field)
{
    size_t end = end_of_lines(editor->tokens, field->last);
    bool is_ended = tokens_is_any(editor->tokens, field->last, "; ,");

    if (end != SIZE_MAX && start_of_lines(editor->tokens, field->first) != SIZE_MAX) {
        insert(editor, end, gap_lines(editor, slot, field->first));
    } else {
        insert(editor, tokens_at(editor->tokens, field->last)->end,
               document_printf(editor->document, "%s %s%s", is_ended ? "" : editor->syntax->ending,
                               gap_text(editor, slot), is_ended ? editor->syntax->ending : ""));
    }
}

/* Makes two statements of one, with the gap between them. `prefix` goes before the second. */
static void split_statement(const struct editor *editor, size_t slot,
                            const struct declared_field *field, const char *prefix)
{
    struct declaration *declaration = editor->declaration;
    const struct tokens *tokens = editor->tokens;
    const char *type = text_of(editor, tokens_at(tokens, field->type)->start,
                               tokens_at(tokens, field->type_end - 1)->end);
    const struct token *comma = tokens_at(tokens, field->comma);
    bool has_type_first = editor->syntax->has_type_first;
    const char *ending = editor->syntax->ending;
    const char *between = *prefix ? " "
                                  : document_printf(editor->document, "%s %s%s ", ending,
                                                    gap_text(editor, slot), ending);

    if (tokens_have_any(tokens, field->type, field->type_end, "{")) {
        declaration->refusal = "two of its fields are declared together with their type";
        return;
    }
    if (start_of_lines(tokens, field->first) != SIZE_MAX) {
        between =
            document_printf(editor->document, "%s%s%s", declaration_newline(declaration->file),
                            *prefix ? "" : gap_lines(editor, slot, field->first),
                            declaration_indent(declaration, declaration->file, field->first));
    }
    replace(declaration, declaration->file, comma->start,
            comma->end + strspn(tokens->text + comma->end, " "),
            has_type_first ? document_printf(editor->document, ";%s%s%s ", between, prefix, type)
                           : document_printf(editor->document, " %s%s", type, between));
}

/* "alignas(64) " if the language can align the slot's field itself; else "". */
static const char *alignment_prefix(const struct editor *editor, size_t slot)
{
    const char *keyword = editor->layout->shape->language->align_keyword;

    return keyword && editor->layout->slots[slot].starts_line
               ? document_printf(editor->document, "%s(%" PRIu64 ") ", keyword,
                                 editor->layout->line_bytes)
               : "";
}

static bool has_gap(const struct layout *layout, size_t slot)
{
    return layout->slots[slot].padding || layout->slots[slot].starts_line;
}

static void add_gap(const struct editor *editor, size_t slot)
{
    struct declaration *declaration = editor->declaration;
    size_t count = declaration->shape->field_count;
    const struct declared_field *field = slot < count ? &declaration->fields[slot] : NULL;
    const char *prefix = alignment_prefix(editor, slot);

    if (field && field->is_found && field->comma) {
        split_statement(editor, slot, field, prefix);
    } else if (field && field->is_found && *prefix) {
        insert(editor, tokens_at(editor->tokens, field->first)->start, prefix);
    } else if (field && field->is_found) {
        insert_before(editor, slot, field->first);
    } else if (slot > 0 && declaration->fields[slot - 1].is_found && !*prefix) {
        insert_after(editor, slot, &declaration->fields[slot - 1]);
    } else if (!field) {
        insert_before(editor, slot, declaration->close);
    } else {
        declaration->refusal = "the field that needs room comes from a macro";
    }
}

bool declaration_can_reorder(const struct declaration *declaration, const struct layout *layout)
{
    const struct tokens *tokens = declaration->tokens;
    bool can = !declaration->has_fixed_order;

    for (size_t i = 0; i < declaration->shape->field_count; i++) {
        const struct declared_field *field = &declaration->fields[i];

        if (declaration->shape->fields[i].name || layout->slots[i].field != i) {
            can &= field->is_found && !field->comma &&
                   start_of_lines(tokens, field->first) != SIZE_MAX &&
                   end_of_lines(tokens, field->last) != SIZE_MAX &&
                   !tokens_have_any(tokens, field->type, field->type_end, "{");
        }
    }
    return can;
}

/* The lines of the field that now goes into this slot replace those of the one that had it. */
static void move_field(const struct editor *editor, size_t slot)
{
    struct declaration *declaration = editor->declaration;
    const struct tokens *tokens = editor->tokens;
    const struct declared_field *place = &declaration->fields[slot];
    const struct declared_field *field = &declaration->fields[editor->layout->slots[slot].field];
    const char *prefix = alignment_prefix(editor, slot);
    size_t start = tokens_at(tokens, field->first)->start;
    size_t end = tokens_at(tokens, field->last)->end;
    bool lacks_separator =
        editor->syntax->separator && !tokens_is(tokens, field->last, editor->syntax->separator);

    replace(
        declaration, declaration->file, start_of_lines(tokens, place->first),
        end_of_lines(tokens, place->last),
        document_printf(
            editor->document, "%s%s%s%s%s%s",
            has_gap(editor->layout, slot) && !*prefix ? gap_lines(editor, slot, field->first) : "",
            text_of(editor, start_of_lines(tokens, field->first), start), prefix,
            text_of(editor, start, end), lacks_separator ? editor->syntax->separator : "",
            text_of(editor, end, end_of_lines(tokens, field->last))));
}

void declaration_edit(struct declaration *declaration, const struct declaration_syntax *syntax,
                      const struct layout *layout)
{
    const struct editor editor = {declaration, syntax, layout, declaration->patch->document,
                                  declaration->tokens};

    for (size_t slot = 0; slot <= declaration->shape->field_count; slot++) {
        if (layout->slots[slot].field != slot) {
            move_field(&editor, slot);
        } else if (has_gap(layout, slot)) {
            add_gap(&editor, slot);
        }
    }
    syntax->complete(declaration, layout);
}
