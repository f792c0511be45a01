#include "reporter/c2c/c2c.h"

#include "reporter/c2c/footer.h"
#include "reporter/c2c/function_table.h"
#include "reporter/c2c/line_table.h"
#include "reporter/c2c/summary.h"

bool c2c_add_report(struct document *document, struct section *parent,
                    const struct coverage *coverage, const struct c2c_options *options,
                    struct error *error)
{
    CLEANUP(ranking_release) struct ranking ranking = {0};
    struct footer footer = {.document = document, .coverage = coverage};

    if (!ranking_make(coverage->profile, options, &ranking, error)) {
        return false;
    }
    size_t listed = ranking.lines.count;
    if (options->part == C2C_FUNCTIONS) {
        if (!function_table_add(document, parent, &ranking, &footer, error)) {
            return false;
        }
    } else if (!options->no_summary) {
        c2c_add_summary(document, parent, &ranking);
    }
    if (options->part == C2C_LINES) {
        listed = options->top != 0 ? min_u64(options->top, listed) : listed;
        if (!line_table_add(document, parent, &ranking, listed, error)) {
            return false;
        }
    }
    footer_add(&footer, parent, &ranking, listed);
    return document_check(document, error);
}
