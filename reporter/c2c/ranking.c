#include "reporter/c2c/ranking.h"

static bool check_request(const struct ranking *ranking, struct error *error)
{
    const struct c2c_options *options = ranking->options;
    const struct coalescing *keys = &ranking->coalescing;
    uint64_t tables = ranking->is_fleet ? c2c_tables(options) : c2c_tables_if_single(options);

    if ((ranking->profile->has.tables & tables) != tables) {
        return failure(error, "the profile has no %scache lines: collect its recordings again",
                       options->double_lines ? "pairs of " : "");
    }
    if (options->part == C2C_FUNCTIONS && !coalescing_has(keys, COALESCE_IADDR)) {
        return failure_usage(error, "--functions needs iaddr among the coalesce keys");
    }
    if (options->part == C2C_FUNCTIONS && ranking->is_fleet && options->instances) {
        return failure_usage(error, "--functions sums over all instances: drop --instances, "
                                    "or select one recording with --host");
    }
    if (!ranking->lists_instances && options->part != C2C_STATS &&
        (coalescing_has(keys, COALESCE_PID) || coalescing_has(keys, COALESCE_TID))) {
        return failure_usage(error, "pids and tids mean nothing across recordings: "
                                    "add --instances, or coalesce by iaddr or dso");
    }
    return true;
}

static bool passes_cutoff(const struct ranking *ranking, const struct c2c_counts *counts)
{
    double cutoff = c2c_line_cutoff(ranking->options);

    return c2c_percent_of(display_line_metric(ranking->mode, counts), ranking->total_metric) >=
           cutoff;
}

/* Counts a contended line into the totals, and returns whether it is shown. */
static bool admit(struct ranking *ranking, const struct c2c_counts *counts, uint64_t instances)
{
    c2c_counts_add(&ranking->shared, counts, 1);
    ranking->shared_lines++;
    ranking->shared_instances = add_saturating(ranking->shared_instances, instances);
    if (passes_cutoff(ranking, counts)) {
        return true;
    }
    ranking->below_cutoff.lines++;
    ranking->below_cutoff.metric =
        add_saturating(ranking->below_cutoff.metric, display_line_metric(ranking->mode, counts));
    return false;
}

static bool show_instance(struct ranking *ranking, const struct instance_row *instance)
{
    struct ranked_line line = {
        .line = instance->line,
        .instance = instance,
        .counts = &instance->counts,
        .address = instance->address,
        .metric = display_line_metric(ranking->mode, &instance->counts),
    };

    return ARRAY_PUSH(&ranking->lines, line);
}

/* The collector may have added the lines below the cut-off up, and kept no instances of them. */
static void count_lines_without_instances(struct ranking *ranking)
{
    enum table_id table = ranking_table(ranking, TABLE_LINES);
    const struct line_row *rows = profile_rows(ranking->profile, table);
    struct c2c_counts all = {0};
    uint64_t instances = 0;

    for (size_t i = 0; i < profile_count(ranking->profile, table); i++) {
        if (rows[i].counts.contended > 0) {
            c2c_counts_add(&all, &rows[i].counts, 1);
            instances = add_saturating(instances, rows[i].instances);
        }
    }
    uint64_t metric = display_line_metric(ranking->mode, &all);
    uint64_t listed_metric = display_line_metric(ranking->mode, &ranking->shared);

    if (instances > ranking->shared_lines && metric >= listed_metric) {
        ranking->below_cutoff.lines += instances - ranking->shared_lines;
        ranking->below_cutoff.metric += metric - listed_metric;
        ranking->shared = all;
        ranking->shared_lines = instances;
        ranking->shared_instances = instances;
    }
}

static bool rank_one_recording(struct ranking *ranking)
{
    enum table_id table = ranking_table(ranking, TABLE_INSTANCES);
    const struct instance_row *instances = profile_rows(ranking->profile, table);

    for (size_t i = 0; i < profile_count(ranking->profile, table); i++) {
        const struct instance_row *instance = &instances[i];

        if (instance->counts.contended > 0 && admit(ranking, &instance->counts, 1) &&
            !show_instance(ranking, instance)) {
            return false;
        }
    }
    if (c2c_keeps_cutoff(ranking->options)) {
        count_lines_without_instances(ranking);
    }
    return true;
}

static bool rank_fleet_lines(struct ranking *ranking)
{
    enum table_id table = ranking_table(ranking, TABLE_LINES);
    const struct line_row *rows = profile_rows(ranking->profile, table);

    for (size_t i = 0; i < profile_count(ranking->profile, table); i++) {
        const struct line_row *row = &rows[i];
        struct ranked_line line = {
            .line = i + 1,
            .counts = &row->counts,
            .address = row->address,
            .metric = display_line_metric(ranking->mode, &row->counts),
        };

        if (row->counts.contended > 0 && admit(ranking, &row->counts, row->instances) &&
            !ARRAY_PUSH(&ranking->lines, line)) {
            return false;
        }
    }
    return true;
}

/* Replaces the fleet lines that are shown with what the profile has of their instances. */
static bool expand_instances(struct ranking *ranking)
{
    const struct profile *profile = ranking->profile;
    enum table_id line_table = ranking_table(ranking, TABLE_LINES);
    enum table_id table = ranking_table(ranking, TABLE_INSTANCES);
    const struct instance_row *instances = profile_rows(profile, table);
    struct omission *missing = &ranking->not_kept;

    for (size_t i = 0; i < ranking->lines.count; i++) {
        const struct ranked_line *line = &ranking->lines.items[i];
        const struct line_row *row = profile_row(profile, line_table, line->line);

        missing->lines = add_saturating(missing->lines, row->instances);
        missing->metric = add_saturating(missing->metric, line->metric);
    }
    ranking->lines.count = 0;
    for (size_t i = 0; i < profile_count(profile, table); i++) {
        const struct instance_row *instance = &instances[i];
        const struct line_row *row = profile_row(profile, line_table, instance->line);

        if (instance->counts.contended == 0 || !passes_cutoff(ranking, &row->counts)) {
            continue;
        }
        if (!show_instance(ranking, instance)) {
            return false;
        }
        missing->lines -= min_u64(missing->lines, 1);
        missing->metric -=
            min_u64(missing->metric, display_line_metric(ranking->mode, &instance->counts));
    }
    return true;
}

/* Tables are sorted by key, and a recording's blocks are numbered in perf's order of ties. */
static int compare_lines(const void *left, const void *right)
{
    const struct ranked_line *a = left;
    const struct ranked_line *b = right;

    if (a->metric != b->metric) {
        return compare_u64(b->metric, a->metric);
    }
    return (a->counts > b->counts) - (a->counts < b->counts);
}

bool ranking_make(const struct profile *profile, const struct c2c_options *options,
                  struct ranking *ranking, struct error *error)
{
    const struct recording_row *recordings = profile_rows(profile, TABLE_RECORDINGS);
    size_t recording_count = profile_count(profile, TABLE_RECORDINGS);

    *ranking = (struct ranking){
        .profile = profile,
        .options = options,
        .coalescing = c2c_coalescing(options),
        .is_fleet = recording_count != 1,
        .lists_instances = recording_count == 1 || options->instances,
    };
    if (!check_request(ranking, error)) {
        return false;
    }
    for (size_t i = 0; i < recording_count; i++) {
        c2c_counts_add(&ranking->all_samples, &recordings[i].counts, 1);
    }
    ranking->display = options->display != DISPLAY_AUTOMATIC
                           ? options->display
                           : display_choose(profile, &ranking->all_samples);
    ranking->mode = display_mode_of(ranking->display);
    ranking->total_metric = display_line_metric(ranking->mode, &ranking->all_samples);

    bool ranked = ranking->is_fleet ? rank_fleet_lines(ranking) : rank_one_recording(ranking);
    if (!ranked || (ranking->is_fleet && options->instances && !expand_instances(ranking))) {
        return failure_memory(error);
    }
    ARRAY_SORT(&ranking->lines, compare_lines);
    return true;
}

void ranking_release(struct ranking *ranking)
{
    free(ranking->lines.items);
    *ranking = (struct ranking){0};
}
