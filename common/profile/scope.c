#include "common/profile/scope.h"

#include "common/profile/finding_id.h"
#include "common/profile/finding_totals.h"
#include "common/profile/row_marks.h"
#include "common/profile/schema.h"
#include "common/profile/services.h"

struct marker {
    const struct profile_scope *scope;
    const struct profile *profile;
    uint64_t tables; /* of the result */
    struct row_marks marks;
    uint8_t *keys; /* by string id: 0 if not yet known, else whether it is taken, plus one */
    struct row_set blocks; /* struct block_use */
    struct buffer scratch;
};

struct block_use {
    row_id recording;
    uint64_t block;
    /* Values */
    uint64_t is_taken;
};

static void marker_release(struct marker *marker)
{
    row_marks_release(&marker->marks);
    free(marker->keys);
    row_set_release(&marker->blocks);
    buffer_release(&marker->scratch);
}

static bool goes_by_service(const struct profile_scope *scope)
{
    return scope->services.count > 0 || scope->rows == SCOPE_PART;
}

struct profile_needs scope_result_needs(const struct profile_scope *scope)
{
    struct profile_needs needs = scope->needs;

    needs.tables |= scope->services.count ? SERVICE_TABLES : 0;
    needs.tables |= needs.dimensions & DIMENSION_SERVICE ? TABLE_BIT(TABLE_SERVICES) : 0;
    return needs;
}

struct profile_needs scope_input_needs(const struct profile_scope *scope)
{
    struct profile_needs needs = scope_result_needs(scope);

    if (goes_by_service(scope)) {
        needs.dimensions |= DIMENSION_SERVICE;
        needs.tables |= TABLE_BIT(TABLE_SERVICES);
    }
    return needs;
}

bool scope_takes_service(const struct profile_scope *scope, const char *key)
{
    return scope->rows == SCOPE_PART ? strcmp(key, scope->part) == 0
                                     : services_match(&scope->services, key);
}

static bool takes_key(struct marker *marker, string_id key)
{
    if (!marker->keys[key]) {
        marker->keys[key] =
            1 + scope_takes_service(marker->scope, profile_text(marker->profile, key));
    }
    return marker->keys[key] > 1;
}

/* The column that names the service of a table's rows, or NULL. */
static const struct column *key_column(const struct profile *profile, enum table_id table)
{
    const struct schema *schema = profile_schema(profile, table);
    const struct column *column = schema_service_column(schema);

    for (size_t i = 0; !column && SERVICE_TABLES & TABLE_BIT(table); i++) {
        column = schema->columns[i].kind == COLUMN_STRING ? &schema->columns[i] : NULL;
    }
    return column;
}

static enum table_id single_table_of(enum table_id table)
{
    return schema_of(table)->single_twin ? schema_of(table)->single_twin : table;
}

static bool is_of_minor_findings_too(enum table_id table)
{
    enum table_id single = single_table_of(table);

    return single == TABLE_LINE_HOSTS || single == TABLE_LINE_SERVICES;
}

/* A row goes with what it belongs to, which is its first column or, for an instance, its line. */
static const struct column *owner_column(enum table_id table)
{
    const struct schema *schema = schema_of(table);
    bool is_instance = table == TABLE_INSTANCES || table == TABLE_DOUBLE_INSTANCES;

    for (size_t i = 1; is_instance; i++) {
        if (schema->columns[i].kind == COLUMN_REFERENCE) {
            return &schema->columns[i];
        }
    }
    bool is_owned = schema->columns[0].kind == COLUMN_REFERENCE && table != TABLE_HISTS;
    return is_owned ? &schema->columns[0] : NULL;
}

static void mark_by_key_and_owner(struct marker *marker, enum table_id table)
{
    const struct row_set *rows = &marker->profile->tables[table];
    const struct column *owner = owner_column(table);
    const struct column *key = key_column(marker->profile, table);
    uint8_t most_of_owner = is_of_minor_findings_too(table) ? ROW_EDITED : ROW_TAKEN;

    for (size_t i = 0; i < rows->count; i++) {
        const uint64_t *row = row_set_at(rows, i);
        bool is_taken = true;

        if (owner && row[owner->word]) {
            uint8_t mark = marker->marks.of[owner->target][row[owner->word]];

            is_taken = mark && mark <= most_of_owner;
        }
        if (is_taken && key && services_row_has_key(table, row)) {
            is_taken = takes_key(marker, row[key->word]);
        }
        marker->marks.of[table][i + 1] = is_taken;
    }
}

static bool mark_recordings(struct marker *marker, struct error *error)
{
    const struct profile *profile = marker->profile;
    const struct service_row *services = profile_rows(profile, TABLE_SERVICES);
    uint8_t *marks = marker->marks.of[TABLE_RECORDINGS];

    memset(marks + 1, marker->scope->services.count == 0, profile_count(profile, TABLE_RECORDINGS));
    for (size_t i = 0; i < profile_count(profile, TABLE_SERVICES); i++) {
        if (!services_check_undivided(&marker->scope->services,
                                      profile_text(profile, services[i].name), error)) {
            return false;
        }
        marks[services[i].recording] |= takes_key(marker, services[i].name);
    }
    return true;
}

static bool takes_variables_of(const struct marker *marker, const struct line_row *line)
{
    if (!marker->scope->narrowing) {
        return true;
    }
    uint64_t key = finding_id_program_key(profile_text(marker->profile, line->object));
    return row_set_find(&marker->scope->narrowing->programs, &key) != NULL;
}

static bool mark_minor_lines(struct marker *marker, enum table_id table, struct error *error)
{
    const struct line_row *lines = profile_rows(marker->profile, table);
    uint8_t *marks = marker->marks.of[table];

    for (size_t i = 0; i < profile_count(marker->profile, table); i++) {
        uint64_t key;

        if (!marks[i + 1]) {
            continue;
        }
        if (!finding_totals_cover(&lines[i])) {
            marks[i + 1] = takes_variables_of(marker, &lines[i]) ? ROW_TAKEN : ROW_EDITED;
            continue;
        }
        if (!finding_totals_key(marker->profile, &lines[i], &marker->scratch, &key, error)) {
            return false;
        }
        marks[i + 1] = row_set_find(marker->scope->findings, &key) ? ROW_TAKEN : ROW_EDITED;
    }
    return true;
}

static void unmark_other_types(struct marker *marker)
{
    const struct type_row *types = profile_rows(marker->profile, TABLE_TYPES);

    for (size_t i = 0; i < profile_count(marker->profile, TABLE_TYPES); i++) {
        if (!row_set_find(&marker->scope->narrowing->layouts, &types[i].hash)) {
            marker->marks.of[TABLE_TYPES][i + 1] = 0;
        }
    }
}

static void reduce_to_outline(struct marker *marker, enum table_id table)
{
    enum table_id single = single_table_of(table);
    bool has_callers = single == TABLE_ACCESSES || single == TABLE_ORIGINS;
    bool is_left_out =
        single == TABLE_FIELD_THREADS || single == TABLE_TYPE_FIELDS || single == TABLE_FIELD_PAIRS;
    uint8_t *marks = marker->marks.of[table];

    for (row_id id = 1; (has_callers || is_left_out) && id <= profile_count(marker->profile, table);
         id++) {
        marks[id] = marks[id] && has_callers ? ROW_EDITED : 0;
    }
}

/* The halves of an older hitmap's block can be two services'. Its accesses go to the first's part.
 */
static bool note_blocks(struct marker *marker, enum table_id table)
{
    const struct instance_row *instances = profile_rows(marker->profile, table);

    for (size_t i = 0; i < profile_count(marker->profile, table); i++) {
        size_t known = marker->blocks.count;
        struct block_use *block = row_set_upsert(&marker->blocks, &instances[i]);

        if (!block) {
            return false;
        }
        if (marker->blocks.count > known || marker->scope->rows != SCOPE_PART) {
            block->is_taken |= marker->marks.of[table][i + 1];
        }
    }
    return true;
}

static bool mark_instance_accesses(struct marker *marker, struct error *error)
{
    const struct row_set *rows = &marker->profile->tables[TABLE_INSTANCE_ACCESSES];

    if (rows->count == 0) {
        return true;
    }
    if (!note_blocks(marker, TABLE_INSTANCES) || !note_blocks(marker, TABLE_DOUBLE_INSTANCES)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < rows->count; i++) {
        const struct block_use *block = row_set_find(&marker->blocks, row_set_at(rows, i));

        marker->marks.of[TABLE_INSTANCE_ACCESSES][i + 1] = block && block->is_taken;
    }
    return true;
}

static bool mark_table(struct marker *marker, enum table_id table, struct error *error)
{
    const struct profile_scope *scope = marker->scope;

    if (table == TABLE_RECORDINGS) {
        return mark_recordings(marker, error);
    }
    if (table == TABLE_INSTANCE_ACCESSES) {
        return mark_instance_accesses(marker, error);
    }
    /* These are taken if something refers to them. */
    if (schema_of(table)->is_dictionary || (table == TABLE_EVENTS && goes_by_service(scope))) {
        return true;
    }
    mark_by_key_and_owner(marker, table);
    if (scope->narrowing && table == TABLE_TYPES) {
        unmark_other_types(marker);
    }
    if (scope->is_outline) {
        reduce_to_outline(marker, table);
    }
    return single_table_of(table) != TABLE_LINES || !scope->findings ||
           mark_minor_lines(marker, table, error);
}

static void edit_row(enum table_id table, void *row)
{
    const struct schema *schema = schema_of(table);

    if (single_table_of(table) == TABLE_ACCESSES) {
        ((struct access_row *)row)->callers = 0;
        return;
    }
    if (single_table_of(table) == TABLE_ORIGINS) {
        ((struct origin_row *)row)->callers = 0;
        return;
    }
    if (single_table_of(table) == TABLE_LINES) {
        struct line_row *line = row;
        uint64_t evidence = line->evidence;

        memset(line, 0, schema->key_words * sizeof(uint64_t));
        line->evidence = evidence;
        line->kind = LINE_CODE;
        line->index = LINE_INDEX_OF_MINOR;
        return;
    }
    /* A bare key leaves the values of the row that it is added to as they are. */
    memset((uint64_t *)row + schema->key_words, 0,
           (schema->row_words - schema->key_words) * sizeof(uint64_t));
    if (table == TABLE_EVENTS) {
        ((struct event_row *)row)->position = UINT64_MAX;
    }
}

static bool mark_rows(struct marker *marker, struct error *error)
{
    const struct profile *profile = marker->profile;
    uint64_t marked = marker->tables;

    if (marker->scope->rows != SCOPE_ALL_ROWS) {
        uint64_t of_recordings = schema_tables_of_recordings();

        marked &= marker->scope->rows == SCOPE_PART ? ~of_recordings : of_recordings;
    }
    marker->keys = array_new(string_pool_count(&profile->strings) + 1, 1);
    if (!marker->keys || !row_marks_init(&marker->marks, profile)) {
        return failure_memory(error);
    }
    for (size_t position = 0; position < TABLE_COUNT; position++) {
        enum table_id table = schema_order[position];

        if (marked & TABLE_BIT(table) && !mark_table(marker, table, error)) {
            return false;
        }
    }
    uint64_t bare_keys = TABLE_BIT(TABLE_RECORDINGS) | TABLE_BIT(TABLE_EVENTS);
    row_marks_add_referred(&marker->marks, profile,
                           marker->scope->rows == SCOPE_PART ? bare_keys : 0);
    return true;
}

bool scope_copy(const struct profile_scope *scope, const struct profile *profile,
                struct profile **copy, struct error *error)
{
    AUTO_PROFILE struct profile *made = profile_new(scope_result_needs(scope));
    CLEANUP(marker_release)
    struct marker marker = {
        .scope = scope,
        .profile = profile,
        .marks.edit = edit_row,
        .blocks = ROW_SET_OF(struct block_use, is_taken),
    };

    if (!made) {
        return failure_memory(error);
    }
    made->has.tables &= profile->has.tables;
    made->has.dimensions &= profile->has.dimensions;
    made->is_part = profile->is_part || scope->rows == SCOPE_PART;
    marker.tables = made->has.tables;
    if (!mark_rows(&marker, error) || !profile_merge_marked(made, profile, &marker.marks, error)) {
        return false;
    }
    profile_set_tables(made, made->has.tables);
    *copy = TAKE(made);
    return true;
}

/* Whether it may have rows of recordings or services that the scope does not take. */
static bool has_other_services(const struct profile_scope *scope, const struct profile *profile)
{
    const struct service_row *services = profile_rows(profile, TABLE_SERVICES);
    size_t count = profile_count(profile, TABLE_SERVICES);
    size_t recordings = 0;

    if (!goes_by_service(scope) || profile->is_part) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        const char *key = profile_text(profile, services[i].name);

        if (!scope_takes_service(scope, key) || services_key_is_undivided(key)) {
            return true;
        }
        recordings += i == 0 || services[i].recording > services[i - 1].recording;
    }
    bool is_in_order = profile->finished || !profile_is_of_several(profile);
    return !is_in_order || recordings != profile_count(profile, TABLE_RECORDINGS);
}

/* The rows of just this service need no copy: it is enough to empty what describes recordings. */
static void make_part(struct profile *profile)
{
    uint64_t of_recordings = schema_tables_of_recordings();

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        struct row_set *rows = &profile->tables[table];
        bool is_referred_to = table == TABLE_RECORDINGS || table == TABLE_EVENTS;

        for (size_t i = 0; is_referred_to && i < rows->count; i++) {
            edit_row(table, row_set_at(rows, i));
        }
        if (!is_referred_to && of_recordings & TABLE_BIT(table)) {
            row_set_release(rows);
        }
    }
    profile->is_part = true;
    profile->finished = false;
}

static bool has_other_rows(const struct profile_scope *scope, const struct profile *profile)
{
    uint64_t wanted = schema_with_prerequisites(scope_input_needs(scope).tables, PROFILE_FORMAT);
    uint64_t of_services = ALL_TABLES & ~schema_tables_of_recordings();

    for (enum table_id table = 0; scope->rows == SCOPE_RECORDINGS && table < TABLE_COUNT; table++) {
        if (of_services & TABLE_BIT(table) && profile_count(profile, table) > 0) {
            return true;
        }
    }
    return profile->has.tables & ~wanted || scope->findings || scope->is_outline ||
           has_other_services(scope, profile);
}

bool scope_apply(const struct profile_scope *scope, struct profile **profile, struct error *error)
{
    struct profile *copy;

    if (!has_other_rows(scope, *profile)) {
        if (!(scope->needs.dimensions & DIMENSION_SERVICE)) {
            services_drop_single_key(*profile);
        }
        if (!((*profile)->has.dimensions & ~scope->needs.dimensions)) {
            if (scope->rows == SCOPE_PART) {
                make_part(*profile);
            }
            return true;
        }
    }
    if (!scope_copy(scope, *profile, &copy, error)) {
        return false;
    }
    profile_free(*profile);
    *profile = copy;
    return true;
}
