#include "support/testing.h"

#include <math.h>

#include "common/metrics/formula.h"
#include "common/util/buffer.h"

/* A name's operand is its place here. */
static const struct {
    const char *name;
    double value;
    const char *formula;
} names[] = {
    {"a", 6, NULL},         {"b", 4, NULL},          {"zero", 0, NULL},
    {"missing", NAN, NULL}, {"iffy", 9, NULL},       {"cpu/x.y,cmask=1/k", 5, NULL},
    {"sum", 0, "a + b"},    {"circle", 0, "circle"}, {"twice", 0, "twice + twice"},
};

static bool bind(void *context, enum name_use use, const char *name, struct name_binding *binding,
                 struct error *error)
{
    (void)context;
    (void)use;
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        if (strcmp(name, names[i].name) == 0) {
            *binding = (struct name_binding){i, names[i].formula};
            return true;
        }
    }
    return failure(error, "unknown name '%s'", name);
}

static double value_of(void *context, size_t operand)
{
    (void)context;
    return names[operand].value;
}

static const struct formula_scope scope = {DIALECT_PERF, bind, NULL};

static void evaluates_by_precedence_and_spreads_no_value(void **state)
{
    static const struct {
        const char *text;
        double expected;
    } cases[] = {
        {"1 + 2 * 3", 7},
        {"a - b - 1", 1},
        {"a / b / 2", 0.75},
        {"-a * -(b + 1e1)", 84},
        {"a % b + .5", 2.5},
        {"min(a, b) + max(a, b * 2)", 12},
        {"a > = 6", 1},
        {"b < a | a < b & 0", 1},
        {"1 ^ 1 | !a", 0},
        {"1 if a < b else 2 if zero else 3", 3},
        {"iffy if iffy else 0", 9},
        {"sum * 2", 20},
        {"cpu@x.y\\,cmask\\=1@k / #b + a[0]", 7.25},
        {"d_ratio(a, zero) + d_ratio(a, b)", 1.5},
        {"a if b else missing", 6},
        {"missing > 1 & zero", 0},
        {"missing > 1 | a", 1},
        {"a / zero", NAN},
        {"a % zero", NAN},
        {"1e308 * 10", NAN},
        {"missing * 0", NAN},
        {"max(a, missing)", NAN},
        {"min(a / zero, 1)", NAN},
        {"d_ratio(missing, zero)", NAN},
        {"a if missing else b", NAN},
        {"a if missing < 1 else b", NAN},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        CLEANUP(formula_release) struct formula formula = {0};

        assert_succeeds(formula_parse(cases[i].text, &scope, &formula, &error));

        double value = formula_evaluate(&formula, value_of, NULL);
        if (isnan(cases[i].expected) ? !isnan(value) : value != cases[i].expected) {
            stop_test("%s gave %g", cases[i].text, value);
        }
    }
}

static void errors_say_what_and_where(void **state)
{
    static const char *const cases[][2] = {
        {"", "a number, a name or '(' at character 1"},
        {"a +", "at character 4"},
        {"(a", "expected ')'"},
        {"a b", "expected an operator at character 3"},
        {"a if b", "expected 'else'"},
        {"min(a)", "expected ','"},
        {"sqrt(a)", "unknown function 'sqrt'"},
        {"a[1]", "[0]"},
        {"1e999", "a number"},
        {"a\\", "backslash"},
        {"c", "unknown name 'c'"},
        {"circle", "in terms of itself"},
        {"twice", "in terms of itself"},
    };
    struct formula formula;

    (void)state;
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        assert_fails_with(formula_parse(cases[i][0], &scope, &formula, &error), cases[i][1]);
    }
}

static void every_way_to_grow_has_a_limit(void **state)
{
    static const struct {
        const char *repeated;
        size_t times;
        const char *message;
    } cases[] = {
        {"(", 100000, "nested"},
        {"-", 100000, "nested"},
        {"min(", 100000, "nested"},
        {"1 if a else ", 10000, "nested"},
        {"a+", 10000, "operators in a row"},
        {"a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a+", 1900, "terms"},
        {"a", 1000, "a name of"},
        {" ", FORMULA_TEXT_LIMIT, "longer than"},
    };
    struct formula formula;

    (void)state;
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        CLEANUP(buffer_release) struct buffer text = {0};

        for (size_t j = 0; j < cases[i].times; j++) {
            buffer_append_text(&text, cases[i].repeated);
        }
        buffer_append_text(&text, "a");
        assert_fails_with(formula_parse(buffer_text(&text), &scope, &formula, &error),
                          cases[i].message);
    }
}

static void only_branches_that_can_be_taken_are_reachable(void **state)
{
    CLEANUP(formula_release) struct formula formula = {0};
    bool reachable[LENGTH_OF(names)] = {false};
    const bool expected[LENGTH_OF(names)] = {false, true, true, true, true};

    (void)state;
    assert_succeeds(
        formula_parse("a if zero else (b if missing else iffy)", &scope, &formula, &error));
    formula_mark_reachable(&formula, value_of, NULL, reachable);
    assert_memory_equal(reachable, expected, sizeof(expected));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(evaluates_by_precedence_and_spreads_no_value),
        cmocka_unit_test(errors_say_what_and_where),
        cmocka_unit_test(every_way_to_grow_has_a_limit),
        cmocka_unit_test(only_branches_that_can_be_taken_are_reachable),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
