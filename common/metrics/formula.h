/*
 * Metric formulas, in perfmon's dialect and in perf's. One grammar covers both; they differ in how
 * names are spelled. From loosest to tightest:
 *
 *     A if C else B    |    ^    &    < > <= >= ==    + -    * / %    unary - and !
 *
 * A formula knows its names only as operand numbers, which the caller hands out while it is parsed
 * and gives values for when it is evaluated. NAN stands for "no value" and spreads to the result.
 */
#ifndef COMMON_METRICS_FORMULA_H
#define COMMON_METRICS_FORMULA_H

#include "common/util/array.h"

enum {
    FORMULA_TEXT_LIMIT = 1 << 20, /* bytes, with those of the formulas that it refers to */
    FORMULA_NODE_LIMIT = 1 << 16,
    FORMULA_NAME_LIMIT = 512,
    FORMULA_NESTING_LIMIT = 200, /* parentheses, calls and references within each other */
    FORMULA_HEIGHT_LIMIT = 2000, /* operators above any one operand, as in a long sum */
};

enum formula_dialect {
    DIALECT_PERFMON,
    DIALECT_PERF, /* names may hold . : and backslash escapes, and pmu@terms@ means pmu/terms/ */
};

enum name_use {
    NAME_VALUE,        /* a */
    NAME_FIRST_BOX,    /* a[0] */
    NAME_LITERAL,      /* #a */
    NAME_HAS_EVENT,    /* has_event(a) */
    NAME_SOURCE_COUNT, /* source_count(a) */
    NAME_PLACE_COUNT,  /* aggr_nr(a) */
    NAME_CPU_ID,       /* strcmp_cpuid_str(a) */
};

struct name_binding {
    size_t operand;
    const char *formula; /* if set, borrowed text that stands in for the name */
};

struct formula_scope {
    enum formula_dialect dialect;
    bool (*bind)(void *context, enum name_use use, const char *name, struct name_binding *binding,
                 struct error *error);
    void *context;
};

enum formula_operation {
    FORMULA_NUMBER,
    FORMULA_OPERAND,
    FORMULA_IF, /* condition, then, else */
    FORMULA_OR,
    FORMULA_XOR,
    FORMULA_AND,
    FORMULA_LESS,
    FORMULA_LESS_OR_EQUAL,
    FORMULA_GREATER,
    FORMULA_GREATER_OR_EQUAL,
    FORMULA_EQUAL,
    FORMULA_ADD,
    FORMULA_SUBTRACT,
    FORMULA_MULTIPLY,
    FORMULA_DIVIDE,
    FORMULA_REMAINDER,
    FORMULA_MIN,
    FORMULA_MAX,
    FORMULA_RATIO_OR_ZERO, /* perf's d_ratio */
};

struct formula_node {
    enum formula_operation operation;
    uint32_t height;
    union {
        double number;
        size_t operand;
        uint32_t children[3];
    };
};

/* Starts zeroed. The last node is the root. */
struct formula {
    ARRAY_OF(struct formula_node) nodes;
};

MUST_CHECK bool formula_parse(const char *text, const struct formula_scope *scope,
                              struct formula *formula, struct error *error);

void formula_release(struct formula *formula);

typedef double formula_operand_value(void *context, size_t operand);

/*
 * Asks only for the operands of the branches that are taken. Division by zero, overflow and an
 * empty formula give NAN.
 */
double formula_evaluate(const struct formula *formula, formula_operand_value *value, void *context);

/* Sets reachable[operand] for each one outside the branches that the known values rule out. */
void formula_mark_reachable(const struct formula *formula, formula_operand_value *known_value,
                            void *context, bool *reachable);

#endif
