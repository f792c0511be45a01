/* Finds the objects in a line of anonymous or shared memory, by its instructions' types. */
#include <string.h>

#include "collector/sharing/instance.h"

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
static bool is_member(const struct instance *instance, const struct typed_object *outer,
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
                         offset + min_u64(data_type_bytes(inner->type), instance->bytes),
                         instance->names, &fields, error)) {
        return false;
    }
    for (size_t i = 0; i < fields.count; i++) {
        const struct type_field *field = &fields.items[i];

        *member |= strcmp(field->parent, name) == 0 ||
                   (field->offset == offset && field->bytes == data_type_bytes(inner->type));
    }
    return true;
}

static bool add_object_of_site(struct instance *instance, const struct site_sum *site,
                               struct error *error)
{
    const struct code *code = block_sums_code(instance->sums, site->earliest, error);
    struct typed_place place = {0};

    if (!code ||
        (code->location.image &&
         !types_place_of_instruction(instance->worker->collection->types, code->location.image,
                                     code->location.address, &place, error))) {
        return false;
    }
    if (place.type && data_type_is_aggregate(place.type) && place.offset < INT32_MAX) {
        instance->objects[instance->object_count++] = (struct typed_object){
            .type = place.type,
            .start = (int64_t)instance_offset_of(instance, site) - (int64_t)place.offset,
            .unknown_element = place.unknown_element,
            .naming = place.naming,
            .site = site,
            .program = code->location.object,
        };
    }
    return true;
}

/* A function that takes a member, such as a lock, then names it by the struct around it. */
static bool widen_members(struct instance *instance, struct error *error)
{
    for (size_t i = 0; i < instance->object_count; i++) {
        struct typed_object *inner = &instance->objects[i];

        for (size_t j = 0; j < instance->object_count; j++) {
            const struct typed_object *outer = &instance->objects[j];
            bool member = false;

            if (!inner->unknown_element && !outer->unknown_element &&
                !is_member(instance, outer, inner, &member, error)) {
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

bool instance_find_objects(struct instance *instance, struct error *error)
{
    if (instance->worker->collection->ip_skids) {
        return true;
    }
    for (size_t rank = 0; rank < instance->named_count; rank++) {
        if (instance->object_count < TYPED_OBJECT_LIMIT &&
            !add_object_of_site(instance, instance_ranked_site(instance, rank), error)) {
            return false;
        }
    }
    return widen_members(instance, error);
}

const struct typed_object *instance_object_of(const struct instance *instance,
                                              const struct site_sum *site)
{
    int64_t offset = (int64_t)instance_offset_of(instance, site);
    const struct typed_object *around = NULL;
    bool ambiguous = false;

    for (size_t i = 0; i < instance->object_count; i++) {
        const struct typed_object *object = &instance->objects[i];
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
