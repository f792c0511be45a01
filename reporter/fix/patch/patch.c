#include "reporter/fix/patch/patch.h"

#include <inttypes.h>

#include "reporter/fix/patch/declaration.h"

void patch_release(struct patch *patch)
{
    free(patch->edits.items);
    free(patch->types.items);
}

static const struct declaration_syntax *syntax_of(const struct shape *shape)
{
    static const struct declaration_syntax *const syntaxes[] = {
        [LANGUAGE_SYNTAX_C] = &declaration_syntax_c,
        [LANGUAGE_SYNTAX_GO] = &declaration_syntax_go,
        [LANGUAGE_SYNTAX_RUST] = &declaration_syntax_rust,
    };

    return syntaxes[shape->language->syntax];
}

static struct patched_range range_of(const struct declaration *declaration)
{
    return (struct patched_range){declaration->file,
                                  tokens_at(declaration->tokens, declaration->open)->start,
                                  tokens_at(declaration->tokens, declaration->close)->end};
}

static bool is_patched(const struct patch *patch, struct patched_range range)
{
    for (size_t i = 0; i < patch->types.count; i++) {
        const struct patched_range *other = &patch->types.items[i];

        if (other->file == range.file && other->start == range.start) {
            return true;
        }
    }
    return false;
}

/* Returns why not, or NULL; like the next two. */
static const char *find(struct declaration *declaration, const char *program)
{
    const struct shape *shape = declaration->shape;
    struct patch *patch = declaration->patch;

    if (!syntax_of(shape)) {
        return document_printf(patch->document, "no patch is written for %s code",
                               shape->language->name);
    }
    if (!patch->tree) {
        return "no --source-dir was given";
    }
    const char *reason = declaration_find(declaration, syntax_of(shape), program);
    if (!reason && patch->edits.count &&
        patch->edits.items->file->folder != declaration->file->folder) {
        declaration_warn(declaration,
                         document_printf(patch->document,
                                         "%s is in another source folder than the patch's first "
                                         "file: apply its part there.",
                                         declaration->file->path));
    }
    return reason;
}

static const char *add_layout(struct declaration declaration, struct proposal *proposal,
                              const char *program)
{
    struct patch *patch = declaration.patch;
    const char *reason = find(&declaration, program);

    if (reason) {
        return reason;
    }
    if (is_patched(patch, range_of(&declaration))) {
        return "an earlier fix edits the same declaration; apply that, and record again";
    }
    if (proposal->chosen.layout.is_reordered &&
        !declaration_can_reorder(&declaration, &proposal->chosen.layout)) {
        proposal->chosen = proposal->padded;
        declaration_warn(&declaration,
                         "Its fields keep their order: some share a line of source or come from a "
                         "macro, or a directive or an access label lies between them.");
    }
    if (proposal->chosen.removed_share <= 0) {
        return "its fields cannot be moved, and padding would not help";
    }
    declaration_edit(&declaration, syntax_of(declaration.shape), &proposal->chosen.layout);
    if (declaration.refusal) {
        return declaration.refusal;
    }
    declaration_warn(&declaration,
                     "Its size and offsets change, and so does its ABI: rebuild all that uses it, "
                     "and check for sizes that are written as numbers.");
    patch->document->failed |= !ARRAY_PUSH(&patch->types, range_of(&declaration));
    return NULL;
}

static const char *add_variables(struct declaration blank, const struct proposal *proposal,
                                 const char *program)
{
    struct patch *patch = blank.patch;
    size_t edits_before = patch->edits.count;

    for (size_t i = 0; i < proposal->variables.count; i++) {
        struct declaration declaration = blank;
        const struct shape *variable = declaration.shape = proposal->variables.items[i];
        const char *keyword = variable->language->align_keyword;

        if (!keyword) {
            return "their types would have to change, and with them every use";
        }
        if (variable->alignment >= proposal->line_bytes) {
            continue;
        }
        const char *reason = find(&declaration, program);
        if (reason) {
            return reason;
        }
        struct patched_range range = range_of(&declaration);
        if (!is_patched(patch, range)) {
            declaration_insert(&declaration, declaration.file, range.start,
                               document_printf(patch->document, "%s(%" PRIu64 ") ", keyword,
                                               proposal->line_bytes));
            patch->document->failed |= !ARRAY_PUSH(&patch->types, range);
        }
    }
    declaration_warn(&blank, "The linker may put other variables behind these: record again.");
    return patch->edits.count > edits_before ? NULL : "an earlier fix already aligns them";
}

/* One may be in a field that another moves. */
static bool has_overlap(const struct patch *patch, size_t first_new)
{
    for (size_t i = first_new; i < patch->edits.count; i++) {
        const struct diff_edit *edit = &patch->edits.items[i];

        for (const struct diff_edit *other = patch->edits.items; other < edit; other++) {
            if (other->file == edit->file && other->start < edit->end && edit->start < other->end) {
                return true;
            }
        }
    }
    return false;
}

static const char *add_edits(struct declaration blank, struct proposal *proposal,
                             const char *program)
{
    switch (proposal->kind) {
    case PROPOSAL_LAYOUT:
        return proposal->chosen.removed_share > 0 ? add_layout(blank, proposal, program)
                                                  : "padding cannot safely part them";
    case PROPOSAL_VARIABLES:
        return add_variables(blank, proposal, program);
    case PROPOSAL_ELEMENTS:
        return "the element is no struct of the program's own, so every use of the array must "
               "change";
    default:
        return "the type is a library's";
    }
}

struct patch_result patch_add(struct patch *patch, struct proposal *proposal, const char *program)
{
    CLEANUP(buffer_release) struct buffer diff = {0};
    struct patch_result result = {0};
    struct declaration blank = {
        .patch = patch, .shape = proposal->shape, .warnings = &result.warnings};
    size_t edits_before = patch->edits.count;
    size_t types_before = patch->types.count;

    result.reason = add_edits(blank, proposal, program);
    if (!result.reason && has_overlap(patch, edits_before)) {
        result.reason = "an earlier fix edits the same lines; apply that, and record again";
    }
    if (result.reason || patch->document->failed) {
        patch->edits.count = edits_before;
        patch->types.count = types_before;
        result.warnings.count = 0;
        result.reason = result.reason ? result.reason : "";
        return result;
    }
    diff_append(&diff, patch->edits.items + edits_before, patch->edits.count - edits_before);
    result.diff = document_copy(patch->document, &diff);
    return result;
}
