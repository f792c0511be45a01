#include "reporter/hists/call_graph_style.h"

#include <ctype.h>
#include <string.h>

static const char *const kind_names[] = {"none", "graph", "fractal", "flat", "folded", NULL};
static const char *const value_names[] = {"percent", "period", "count", NULL};
static const char *const order_names[] = {"callee", "caller", "function", NULL};

static bool find_name(const char *const *names, const char *word, size_t length, size_t *position)
{
    for (*position = 0; names[*position]; ++*position) {
        if (length > 0 && strncmp(names[*position], word, length) == 0) {
            return true;
        }
    }
    return false;
}

/* The first number is the threshold, and the second the print limit. */
static bool take_number(const char *word, size_t length, size_t *numbers,
                        struct call_graph_style *style)
{
    char *end;
    double number = strtod(word, &end);

    if ((!isdigit((unsigned char)*word) && *word != '.') || end != word + length || number > 1e9) {
        return false;
    }
    if (++*numbers == 1) {
        style->threshold = number;
    } else {
        style->print_limit = (uint64_t)number;
    }
    return *numbers <= 2;
}

bool call_graph_style_parse(const struct hists_options *options, struct call_graph_style *style,
                            struct error *error)
{
    /* Chains would dwarf the rows, so programs get them only when they ask. */
    bool wanted = !(options->format & FOR_PROGRAMS) || options->call_graph || options->inverted;
    size_t numbers = 0;

    *style = (struct call_graph_style){
        .kind = wanted ? GRAPH_TREE : GRAPH_NONE,
        .threshold = options->percent_limit > 0 ? options->percent_limit : 0.5,
        .callers_first = !options->no_children || options->inverted,
    };
    for (const char *word = options->call_graph; word;) {
        size_t length = strcspn(word, ",");
        size_t position;

        if (find_name(kind_names, word, length, &position)) {
            style->kind = (enum graph_kind)position;
        } else if (find_name(order_names, word, length, &position)) {
            /* "function" is perf's default way to match frames, and our only one. */
            style->callers_first = position < 2 ? position == 1 : style->callers_first;
        } else if (find_name(value_names, word, length, &position)) {
            style->value = (enum graph_value)position;
        } else if (!take_number(word, length, &numbers, style)) {
            return failure_usage(error,
                                 "unknown --call-graph setting '%.*s'; choose from graph, fractal, "
                                 "flat, folded, none; a least percentage, then a print limit; "
                                 "caller, callee; percent, period, count",
                                 (int)min_u64(length, 100), word);
        }
        word = word[length] ? word + length + 1 : NULL;
    }
    style->rows_by_depth = style->kind != GRAPH_NONE || !wanted;
    return true;
}
