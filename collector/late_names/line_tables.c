/* Sets aside the rows that naming a line replaces, and puts back those of the other lines. */
#include <math.h>
#include <string.h>

#include "collector/late_names/renaming.h"

/* The first word of each row is its line. */
static const enum table_id rewritten_tables[] = {
    TABLE_ACCESSES,     TABLE_MEMBERS,   TABLE_ORIGINS,    TABLE_FIELD_THREADS, TABLE_LINE_BUILDS,
    TABLE_FORMER_LINES, TABLE_CONFLICTS, TABLE_LINE_SITES, TABLE_LINE_ACTORS,
};

static void swap_table(struct renaming *renaming, enum table_id table)
{
    struct row_set rows = renaming->profile->tables[table];

    renaming->profile->tables[table] = renaming->stored->tables[table];
    renaming->stored->tables[table] = rows;
}

bool renaming_start_lines(struct renaming *renaming, struct error *error)
{
    renaming->stored = profile_new(renaming->profile->has);
    if (!renaming->stored) {
        return failure_memory(error);
    }
    renaming->stored->finished = true;
    for (enum line_span span = 0; span < SPAN_COUNT; span++) {
        const struct row_set *lines =
            &renaming->profile->tables[line_span_table(TABLE_LINES, span)];

        renaming->old_lines[span] = array_new(lines->count, sizeof(struct line_row));
        renaming->is_rewritten[span] = array_new(lines->count + 1, sizeof(bool));
        if (!renaming->old_lines[span] || !renaming->is_rewritten[span]) {
            return failure_memory(error);
        }
        if (lines->count) {
            memcpy(renaming->old_lines[span], lines->words, lines->count * sizeof(struct line_row));
        }
        for (size_t i = 0; i < LENGTH_OF(rewritten_tables); i++) {
            swap_table(renaming, line_span_table(rewritten_tables[i], span));
        }
    }
    return true;
}

/* Makes the table its old rows of the lines that were left alone, and then its new ones. */
static bool put_back(struct renaming *renaming, enum table_id table, const bool *is_rewritten)
{
    struct row_set *rows = &renaming->profile->tables[table];
    const struct row_set *written = &renaming->stored->tables[table];
    size_t row_bytes = rows->row_words * sizeof(uint64_t);
    size_t kept = 0;

    swap_table(renaming, table);
    for (size_t i = 0; i < rows->count; i++) {
        const row_id *line = row_set_at(rows, i);

        if (!is_rewritten[*line]) {
            memmove(row_set_at(rows, kept++), line, row_bytes);
        }
    }
    rows->count = kept;
    row_set_drop_index(rows);
    if (written->count == 0) {
        return true;
    }
    void *added = row_set_append(rows, written->count);
    if (added) {
        memcpy(added, written->words, written->count * row_bytes);
    }
    return added != NULL;
}

struct object_cost {
    struct line_object object;
    string_id host;
    uint64_t sampler;
    /* Values */
    double cost;
};

/* For each line: the sum, over its hosts, of its cost there times that of its whole object. */
static bool weigh_by_objects(const struct profile *profile, enum line_span span,
                             const struct line_row *lines, double *products)
{
    CLEANUP(row_set_release) struct row_set objects = ROW_SET_OF(struct object_cost, cost);
    const struct row_set *rows = &profile->tables[line_span_table(TABLE_LINE_HOSTS, span)];

    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < rows->count; i++) {
            const struct line_host_row *row = row_set_at(rows, i);
            struct object_cost key = {line_object_of(&lines[row->line - 1]), row->host,
                                      row->sampler, 0};
            struct object_cost *object = row_set_upsert(&objects, &key);

            if (!object) {
                return false;
            }
            if (pass == 0) {
                object->cost += (double)wide_value(row->cost);
            } else {
                products[row->line] += (double)wide_value(row->cost) * object->cost;
            }
        }
    }
    return true;
}

/*
 * A line's `cost_squares` has the cost of its object in each recording as a factor, and lines are
 * now in other objects. Recordings are no longer apart, so hosts stand in for them.
 */
static bool rescale_squares(struct renaming *renaming, enum line_span span)
{
    struct profile *profile = renaming->profile;
    enum table_id lines = line_span_table(TABLE_LINES, span);
    struct row_set *rows = &profile->tables[line_span_table(TABLE_LINE_SERVICES, span)];
    AUTO_FREE double *before = array_new(profile_count(profile, lines) + 1, sizeof(double));
    AUTO_FREE double *after = array_new(profile_count(profile, lines) + 1, sizeof(double));

    if (!before || !after || !weigh_by_objects(profile, span, renaming->old_lines[span], before) ||
        !weigh_by_objects(profile, span, profile_rows(profile, lines), after)) {
        return false;
    }
    for (size_t i = 0; i < rows->count; i++) {
        struct line_service_row *row = row_set_at(rows, i);

        if (before[row->line] > 0 && before[row->line] != after[row->line]) {
            double scale = after[row->line] / before[row->line];
            double squares = (double)wide_value(row->cost_squares) * scale;

            row->cost_squares = (struct wide_sum){0};
            wide_add(&row->cost_squares, (uint128)fmin(squares, 0x1p127));
        }
    }
    return true;
}

bool renaming_finish_lines(struct renaming *renaming, struct error *error)
{
    for (enum line_span span = 0; span < SPAN_COUNT; span++) {
        for (size_t i = 0; i < LENGTH_OF(rewritten_tables); i++) {
            if (!put_back(renaming, line_span_table(rewritten_tables[i], span),
                          renaming->is_rewritten[span])) {
                return failure_memory(error);
            }
        }
        if (renaming->has_changes && !rescale_squares(renaming, span)) {
            return failure_memory(error);
        }
    }
    return true;
}
