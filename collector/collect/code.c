#include "collector/collect/code.h"

#include <limits.h>
#include <stdio.h>

#include "collector/jvm/image.h"
#include "collector/symbols/build_place.h"
#include "common/util/text.h"

struct code_query {
    uint64_t key[2];
    const struct mapping *mapping;
    uint64_t address; /* for the resolver */
};

static inline struct code_query query_for(struct worker *worker, uint8_t mode, space_id space,
                                          uint64_t address, uint64_t time_ns)
{
    const struct cached_mapping *cached =
        worker_mapping_in_mode(worker, mode, space, address, time_ns);
    uint64_t object = cached->mapping ? cached->mapping->object->index + UINT64_C(1) : 0;

    if (cached->mapping && cached->mapping->object->kind == OBJECT_JIT) {
        address =
            resolver_jit_address(worker->collection->resolver, cached->mapping, address, time_ns);
    }
    return (struct code_query){
        {object << 8 | mode, address + cached->to_relative}, cached->mapping, address};
}

static bool locate(const struct worker *worker, const struct code_query *query, struct code *code,
                   struct error *error)
{
    struct resolution found;
    bool is_resolved = resolver_find_code(worker->collection->resolver, query->mapping,
                                          query->address, &found, error);

    code->location = found.at;
    prefetch(found.at.symbol ? found.at.symbol->raw_name : NULL); /* for its function */
    return is_resolved;
}

struct code *code_at(struct worker *worker, uint8_t mode, space_id space, uint64_t address,
                     uint64_t time_ns, struct error *error)
{
    struct code_query query = query_for(worker, mode, space, address, time_ns);
    size_t known = worker->codes.count;
    struct code *code = row_set_upsert(&worker->codes, query.key);

    if (!code) {
        (void)failure_memory(error);
        return NULL;
    }
    return worker->codes.count == known || locate(worker, &query, code, error) ? code : NULL;
}

bool code_find_batch(struct worker *worker, const struct sample_batch *batch, space_id *spaces,
                     uint32_t *indexes, struct error *error)
{
    struct code_query queries[ROW_SET_BATCH];
    size_t next_new = worker->codes.count;

    worker_prefetch(worker, batch);
    for (size_t i = 0; i < batch->count; i++) {
        const struct sample *sample = batch->samples[i];

        spaces[i] = worker_thread(worker, sample)->state.space;
        queries[i] = query_for(worker, sample->mode, spaces[i], sample->ip, sample->time_ns);
    }
    if (!row_set_upsert_batch(&worker->codes, queries, sizeof(queries[0]) / sizeof(uint64_t),
                              batch->count, indexes)) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < batch->count && next_new < worker->codes.count; i++) {
        if (indexes[i] == next_new &&
            !locate(worker, &queries[i], row_set_at(&worker->codes, next_new++), error)) {
            return false;
        }
    }
    return true;
}

const char *code_symbol_name(const struct location *location)
{
    if (location->symbol && !location->image) {
        return location->symbol->raw_name;
    }
    return location->symbol ? image_symbol_name(location->image, location->symbol) : NULL;
}

/* perf has no names for such code, so ours need not hold a pid as its names do. */
static bool is_captured(const struct location *location)
{
    return location->image && image_has_jvm_code(location->image);
}

uint64_t code_stable_address(const struct machine *machine, const struct location *location)
{
    const struct mapping *kernel = machine ? machine_kernel_mapping(machine) : NULL;

    if (!location->image && kernel && location->object == kernel->object) {
        return location->address - kernel->file_offset;
    }
    return location->address -
           (is_captured(location) && location->symbol ? location->symbol->start : 0);
}

static bool describe_object(struct worker *worker, const struct code *code,
                            struct function_row *function, struct error *error)
{
    const struct mapped_object *object = code->location.object;

    *function = (struct function_row){.mode = code->object_and_mode & UINT8_MAX};
    if (!object) {
        return true;
    }
    struct object_texts *texts = &worker->object_texts[object->index];
    if (!texts->name && !(profile_add_text(worker->profile, object->name, &texts->name, error) &&
                          profile_add_text(worker->profile, object->path, &texts->path, error))) {
        return false;
    }
    function->object = texts->name;
    function->path = texts->path;
    return !is_captured(&code->location) ||
           profile_add_text(worker->profile,
                            resolver_fleet_name(worker->collection->resolver, object),
                            &function->object, error);
}

bool code_name_function(struct profile *profile, const struct location *location,
                        struct function_row *function, struct error *error)
{
    function->ordinal = location->symbol->ordinal;
    function->address = 0;
    function->build_id = 0;
    function->kernel_offset = 0;
    function->start = location->symbol->start;
    return profile_add_text(profile, code_symbol_name(location), &function->name, error);
}

/* What it takes to name the function later. */
static bool note_build(struct worker *worker, const struct location *location,
                       struct function_row *function, struct error *error)
{
    const struct collection *collection = worker->collection;
    struct build_place place = build_place_of(collection->machine, location);

    if (!profile_has(worker->profile, TABLE_PLACES) || place.base == ADDRESS_UNKNOWN ||
        place.base == ADDRESS_FROM_STEXT || build_place_parts_of(location->image) & BINARY_DWARF) {
        return true;
    }
    struct build_id_text build_id =
        build_id_format(resolver_build_id(collection->resolver, location->object));
    function->kernel_offset = place.base == ADDRESS_FROM_TEXT ? place.address + 1 : 0;
    return profile_add_text(worker->profile, build_id.text, &function->build_id, error);
}

static bool add_function(struct worker *worker, const struct code *code, row_id *id,
                         struct error *error)
{
    const struct location *location = &code->location;
    struct function_row function;

    if (!describe_object(worker, code, &function, error)) {
        return false;
    }
    function.address = code->relative_address;
    return (location->symbol ? code_name_function(worker->profile, location, &function, error)
                             : note_build(worker, location, &function, error)) &&
           profile_add_row(worker->profile, TABLE_FUNCTIONS, &function, id, error);
}

bool code_need_function(struct worker *worker, struct code *code, struct error *error)
{
    struct cached_function wanted = {code->location.symbol, code->object_and_mode, 0};
    uint64_t key = (uintptr_t)wanted.symbol;

    if (code->function) {
        return true;
    }
    struct cached_function *cached = cache_slot(&worker->functions, key, sizeof(*cached));
    if (wanted.symbol && cached->symbol == wanted.symbol &&
        cached->object_and_mode == wanted.object_and_mode) {
        code->function = (uint32_t)cached->function;
        return true;
    }
    if (!add_function(worker, code, &wanted.function, error)) {
        return false;
    }
    if (wanted.symbol) {
        *(struct cached_function *)cache_miss(&worker->functions, key, sizeof(wanted)) = wanted;
    }
    code->function = (uint32_t)wanted.function;
    return true;
}

bool code_add_caller(struct worker *worker, struct code *code, row_id *function,
                     struct error *error)
{
    const struct mapping *kernel = machine_kernel_mapping(worker->collection->machine);
    struct function_row row;

    if (code->location.symbol || !kernel || code->location.object != kernel->object) {
        bool added = code_need_function(worker, code, error);

        *function = code->function;
        return added;
    }
    if (!describe_object(worker, code, &row, error)) {
        return false;
    }
    row.address = code->relative_address - kernel->file_offset;
    return note_build(worker, &code->location, &row, error) &&
           profile_add_row(worker->profile, TABLE_FUNCTIONS, &row, function, error);
}

bool code_add_source(struct profile *profile, const struct location *location, string_id *source,
                     struct error *error)
{
    const char *file;
    uint32_t line;
    char text[NAME_MAX + 16];

    if (!location->image || !image_source_line(location->image, location->address, &file, &line)) {
        return true;
    }
    (void)snprintf(text, sizeof(text), "%.*s:%u", NAME_MAX, text_base_name(file), line);
    return profile_add_text(profile, text, source, error);
}

static bool need_details(struct worker *worker, struct code *code, struct error *error)
{
    if (!code->details) {
        code->details = arena_alloc(&worker->code_details, 1, sizeof(*code->details));
    }
    return code->details || failure_memory(error);
}

bool code_need_rule(struct worker *worker, struct code *code, struct error *error)
{
    if (!need_details(worker, code, error)) {
        return false;
    }
    if (code->details->rule.base == UNWIND_NOT_READ) {
        code->details->rule = unwind_rule_at(code->location.image, code->location.address);
    }
    return true;
}

bool code_need_source(struct worker *worker, struct code *code, struct error *error)
{
    if (!need_details(worker, code, error)) {
        return false;
    }
    if (code->details->has_source) {
        return true;
    }
    code->details->has_source = true;
    return code_add_source(worker->profile, &code->location, &code->details->source, error);
}

enum library_role code_role_at(const struct location *location)
{
    const char *symbol = location->symbol ? location->symbol->raw_name : NULL;

    if (location->object && location->object->kind == OBJECT_FILE) {
        enum library_role role = library_role_of(LIBRARY_FUNCTION, symbol);

        return role ? role : library_role_of(LIBRARY_BINARY, location->object->name);
    }
    if (symbol && location->image && image_is_kernel(location->image)) {
        return library_role_in(LANGUAGE_KERNEL, LIBRARY_FUNCTION, symbol);
    }
    return is_captured(location) && !jvm_image_is_own_code(location->image, location->address)
               ? LIBRARY_OTHER
               : LIBRARY_NONE;
}

enum library_role code_role(struct code *code)
{
    if (!code->has_role) {
        code->role = (uint8_t)code_role_at(&code->location);
        code->has_role = true;
    }
    return code->role;
}

bool code_chain_at(struct type_cache *types, const struct location *location,
                   const struct inline_chain **chain, struct error *error)
{
    static const struct inline_chain unknown = {0};

    if (!location->image || location->object->kind != OBJECT_FILE) {
        *chain = &unknown;
        return true;
    }
    return types_inline_chain(types, location->image, location->address, chain, error);
}

bool code_need_chain(struct worker *worker, struct code *code, struct error *error)
{
    return need_details(worker, code, error) &&
           (code->details->chain || code_chain_at(worker->collection->types, &code->location,
                                                  &code->details->chain, error));
}

static bool add_inlined_function(struct worker *worker, const struct code *code, const char *name,
                                 row_id *id, struct error *error)
{
    CLEANUP(buffer_release) struct buffer shown = {0};
    struct function_row function;

    buffer_printf(&shown, "%s (inlined)", name);
    if (!buffer_check(&shown, error) || !describe_object(worker, code, &function, error)) {
        return false;
    }
    function.ordinal = FUNCTION_INLINED;
    return profile_add_text(worker->profile, buffer_text(&shown), &function.name, error) &&
           profile_add_row(worker->profile, TABLE_FUNCTIONS, &function, id, error);
}

bool code_need_inlined(struct worker *worker, struct code *code, struct error *error)
{
    size_t count = 0;

    if (!code_need_chain(worker, code, error)) {
        return false;
    }
    if (code->details->inlined) {
        return true;
    }
    const struct inline_chain *chain = code->details->chain;
    row_id *ids = arena_alloc(&worker->code_details, chain->count + 1, sizeof(*ids));
    if (!ids) {
        return failure_memory(error);
    }
    for (size_t i = 0; code->location.symbol && i < chain->count; i++) {
        const char *name = chain->frames[i].function;

        if (name && !add_inlined_function(worker, code, name, &ids[count++], error)) {
            return false;
        }
    }
    code->details->inlined = ids;
    return true;
}

static bool describe_site(struct worker *worker, struct code *code, struct site_row *site,
                          struct error *error)
{
    const struct location *location = &code->location;
    bool with_source = !worker->collection->options->skip_source_lines;

    if (!code_need_function(worker, code, error) ||
        (with_source && !code_need_source(worker, code, error))) {
        return false;
    }
    *site = (struct site_row){
        .function = code->function,
        .address = code_stable_address(worker->collection->machine, location),
        .symbol_offset = location->symbol ? location->address - location->symbol->start : 0,
        .source = with_source ? code->details->source : 0,
    };
    if (!location->object) {
        return true;
    }
    struct build_id_text build_id =
        build_id_format(resolver_build_id(worker->collection->resolver, location->object));
    return profile_add_text(worker->profile, build_id.text, &site->build_id, error);
}

bool code_need_site(struct worker *worker, struct code *code, struct error *error)
{
    struct site_row site;

    if (!need_details(worker, code, error)) {
        return false;
    }
    return code->details->site ||
           (describe_site(worker, code, &site, error) &&
            profile_add_row(worker->profile, TABLE_SITES, &site, &code->details->site, error));
}

bool code_need_runtime_site(struct worker *worker, struct code *code, uint64_t address,
                            struct error *error)
{
    struct site_row site;

    if (!need_details(worker, code, error)) {
        return false;
    }
    struct code_details *details = code->details;
    if (details->runtime_site && details->runtime_address == address) {
        return true;
    }
    if (!describe_site(worker, code, &site, error)) {
        return false;
    }
    site.runtime_address = address;
    details->runtime_address = address;
    return profile_add_row(worker->profile, TABLE_SITES, &site, &details->runtime_site, error);
}

bool code_add_object_site(struct worker *worker, const struct code *code, row_id *site,
                          struct error *error)
{
    struct function_row function;
    struct site_row row = {0};

    return describe_object(worker, code, &function, error) &&
           profile_add_row(worker->profile, TABLE_FUNCTIONS, &function, &row.function, error) &&
           profile_add_row(worker->profile, TABLE_SITES, &row, site, error);
}

bool code_add_other_functions(struct worker *worker, row_id *function, struct error *error)
{
    struct function_row row = {0};

    return profile_add_text(worker->profile, OTHER_FUNCTIONS, &row.name, error) &&
           profile_add_row(worker->profile, TABLE_FUNCTIONS, &row, function, error);
}

static bool add_binary(struct worker *worker, const struct mapped_object *object,
                       struct binary_row *row, row_id *id, struct error *error)
{
    struct profile *profile = worker->profile;
    struct build_id_text build_id =
        build_id_format(resolver_build_id(worker->collection->resolver, object));
    const char *problem = resolver_problem(worker->collection->resolver, object);
    const char *name = resolver_fleet_name(worker->collection->resolver, object);

    row->recording = THIS_RECORDING;
    return profile_add_text(profile, name, &row->name, error) &&
           profile_add_text(profile, object->path, &row->path, error) &&
           profile_add_text(profile, build_id.text, &row->build_id, error) &&
           profile_add_text(profile, problem, &row->problem, error) &&
           profile_add_row(profile, TABLE_BINARIES, row, id, error);
}

bool code_add_binaries(struct worker *worker, row_id *ids, struct error *error)
{
    const struct machine *machine = worker->collection->machine;
    size_t object_count = machine_object_count(machine);
    struct binary_row *rows = array_new(object_count, sizeof(*rows));
    bool added = rows || failure_memory(error);

    for (size_t i = 0; added && i < worker->codes.count; i++) {
        const struct code *code = row_set_at(&worker->codes, i);
        const struct location *location = &code->location;

        if (location->object) {
            struct binary_row *row = &rows[location->object->index];

            row->samples += code->samples;
            row->unsymbolized += location->symbol ? 0 : code->samples;
            row->has_dwarf |= location->image && (image_has_dwarf(location->image) ||
                                                  image_has_jvm_code(location->image));
        }
    }
    for (size_t i = 0; added && i < object_count; i++) {
        added = !rows[i].samples ||
                add_binary(worker, machine_object(machine, i), &rows[i], &ids[i], error);
    }
    free(rows);
    return added;
}
