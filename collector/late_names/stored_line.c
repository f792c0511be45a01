/* Names a stored line by the rules of collector/sharing, as if its instances were one. */
#include <string.h>

#include "collector/late_names/stored_places.h"
#include "collector/layouts/line_actors.h"
#include "common/profile/finding_id.h"

struct stored_line {
    struct renaming *renaming;
    struct stored_places places;
    const struct line_row *old;
    const struct line_site_row *rows;
    size_t count;
    struct place_row data;
    struct access_row *accesses; /* in the scratch: what each row became */
    struct line_naming naming;
};

static const void *stored_rows(const struct renaming *renaming, enum table_id single,
                               enum line_span span, row_id line, size_t *count)
{
    return profile_rows_of(renaming->stored, line_span_table(single, span), line, count);
}

static const void *rows_of(const struct stored_line *line, enum table_id single, size_t *count)
{
    return stored_rows(line->renaming, single, line->naming.span, line->naming.line, count);
}

static struct line_row *row_of(const struct stored_line *line)
{
    enum table_id table = line_span_table(TABLE_LINES, line->naming.span);

    return row_set_at(&line->renaming->profile->tables[table], line->naming.line - 1);
}

const char *renaming_build_of_line(const struct renaming *renaming, enum line_span span, row_id id)
{
    const struct profile *profile = renaming->profile;
    const struct line_row *line = &renaming->old_lines[span][id - 1];
    size_t count;
    const struct line_site_row *site = stored_rows(renaming, TABLE_LINE_SITES, span, id, &count);

    if (line->variant && count) {
        const struct place_row *place =
            profile_row(profile, TABLE_PLACES, site->data ? site->data : site->process);

        return profile_text(profile, place->build_id);
    }
    bool has_address = line->kind == LINE_STATIC || line->kind == LINE_CODE;
    return has_address && line->name && !line->variant ? profile_text(profile, line->name) : NULL;
}

static uint64_t contention_of(const struct line_site_row *row)
{
    return add_saturating(access_counts_contended(&row->counts), row->stalls);
}

/* Some recordings may have been saved without their sites. */
static bool has_all_sites(const struct stored_line *line)
{
    uint64_t contention = 0;

    for (size_t i = 0; i < line->count; i++) {
        if (line->rows[i].offset >= line->old->line_bytes) {
            return false;
        }
        contention = add_saturating(contention, contention_of(&line->rows[i]));
    }
    return line->count > 0 && contention == hunt_line_contention(line->old);
}

static bool rank_sites(struct stored_line *line, struct naming_site *sites, struct error *error)
{
    struct line_naming *naming = &line->naming;
    struct indexed_key *order = arena_alloc(naming->arena, 2 * line->count, sizeof(*order));

    if (!order) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < line->count; i++) {
        const struct line_site_row *row = &line->rows[i];
        uint64_t busyness =
            line_naming_busyness(contention_of(row), row->counts.stores, row->samples);

        order[i] = (struct indexed_key){~busyness, i};
    }
    key_sort(order, order + line->count, line->count);
    for (size_t i = 0; i < line->count; i++) {
        const struct naming_site *site = &sites[order[i].index];

        order[i].key = (site->path.count ? 0U : 2U) | (site->may_give_name ? 0U : 1U);
        naming->named_count += site->path.count > 0;
    }
    key_sort(order, order + line->count, line->count);
    naming->sites = sites;
    naming->site_count = line->count;
    naming->ranked = order;
    return true;
}

static bool find_sites(struct stored_line *line, struct error *error)
{
    struct naming_site *sites = arena_alloc(line->naming.arena, line->count, sizeof(*sites));

    if (!sites) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < line->count; i++) {
        const struct line_site_row *row = &line->rows[i];

        sites[i].offset = row->offset;
        sites[i].samples = row->samples;
        sites[i].may_give_name = row->naming_instances > line->old->instances / 2;
        if (!stored_places_find_path(&line->places, row, &sites[i].path, error)) {
            return false;
        }
    }
    return rank_sites(line, sites, error);
}

static bool describe(struct stored_line *line, struct error *error)
{
    const struct profile *profile = line->renaming->profile;
    const struct line_site_row *first = line->rows;
    struct line_naming *naming = &line->naming;

    /* The judgements of a variant all lead to one name. */
    for (enum judgement judgement = 0; judgement < JUDGEMENT_COUNT; judgement++) {
        naming->judgement = line->old->judged.instances[judgement] ? judgement : naming->judgement;
    }
    naming->ip_skids = first->flags & LINE_SITE_SKIDS;
    naming->in_file_map = first->flags & LINE_SITE_IN_FILE_MAP;
    naming->in_copied_text = first->flags & LINE_SITE_IN_COPIED_TEXT;
    if (line->old->kind == LINE_SHARED_FILE) {
        naming->shared_path = profile_text(profile, line->old->name);
        naming->shared_offset = line->old->index;
    }
    naming->objects = arena_alloc(naming->arena, TYPED_OBJECT_LIMIT, sizeof(*naming->objects));
    line->accesses = arena_alloc(naming->arena, line->count, sizeof(*line->accesses));
    if (!naming->objects || !line->accesses) {
        return failure_memory(error);
    }
    return find_sites(line, error) &&
           stored_places_find_data(&line->places, &line->data, line->old,
                                   line_naming_site(naming, 0)->offset, &naming->data, error) &&
           stored_places_find_object(&line->places,
                                     profile_row(profile, TABLE_PLACES, first->process),
                                     &naming->process, error);
}

/* A collector that lacked the binary could not decode the instruction. */
static bool complete_operand(const struct stored_line *line, size_t index, struct error *error)
{
    const struct line_naming *naming = &line->naming;
    const struct call_path *path = &naming->sites[index].path;
    struct access_row *access = &line->accesses[index];
    struct memory_operand operand;

    if (access->width_bytes || path->count == 0 || !path->steps->location.image ||
        naming->ip_skids || line->old->evidence == EVIDENCE_INFERRED) {
        return true;
    }
    if (!types_operand_at(naming->types, path->steps->location.image, path->steps->location.address,
                          &operand, error)) {
        return false;
    }
    access->width_bytes = operand.width_bytes;
    access->writes = operand.reads && operand.writes ? line->rows[index].samples : access->writes;
    return true;
}

static bool add_accesses(const struct stored_line *line, struct error *error)
{
    for (size_t i = 0; i < line->count; i++) {
        const struct line_site_row *row = &line->rows[i];

        line->accesses[i] = (struct access_row){
            .width_bytes = row->width_bytes,
            .site = row->site,
            .callers = row->callers,
            .most_threads = row->most_threads,
            .most_cpus = row->most_cpus,
            .reads = row->reads,
            .writes = row->writes,
            .stalls = row->stalls,
            .counts = row->counts,
        };
        if (!complete_operand(line, i, error) ||
            !line_naming_add_access(&line->naming, &line->naming.sites[i], &line->accesses[i],
                                    error)) {
            return false;
        }
    }
    return true;
}

/* What became of the busiest access to the place that threads were counted at; or NULL. */
static const struct access_row *access_of(const struct stored_line *line,
                                          const struct field_thread_row *threads)
{
    size_t count;
    const struct access_row *old = rows_of(line, TABLE_ACCESSES, &count);
    size_t at = 0;

    while (at < count && (old[at].holder != threads->holder || old[at].offset != threads->offset)) {
        at++;
    }
    for (size_t rank = 0; at < count && rank < line->count; rank++) {
        const struct access_row *access = &line->accesses[line->naming.ranked[rank].index];

        if (access->line_offset == old[at].line_offset) {
            return access;
        }
    }
    return NULL;
}

static bool add_threads(const struct stored_line *line, struct error *error)
{
    size_t count;
    const struct field_thread_row *rows = rows_of(line, TABLE_FIELD_THREADS, &count);

    for (size_t i = 0; i < count; i++) {
        const struct access_row *access = access_of(line, &rows[i]);
        struct field_thread_row row = rows[i];

        if (!access) {
            continue;
        }
        row.holder = access->holder;
        row.offset = access->offset;
        if (!line_naming_add_row(&line->naming, TABLE_FIELD_THREADS, &row, error)) {
            return false;
        }
    }
    return true;
}

/* Those that have types stay, so that the use of their fields does not count twice. */
static bool add_conflicts(const struct stored_line *line, struct error *error)
{
    size_t count;
    const struct conflict_row *rows = rows_of(line, TABLE_CONFLICTS, &count);
    bool had_types = false;

    for (size_t i = 0; i < count; i++) {
        had_types |= rows[i].first_type || rows[i].second_type;
    }
    for (size_t i = 0; i < count; i++) {
        if ((had_types || rows[i].kind == CONFLICT_PAIRED_LINE) &&
            !line_naming_add_row(&line->naming, TABLE_CONFLICTS, &rows[i], error)) {
            return false;
        }
    }
    const struct line_actor_row *actors = rows_of(line, TABLE_LINE_ACTORS, &count);
    struct type_setting setting = {profile_text(line->naming.profile, line->old->service),
                                   line->old->kernel != 0};
    return had_types || count == 0 || !line_naming_wants(&line->naming, TABLE_CONFLICTS) ||
           line_actors_add_conflicts(&line->renaming->conflicts, &line->naming, setting, actors,
                                     count, error);
}

/* More files may turn up. */
static bool keep_for_later(const struct stored_line *line, struct error *error)
{
    size_t actor_count;
    const struct line_actor_row *actors = rows_of(line, TABLE_LINE_ACTORS, &actor_count);

    for (size_t i = 0; i < line->count; i++) {
        if (!line_naming_add_row(&line->naming, TABLE_LINE_SITES, &line->rows[i], error)) {
            return false;
        }
    }
    for (size_t i = 0; i < actor_count; i++) {
        if (!line_naming_add_row(&line->naming, TABLE_LINE_ACTORS, &actors[i], error)) {
            return false;
        }
    }
    return true;
}

/* Its name may have come from what cannot be looked up again, such as a module's BTF. */
static bool is_step_back(const struct line_row *old, const struct line_row *named)
{
    bool was_named = old->kind == LINE_SYMBOLS || old->kind == LINE_TYPE;

    return was_named && named->kind != LINE_SYMBOLS && named->kind != old->kind;
}

static bool name_anew(struct stored_line *line, struct error *error)
{
    struct line_naming *naming = &line->naming;
    struct line_row named = *line->old;

    named.index = 0;
    named.crowded_instances = 0;
    if (!has_all_sites(line)) {
        return true;
    }
    if (!describe(line, error)) {
        return false;
    }
    if (!stored_places_are_better(&line->places)) {
        return true;
    }
    if (!line_naming_identify(naming, &named, error)) {
        return false;
    }
    if (is_step_back(line->old, &named)) {
        return true;
    }
    named.crowded_instances *= named.instances;
    named.variant = line->places.own.lacks ? named.variant : 0;
    *row_of(line) = named;
    line->renaming->is_rewritten[naming->span][naming->line] = true;
    line->renaming->has_changes = true;
    return (!line_naming_wants(naming, TABLE_ACCESSES) ||
            (add_accesses(line, error) && add_threads(line, error) &&
             line_naming_add_history(naming, &named.judged, error))) &&
           (!line_naming_wants(naming, TABLE_MEMBERS) || line_naming_add_members(naming, error)) &&
           add_conflicts(line, error) && (!named.variant || keep_for_later(line, error));
}

/* Before format 4, static data has its address, and its accesses their offsets, but no paths. */
static bool name_old_static(struct stored_line *line, struct error *error)
{
    struct profile *profile = line->renaming->profile;
    const struct access_row *accesses = rows_of(line, TABLE_ACCESSES, &line->count);
    struct line_site_row *rows = arena_alloc(line->naming.arena, line->count, sizeof(*rows));
    enum address_base base;
    const char *path;

    if (!rows) {
        return failure_memory(error);
    }
    if (!renaming_old_build(line->renaming, profile_text(profile, line->old->name), &path, &base) ||
        *path != '/' || line->old->kernel) {
        return true;
    }
    for (size_t i = 0; i < line->count; i++) {
        rows[i] = (struct line_site_row){
            .offset = accesses[i].line_offset,
            .site = accesses[i].site,
            .callers = accesses[i].callers,
            .width_bytes = accesses[i].width_bytes,
            .most_threads = accesses[i].most_threads,
            .most_cpus = accesses[i].most_cpus,
            .reads = accesses[i].reads,
            .writes = accesses[i].writes,
            .stalls = accesses[i].stalls,
            .counts = accesses[i].counts,
        };
    }
    line->rows = rows;
    line->data = (struct place_row){
        .kind = PLACE_IN_FILE,
        .object = line->old->object,
        .build_id = line->old->name,
        .address_base = base,
        .address = line->old->index,
        .parts = BINARY_CODE,
    };
    return profile_add_text(profile, path, &line->data.path, error) && name_anew(line, error);
}

/* Instances of any type and alignment are in it, so it can get no more than its code's name. */
static bool name_old_code(const struct stored_line *line, struct error *error)
{
    struct profile *profile = line->renaming->profile;
    size_t count;
    const struct access_row *accesses = rows_of(line, TABLE_ACCESSES, &count);
    struct location code = {0};

    for (size_t i = 0; i < count && !code.symbol; i++) {
        const struct site_row *site = profile_row(profile, TABLE_SITES, accesses[i].site);

        if (site->build_id == line->old->name && site->address == line->old->index &&
            !renaming_locate_site(line->renaming, accesses[i].site, &code, error)) {
            return false;
        }
    }
    if (!code.symbol) {
        return true;
    }
    struct line_row *row = row_of(line);
    row->kind = LINE_FUNCTION;
    row->index = 0;
    line->renaming->has_changes = true;
    return profile_add_text(profile, code_symbol_name(&code), &row->name, error);
}

bool renaming_name_line(struct renaming *renaming, enum line_span span, row_id id,
                        struct error *error)
{
    const struct line_row *old = &renaming->old_lines[span][id - 1];
    struct stored_line line = {
        .renaming = renaming,
        .places.renaming = renaming,
        .old = old,
        .naming = {.profile = renaming->profile,
                   .types = open_files_types(renaming->files),
                   .arena = &renaming->scratch,
                   .span = span,
                   .bytes = old->line_bytes,
                   .line = id},
    };

    arena_release(&renaming->scratch);
    if (!old->variant) {
        return old->kind == LINE_STATIC ? name_old_static(&line, error)
                                        : name_old_code(&line, error);
    }
    line.rows = rows_of(&line, TABLE_LINE_SITES, &line.count);
    line.data =
        *(const struct place_row *)profile_row(renaming->profile, TABLE_PLACES, line.rows->data);
    return name_anew(&line, error);
}
