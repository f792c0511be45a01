#include "common/profile/finding_totals.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/profile/finding_id.h"
#include "common/util/text.h"

struct finding_totals finding_totals_empty(enum line_span span)
{
    return (struct finding_totals){.span = span,
                                   .findings = ROW_SET_OF(struct finding_total, evidence)};
}

void finding_totals_release(struct finding_totals *totals)
{
    row_set_release(&totals->findings);
}

struct profile_needs finding_totals_needs(enum line_span span)
{
    return (struct profile_needs){.tables = TABLE_BIT(line_span_table(TABLE_LINE_HOSTS, span))};
}

bool finding_totals_key(const struct profile *profile, const struct line_row *line,
                        struct buffer *scratch, uint64_t *key, struct error *error)
{
    return finding_id_of_line(profile, line, (struct line_accesses){0}, ID_RULES_NOW, scratch, key,
                              error);
}

bool finding_totals_list_keys(const struct profile *profile, enum line_span span,
                              struct row_set *keys, struct error *error)
{
    enum table_id table = line_span_table(TABLE_LINES, span);
    const struct line_row *lines = profile_rows(profile, table);
    CLEANUP(buffer_release) struct buffer scratch = {0};

    for (size_t i = 0; i < profile_count(profile, table); i++) {
        uint64_t key;

        if (finding_totals_cover(&lines[i]) &&
            !(finding_totals_key(profile, &lines[i], &scratch, &key, error) &&
              (row_set_upsert(keys, &key) || failure_memory(error)))) {
            return false;
        }
    }
    return true;
}

/* `number` becomes the index of its finding plus one, or stays 0. */
static bool add_line(struct finding_totals *totals, const struct profile *profile,
                     const struct line_row *line, struct buffer *scratch, uint32_t *number,
                     struct error *error)
{
    uint64_t key;

    if (!finding_totals_cover(line) || hunt_line_contention(line) == 0) {
        return true;
    }
    if (!finding_totals_key(profile, line, scratch, &key, error)) {
        return false;
    }
    struct finding_total *total = row_set_upsert(&totals->findings, &key);
    if (!total) {
        return failure_memory(error);
    }
    total->evidence = line->evidence;
    total->program = line->object ? finding_id_program_key(profile_text(profile, line->object)) : 0;
    judgement_tally_add(&total->judged, &line->judged);
    *number = (uint32_t)row_set_index_of(&totals->findings, total) + 1;
    return true;
}

bool finding_totals_add_profile(struct finding_totals *totals, const struct profile *profile,
                                struct error *error)
{
    enum table_id line_table = line_span_table(TABLE_LINES, totals->span);
    enum table_id host_table = line_span_table(TABLE_LINE_HOSTS, totals->span);
    const struct line_row *lines = profile_rows(profile, line_table);
    const struct line_host_row *hosts = profile_rows(profile, host_table);
    AUTO_FREE uint32_t *numbers = array_new(profile_count(profile, line_table), sizeof(*numbers));
    CLEANUP(buffer_release) struct buffer scratch = {0};

    if (!numbers) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < profile_count(profile, line_table); i++) {
        if (!add_line(totals, profile, &lines[i], &scratch, &numbers[i], error)) {
            return false;
        }
    }
    for (size_t i = 0; i < profile_count(profile, host_table); i++) {
        const struct line_host_row *row = &hosts[i];
        uint32_t number = numbers[row->line - 1];

        totals->contention[row->sampler] =
            add_saturating(totals->contention[row->sampler], row->contended);
        wide_add(&totals->cost[row->sampler], wide_value(row->cost));
        if (number) {
            struct finding_total *total = row_set_at(&totals->findings, number - 1);

            wide_add(&total->cost[row->sampler], wide_value(row->cost));
        }
    }
    return true;
}

static bool add_to_totals(void *totals, struct profile **profile, struct error *error)
{
    return finding_totals_add_profile(totals, *profile, error);
}

bool finding_totals_add_file(struct finding_totals *totals, const struct profile_file *file,
                             const struct profile_scope *scope, struct error *error)
{
    return profile_file_visit(file, scope, add_to_totals, totals, error);
}

bool finding_totals_add_finding(struct finding_totals *totals, const struct finding_total *more,
                                struct error *error)
{
    struct finding_total *total = row_set_upsert(&totals->findings, more);

    if (!total) {
        return failure_memory(error);
    }
    total->evidence = more->evidence;
    total->program = more->program;
    judgement_tally_add(&total->judged, &more->judged);
    for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        wide_add(&total->cost[sampler], wide_value(more->cost[sampler]));
    }
    return true;
}

bool finding_totals_add(struct finding_totals *totals, const struct finding_totals *more,
                        struct error *error)
{
    for (size_t i = 0; i < more->findings.count; i++) {
        if (!finding_totals_add_finding(totals, row_set_at(&more->findings, i), error)) {
            return false;
        }
    }
    for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        totals->contention[sampler] =
            add_saturating(totals->contention[sampler], more->contention[sampler]);
        wide_add(&totals->cost[sampler], wide_value(more->cost[sampler]));
    }
    return true;
}

bool finding_choice_takes_program(const string_list *binaries, uint64_t program)
{
    for (size_t i = 0; binaries && i < binaries->count; i++) {
        for (const char *item = binaries->items[i]; *item; item += strspn(item, ",")) {
            size_t length = strcspn(item, ",");
            char path[PATH_MAX];

            (void)snprintf(path, sizeof(path), "%.*s", (int)min_u64(length, PATH_MAX), item);
            if (finding_id_program_key(text_base_name(path)) == program) {
                return true;
            }
            item += length;
        }
    }
    return !binaries || binaries->count == 0;
}

static bool is_wanted(const struct finding_choice *choice, const struct finding_total *total)
{
    return !total->program || finding_choice_takes_program(choice->binaries, total->program);
}

struct ranked_total {
    const struct finding_total *total;
    double weight; /* in the order of the shares that a report gives */
};

static double weigh(const struct finding_totals *totals, const struct finding_total *total)
{
    double weight = 0;

    for (size_t sampler = 0; sampler < SAMPLER_COUNT; sampler++) {
        double whole = (double)wide_value(totals->cost[sampler]);

        if (whole > 0) {
            weight += (double)wide_value(total->cost[sampler]) / whole *
                      (double)totals->contention[sampler];
        }
    }
    return weight;
}

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked_total *a = left;
    const struct ranked_total *b = right;
    int order = (a->weight < b->weight) - (a->weight > b->weight);

    return order ? order : compare_u64(a->total->key, b->total->key);
}

static bool shows_sharing(const struct judgement_tally *judged)
{
    return judged->instances[JUDGED_FALSE] || judged->instances[JUDGED_TRUE] ||
           judged->instances[JUDGED_MIXED] || verdict_conclude(judged).verdict <= VERDICT_MIXED;
}

bool finding_totals_choose(const struct finding_totals *totals, const struct finding_choice *choice,
                           struct row_set *keys, struct error *error)
{
    AUTO_ARRAY ARRAY_OF(struct ranked_total) ranked = {0};
    size_t passed[EVIDENCE_COUNT] = {0};

    for (size_t i = 0; i < totals->findings.count; i++) {
        const struct finding_total *total = row_set_at(&totals->findings, i);

        if (is_wanted(choice, total) &&
            !ARRAY_PUSH(&ranked, (struct ranked_total){total, weigh(totals, total)})) {
            return failure_memory(error);
        }
    }
    ARRAY_SORT(&ranked, compare_ranked);
    for (size_t i = 0; i < ranked.count; i++) {
        const struct finding_total *total = ranked.items[i].total;
        bool is_leading =
            passed[total->evidence]++ < add_saturating(choice->count, LEADING_FINDINGS);
        bool is_named =
            choice->id && text_starts_with(finding_id_format(total->key).text, choice->id);

        if ((is_leading || is_named || shows_sharing(&total->judged)) &&
            !row_set_upsert(keys, &total->key)) {
            return failure_memory(error);
        }
    }
    return true;
}

void finding_totals_count_others(const struct finding_totals *totals,
                                 const struct finding_choice *choice, const struct row_set *keys,
                                 uint64_t counts[VERDICT_COUNT])
{
    memset(counts, 0, VERDICT_COUNT * sizeof(*counts));
    for (size_t i = 0; i < totals->findings.count; i++) {
        const struct finding_total *total = row_set_at(&totals->findings, i);

        if (is_wanted(choice, total) && !row_set_find(keys, &total->key)) {
            counts[verdict_conclude(&total->judged).verdict]++;
        }
    }
}
