#include "collector/late_names/namer.h"

#include <string.h>

#include "collector/late_names/binary_rows.h"
#include "collector/late_names/renaming.h"
#include "collector/symbols/debuginfod.h"
#include "common/profile/narrow_hists.h"
#include "common/profile/schema.h"

struct namer {
    struct debug_files *files;
};

/* In the order in which the rows of one build are named. */
enum row_kind {
    ROW_LINE,
    ROW_DOUBLE_LINE,
    ROW_SITE,
    ROW_FUNCTION,
    ROW_KIND_COUNT,
};

struct nameless_row {
    const char *build_id; /* borrowed from a profile */
    enum row_kind kind;
    row_id id;
};

typedef ARRAY_OF(struct nameless_row) nameless_rows;

bool namer_is_asked_for(const struct symbol_options *options)
{
    return options->buildid_dirs.count || options->symfs.count || options->vmlinux ||
           debuginfod_is_configured();
}

bool namer_could_help(const struct symbol_options *options, const struct profile *binaries)
{
    const struct binary_row *rows = profile_rows(binaries, TABLE_BINARIES);

    if (!namer_is_asked_for(options)) {
        return false;
    }
    for (size_t i = 0; i < profile_count(binaries, TABLE_BINARIES); i++) {
        if (binary_rows_may_gain(binaries, &rows[i])) {
            return true;
        }
    }
    return false;
}

struct profile_needs namer_needs(const struct symbol_options *options, struct profile_needs needs)
{
    if (!namer_is_asked_for(options)) {
        return needs;
    }
    uint64_t tables = schema_with_prerequisites(needs.tables, PROFILE_FORMAT);
    needs.tables |= TABLE_BIT(TABLE_BINARIES) | TABLE_BIT(TABLE_PLACES);
    for (enum line_span span = 0; span < SPAN_COUNT; span++) {
        if (tables & TABLE_BIT(line_span_table(TABLE_LINES, span))) {
            needs.tables |= TABLE_BIT(line_span_table(TABLE_LINE_SITES, span));
        }
        if (tables & TABLE_BIT(line_span_table(TABLE_CONFLICTS, span))) {
            needs.tables |= TABLE_BIT(line_span_table(TABLE_LINE_ACTORS, span));
        }
    }
    return needs;
}

bool namer_new(const struct symbol_options *options, struct namer **namer, struct error *error)
{
    struct namer *made = calloc(1, sizeof(*made));

    if (!made) {
        return failure_memory(error);
    }
    if (!debug_files_new(options, &made->files, error)) {
        free(made);
        return false;
    }
    *namer = made;
    return true;
}

void namer_free(struct namer *namer)
{
    if (namer) {
        debug_files_free(namer->files);
        free(namer);
    }
}

static void renaming_release(struct renaming *renaming)
{
    free(renaming->functions);
    profile_free(renaming->stored);
    for (enum line_span span = 0; span < SPAN_COUNT; span++) {
        free(renaming->old_lines[span]);
        free(renaming->is_rewritten[span]);
    }
    row_set_release(&renaming->old_builds);
    arena_release(&renaming->scratch);
}

static const char *build_of(const struct renaming *renaming, enum row_kind kind, row_id id)
{
    switch (kind) {
    case ROW_SITE:
        return renaming_build_of_site(renaming, id);
    case ROW_FUNCTION:
        return renaming_build_of_function(renaming, id);
    default:
        return renaming_build_of_line(renaming, kind == ROW_LINE ? SPAN_SINGLE : SPAN_DOUBLE, id);
    }
}

static bool name_row(struct renaming *renaming, const struct nameless_row *row, struct error *error)
{
    switch (row->kind) {
    case ROW_SITE:
        return renaming_name_site(renaming, row->id, error);
    case ROW_FUNCTION:
        return renaming_name_function(renaming, row->id, error);
    default:
        return renaming_name_line(renaming, row->kind == ROW_LINE ? SPAN_SINGLE : SPAN_DOUBLE,
                                  row->id, error);
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct nameless_row *a = left;
    const struct nameless_row *b = right;
    int order = a->build_id == b->build_id ? 0 : strcmp(a->build_id, b->build_id);

    order = order ? order : compare_u64(a->kind, b->kind);
    return order ? order : compare_u64(a->id, b->id);
}

static bool list_nameless(const struct renaming *renaming, nameless_rows *rows, struct error *error)
{
    static const enum table_id tables[ROW_KIND_COUNT] = {TABLE_LINES, TABLE_DOUBLE_LINES,
                                                         TABLE_SITES, TABLE_FUNCTIONS};

    for (enum row_kind kind = 0; kind < ROW_KIND_COUNT; kind++) {
        for (row_id id = 1; id <= profile_count(renaming->profile, tables[kind]); id++) {
            const char *build_id = build_of(renaming, kind, id);

            if (build_id && !ARRAY_PUSH(rows, (struct nameless_row){build_id, kind, id})) {
                return failure_memory(error);
            }
        }
    }
    ARRAY_SORT(rows, compare_rows);
    return true;
}

static bool name_build(struct namer *namer, struct renaming *renaming,
                       const struct nameless_row *rows, size_t count, struct error *error)
{
    struct error later;
    bool named = true;

    renaming->files = debug_files_borrow(namer->files, error);
    if (!renaming->files) {
        return false;
    }
    conflict_writer_init(&renaming->conflicts, renaming->profile);
    for (size_t i = 0; named && i < count; i++) {
        named = name_row(renaming, &rows[i], error);
    }
    conflict_writer_release(&renaming->conflicts);
    return debug_files_return(TAKE(renaming->files), named ? error : &later) && named;
}

static bool name_all(struct namer *namer, struct renaming *renaming, struct error *error)
{
    AUTO_ARRAY nameless_rows rows = {0};

    renaming->functions = array_new(profile_count(renaming->profile, TABLE_FUNCTIONS) + 1,
                                    sizeof(*renaming->functions));
    if (!renaming->functions) {
        return failure_memory(error);
    }
    if (!narrow_hists_widen(renaming->profile, error) ||
        !renaming_list_old_builds(renaming, error) || !renaming_start_lines(renaming, error) ||
        !list_nameless(renaming, &rows, error)) {
        return false;
    }
    for (size_t start = 0, end = 0; start < rows.count; start = end) {
        while (end < rows.count &&
               strcmp(rows.items[end].build_id, rows.items[start].build_id) == 0) {
            end++;
        }
        if (!name_build(namer, renaming, rows.items + start, end - start, error)) {
            return false;
        }
    }
    renaming_finish_functions(renaming);
    return renaming_finish_lines(renaming, error);
}

/* Adds up the rows that have one key, and keeps only these tables. */
static bool add_up(struct profile *profile, uint64_t tables, struct error *error)
{
    AUTO_PROFILE struct profile *other = NULL;
    struct profile_needs kept = {tables, profile->has.dimensions};

    if (!profile_reduce(profile, kept, PROFILE_FORMAT, &other, error)) {
        return false;
    }
    struct profile reduced = *other;
    *other = *profile;
    *profile = reduced;
    return true;
}

static void drop_naming_tables(struct profile *profile)
{
    schema_clear_naming_keys(profile);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (NAMING_TABLES & TABLE_BIT(table)) {
            row_set_release(&profile->tables[table]);
        }
    }
    profile_set_tables(profile, profile->has.tables & ~NAMING_TABLES);
}

bool namer_name_rows(struct namer *namer, struct profile *profile, const struct profile *binaries,
                     uint64_t wanted_tables, struct error *error)
{
    CLEANUP(renaming_release)
    struct renaming renaming = {.profile = profile, .binaries = binaries};
    bool is_for_storing = wanted_tables & TABLE_BIT(TABLE_PLACES);
    bool is_parted = !is_for_storing && schema_has_rows_parted_for_naming(profile);

    if (namer && !name_all(namer, &renaming, error)) {
        return false;
    }
    if (!is_for_storing) {
        drop_naming_tables(profile);
    }
    return (profile->finished && !renaming.has_changes && !is_parted) ||
           add_up(profile, profile->has.tables, error);
}

bool namer_update_binaries(struct namer *namer, struct profile *binaries, uint64_t wanted_tables,
                           struct gaps *warnings, struct error *error)
{
    bool has_changes;

    return binary_rows_update(namer->files, binaries, wanted_tables, warnings, &has_changes,
                              error) &&
           (!has_changes || add_up(binaries, binaries->has.tables, error));
}

bool namer_name_profile(const struct symbol_options *options, struct profile *profile,
                        uint64_t wanted_tables, struct gaps *warnings, struct error *error)
{
    CLEANUP(namer_free_at) struct namer *namer = NULL;

    if (!namer_is_asked_for(options) || !profile->newest_format) {
        return true;
    }
    return (!namer_could_help(options, profile) || namer_new(options, &namer, error)) &&
           namer_name_rows(namer, profile, profile, wanted_tables, error) &&
           (!namer || namer_update_binaries(namer, profile, wanted_tables, warnings, error));
}
