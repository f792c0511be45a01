#include "reporter/hunt/former_names.h"

#include <string.h>

#include "common/profile/stable_name.h"

struct former_row {
    uint64_t key;
    /* Values */
    const char *object;
    const char *dso;
    uint64_t contention;
};

struct former_search {
    struct findings *findings;
    const struct finding *finding;
    struct row_set found;
    struct buffer object;
};

static void former_search_release(struct former_search *search)
{
    row_set_release(&search->found);
    buffer_release(&search->object);
}

static bool add_former(struct former_search *search, row_id id, const struct line_row *line,
                       uint64_t contention, struct error *error)
{
    struct findings *findings = search->findings;
    uint64_t key;

    if (!finding_id_of_line(findings->profile, line, findings_accesses_of(findings, id),
                            ID_RULES_OF_FORMAT_2, &search->object, &key, error)) {
        return false;
    }
    if (key == search->finding->key) {
        return true;
    }
    struct former_row *row = row_set_upsert(&search->found, &key);
    if (row && !row->object) {
        row->object = arena_strdup(&findings->arena, buffer_text(&search->object));
        row->dso =
            line->object ? profile_text(findings->profile, line->object) : search->finding->dso;
    }
    if (!row || !row->object) {
        return failure_memory(error);
    }
    row->contention = add_saturating(row->contention, contention);
    return true;
}

static bool add_line(struct former_search *search, row_id id, struct error *error)
{
    const struct findings *findings = search->findings;
    const struct line_row *line = findings_line(findings, id);
    const char *binary = profile_text(findings->profile, line->object);
    size_t count;
    const struct former_line_row *rows = findings_rows_of(findings, TABLE_FORMER_LINES, id, &count);

    for (size_t i = 0; i < count; i++) {
        const struct line_row former = {
            .evidence = line->evidence,
            .kind = rows[i].kind,
            .object = rows[i].object,
            .name = rows[i].name,
            .index = rows[i].index,
        };

        if (!add_former(search, id, &former, rows[i].contended, error)) {
            return false;
        }
    }
    bool differs = findings_part(findings, id) || line->kind == LINE_SHARED_FILE ||
                   binary[stable_name_length(binary)];
    return !differs || add_former(search, id, line, hunt_line_contention(line), error);
}

static int compare_formers(const void *left, const void *right)
{
    const struct former_name *a = left;
    const struct former_name *b = right;
    int order = compare_u64(b->contention, a->contention);

    return order ? order : compare_u64(a->key, b->key);
}

bool former_names_find(struct findings *findings, struct finding *finding, struct error *error)
{
    CLEANUP(former_search_release)
    struct former_search search = {
        .findings = findings,
        .finding = finding,
        .found = ROW_SET_OF(struct former_row, object),
    };

    for (size_t i = 0; i < finding->line_count; i++) {
        if (!add_line(&search, finding->lines[i].line, error)) {
            return false;
        }
    }
    const struct line_part *part = findings_part(findings, finding->lines[0].line);
    size_t count = search.found.count;
    if (count == 0) {
        return true;
    }
    struct former_name *formers = arena_alloc(&findings->arena, count, sizeof(*formers));
    if (!formers) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        const struct former_row *row = row_set_at(&search.found, i);

        formers[i] = (struct former_name){
            .key = row->key,
            .id = finding_id_format(row->key),
            .object = row->object,
            .dso = row->dso,
            .contention = row->contention,
            .has_namesakes = part && finding_id_with_mark(row->key, part->mark) == finding->key,
        };
    }
    array_sort(formers, count, sizeof(*formers), compare_formers);
    finding->formers = formers;
    finding->former_count = count;
    return true;
}

bool former_names_choose_heirs(struct findings *findings, struct error *error)
{
    CLEANUP(row_set_release) struct row_set taken = row_set_empty(1, 1);

    for (size_t i = 0; i < findings->count; i++) {
        for (size_t j = 0; j < findings->items[i].former_count; j++) {
            struct former_name *former = &findings->items[i].formers[j];
            size_t taken_before = taken.count;

            if (!row_set_upsert(&taken, &former->key)) {
                return failure_memory(error);
            }
            former->is_heir = taken.count > taken_before && !findings_find(findings, former->key);
        }
    }
    return true;
}
