#include "reporter/fix/patch/tokens.h"

#include <ctype.h>
#include <string.h>

#include "common/util/text.h"

enum {
    RAW_DELIMITER_LIMIT = 16
};

static const char *line_end(const char *at)
{
    return at + strcspn(at, "\n");
}

/* Where a backslash at the end of a line continues it. */
static const char *continued_line_end(const char *at)
{
    const char *end = line_end(at);

    while (*end && (end[-1] == '\\' || (end[-1] == '\r' && end - at > 1 && end[-2] == '\\'))) {
        end = line_end(end + 1);
    }
    return end;
}

/* Returns `at` if no comment starts there. */
static const char *skip_comment(const char *at, enum language_syntax syntax)
{
    if (text_starts_with(at, "//")) {
        return syntax == LANGUAGE_SYNTAX_C ? continued_line_end(at) : line_end(at);
    }
    if (!text_starts_with(at, "/*")) {
        return at;
    }
    size_t depth = 1;
    for (at += 2; *at && depth > 0; at++) {
        if (text_starts_with(at, "*/")) {
            depth--;
            at++;
        } else if (syntax == LANGUAGE_SYNTAX_RUST && text_starts_with(at, "/*")) {
            depth++;
            at++;
        }
    }
    return at;
}

static const char *skip_directive(const char *at)
{
    const char *end = continued_line_end(at);
    const char *comment = memmem(at, (size_t)(end - at), "/*", 2);
    const char *after = comment ? skip_comment(comment, LANGUAGE_SYNTAX_C) : end;

    return after > end && !memchr(at, '"', (size_t)(comment - at)) ? continued_line_end(after)
                                                                   : end;
}

static const char *skip_quoted(const char *at, bool spans_lines)
{
    char quote = *at++;

    for (; *at && *at != quote && (spans_lines || *at != '\n'); at++) {
        at += *at == '\\' && at[1] && quote != '`';
    }
    return *at == quote ? at + 1 : at;
}

/*
 * R"x(...)x" in C++, and r#"..."# in Rust. `at` follows the prefix; it is returned if this is none.
 */
static const char *skip_raw_string(const char *word, const char *at, enum language_syntax syntax)
{
    char closing[RAW_DELIMITER_LIMIT + sizeof(")\"")] = "";
    size_t length = syntax == LANGUAGE_SYNTAX_RUST ? strspn(at, "#") : strcspn(at, "( \n");

    if (length > RAW_DELIMITER_LIMIT || (size_t)(at - word) > strlen("u8R")) {
        return at;
    }
    if (syntax == LANGUAGE_SYNTAX_RUST && at[-1] == 'r' && at[length] == '"') {
        closing[0] = '"';
        memcpy(closing + 1, at, length);
    } else if (syntax == LANGUAGE_SYNTAX_C && at[-1] == 'R' && *at == '"' && at[length] == '(') {
        memcpy(closing, at, length);
        closing[0] = ')';
        closing[length] = '"';
    } else {
        return at;
    }
    const char *end = strstr(at + length + 1, closing);
    return end ? end + strlen(closing) : at + strlen(at);
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || (unsigned char)character > 127;
}

/* In Rust, an apostrophe may also start a lifetime or a label. */
static bool starts_character(const char *at, enum language_syntax syntax)
{
    uint32_t code_point;

    return *at == '\'' && (syntax != LANGUAGE_SYNTAX_RUST || at[1] == '\\' ||
                           at[1 + text_decode_utf8(at + 1, &code_point)] == '\'');
}

static const char *read_token(const char *at, enum language_syntax syntax, enum token_kind *kind)
{
    const char *end = at;

    *kind = TOKEN_LITERAL;
    if (isdigit((unsigned char)*at)) {
        while (is_word_character(*end) || (*end == '\'' && isalnum((unsigned char)end[1]))) {
            end++;
        }
        return end;
    }
    if (*at == '"' || starts_character(at, syntax) ||
        (*at == '`' && syntax == LANGUAGE_SYNTAX_GO)) {
        return skip_quoted(at, *at == '`' || syntax == LANGUAGE_SYNTAX_RUST);
    }
    if (*at == '#' && syntax == LANGUAGE_SYNTAX_C) {
        *kind = TOKEN_DIRECTIVE;
        return skip_directive(at);
    }
    while (is_word_character(*end)) {
        end++;
    }
    if (end == at) {
        *kind = TOKEN_MARK;
        return at + 1;
    }
    const char *raw_end = skip_raw_string(at, end, syntax);
    *kind = raw_end == end ? TOKEN_WORD : TOKEN_LITERAL;
    return raw_end;
}

static size_t count_lines(const char *start, const char *end)
{
    size_t count = 0;

    for (; start < end; start++) {
        count += *start == '\n';
    }
    return count;
}

bool tokens_read(const char *text, enum language_syntax syntax, struct tokens *tokens)
{
    const char *at = text_starts_with(text, "\xef\xbb\xbf") ? text + 3 : text;
    const char *lead = NULL;
    bool follows_token = false; /* on its line */
    size_t line = 1;

    tokens->text = text;
    for (;;) {
        const char *start = at + strspn(at, " \t\r\n\f\v");
        size_t breaks = count_lines(at, start);

        follows_token &= breaks == 0;
        lead = lead && breaks < 2 ? lead : start;
        line += breaks;
        if (!*start) {
            return true;
        }
        at = skip_comment(start, syntax);
        if (at == start) {
            struct token token = {
                .start = (size_t)(start - text), .line = line, .lead = (size_t)(lead - text)};

            at = read_token(start, syntax, &token.kind);
            token.end = token.trail = (size_t)(at - text);
            if (!ARRAY_PUSH(&tokens->list, token)) {
                return false;
            }
            follows_token = true;
        } else if (follows_token) {
            tokens->list.items[tokens->list.count - 1].trail = (size_t)(at - text);
        }
        lead = follows_token ? NULL : lead;
        line += count_lines(start, at);
    }
}

const struct token *tokens_at(const struct tokens *tokens, size_t index)
{
    static const struct token end = {.kind = TOKEN_END};

    return index < tokens->list.count ? &tokens->list.items[index] : &end;
}

static bool has_text(const struct tokens *tokens, size_t index, const char *text, size_t length)
{
    const struct token *token = tokens_at(tokens, index);

    return token->kind != TOKEN_END && token->end - token->start == length &&
           memcmp(tokens->text + token->start, text, length) == 0;
}

bool tokens_is(const struct tokens *tokens, size_t index, const char *text)
{
    return has_text(tokens, index, text, strlen(text));
}

bool tokens_is_any(const struct tokens *tokens, size_t index, const char *choices)
{
    for (size_t length; *choices; choices += length + (choices[length] == ' ')) {
        length = strcspn(choices, " ");
        if (has_text(tokens, index, choices, length)) {
            return true;
        }
    }
    return false;
}

bool tokens_have_any(const struct tokens *tokens, size_t first, size_t end, const char *choices)
{
    for (size_t i = first; i < end; i++) {
        if (tokens_is_any(tokens, i, choices)) {
            return true;
        }
    }
    return false;
}

size_t tokens_skip(const struct tokens *tokens, size_t index)
{
    size_t depth = 0;

    do {
        depth += tokens_is_any(tokens, index, "( [ {");
        depth -= depth > 0 && tokens_is_any(tokens, index, ") ] }");
        index++;
    } while (depth > 0 && index < tokens->list.count);
    return index;
}

size_t tokens_skip_generic(const struct tokens *tokens, size_t index)
{
    size_t depth = 0;

    do {
        depth += tokens_is(tokens, index, "<");
        depth -= depth > 0 && tokens_is(tokens, index, ">") && !tokens_is(tokens, index - 1, "-");
        index = tokens_skip(tokens, index);
    } while (depth > 0 && index < tokens->list.count && !tokens_is_any(tokens, index, "; }"));
    return index;
}

size_t tokens_opening(const struct tokens *tokens, size_t index)
{
    for (size_t depth = 0; index < tokens->list.count; index--) {
        depth += tokens_is_any(tokens, index, ") ] }");
        if (tokens_is_any(tokens, index, "( [ {") && --depth == 0) {
            return index;
        }
    }
    return SIZE_MAX;
}
