#include "reporter/nightly/details.h"

#include "common/profile/finding_totals.h"
#include "reporter/diff/view.h"
#include "reporter/hunt/view.h"

/* The keys by which a scope takes findings, before their accesses are known. */
struct wanted_lines {
    struct row_set findings;
    struct scope_narrowing narrowing;
    struct buffer scratch;
};

static void wanted_lines_release(struct wanted_lines *wanted)
{
    row_set_release(&wanted->findings);
    row_set_release(&wanted->narrowing.programs);
    row_set_release(&wanted->narrowing.layouts);
    buffer_release(&wanted->scratch);
}

static bool want_layout(struct wanted_lines *wanted, const struct profile *profile, row_id type)
{
    const struct type_row *row = profile_row(profile, TABLE_TYPES, type);

    return !type || row_set_upsert(&wanted->narrowing.layouts, &row->hash);
}

static bool want_layouts(struct wanted_lines *wanted, const struct findings *findings,
                         const struct finding *finding)
{
    for (size_t i = 0; i < finding->line_count; i++) {
        size_t count;
        const struct conflict_row *conflicts =
            findings_rows_of(findings, TABLE_CONFLICTS, finding->lines[i].line, &count);

        for (size_t j = 0; j < count; j++) {
            if (!want_layout(wanted, findings->profile, conflicts[j].first_type) ||
                !want_layout(wanted, findings->profile, conflicts[j].second_type)) {
                return false;
            }
        }
    }
    return true;
}

static bool want_finding(struct wanted_lines *wanted, const struct findings *findings,
                         const struct finding *finding, struct error *error)
{
    const struct line_row *line = findings_line(findings, finding->lines[0].line);
    uint64_t key = finding_id_program_key(profile_text(findings->profile, line->object));

    if (!want_layouts(wanted, findings, finding)) {
        return failure_memory(error);
    }
    if (!finding_totals_cover(line)) {
        return row_set_upsert(&wanted->narrowing.programs, &key) || failure_memory(error);
    }
    return finding_totals_key(findings->profile, line, &wanted->scratch, &key, error) &&
           (row_set_upsert(&wanted->findings, &key) || failure_memory(error));
}

/* The page lists all that the text does. */
static bool want_listed(const struct night *night, struct row_set *listed,
                        struct wanted_lines *wanted, struct error *error)
{
    CLEANUP(row_set_release) struct row_set regressions = row_set_empty(1, 1);
    const struct hunt_options page = {.format = FORMAT_HTML, .pinned = &regressions};

    if (!diff_list_regressions(&night->changes, &regressions) ||
        !hunt_list_listed(night->findings, &page, listed)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < listed->count; i++) {
        const uint64_t *key = row_set_at(listed, i);

        if (!want_finding(wanted, night->findings, findings_find(night->findings, *key), error)) {
            return false;
        }
    }
    return true;
}

static bool is_listed(const void *listed, const struct finding *finding)
{
    return row_set_find(listed, &finding->key) != NULL;
}

bool details_read_for_night(struct night *night, struct error *error)
{
    CLEANUP(row_set_release) struct row_set listed = row_set_empty(1, 1);
    CLEANUP(wanted_lines_release)
    struct wanted_lines wanted = {
        .findings = row_set_empty(1, 1),
        .narrowing = {row_set_empty(1, 1), row_set_empty(1, 1)},
    };
    const struct profile_scope scope = {
        .needs = findings_needs(night->gate->span),
        .findings = &wanted.findings,
        .narrowing = &wanted.narrowing,
    };

    if (!night->file) {
        return true;
    }
    if (!want_listed(night, &listed, &wanted, error) ||
        !night_lines_read(&night->lines.file, &scope, &night->details_profile, error) ||
        !findings_build(night->details_profile, night->gate->span, &night->details, error)) {
        return false;
    }
    /* Other variables of the same programs came along, but without their layouts. */
    if (!findings_keep(&night->details, is_listed, &listed)) {
        return failure_memory(error);
    }
    build_index_add_history(&night->details.builds, &night->findings->builds);
    night->findings->details = &night->details;
    return true;
}
