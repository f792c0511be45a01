/* Finds the one place under the source folders that declares a type or a variable. */
#include <string.h>
#include <sys/stat.h>

#include "common/util/text.h"
#include "reporter/fix/patch/declaration.h"

struct search {
    struct declaration best;
    size_t best_score;
    const struct source_file *rival; /* which fits as well */
    const struct source_file *near;  /* has the right name, but not the declaration */
};

/* "Slot" from "struct pool::Slot<a::B>" or "main.Slot[int]"; "" if it has no name. */
static const char *plain_name(struct document *document, const char *qualified)
{
    const char *start = qualified = language_bare_type_name(qualified);
    size_t depth = 0;

    if (strchr(qualified, '{') && !strchr(qualified, ':')) {
        return "";
    }
    for (const char *at = qualified; *at; at++) {
        depth += *at == '<' || *at == '[';
        depth -= depth > 0 && (*at == '>' || *at == ']');
        start = depth == 0 && (*at == ':' || *at == '.') ? at + 1 : start;
    }
    return document_printf(document, "%.*s", (int)strcspn(start, "<["), start);
}

static bool may_hold(const struct shape *shape, const struct source_file *file)
{
    if (*shape->file && shape->language->syntax == LANGUAGE_SYNTAX_C) {
        return strcmp(text_base_name(shape->file), text_base_name(file->name)) == 0;
    }
    return shape->language->syntax != LANGUAGE_SYNTAX_C &&
           language_of(language_of_source(file->name)) == shape->language;
}

static bool read_file(const struct declaration *declaration, struct source_file *file,
                      const char *word)
{
    struct patch *patch = declaration->patch;
    bool has_word = false;

    patch->document->failed |=
        !source_tree_read(patch->tree, file, declaration->shape->language->syntax, word, &has_word);
    return has_word && !patch->document->failed;
}

struct source_file *declaration_next_user(const struct declaration *declaration, size_t *position)
{
    struct source_tree *tree = declaration->patch->tree;

    while (*position < tree->files.count) {
        struct source_file *file = &tree->files.items[(*position)++];

        if (file->folder == declaration->file->folder && may_hold(declaration->shape, file) &&
            read_file(declaration, file, declaration->name)) {
            return file;
        }
    }
    return NULL;
}

/* How many of the words are in the path. */
static size_t count_words_in(const char *path, const char *words)
{
    size_t count = 0;

    for (size_t length; *words; words += length + (words[length] != '\0')) {
        length = strcspn(words, " :./<[");
        count += length > 0 && memmem(path, strlen(path), words, length);
    }
    return count;
}

/* The more of the recorded path that it ends in, or else of the type's package, the better. */
static size_t score_file(const struct shape *shape, const struct source_file *file,
                         const char *program)
{
    size_t own = strlen(file->name);
    size_t recorded = strlen(shape->file);
    size_t score = 1;

    if (recorded == 0) {
        return score + count_words_in(file->name, language_bare_type_name(shape->name)) +
               count_words_in(file->name, program);
    }
    for (; own > 0 && recorded > 0 && file->name[own - 1] == shape->file[recorded - 1]; own--) {
        score += shape->file[--recorded] == '/' ? 2 : 0;
    }
    return score + (own == 0);
}

/* Source folders may overlap. */
static bool is_same_file(const struct source_file *a, const struct source_file *b)
{
    struct stat first;
    struct stat second;

    return a != b && stat(a->path, &first) == 0 && stat(b->path, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static void offer(struct search *search, const struct declaration *found, size_t score)
{
    if (score > search->best_score) {
        search->best = *found;
        search->best_score = score;
        search->rival = NULL;
    } else if (score == search->best_score && !is_same_file(search->best.file, found->file)) {
        search->rival = found->file;
    }
}

static void search_file(struct search *search, struct declaration blank,
                        const struct declaration_syntax *syntax, size_t score)
{
    const struct shape *shape = blank.shape;
    struct document *document = blank.patch->document;
    bool is_variable = shape->flags & TYPE_IS_VARIABLE;

    for (size_t i = 0; i < blank.tokens->list.count; i++) {
        struct declaration trial = blank;

        if (!(is_variable ? tokens_is(blank.tokens, i, blank.name)
                          : tokens_is_any(blank.tokens, i, "{ ("))) {
            continue;
        }
        if (!blank.fields) {
            blank.fields = document_alloc(document, shape->field_count, sizeof(*blank.fields));
        }
        trial.fields = blank.fields;
        trial.open = trial.close = i;
        if (trial.fields &&
            (is_variable ? declaration_matches_c_variable(&trial) : syntax->matches(&trial))) {
            offer(search, &trial, score);
            blank.fields = NULL;
        }
    }
}

static const char *explain_absence(const struct declaration *wanted, const struct search *search)
{
    const struct shape *shape = wanted->shape;
    struct document *document = wanted->patch->document;

    if (search->near && search->near->problem) {
        return search->near->problem;
    }
    if (search->near) {
        return document_printf(
            document,
            "%s does not declare it as the debug information does: the source is "
            "of another version, or the declaration comes from a macro",
            search->near->name);
    }
    if (*shape->file) {
        return document_printf(document, "%s is not under the source folders", shape->file);
    }
    return "no file under the source folders declares it with these fields: it is a library's, "
           "comes from a macro, or the source is of another version";
}

const char *declaration_find(struct declaration *declaration,
                             const struct declaration_syntax *syntax, const char *program)
{
    const struct shape *shape = declaration->shape;
    struct source_tree *tree = declaration->patch->tree;
    struct document *document = declaration->patch->document;
    struct search search = {0};
    size_t near_score = 0;

    declaration->name = shape->flags & TYPE_IS_VARIABLE && shape->fields->name
                            ? shape->fields->name
                            : plain_name(document, shape->name);
    for (size_t i = 0; i < tree->files.count; i++) {
        struct source_file *file = &tree->files.items[i];

        if (!may_hold(shape, file)) {
            continue;
        }
        size_t score = score_file(shape, file, program);
        if (*shape->file && score > near_score) {
            search.near = file;
            near_score = score;
        }
        if (read_file(declaration, file, declaration->name)) {
            declaration->file = file;
            declaration->tokens = &file->tokens;
            search_file(&search, *declaration, syntax, score);
        }
    }
    /* A copy elsewhere that still fits is not the file that was built. */
    if (!search.best.file || near_score > search.best_score) {
        return explain_absence(declaration, &search);
    }
    if (search.rival) {
        return document_printf(document,
                               "it is declared alike in %s and in %s; name just the folder "
                               "that was built",
                               search.best.file->path, search.rival->path);
    }
    *declaration = search.best;
    return declaration->refusal;
}
