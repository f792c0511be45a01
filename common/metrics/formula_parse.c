/* Recursive descent over a formula's text. The limits in formula.h bound the stack and the time. */
#include "common/metrics/formula.h"

#include <ctype.h>
#include <math.h>

#include "common/util/cursor.h"

struct formula_parser {
    const struct formula_scope *scope;
    struct formula *formula;
    struct cursor text;
    size_t nesting;
    size_t text_bytes;
    struct error *error;
};

struct binary_operator {
    const char *spelling;
    int precedence;
    enum formula_operation operation;
};

/* Longer spellings come first. Some of Intel's files have a space inside ">=". */
static const struct binary_operator binary_operators[] = {
    {"||", 1, FORMULA_OR},
    {"|", 1, FORMULA_OR},
    {"^", 2, FORMULA_XOR},
    {"&&", 3, FORMULA_AND},
    {"&", 3, FORMULA_AND},
    {"<=", 4, FORMULA_LESS_OR_EQUAL},
    {"< =", 4, FORMULA_LESS_OR_EQUAL},
    {"<", 4, FORMULA_LESS},
    {">=", 4, FORMULA_GREATER_OR_EQUAL},
    {"> =", 4, FORMULA_GREATER_OR_EQUAL},
    {">", 4, FORMULA_GREATER},
    {"==", 4, FORMULA_EQUAL},
    {"+", 5, FORMULA_ADD},
    {"-", 5, FORMULA_SUBTRACT},
    {"*", 6, FORMULA_MULTIPLY},
    {"/", 6, FORMULA_DIVIDE},
    {"%", 6, FORMULA_REMAINDER},
};

static const struct {
    const char *name;
    enum formula_operation operation;
} value_functions[] = {
    {"min", FORMULA_MIN},
    {"max", FORMULA_MAX},
    {"d_ratio", FORMULA_RATIO_OR_ZERO},
};

static const struct {
    const char *name;
    enum name_use use;
} name_functions[] = {
    {"has_event", NAME_HAS_EVENT},
    {"source_count", NAME_SOURCE_COUNT},
    {"aggr_nr", NAME_PLACE_COUNT},
    {"strcmp_cpuid_str", NAME_CPU_ID},
};

static bool parse_expression(struct formula_parser *parser, uint32_t *node);
static bool parse_unary(struct formula_parser *parser, uint32_t *node);

/* 0 at the end. */
static int peek(struct cursor text)
{
    return cursor_u8(&text);
}

static int next_visible(struct formula_parser *parser)
{
    while (isspace(peek(parser->text))) {
        cursor_skip(&parser->text, 1);
    }
    return peek(parser->text);
}

static bool accept(struct formula_parser *parser, const char *spelling)
{
    if (next_visible(parser) != spelling[0]) {
        return false;
    }
    struct cursor ahead = parser->text;
    const uint8_t *bytes = cursor_bytes(&ahead, strlen(spelling));
    if (!bytes || memcmp(bytes, spelling, strlen(spelling)) != 0) {
        return false;
    }
    parser->text = ahead;
    return true;
}

static bool is_name_character(const struct formula_parser *parser, int character)
{
    bool is_perf = parser->scope->dialect == DIALECT_PERF;

    return isalnum(character) || character == '_' ||
           (is_perf && character && strchr(".:@\\?", character));
}

static bool accept_keyword(struct formula_parser *parser, const char *keyword)
{
    struct cursor before = parser->text;

    if (accept(parser, keyword) && !is_name_character(parser, peek(parser->text))) {
        return true;
    }
    parser->text = before;
    return false;
}

static bool expected(struct formula_parser *parser, const char *what)
{
    (void)next_visible(parser);
    return failure(parser->error, "expected %s at character %zu", what, parser->text.position + 1);
}

static bool add_node(struct formula_parser *parser, struct formula_node node, uint32_t *index)
{
    if (parser->formula->nodes.count >= FORMULA_NODE_LIMIT) {
        return failure(parser->error, "more than %d terms", FORMULA_NODE_LIMIT);
    }
    *index = (uint32_t)parser->formula->nodes.count;
    return ARRAY_PUSH(&parser->formula->nodes, node) || failure_memory(parser->error);
}

static bool add_number(struct formula_parser *parser, double number, uint32_t *index)
{
    return add_node(parser, (struct formula_node){FORMULA_NUMBER, .number = number}, index);
}

static bool add_operation(struct formula_parser *parser, struct formula_node node, uint32_t *index)
{
    size_t child_count = node.operation == FORMULA_IF ? 3 : 2;

    for (size_t i = 0; i < child_count; i++) {
        uint32_t below = parser->formula->nodes.items[node.children[i]].height;

        node.height = below >= node.height ? below + 1 : node.height;
    }
    if (node.height > FORMULA_HEIGHT_LIMIT) {
        return failure(parser->error, "more than %d operators in a row", FORMULA_HEIGHT_LIMIT);
    }
    return add_node(parser, node, index);
}

static bool add_binary(struct formula_parser *parser, enum formula_operation operation,
                       uint32_t left, uint32_t right, uint32_t *index)
{
    return add_operation(parser, (struct formula_node){operation, .children = {left, right}},
                         index);
}

static bool parse_number(struct formula_parser *parser, uint32_t *node)
{
    char digits[64];
    size_t length = 0;
    char *end;

    for (struct cursor ahead = parser->text; length + 1 < sizeof(digits) && peek(ahead);) {
        digits[length++] = (char)cursor_u8(&ahead);
    }
    digits[length] = '\0';

    double number = strtod(digits, &end);
    if (end == digits || !isfinite(number)) {
        return expected(parser, "a number");
    }
    cursor_skip(&parser->text, (size_t)(end - digits));
    return add_number(parser, number, node);
}

static bool read_name(struct formula_parser *parser, char name[FORMULA_NAME_LIMIT])
{
    size_t length = 0;

    (void)next_visible(parser);
    while (is_name_character(parser, peek(parser->text))) {
        char character = (char)cursor_u8(&parser->text);

        if (length + 1 == FORMULA_NAME_LIMIT) {
            return failure(parser->error, "a name of %d characters or more", FORMULA_NAME_LIMIT);
        }
        if (character == '\\') {
            if (!peek(parser->text)) {
                return expected(parser, "a character after the backslash");
            }
            character = (char)cursor_u8(&parser->text);
        } else if (character == '@') {
            character = '/';
        }
        name[length++] = character;
    }
    name[length] = '\0';
    return length > 0 || expected(parser, "a number, a name or '('");
}

static bool parse_whole(struct formula_parser *parser, const char *text, uint32_t *node)
{
    struct cursor outer = parser->text;
    size_t length = strnlen(text, FORMULA_TEXT_LIMIT + 1);

    parser->text_bytes += length;
    if (parser->text_bytes > FORMULA_TEXT_LIMIT) {
        return failure(parser->error, "longer than %d bytes", FORMULA_TEXT_LIMIT);
    }
    parser->text = cursor_over(text, length);
    if (!parse_expression(parser, node)) {
        return false;
    }
    if (next_visible(parser)) {
        return expected(parser, "an operator");
    }
    parser->text = outer;
    return true;
}

static bool add_name(struct formula_parser *parser, enum name_use use, const char *name,
                     uint32_t *node)
{
    struct name_binding binding = {0};

    if (!parser->scope->bind(parser->scope->context, use, name, &binding, parser->error)) {
        return false;
    }
    if (binding.formula) {
        return parse_whole(parser, binding.formula, node);
    }
    return add_node(parser, (struct formula_node){FORMULA_OPERAND, .operand = binding.operand},
                    node);
}

/* `name` is the function's, and is reused for its argument. */
static bool parse_call(struct formula_parser *parser, char name[FORMULA_NAME_LIMIT], uint32_t *node)
{
    for (size_t i = 0; i < LENGTH_OF(value_functions); i++) {
        uint32_t left;
        uint32_t right;

        if (strcmp(name, value_functions[i].name) == 0) {
            return parse_expression(parser, &left) &&
                   (accept(parser, ",") || expected(parser, "','")) &&
                   parse_expression(parser, &right) &&
                   add_binary(parser, value_functions[i].operation, left, right, node);
        }
    }
    for (size_t i = 0; i < LENGTH_OF(name_functions); i++) {
        if (strcmp(name, name_functions[i].name) == 0) {
            return read_name(parser, name) && add_name(parser, name_functions[i].use, name, node);
        }
    }
    return failure(parser->error, "unknown function '%s'", name);
}

static bool parse_named(struct formula_parser *parser, uint32_t *node)
{
    char name[FORMULA_NAME_LIMIT];
    bool is_literal = accept(parser, "#");

    if (!read_name(parser, name)) {
        return false;
    }
    if (is_literal) {
        return add_name(parser, NAME_LITERAL, name, node);
    }
    if (accept(parser, "(")) {
        return parse_call(parser, name, node) && (accept(parser, ")") || expected(parser, "')'"));
    }
    if (accept(parser, "[")) {
        return ((accept(parser, "0") && accept(parser, "]")) ||
                expected(parser, "[0], the only box that can be named,")) &&
               add_name(parser, NAME_FIRST_BOX, name, node);
    }
    if (strcmp(name, "NaN") == 0) {
        return add_number(parser, NAN, node);
    }
    return add_name(parser, NAME_VALUE, name, node);
}

/* -x is 0 - x, and !x is 0 == x. */
static bool parse_prefixed(struct formula_parser *parser, enum formula_operation operation,
                           uint32_t *node)
{
    uint32_t zero;
    uint32_t operand;

    return add_number(parser, 0, &zero) && parse_unary(parser, &operand) &&
           add_binary(parser, operation, zero, operand, node);
}

static bool enter(struct formula_parser *parser)
{
    return ++parser->nesting <= FORMULA_NESTING_LIMIT ||
           failure(parser->error, "nested more than %d deep, or defined in terms of itself",
                   FORMULA_NESTING_LIMIT);
}

static bool parse_unary(struct formula_parser *parser, uint32_t *node)
{
    int first = next_visible(parser);
    bool parsed;

    if (!enter(parser)) {
        return false;
    }
    if (accept(parser, "-")) {
        parsed = parse_prefixed(parser, FORMULA_SUBTRACT, node);
    } else if (accept(parser, "!")) {
        parsed = parse_prefixed(parser, FORMULA_EQUAL, node);
    } else if (accept(parser, "(")) {
        parsed = parse_expression(parser, node) && (accept(parser, ")") || expected(parser, "')'"));
    } else if (isdigit(first) || first == '.') {
        parsed = parse_number(parser, node);
    } else {
        parsed = parse_named(parser, node);
    }
    parser->nesting--;
    return parsed;
}

static const struct binary_operator *accept_operator(struct formula_parser *parser,
                                                     int least_precedence)
{
    for (size_t i = 0; i < LENGTH_OF(binary_operators); i++) {
        const struct binary_operator *candidate = &binary_operators[i];

        if (candidate->precedence >= least_precedence && accept(parser, candidate->spelling)) {
            return candidate;
        }
    }
    return NULL;
}

static bool parse_binary(struct formula_parser *parser, int least_precedence, uint32_t *node)
{
    if (!parse_unary(parser, node)) {
        return false;
    }
    for (const struct binary_operator *found;
         (found = accept_operator(parser, least_precedence));) {
        uint32_t right;

        if (!parse_binary(parser, found->precedence + 1, &right) ||
            !add_binary(parser, found->operation, *node, right, node)) {
            return false;
        }
    }
    return true;
}

static bool parse_expression(struct formula_parser *parser, uint32_t *node)
{
    struct formula_node choice = {.operation = FORMULA_IF};

    if (!parse_binary(parser, 0, node)) {
        return false;
    }
    if (!accept_keyword(parser, "if")) {
        return true;
    }
    choice.children[1] = *node;
    if (!enter(parser) || !parse_binary(parser, 0, &choice.children[0]) ||
        !(accept_keyword(parser, "else") || expected(parser, "'else'")) ||
        !parse_expression(parser, &choice.children[2])) {
        return false;
    }
    parser->nesting--;
    return add_operation(parser, choice, node);
}

bool formula_parse(const char *text, const struct formula_scope *scope, struct formula *formula,
                   struct error *error)
{
    struct formula_parser parser = {.scope = scope, .formula = formula, .error = error};
    uint32_t root;

    *formula = (struct formula){0};
    if (!parse_whole(&parser, text, &root)) {
        formula_release(formula);
        return false;
    }
    return true;
}

void formula_release(struct formula *formula)
{
    free(formula->nodes.items);
    *formula = (struct formula){0};
}
