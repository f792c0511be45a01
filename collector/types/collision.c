#include "collector/types/collision.h"

#include "collector/types/layout.h"

/* A place on the way down through a type, and the last field of the program's own on that way. */
struct descent {
    const struct data_type *type;
    uint64_t offset;
    bool is_element;
    bool is_unplaced;
    struct collision_side own;
};

static const struct type_member *member_at(const struct data_type *type, uint64_t offset)
{
    for (size_t i = 0; i < type->member_count; i++) {
        if (type_member_covers(&type->members[i], offset)) {
            return &type->members[i];
        }
    }
    return NULL;
}

/* A made-up record has no language. */
static bool is_own_struct(const struct data_type *type)
{
    return type->kind == TYPE_RECORD && type->language && !type->opaque && !type->role &&
           !type->is_union;
}

static struct descent start_descent(struct collision_place place)
{
    return (struct descent){
        .type = place.place.type,
        .offset = place.place.offset,
        .is_element = place.place.is_element,
        .is_unplaced = place.place.unknown_element,
        .own = {.is_variable = place.is_variable},
    };
}

/* Into an element or a member. False at a leaf, or in padding. */
static bool descend(struct descent *descent)
{
    const struct data_type *type = descent->type;

    if (type && type->kind == TYPE_ARRAY) {
        descent->type = type->element;
        descent->offset %= type->element->bytes;
        descent->is_element = true;
        descent->is_unplaced = false;
        return true;
    }
    const struct type_member *member =
        type && !type->opaque ? member_at(type, descent->offset) : NULL;
    if (!member) {
        return false;
    }
    if (is_own_struct(type) || type->held) {
        descent->own = (struct collision_side){
            .record = type,
            .field = (size_t)(member - type->members),
            .offset = descent->offset,
            .is_element = descent->is_element,
            .is_unplaced = descent->is_unplaced,
        };
    }
    descent->type = member->type;
    descent->offset -= member->offset;
    descent->is_element = type->held != NULL;
    return true;
}

/* The outermost struct of the program's own from here down; else a side with nothing. */
static struct collision_side outermost_struct(struct descent descent)
{
    for (const struct data_type *type = descent.type; descend(&descent); type = descent.type) {
        if (is_own_struct(type)) {
            return descent.own;
        }
    }
    return (struct collision_side){0};
}

/* Failing a struct that could keep the two apart, it is `otherwise` in the field around them. */
static struct collision between_objects(struct descent first, struct descent second,
                                        enum conflict_kind otherwise)
{
    struct collision objects = {CONFLICT_OBJECTS,
                                {outermost_struct(first), outermost_struct(second)}};

    if (objects.sides[0].record || objects.sides[1].record) {
        return objects;
    }
    return (struct collision){otherwise, {first.own}};
}

static struct collision within_object(struct descent first, struct descent second)
{
    for (;;) {
        const struct data_type *type = first.type;
        uint64_t offsets[] = {first.offset, second.offset};

        if (!descend(&first) || !descend(&second)) {
            return (struct collision){.kind = CONFLICT_TRUE};
        }
        if (offsets[0] - first.offset == offsets[1] - second.offset && first.type == second.type) {
            continue;
        }
        if (type->kind == TYPE_ARRAY) {
            return between_objects(first, second, CONFLICT_ELEMENTS);
        }
        if (type->is_union) {
            return (struct collision){.kind = CONFLICT_TRUE};
        }
        return is_own_struct(type) ? (struct collision){CONFLICT_FIELDS, {first.own, second.own}}
                                   : between_objects(first, second, CONFLICT_IN_LIBRARY);
    }
}

/* The offset with every index taken as 0. */
static uint64_t in_first_elements(const struct data_type *type, uint64_t offset)
{
    struct descent descent = {.type = type, .offset = offset};

    do {
        if (descent.type->kind == TYPE_ARRAY) {
            offset -= descent.offset - descent.offset % descent.type->element->bytes;
        }
    } while (descend(&descent));
    return offset;
}

/* Moves a place of unknown index to `offset`, if that is the same member of some element. */
static bool settle_element(struct typed_place *place, uint64_t offset)
{
    bool fits =
        offset == place->offset ||
        (place->unknown_element && offset < data_type_extent(place->type) &&
         in_first_elements(place->type, offset) == in_first_elements(place->type, place->offset));

    place->offset = fits ? offset : place->offset;
    return fits;
}

static bool are_in_one_object(struct collision_place *first, struct collision_place *second)
{
    struct typed_place *a = &first->place;
    struct typed_place *b = &second->place;
    uint64_t distance = second->line_offset - first->line_offset;

    if (!a->type || !b->type || !data_type_equals(a->type, b->type)) {
        return false;
    }
    return settle_element(b, a->offset + distance) ||
           (b->offset >= distance && settle_element(a, b->offset - distance));
}

enum language_id collision_language(struct collision_place place)
{
    return place.place.type ? layout_language(place.place.type) : LANGUAGE_UNKNOWN;
}

struct collision collision_between(struct collision_place first, struct collision_place second)
{
    if (are_in_one_object(&first, &second)) {
        /* Two units may each describe the type, and the walk must take one description. */
        second.place.type = first.place.type;
        return within_object(start_descent(first), start_descent(second));
    }
    struct descent a = start_descent(first);
    struct descent b = start_descent(second);
    if (a.type && a.type->held && b.type && data_type_equals(a.type, b.type) && descend(&a) &&
        descend(&b)) {
        return between_objects(a, b, CONFLICT_ELEMENTS);
    }
    struct collision collision = between_objects(a, b, CONFLICT_OBJECTS);
    bool has_struct = collision.sides[0].record || collision.sides[1].record;
    if (first.is_variable && second.is_variable &&
        (language_of(collision_language(first))->align_keyword || !has_struct)) {
        return (struct collision){CONFLICT_VARIABLES, {a.own, b.own}};
    }
    return has_struct ? collision : (struct collision){.kind = CONFLICT_OBJECTS};
}

struct collision collision_with_start(struct collision_place place)
{
    return (struct collision){CONFLICT_OBJECTS, {[1] = outermost_struct(start_descent(place))}};
}

bool collision_is_pointer_check(struct collision_place place)
{
    struct descent descent = start_descent(place);
    bool starts_struct = false;

    do {
        starts_struct |= descent.type && is_own_struct(descent.type) && descent.offset == 0;
    } while (descend(&descent));
    return starts_struct && descent.type->bytes > 1 &&
           language_of(collision_language(place))->reads_first_byte;
}

bool collision_part_at(const struct data_type *record, uint64_t offset, struct collision_part *part)
{
    const struct type_member *member = member_at(record, offset);

    if (!member) {
        return false;
    }
    struct descent descent = {.type = member->type, .offset = offset - member->offset};
    for (bool is_whole = false; !is_whole;) {
        is_whole = !is_own_struct(descent.type) || !descend(&descent);
    }
    part->field = (size_t)(member - record->members);
    part->start = offset - member->offset - descent.offset;
    part->end = part->start + descent.type->bytes;
    return true;
}
