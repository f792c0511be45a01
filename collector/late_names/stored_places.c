#include "collector/late_names/stored_places.h"

#include <assert.h>

#include "collector/symbols/demangle.h"

static_assert((int)STORED_STEP_LIMIT <= (int)PATH_FRAME_LIMIT, "a stored path can be linked");

static enum object_kind kind_of(const struct place_row *place)
{
    if (place->kind == PLACE_IN_KERNEL) {
        return OBJECT_KERNEL;
    }
    return place->kind == PLACE_IN_FILE || place->address_base == ADDRESS_IN_IMAGE
               ? OBJECT_FILE
               : OBJECT_ANONYMOUS;
}

bool stored_places_find_object(struct stored_places *places, const struct place_row *place,
                               const struct mapped_object **object, struct error *error)
{
    const struct profile *profile = places->renaming->profile;

    *object = NULL;
    if (!place->object) {
        return true;
    }
    struct mapped_object *made = arena_alloc(&places->renaming->scratch, 1, sizeof(*made));
    if (!made) {
        return failure_memory(error);
    }
    *made = debug_files_object(kind_of(place), profile_text(profile, place->object),
                               profile_text(profile, place->path),
                               profile_text(profile, place->build_id));
    *object = made;
    return true;
}

/* Gives an image only if it has the symbols that the collector had. */
static bool locate(struct stored_places *places, const struct place_row *place, bool is_code,
                   struct location *location, bool *has_file, struct error *error)
{
    struct image *image = NULL;
    uint64_t address;

    *location = (struct location){.address = place->address};
    if (!stored_places_find_object(places, place, &location->object, error) ||
        (location->object && place->kind != PLACE_NOWHERE &&
         !open_files_find(places->renaming->files, places->renaming->binaries, location->object,
                          &image, error))) {
        return false;
    }
    *has_file = image != NULL;
    struct build_place stored = {(enum address_base)place->address_base, place->address};
    if (image && !(place->parts & ~build_place_parts_of(image) & BINARY_SYMBOLS) &&
        build_place_find(image, stored, is_code, &address)) {
        location->image = image;
        location->address = address;
    }
    return true;
}

static void weigh(struct stored_places *places, const struct place_row *place,
                  const struct location *location)
{
    const uint64_t all = BINARY_CODE | BINARY_DWARF;
    uint64_t parts = build_place_parts_of(location->image);

    if (!location->object) {
        return;
    }
    bool is_library = library_has(LIBRARY_BINARY, location->object->name);
    struct file_balance *balance = is_library ? &places->library : &places->own;
    balance->gains |= (parts & ~place->parts) != 0;
    balance->lacks |= place->kind != PLACE_NOWHERE && (parts & all) != all;
    places->loses |= !is_library && place->parts & BINARY_DWARF && place->parts & ~parts;
}

bool stored_places_find_data(struct stored_places *places, const struct place_row *place,
                             const struct line_row *old, uint64_t offset, struct location *data,
                             struct error *error)
{
    bool has_file;

    if (!locate(places, place, false, data, &has_file, error)) {
        return false;
    }
    weigh(places, place, data);
    if (data->image && (place->parts || image_holds(data->image, data->address + offset))) {
        return true;
    }
    places->loses |= place->parts || (place->kind != PLACE_NOWHERE && !has_file);
    /* A map of a file may reach beyond what is loaded of it. */
    *data = old->kind == LINE_STATIC
                ? (struct location){.object = data->object, .address = old->index}
                : (struct location){0};
    return true;
}

/* The role goes by the raw name, and all else by the one that is shown. */
static bool restore_symbol(struct stored_places *places, const struct place_row *place,
                           struct path_step *step, struct error *error)
{
    CLEANUP(buffer_release) struct buffer shown = {0};
    struct renaming *renaming = places->renaming;
    struct symbol *symbol = arena_alloc(&renaming->scratch, 1, sizeof(*symbol));

    if (!symbol) {
        return failure_memory(error);
    }
    symbol->raw_name = profile_text(renaming->profile, place->symbol);
    step->location.symbol = symbol;
    step->role = code_role_at(&step->location);
    if (open_files_demangle(renaming->files) && demangle(symbol->raw_name, &shown)) {
        symbol->raw_name = arena_strdup(&renaming->scratch, buffer_text(&shown));
    }
    return buffer_check(&shown, error) && (symbol->raw_name || failure_memory(error));
}

static bool find_step(struct stored_places *places, const struct place_row *place,
                      struct path_step *step, struct error *error)
{
    struct location code;
    bool has_file;

    if (!locate(places, place, true, &code, &has_file, error)) {
        return false;
    }
    weigh(places, place, &code);
    code.symbol = code.image ? image_symbol_at(code.image, code.address) : NULL;
    if (!path_step_at(open_files_types(places->renaming->files), code, step, error)) {
        return false;
    }
    step->was_found |= place->parts != 0;
    step->passes_arguments = place->passes_arguments != 0;
    step->use = (struct argument_use){
        .is_known = place->argument && code.object,
        .argument = (uint8_t)(place->argument - 1),
        .offset = place->argument_offset,
        .stride = place->argument_stride,
    };
    return code.image || !code.object || !place->symbol ||
           restore_symbol(places, place, step, error);
}

bool stored_places_find_path(struct stored_places *places, const struct line_site_row *site,
                             struct call_path *path, struct error *error)
{
    struct renaming *renaming = places->renaming;
    struct path_step frames[STORED_STEP_LIMIT];
    size_t count = 0;

    *path = (struct call_path){0};
    for (; count < STORED_STEP_LIMIT && site->steps[count]; count++) {
        if (!find_step(places, profile_row(renaming->profile, TABLE_PLACES, site->steps[count]),
                       &frames[count], error)) {
            return false;
        }
        if (count > 0 && !frames[count].location.object) {
            break;
        }
    }
    return count == 0 || call_path_link(open_files_types(renaming->files), frames, count,
                                        &renaming->scratch, path, error);
}

bool stored_places_are_better(const struct stored_places *places)
{
    return !places->loses && (places->own.gains || (places->library.gains && !places->own.lacks));
}
