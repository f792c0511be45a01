#include "collector/sharing/line_sites.h"

#include <assert.h>
#include <endian.h>
#include <string.h>
#include <xxhash.h>

#include "collector/code/instruction.h"
#include "collector/symbols/build_place.h"

static_assert(REGISTER_COUNT <= 32, "the schema limits a place's argument");

/* A place, before it has a row. */
struct found_place {
    const struct mapped_object *object; /* NULL: none */
    const struct image *image;
    struct build_place place;
};

/* What the binaries of an instance lack. */
struct shortfall {
    bool is_in_program; /* one that may have types of the program's own */
    bool is_in_library;
    bool has_own_dwarf;
    bool has_jit_code;
};

static bool is_nameable(const struct line_naming *naming, const struct mapped_object *object)
{
    return object && (object->kind == OBJECT_FILE || object->kind == OBJECT_KERNEL) &&
           resolver_build_id(naming->resolver, object)->size > 0;
}

static bool lacks_files(const struct line_naming *naming, const struct mapped_object *object,
                        const struct image *image)
{
    const uint64_t all = BINARY_CODE | BINARY_DWARF;

    return (build_place_parts_of(image) & all) != all && is_nameable(naming, object);
}

static void note_step(const struct line_naming *naming, const struct path_step *step,
                      struct shortfall *shortfall)
{
    const struct location *code = &step->location;

    if (!code->object) {
        return;
    }
    shortfall->has_jit_code |= code->object->kind == OBJECT_JIT;
    if (!lacks_files(naming, code->object, code->image)) {
        shortfall->has_own_dwarf |= !step->role && code->image && image_has_dwarf(code->image);
    } else if (code->object->kind == OBJECT_KERNEL ? code->image != NULL
                                                   : path_step_is_in_library_binary(step)) {
        /* A kernel that has symbols nearly always has BTF too. */
        shortfall->is_in_library = true;
    } else {
        shortfall->is_in_program = true;
    }
}

/* Few hosts have the DWARF of libc, and it adds nothing to a name that the program gave. */
static bool may_gain_names(const struct line_naming *naming, const struct line_row *line,
                           const struct found_place *data)
{
    struct shortfall shortfall = {0};

    for (size_t rank = 0; rank < naming->named_count; rank++) {
        const struct call_path *path = &line_naming_site(naming, rank)->path;

        for (size_t i = 0; i < path->count; i++) {
            note_step(naming, &path->steps[i], &shortfall);
        }
    }
    bool is_named =
        shortfall.has_own_dwarf || line->kind == LINE_TYPE || line->kind == LINE_SYMBOLS;
    return !shortfall.has_jit_code &&
           (shortfall.is_in_program || (shortfall.is_in_library && !is_named) ||
            lacks_files(naming, data->object, data->image));
}

static struct found_place place_of(const struct line_naming *naming,
                                   const struct location *location)
{
    return (struct found_place){location->object, location->image,
                                build_place_of(naming->machine, location)};
}

static bool find_data(const struct instance *instance, struct found_place *data,
                      struct error *error)
{
    const struct line_naming *naming = &instance->naming;
    const struct kept_sample *first = instance->extent->first;
    struct found_place guess = {0};
    bool is_found;

    *data = place_of(naming, &instance->data);
    if (data->image) {
        return true;
    }
    guess.object =
        build_place_guess_data(naming->machine, instance_data_space(instance), first->time_ns,
                               instance->mapping, instance->address, &guess.place);
    if (!guess.object) {
        return true;
    }
    if (!resolver_has_image(naming->resolver, guess.object, &is_found, error)) {
        return false;
    }
    *data = is_found ? *data : guess;
    return true;
}

static uint64_t hash_number(uint64_t hash, uint64_t number)
{
    uint64_t bytes = htole64(number);

    return XXH3_64bits_withSeed(&bytes, sizeof(bytes), hash);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return XXH3_64bits_withSeed(text, strlen(text), hash);
}

static uint64_t hash_place(const struct line_naming *naming, uint64_t hash,
                           struct found_place found)
{
    if (!found.object) {
        return hash_number(hash, 0);
    }
    const struct build_id *id = resolver_build_id(naming->resolver, found.object);
    hash = XXH3_64bits_withSeed(id->bytes, id->size, hash_text(hash, found.object->path));
    hash = hash_number(hash, found.place.base << 8 | build_place_parts_of(found.image));
    return hash_number(hash, found.place.address);
}

static uint64_t hash_site(const struct line_naming *naming, const struct naming_site *site)
{
    uint64_t hash = site->offset;

    for (size_t i = 0; i < min_u64(site->path.count, STORED_STEP_LIMIT); i++) {
        hash = hash_place(naming, hash, place_of(naming, &site->path.steps[i].location));
    }
    return hash;
}

/* The first and the last of some sites. At one offset their hashes decide, and not chance. */
struct end_sites {
    uint128 first;
    uint128 last;
};

static void widen(struct end_sites *ends, uint128 position)
{
    ends->first = position < ends->first ? position : ends->first;
    ends->last = position > ends->last ? position : ends->last;
}

static uint64_t hash_end_sites(const struct line_naming *naming, uint64_t hash)
{
    struct end_sites all = {.first = ~(uint128)0};
    struct end_sites busy = all;

    for (size_t rank = 0; rank < naming->named_count; rank++) {
        const struct naming_site *site = line_naming_site(naming, rank);
        uint128 position = (uint128)site->offset << 64 | hash_site(naming, site);

        widen(&all, position);
        if (site->may_give_name) {
            widen(&busy, position);
        }
    }
    hash = hash_number(hash_number(hash, (uint64_t)all.first), (uint64_t)all.last);
    return hash_number(hash_number(hash, (uint64_t)busy.first), (uint64_t)busy.last);
}

static bool describe_place(const struct line_naming *naming, struct found_place found,
                           struct place_row *row, struct error *error)
{
    if (!found.object) {
        return true;
    }
    if (is_nameable(naming, found.object)) {
        row->kind = found.object->kind == OBJECT_KERNEL ? PLACE_IN_KERNEL : PLACE_IN_FILE;
    }
    row->address_base = found.place.base;
    row->address = found.place.address;
    row->parts = build_place_parts_of(found.image);
    return profile_add_text(naming->profile, found.object->name, &row->object, error) &&
           profile_add_text(naming->profile, found.object->path, &row->path, error) &&
           profile_add_text(naming->profile, line_naming_build_id(naming, found.object).text,
                            &row->build_id, error);
}

static bool add_place(const struct line_naming *naming, struct found_place found, row_id *id,
                      struct error *error)
{
    struct place_row row = {0};

    return !found.object || (describe_place(naming, found, &row, error) &&
                             profile_add_row(naming->profile, TABLE_PLACES, &row, id, error));
}

bool line_sites_prepare(struct instance *instance, struct line_row *line, struct error *error)
{
    const struct line_naming *naming = &instance->naming;
    struct line_site_row *kept = &instance->kept;
    struct found_place process = {0};
    struct found_place data;

    if (!instance_wants(instance, TABLE_LINE_SITES) || !instance_wants(instance, TABLE_ACCESSES)) {
        return true;
    }
    if (!find_data(instance, &data, error)) {
        return false;
    }
    if (!may_gain_names(naming, line, &data)) {
        return true;
    }
    kept->flags = (naming->in_file_map ? LINE_SITE_IN_FILE_MAP : 0U) |
                  (naming->ip_skids ? LINE_SITE_SKIDS : 0U);

    /* A report that leaves out the services must add up the same instances as one that has them. */
    uint64_t hash = hash_text(0, profile_text(naming->profile, instance->sums->service));
    if (!line_naming_is_static(naming)) {
        kept->flags |= naming->in_copied_text ? LINE_SITE_IN_COPIED_TEXT : 0U;
        process.object = instance_process(instance);
        hash = hash_number(hash, line_naming_judgement_class(instance->judgement));
        hash = hash_end_sites(naming, hash_place(naming, hash, process));
    }
    line->variant = hash_number(hash_place(naming, hash, data), kept->flags) | 1;
    instance->keeps_sites = true;
    return add_place(naming, data, &kept->data, error) &&
           add_place(naming, process, &kept->process, error);
}

/* The reporter may well lack the host's libc, so keep what following an argument needs of it. */
static bool add_steps(const struct line_naming *naming, const struct call_path *path, row_id *ids,
                      struct error *error)
{
    struct argument_use use = {.is_known = true, .argument = MEMORY_OPERAND};

    for (size_t i = 0; i < min_u64(path->count, STORED_STEP_LIMIT); i++) {
        const struct path_step *step = &path->steps[i];
        const struct symbol *symbol = step->location.symbol;
        struct place_row row = {.passes_arguments = step->passes_arguments};

        use.is_known &= path->count > 1 && path_step_is_in_library_binary(step);
        if (use.is_known &&
            !path_step_argument_use(naming->types, step, use.argument, &use, error)) {
            return false;
        }
        if (use.is_known) {
            row.argument = use.argument + UINT64_C(1);
            row.argument_offset = use.offset;
            row.argument_stride = use.stride;
        }
        if (!describe_place(naming, place_of(naming, &step->location), &row, error) ||
            !profile_add_text(naming->profile, symbol ? symbol->raw_name : NULL, &row.symbol,
                              error) ||
            !profile_add_row(naming->profile, TABLE_PLACES, &row, &ids[i], error)) {
            return false;
        }
    }
    return true;
}

bool line_sites_add(const struct instance *instance, const struct naming_site *site,
                    const struct access_row *access, struct error *error)
{
    if (!instance->keeps_sites) {
        return true;
    }
    struct line_site_row row = instance->kept;
    row.line = access->line;
    row.offset = site->offset;
    row.site = access->site;
    row.callers = access->callers;
    row.width_bytes = access->width_bytes;
    row.naming_instances = site->may_give_name;
    row.most_threads = access->most_threads;
    row.most_cpus = access->most_cpus;
    row.samples = site->path.count ? site->samples : 0;
    row.reads = access->reads;
    row.writes = access->writes;
    row.stalls = access->stalls;
    row.counts = access->counts;
    return add_steps(&instance->naming, &site->path, row.steps, error) &&
           line_naming_add_row(&instance->naming, TABLE_LINE_SITES, &row, error);
}
