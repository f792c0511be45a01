#include <string.h>

#include "collector/sharing/line_naming.h"

/* Reference counts with less than this part of the busiest site's samples are bystanders. */
enum {
    COUNTS_PARTS = 32
};

static int64_t end_of(const struct typed_object *object)
{
    return object->start + (int64_t)min_u64(data_type_bytes(object->type), INT32_MAX);
}

/* The same struct is another DWARF type in each compilation unit. */
static bool same_object(const struct typed_object *a, const struct typed_object *b)
{
    return a->start == b->start && strcmp(data_type_name(a->type), data_type_name(b->type)) == 0;
}

/*
 * Whether `inner` is a member of `outer`. Lying within it is not enough: memory is reused for other
 * types over time, and the allocator sees it as its own.
 */
static bool is_member(const struct line_naming *naming, const struct typed_object *outer,
                      const struct typed_object *inner, bool *member, struct error *error)
{
    AUTO_ARRAY field_list fields = {0};
    const char *name = data_type_name(inner->type);

    *member = false;
    if (inner->start < outer->start || end_of(inner) > end_of(outer) || same_object(inner, outer)) {
        return true;
    }
    uint64_t offset = (uint64_t)(inner->start - outer->start);
    if (!types_fields_in(outer->type, offset,
                         offset + min_u64(data_type_bytes(inner->type), naming->bytes),
                         naming->arena, &fields, error)) {
        return false;
    }
    for (size_t i = 0; i < fields.count; i++) {
        const struct type_field *field = &fields.items[i];

        *member |= strcmp(field->parent, name) == 0 ||
                   (field->offset == offset && field->bytes == data_type_bytes(inner->type));
    }
    return true;
}

/* Format 2 read only DWARF, and not that of modules. */
static bool had_types_in_format_2(const struct location *code)
{
    return code->image && image_has_dwarf(code->image) && code->object->kind != OBJECT_MODULE;
}

static bool find_as_in_format_2(struct type_cache *types, const struct call_path *path,
                                struct path_object *found, struct error *error)
{
    const struct location *code = &path->steps->location;

    *found = (struct path_object){.step = path->steps};
    if (had_types_in_format_2(code) &&
        !types_place_of_instruction(types, code->image, code->address, &found->place, error)) {
        return false;
    }
    if (found->place.type && data_type_held(found->place.type)) {
        found->place.type = data_type_held(found->place.type);
    }
    return true;
}

static bool find_of_program(struct type_cache *types, const struct call_path *path,
                            struct path_object *found, struct error *error)
{
    struct typed_place *place = &found->place;

    if (!call_path_find_object(types, path, found, error) ||
        !types_see_through(types, place, error)) {
        return false;
    }
    const struct location *access = &path->steps->location;
    if (place->type && access->image && path->own && path->own != path->steps &&
        !types_place_for_caller(types, access->image, access->address,
                                path_step_own_function(path->own), place, error)) {
        return false;
    }
    if (!place->type || !place->is_element || data_type_is_own(place->type) || !path->own ||
        path->own->location.object->kind != OBJECT_FILE || !path_step_own_function(path->own)) {
        return true;
    }
    found->step = path->own;
    return types_holder_in_function(types, place->type, path_step_own_function(path->own),
                                    &place->type, error);
}

/* Format 2 knew the locks of Go and Rust as structs like any other. */
static bool is_object(const struct data_type *type, enum object_rules rules)
{
    enum library_role role = data_type_role(type);

    return data_type_is_aggregate(type) ||
           (rules == OBJECTS_AS_IN_FORMAT_2 && (role == LIBRARY_ONE_FIELD || role == LIBRARY_CELL));
}

static bool add_object_of_site(struct line_naming *naming, size_t rank, enum object_rules rules,
                               struct error *error)
{
    struct type_cache *types = naming->types;
    const struct naming_site *site = line_naming_site(naming, rank);
    const struct call_path *path = &site->path;
    struct path_object found;
    const struct typed_place *place = &found.place;

    if (!(rules == OBJECTS_OF_PROGRAM ? find_of_program(types, path, &found, error)
                                      : find_as_in_format_2(types, path, &found, error))) {
        return false;
    }
    if (place->type && is_object(place->type, rules) && place->offset < INT32_MAX) {
        naming->objects[naming->object_count++] = (struct typed_object){
            .type = place->type,
            .start = (int64_t)site->offset - (int64_t)place->offset,
            .unknown_element = place->unknown_element,
            .index_stride = min_u64(place->index_stride, INT32_MAX),
            .naming = place->naming,
            .site = site,
            .program = found.step->location.object,
        };
    }
    return true;
}

/* Neither the library's types nor holders say more of an object than the program's own name. */
static bool may_widen(const struct typed_object *inner, const struct typed_object *outer)
{
    if (!data_type_is_own(inner->type)) {
        return true;
    }
    if (data_type_held(outer->type)) {
        return !data_type_held(inner->type) && data_type_is_wrapper(inner->type);
    }
    return data_type_is_own(outer->type);
}

/* A function that takes a member, such as a lock, then names it by the struct around it. */
static bool widen_members(struct line_naming *naming, enum object_rules rules, struct error *error)
{
    for (size_t i = 0; i < naming->object_count; i++) {
        struct typed_object *inner = &naming->objects[i];

        for (size_t j = 0; j < naming->object_count; j++) {
            const struct typed_object *outer = &naming->objects[j];
            bool member = false;

            if (!inner->unknown_element && !outer->unknown_element &&
                (rules != OBJECTS_OF_PROGRAM || may_widen(inner, outer)) &&
                !is_member(naming, outer, inner, &member, error)) {
                return false;
            }
            if (member) {
                *inner = (struct typed_object){
                    .type = outer->type,
                    .start = outer->start,
                    .naming = NAMING_NEIGHBOUR,
                    .site = inner->site,
                    .program = outer->program,
                };
            }
        }
    }
    return true;
}

/* Whether the site would touch the same member of some element if its object began at `start`. */
static bool fits_element(const struct line_naming *naming, const struct typed_object *object,
                         int64_t start, bool *fits, struct error *error)
{
    int64_t offset = (int64_t)object->site->offset;
    struct typed_place place = {
        .type = object->type,
        .offset = (uint64_t)(offset - object->start),
        .unknown_element = true,
    };
    const char *traced;
    const char *supposed;

    *fits = false;
    if (offset < start || (uint64_t)(offset - start) >= data_type_bytes(object->type)) {
        return true;
    }
    if (!types_name_access(&place, 1, naming->arena, &traced, error)) {
        return false;
    }
    place.offset = (uint64_t)(offset - start);
    if (!types_name_access(&place, 1, naming->arena, &supposed, error)) {
        return false;
    }
    *fits = strcmp(traced, supposed) == 0;
    return true;
}

/*
 * An element of unknown index lies in a known object of its type, or in the one before that. There
 * may be a gap between the two, unless the element would then be past the end of its array.
 */
static bool place_element(const struct line_naming *naming, struct typed_object *object,
                          const struct typed_object *known, struct error *error)
{
    int64_t start = known->start;
    bool may_be_later = false;
    bool fits;

    if ((int64_t)object->site->offset < start) {
        start -= end_of(known) - known->start;
        if (!fits_element(naming, object, start - (int64_t)object->index_stride, &may_be_later,
                          error)) {
            return false;
        }
    }
    if (!fits_element(naming, object, start, &fits, error)) {
        return false;
    }
    if (fits && !may_be_later) {
        object->start = start;
        object->unknown_element = false;
    }
    return true;
}

static bool place_elements(struct line_naming *naming, struct error *error)
{
    for (size_t i = 0; i < naming->object_count; i++) {
        struct typed_object *object = &naming->objects[i];

        for (size_t j = 0; object->unknown_element && j < naming->object_count; j++) {
            const struct typed_object *known = &naming->objects[j];

            if (!known->unknown_element &&
                strcmp(data_type_name(known->type), data_type_name(object->type)) == 0 &&
                !place_element(naming, object, known, error)) {
                return false;
            }
        }
    }
    return true;
}

static const struct data_type *counts_of(const struct typed_object *object)
{
    const struct data_type *held = data_type_held(object->type);
    const struct data_type *type = held ? held : object->type;

    return data_type_role(type) == LIBRARY_SHARED_COUNTS ? type : NULL;
}

static const struct typed_object *own_object_at(const struct line_naming *naming, int64_t start)
{
    for (size_t i = 0; i < naming->object_count; i++) {
        const struct typed_object *object = &naming->objects[i];

        if (object->start == start && !object->unknown_element && data_type_is_own(object->type) &&
            !data_type_held(object->type)) {
            return object;
        }
    }
    return NULL;
}

/* Any other block with counts goes on with a pointer, so what follows at once is the payload. */
static bool join_shared_block(struct line_naming *naming, struct typed_object counts,
                              struct error *error)
{
    const struct typed_object *found = own_object_at(naming, end_of(&counts));
    const struct data_type *block;

    if (!found) {
        return true;
    }
    struct typed_object payload = *found;
    if (!types_shared_block(naming->types, counts_of(&counts), payload.type, &block, error)) {
        return false;
    }
    for (size_t i = 0; block && i < naming->object_count; i++) {
        struct typed_object *object = &naming->objects[i];

        if (same_object(object, &payload) || (object->start == counts.start && counts_of(object))) {
            object->type = block;
            object->start = counts.start;
            object->program = payload.program;
        }
    }
    return true;
}

static bool join_shared_blocks(struct line_naming *naming, struct error *error)
{
    for (size_t i = 0; i < naming->object_count; i++) {
        const struct typed_object *object = &naming->objects[i];

        if (counts_of(object) &&
            object->site->samples * COUNTS_PARTS >= line_naming_site(naming, 0)->samples &&
            !join_shared_block(naming, *object, error)) {
            return false;
        }
    }
    return true;
}

static const struct typed_object *find_element(const struct line_naming *naming)
{
    for (size_t i = 0; i < naming->object_count; i++) {
        const struct typed_object *object = &naming->objects[i];

        if (data_type_held(object->type) && strstr(data_type_name(object->type), "[]") &&
            data_type_bytes(object->type) < INT32_MAX) {
            return object;
        }
    }
    return NULL;
}

/* Beside an element of an array, an access that has no type of its own is to another element. */
static void add_neighbouring_elements(struct line_naming *naming)
{
    const struct typed_object *element = find_element(naming);

    for (size_t i = 0; element && i < naming->site_count; i++) {
        const struct naming_site *site = &naming->sites[i];
        int64_t bytes = end_of(element) - element->start;
        int64_t offset = (int64_t)site->offset;

        if (naming->object_count < TYPED_OBJECT_LIMIT && !typed_objects_at(naming, site)) {
            struct typed_object *added = &naming->objects[naming->object_count++];

            *added = *element;
            added->start = offset - ((offset - element->start) % bytes + bytes) % bytes;
            added->naming = NAMING_NEIGHBOUR;
            added->site = site;
        }
    }
}

bool typed_objects_find(struct line_naming *naming, enum object_rules rules, struct error *error)
{
    naming->object_count = 0;
    if (naming->ip_skids) {
        return true;
    }
    for (size_t rank = 0; rank < naming->named_count; rank++) {
        if (naming->object_count < TYPED_OBJECT_LIMIT &&
            !add_object_of_site(naming, rank, rules, error)) {
            return false;
        }
    }
    if (rules == OBJECTS_AS_IN_FORMAT_2) {
        return widen_members(naming, rules, error);
    }
    if (!place_elements(naming, error) || !widen_members(naming, rules, error) ||
        !join_shared_blocks(naming, error)) {
        return false;
    }
    add_neighbouring_elements(naming);
    return true;
}

const struct typed_object *typed_objects_at(const struct line_naming *naming,
                                            const struct naming_site *site)
{
    int64_t offset = (int64_t)site->offset;
    const struct typed_object *around = NULL;
    bool ambiguous = false;

    for (size_t i = 0; i < naming->object_count; i++) {
        const struct typed_object *object = &naming->objects[i];
        /* Where an unknown element's array starts is unknown too. */
        bool covers = object->unknown_element ? object->site->offset == site->offset
                                              : offset >= object->start && offset < end_of(object);

        if (object->site == site) {
            return object;
        }
        if (covers) {
            ambiguous |= around && !same_object(around, object);
            around = around ? around : object;
        }
    }
    return ambiguous ? NULL : around;
}
