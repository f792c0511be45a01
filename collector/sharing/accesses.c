/* An instance's accesses, named after the variable or type and the field that they touch. */
#include "collector/sharing/origins.h"

static bool name_field(const struct instance *instance, const struct typed_place *place,
                       struct access_row *row, struct error *error)
{
    const char *field;

    row->naming = place->naming;
    return types_name_access(place, (uint32_t)row->width_bytes, instance->names, &field, error) &&
           profile_add_text(instance->worker->profile, field, &row->field, error);
}

static bool name_static(const struct instance *instance, struct access_row *row,
                        struct error *error)
{
    struct image *image = instance->data.image;
    uint64_t address = instance_image_address(instance) + row->line_offset;
    const struct symbol *symbol = image ? image_symbol_at(image, address) : NULL;
    struct typed_place place;

    if (!symbol) {
        return true;
    }
    row->naming = NAMING_SYMBOL;
    row->offset = address - symbol->start;
    return profile_add_text(instance->worker->profile, image_symbol_name(image, symbol),
                            &row->holder, error) &&
           types_place_of_data(instance->worker->collection->types, image, address, &place,
                               error) &&
           (!place.type || name_field(instance, &place, row, error));
}

static bool name_access(const struct instance *instance, const struct site_sum *site,
                        struct access_row *row, struct error *error)
{
    row->line = instance->line;
    row->line_offset = instance_offset_of(instance, site);
    row->offset = row->line_offset;
    if (instance->is_static) {
        return name_static(instance, row, error);
    }
    const struct typed_object *object = instance_object_of(instance, site);
    if (!object) {
        bool in_file = instance->mapping && instance->mapping->object->kind == OBJECT_FILE;

        row->naming = in_file ? NAMING_FILE : NAMING_NONE;
        return true;
    }
    struct typed_place place = {
        .type = object->type,
        .offset = (uint64_t)((int64_t)row->line_offset - object->start),
        .unknown_element = object->unknown_element,
        .naming = object->site == site ? object->naming : NAMING_NEIGHBOUR,
    };
    row->offset = place.offset;
    return profile_add_text(instance->worker->profile, data_type_name(object->type), &row->holder,
                            error) &&
           name_field(instance, &place, row, error);
}

static void count_site(const struct instance *instance, const struct site_sum *site,
                       const struct memory_operand *operand, struct access_row *row)
{
    row->most_threads = max_u64(row->most_threads, block_sums_thread_count(instance->sums, site));
    row->most_cpus = max_u64(row->most_cpus, site_sum_cpu_count(site));
    for (size_t i = 0; i < site->by_thread_count; i++) {
        const struct site_thread_sum *sum = &site->by_thread[i];

        row->reads += sum->reads;
        row->writes += site_thread_sum_writes(sum, operand);
        row->stalls += sum->stalls;
        access_counts_add(&row->counts, &sum->counts);
    }
}

static bool add_row(const struct instance *instance, const struct site_sum *site,
                    struct access_row *row, struct error *error)
{
    return name_access(instance, site, row, error) &&
           profile_add_row(instance->worker->profile, instance_table(instance, TABLE_ACCESSES), row,
                           NULL, error);
}

static bool add_named(const struct instance *instance, size_t rank, struct error *error)
{
    const struct site_sum *site = instance_ranked_site(instance, rank);
    const struct site_thread_sum *sum = site->earliest;
    const struct actor *actor = block_sums_actor(instance->sums, sum);
    struct memory_operand operand;
    struct access_row row = {0};

    if (!block_sums_operand(instance->sums, sum, &operand, error)) {
        return false;
    }
    struct code *code = block_sums_code(instance->sums, sum, error);
    if (!code || !code_need_site(instance->worker, code, error)) {
        return false;
    }
    row.site = code->site;
    row.width_bytes = operand.width_bytes;
    count_site(instance, site, &operand, &row);
    return stacks_add_callers(instance->worker, &actor->callers, actor->space, sum->first_ns,
                              &row.callers, error) &&
           add_row(instance, site, &row, error) &&
           origins_add_code(instance, &instance->naming->paths[rank], &row, error) &&
           origins_add_threads(instance, site, &operand, &row, error);
}

/* Sites are in order of offset, so each offset's lesser ones make one row. */
static bool add_lesser(const struct instance *instance, const bool *named, struct error *error)
{
    const struct memory_operand unknown = {0};
    const struct site_sum *sites = instance->sites;

    for (size_t start = 0, end = 0; start < instance->site_count; start = end) {
        const struct site_sum *example = NULL;
        struct access_row row = {0};

        for (; end < instance->site_count && sites[end].offset == sites[start].offset; end++) {
            if (!named[end]) {
                example = &sites[end];
                count_site(instance, example, &unknown, &row);
            }
        }
        if (example && !add_row(instance, example, &row, error)) {
            return false;
        }
    }
    return true;
}

static bool add_former(const struct instance *instance, struct error *error)
{
    struct former_line_row row = instance->naming->former;

    row.line = instance->line;
    row.contended = instance->extent->counts.contended + instance->extent->stalls;
    return !instance->naming->was_renamed ||
           profile_add_row(instance->worker->profile, instance_table(instance, TABLE_FORMER_LINES),
                           &row, NULL, error);
}

static bool add_build(const struct instance *instance, struct error *error)
{
    struct profile *profile = instance->worker->profile;
    const struct mapped_object *program = instance->naming->program;
    struct line_build_row row = {
        .line = instance->line,
        .judgement = instance->judgement,
        .instances = 1,
        .contended = instance->extent->counts.contended + instance->extent->stalls,
    };

    if (!program || !instance_is_shared(instance) || !instance_wants(instance, TABLE_LINE_BUILDS)) {
        return true;
    }
    struct build_id_text build_id =
        build_id_format(resolver_build_id(instance->worker->collection->resolver, program));
    return profile_add_text(profile, build_id.text, &row.build_id, error) &&
           profile_add_row(profile, instance_table(instance, TABLE_LINE_BUILDS), &row, NULL, error);
}

bool instance_add_accesses(struct instance *instance, struct error *error)
{
    bool *named = arena_alloc(instance->names, instance->site_count, sizeof(*named));

    if (!named) {
        return failure_memory(error);
    }
    for (size_t rank = 0; rank < instance->named_count; rank++) {
        named[instance->ranked[rank].index] = true;
        if (!add_named(instance, rank, error)) {
            return false;
        }
    }
    return add_lesser(instance, named, error) && add_former(instance, error) &&
           add_build(instance, error);
}
