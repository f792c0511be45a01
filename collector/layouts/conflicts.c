#include "collector/layouts/conflicts.h"

#include "collector/layouts/line_actors.h"
#include "collector/types/collision.h"

enum {
    /* The work is quadratic in places, so only the busiest of a line take part. */
    PLACE_LIMIT = 32,
    /* A line that is not shared says something about its partner from this many contended loads. */
    PAIRED_LINE_LOADS = 16,
};

struct line_place {
    uint64_t offset; /* in the block */
    struct collision_place where;
    const struct symbol *symbol;
    bool may_be_pointer_check;
};

struct line_conflicts {
    struct conflict_writer *writer;
    const struct conflict_source *source;
    const struct line_naming *naming;
    struct line_place places[PLACE_LIMIT];
    size_t place_count;
    /* Of a pair of places, the earlier one first; `kinds` has each pair both ways. */
    uint64_t costs[PLACE_LIMIT][PLACE_LIMIT];
    enum conflict_kind kinds[PLACE_LIMIT][PLACE_LIMIT];
    uint64_t pointer_check_costs[PLACE_LIMIT]; /* by the place that is written */
    uint64_t true_cost;
    enum language_id language;
};

void conflict_writer_init(struct conflict_writer *writer, struct profile *profile)
{
    type_rows_init(&writer->types, profile);
    writer->objects = ROW_SET_OF(struct contended_object, record);
}

void conflict_writer_release(struct conflict_writer *writer)
{
    type_rows_release(&writer->types);
    row_set_release(&writer->objects);
}

static size_t find_place(const struct line_conflicts *line, uint64_t offset)
{
    size_t index = 0;

    while (index < line->place_count && line->places[index].offset != offset) {
        index++;
    }
    return index;
}

static bool locate(const struct line_conflicts *line, const struct naming_site *site,
                   struct line_place *place, struct error *error)
{
    const struct line_naming *naming = line->naming;
    uint64_t line_offset = site->offset;
    struct image *image = naming->data.image;
    const struct typed_object *object = typed_objects_at(naming, site);

    *place = (struct line_place){.offset = line->source->start + line_offset,
                                 .where.line_offset = line_offset};
    if (image) {
        uint64_t address = naming->data.address + line_offset;

        if (!types_place_of_data(naming->types, image, address, &place->where.place, error)) {
            return false;
        }
        place->symbol = place->where.place.type ? image_symbol_at(image, address) : NULL;
        place->where.is_variable = place->symbol != NULL;
    }
    if (object && !place->symbol) {
        place->where.place = (struct typed_place){
            .type = object->type,
            .offset = (uint64_t)((int64_t)line_offset - object->start),
            .unknown_element = object->unknown_element,
        };
    }
    place->may_be_pointer_check = collision_is_pointer_check(place->where);
    return true;
}

static int compare_places(const void *left, const void *right)
{
    return compare_u64(((const struct line_place *)left)->offset,
                       ((const struct line_place *)right)->offset);
}

static bool find_places(struct line_conflicts *line, struct error *error)
{
    for (size_t rank = 0; rank < line->naming->site_count && line->place_count < PLACE_LIMIT;
         rank++) {
        const struct naming_site *site = line_naming_site(line->naming, rank);

        if (find_place(line, line->source->start + site->offset) == line->place_count &&
            !locate(line, site, &line->places[line->place_count++], error)) {
            return false;
        }
    }
    for (size_t i = 0; i < line->place_count && !line->language; i++) {
        line->language = collision_language(line->places[i].where);
    }
    array_sort(line->places, line->place_count, sizeof(*line->places), compare_places);
    for (size_t i = 0; i < line->place_count; i++) {
        for (size_t j = i + 1; j < line->place_count; j++) {
            line->kinds[i][j] =
                collision_between(line->places[i].where, line->places[j].where).kind;
            line->kinds[j][i] = line->kinds[i][j];
        }
    }
    return true;
}

static void deal_out(struct line_conflicts *line, const struct thread_offset_sum *loader,
                     const struct thread_offset_sum *sums, const size_t *places, size_t count)
{
    size_t loaded = places[loader - sums];
    bool checks_pointer =
        line->places[loaded].may_be_pointer_check && loader->width_bytes == 1 && !loader->writes;
    uint64_t writes[PLACE_LIMIT] = {0};
    uint64_t avoidable = loader->contended - loader->needed;
    uint64_t total = 0;
    uint64_t needed = 0; /* the writes to what the load is after */

    for (size_t i = 0; i < count; i++) {
        if (places[i] < line->place_count && judge_may_compete(loader, &sums[i])) {
            bool overlaps = !checks_pointer && judge_bytes_overlap(loader, &sums[i]);

            writes[overlaps ? loaded : places[i]] += sums[i].writes;
            total += sums[i].writes;
        }
    }
    for (size_t i = 0; i < line->place_count; i++) {
        enum conflict_kind kind = line->kinds[loaded][i];

        needed += kind == CONFLICT_TRUE || kind == CONFLICT_IN_LIBRARY ? writes[i] : 0;
    }
    line->true_cost += loader->needed * CONFLICT_COST_UNIT;
    for (size_t i = 0; total && i < line->place_count; i++) {
        uint64_t cost = (uint64_t)((uint128)avoidable * CONFLICT_COST_UNIT * writes[i] / total);
        bool is_false = line->kinds[loaded][i] == CONFLICT_IN_LIBRARY
                            ? field_use_writes_dominate(writes[i], writes[loaded])
                            : field_use_writes_dominate(writes[i], needed);

        if (checks_pointer) {
            line->pointer_check_costs[i] += cost;
        } else if (is_false) {
            line->costs[min_u64(loaded, i)][max_u64(loaded, i)] += cost;
        } else {
            line->true_cost += cost;
        }
    }
}

static const struct written_type *add_variable(const struct line_conflicts *line,
                                               const struct line_place *place, struct error *error)
{
    return type_rows_add_variable(
        &line->writer->types, place->where.place.type, place->symbol->start,
        image_symbol_name(line->naming->data.image, place->symbol), line->source->setting, error);
}

/* What its declaration promises of a variable that is the record itself; else 0. */
static bool find_declared_alignment(const struct line_conflicts *line,
                                    const struct line_place *place, const struct data_type *record,
                                    uint64_t *alignment, struct error *error)
{
    struct arena *scratch = line->naming->arena;
    struct type_description variable = {0};

    if (place->symbol && place->where.place.type == record &&
        !description_of_variable(record, place->symbol->start, "", scratch, &variable)) {
        return failure_memory(error);
    }
    *alignment = variable.alignment;
    return true;
}

static bool note_object(const struct line_conflicts *line, const struct line_place *place,
                        const struct collision_side *side, uint64_t hash, uint64_t cost)
{
    const struct block_key *block = &line->source->block;
    const struct contended_object object = {
        .owner = block->owner,
        .block_flags = block->address & BLOCK_FLAG_MASK,
        .hash = hash,
        .start = (block->address & ~(uint64_t)BLOCK_FLAG_MASK) + place->offset - side->offset,
        .record = side->record,
        .service = line->source->setting.service,
        .cost = cost,
    };

    return field_use_note(&line->writer->objects, &object);
}

static bool may_change_layout(enum conflict_kind kind)
{
    return kind == CONFLICT_FIELDS || kind == CONFLICT_OBJECTS;
}

static bool add_side(const struct line_conflicts *line, const struct line_place *place,
                     const struct collision_side *side, const struct conflict_row *conflict,
                     row_id *type_id, struct error *error)
{
    uint64_t alignment = 0;

    if (!side->record && !side->is_variable) {
        return true;
    }
    if (side->record && !find_declared_alignment(line, place, side->record, &alignment, error)) {
        return false;
    }
    const struct written_type *type =
        side->record
            ? type_rows_add_record(&line->writer->types, side->record, line->source->setting, error)
            : add_variable(line, place, error);
    if (!type) {
        return false;
    }
    struct type_row row = type->row;
    bool may_change = may_change_layout((enum conflict_kind)conflict->kind);

    row.placed_alignment = max_u64(alignment, row.alignment);
    row.side_by_side = side->is_element;
    if (may_change && side->record && !side->is_unplaced &&
        !note_object(line, place, side, type->key_hash, conflict->cost)) {
        return failure_memory(error);
    }
    return profile_add_row(line->writer->types.profile, TABLE_TYPES, &row, type_id, error);
}

static bool add_row(const struct line_naming *naming, struct conflict_row *row, struct error *error)
{
    row->line = naming->line;
    return !row->cost || line_naming_add_row(naming, TABLE_CONFLICTS, row, error);
}

static bool is_too_large(const struct line_conflicts *line, const struct collision_side *side)
{
    return side->record && data_type_bytes(side->record) > line->source->largest_record_bytes;
}

static bool add_collision(const struct line_conflicts *line, const struct line_place *first,
                          const struct line_place *second, struct collision collision,
                          uint64_t cost, struct error *error)
{
    const struct mapped_object *binary = line->naming->data.object;
    struct conflict_row row = {.language = line->language, .kind = collision.kind, .cost = cost};

    if (binary && library_has(LIBRARY_BINARY, binary->name) && row.kind != CONFLICT_TRUE) {
        row.kind = CONFLICT_IN_LIBRARY;
        return add_row(line->naming, &row, error);
    }
    if (may_change_layout(collision.kind) &&
        (is_too_large(line, &collision.sides[0]) || is_too_large(line, &collision.sides[1]))) {
        return add_row(line->naming, &row, error);
    }
    if (!add_side(line, first, &collision.sides[0], &row, &row.first_type, error) ||
        !add_side(line, second, &collision.sides[1], &row, &row.second_type, error)) {
        return false;
    }
    row.first_field = row.first_type ? collision.sides[0].field + 1 : 0;
    row.second_field = row.second_type ? collision.sides[1].field + 1 : 0;
    return add_row(line->naming, &row, error);
}

static bool add_rows(const struct line_conflicts *line, struct error *error)
{
    for (size_t i = 0; i < line->place_count; i++) {
        const struct line_place *first = &line->places[i];

        if (line->pointer_check_costs[i] &&
            !add_collision(line, first, first, collision_with_start(first->where),
                           line->pointer_check_costs[i], error)) {
            return false;
        }
        for (size_t j = i + 1; j < line->place_count; j++) {
            const struct line_place *second = &line->places[j];

            if (line->costs[i][j] &&
                !add_collision(line, first, second, collision_between(first->where, second->where),
                               line->costs[i][j], error)) {
                return false;
            }
        }
    }
    return add_row(line->naming,
                   &(struct conflict_row){
                       .language = line->language, .kind = CONFLICT_TRUE, .cost = line->true_cost},
                   error);
}

bool conflicts_add_from(struct conflict_writer *writer, const struct conflict_source *source,
                        struct error *error)
{
    const struct thread_offset_sum *sums = source->sums;
    size_t count = min_u64(source->count, JUDGE_SUM_LIMIT);
    size_t places[JUDGE_SUM_LIMIT];
    struct line_conflicts line = {.writer = writer, .source = source, .naming = source->naming};

    if (!find_places(&line, error)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        places[i] = find_place(&line, sums[i].offset);
    }
    for (size_t i = 0; i < count; i++) {
        if (sums[i].contended && places[i] < line.place_count) {
            deal_out(&line, &sums[i], sums, places, count);
        }
    }
    return add_rows(&line, error);
}

/* Whether others than the busiest loader write the other line of the block, and never this one. */
static bool is_contended_by_partner(const struct instance *instance)
{
    const struct block_sums *sums = instance->sums;
    uint64_t loader =
        actor_identity(block_sums_actor(sums, instance_ranked_site(instance, 0)->earliest));
    uint64_t writes[2] = {0};

    for (size_t i = 0; i < sums->by_thread.count; i++) {
        const struct site_thread_sum *sum = row_set_at(&sums->by_thread, i);
        bool is_in_partner = sum->offset - instance->start >= instance->bytes;

        writes[is_in_partner] +=
            actor_identity(block_sums_actor(sums, sum)) != loader ? sum->writes : 0;
    }
    return writes[0] == 0 && writes[1] >= PAIRED_LINE_LOADS;
}

bool conflicts_add(struct conflict_writer *writer, const struct instance *instance,
                   const struct row_set *by_offset, struct error *error)
{
    uint64_t contended = instance->extent->counts.contended + instance->extent->stalls;

    if (!instance_is_shared(instance) && instance->judgement != JUDGED_HINTS_FALSE &&
        instance->judgement != JUDGED_HINTS_TRUE) {
        struct conflict_row row = {.kind = CONFLICT_PAIRED_LINE,
                                   .cost = contended * CONFLICT_COST_UNIT};

        return contended < PAIRED_LINE_LOADS || !is_contended_by_partner(instance) ||
               add_row(&instance->naming, &row, error);
    }
    const struct conflict_source source = {
        .naming = &instance->naming,
        .setting = {profile_text(instance->worker->profile, instance->sums->service),
                    block_sums_mode(instance->sums) == PERF_RECORD_MISC_KERNEL},
        .block = instance->sums->block->key,
        .start = instance->start,
        .largest_record_bytes = UINT64_MAX,
        .sums = row_set_at(by_offset, 0),
        .count = min_u64(by_offset->count, JUDGE_SUM_LIMIT),
    };
    bool keeps_actors = instance->keeps_sites && instance_wants(instance, TABLE_LINE_ACTORS);

    return conflicts_add_from(writer, &source, error) &&
           (!keeps_actors || line_actors_keep(instance, source.sums, source.count, error));
}
