/* Gives an instance the identity under which it meets its like from other hosts. */
#include <string.h>

#include "collector/sharing/instance.h"
#include "common/util/buffer.h"

/* Code with this part of the most contended site's loads may give anonymous memory its name. */
enum {
    NAMING_PARTS = 8
};

bool instance_locate(struct instance *instance, struct error *error)
{
    const struct kept_sample *first = instance->extent->first;
    space_id space = block_is_kernel_address(first->address)
                         ? KERNEL_SPACE
                         : gathered_actor_of(instance->sums->gathered, first)->space;

    instance->mapping = block_data_mapping(instance->worker, space, first->address, first->time_ns);
    if (instance->mapping && instance->mapping->shared) {
        return true;
    }
    if (!resolver_find_data(instance->worker->collection->resolver, space, first->time_ns,
                            instance->mapping, first->address, &instance->data, error)) {
        return false;
    }
    const struct mapped_object *object = instance->data.object;
    instance->is_static = object && object->kind != OBJECT_ANONYMOUS && object->kind != OBJECT_JIT;
    if (!instance->is_static) {
        instance->data = (struct location){0};
    }
    return true;
}

static bool name_line(const struct instance *instance, enum line_kind kind,
                      const struct mapped_object *object, const char *name, struct line_row *line,
                      struct error *error)
{
    struct profile *profile = instance->worker->profile;

    line->kind = kind;
    return profile_add_text(profile, object ? object->name : NULL, &line->object, error) &&
           profile_add_text(profile, name, &line->name, error);
}

static bool identify_by_symbols(const struct instance *instance, const struct symbol *symbols,
                                size_t count, struct line_row *line, struct error *error)
{
    CLEANUP(buffer_release) struct buffer joined = {0};
    AUTO_ARRAY string_list names = {0};

    for (size_t i = 0; i < count; i++) {
        joined.failed |= !ARRAY_PUSH(&names, image_symbol_name(instance->data.image, &symbols[i]));
    }
    string_list_sort_unique(&names);
    for (size_t i = 0; i < names.count; i++) {
        buffer_printf(&joined, "%s%s", i ? " + " : "", names.items[i]);
    }

    uint64_t start = instance_image_address(instance);
    line->index = start / instance->bytes - min_u64(start, symbols[0].start) / instance->bytes;
    return buffer_check(&joined, error) && name_line(instance, LINE_SYMBOLS, instance->data.object,
                                                     buffer_text(&joined), line, error);
}

static bool identify_static(const struct instance *instance, struct line_row *line,
                            struct error *error)
{
    struct location start = instance->data;
    size_t count = 0;

    start.address = instance_image_address(instance);
    if (start.image) {
        const struct symbol *symbols =
            image_symbols_in(start.image, start.address, start.address + instance->bytes, &count);

        if (count) {
            return identify_by_symbols(instance, symbols, count, line, error);
        }
    }
    struct build_id_text build_id =
        build_id_format(resolver_build_id(instance->worker->collection->resolver, start.object));
    line->index = code_stable_address(instance->worker->collection->machine, &start);
    return name_line(instance, LINE_STATIC, start.object, build_id.text, line, error);
}

static bool may_give_name(const struct instance *instance, size_t rank)
{
    return rank < instance->named_count &&
           instance_ranked_site(instance, rank)->contended * NAMING_PARTS >=
               instance_ranked_site(instance, 0)->contended;
}

/*
 * Which of two threads' sites was sampled more is chance, so the choice among the busy ones goes by
 * name: otherwise one cause would be two findings.
 */
static const struct typed_object *choose_object(const struct instance *instance, uint64_t *index)
{
    const struct typed_object *chosen = NULL;

    for (size_t rank = 0; may_give_name(instance, rank); rank++) {
        const struct site_sum *site = instance_ranked_site(instance, rank);
        const struct typed_object *object = instance_object_of(instance, site);

        if (!object) {
            continue;
        }
        int order =
            chosen ? strcmp(data_type_name(object->type), data_type_name(chosen->type)) : -1;
        uint64_t own_index =
            (uint64_t)((int64_t)instance_offset_of(instance, site) - object->start) /
            instance->bytes;
        if (order < 0 || (order == 0 && own_index < *index)) {
            chosen = object;
            *index = own_index;
        }
    }
    return chosen;
}

static bool is_crowded(const struct instance *instance, const struct typed_object *chosen)
{
    for (size_t i = 0; chosen && i < instance->object_count; i++) {
        const struct typed_object *object = &instance->objects[i];

        if (object->start != chosen->start &&
            strcmp(data_type_name(object->type), data_type_name(chosen->type)) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_better_name(const struct location *a, const struct location *b)
{
    if (!a->symbol != !b->symbol) {
        return a->symbol != NULL;
    }
    if (a->symbol) {
        return strcmp(code_symbol_name(a), code_symbol_name(b)) < 0;
    }
    int order = strcmp(a->object ? a->object->name : "\xff", b->object ? b->object->name : "\xff");
    return order < 0 || (order == 0 && a->address < b->address);
}

static bool identify_by_code(const struct instance *instance, struct line_row *line,
                             struct error *error)
{
    struct location chosen = {0};

    for (size_t rank = 0; may_give_name(instance, rank); rank++) {
        const struct code *code =
            block_sums_code(instance->sums, instance_ranked_site(instance, rank)->earliest, error);

        if (!code) {
            return false;
        }
        if (rank == 0 || is_better_name(&code->location, &chosen)) {
            chosen = code->location;
        }
    }
    if (chosen.symbol) {
        return name_line(instance, LINE_FUNCTION, chosen.object, code_symbol_name(&chosen), line,
                         error);
    }
    /* An address in no file means nothing on another host. */
    if (!chosen.object || chosen.object->kind == OBJECT_JIT ||
        chosen.object->kind == OBJECT_ANONYMOUS) {
        return name_line(instance, LINE_CODE, NULL, NULL, line, error);
    }
    struct build_id_text build_id =
        build_id_format(resolver_build_id(instance->worker->collection->resolver, chosen.object));
    line->index = code_stable_address(instance->worker->collection->machine, &chosen);
    return name_line(instance, LINE_CODE, chosen.object, build_id.text, line, error);
}

bool instance_identify(struct instance *instance, struct line_row *line, struct error *error)
{
    const struct mapping *mapping = instance->mapping;
    uint64_t index = 0;

    if (instance->is_static) {
        return identify_static(instance, line, error);
    }
    if (!instance_find_objects(instance, error)) {
        return false;
    }
    const struct typed_object *object = choose_object(instance, &index);
    line->crowded_instances = is_crowded(instance, object);
    if (mapping && mapping->shared && mapping->object->kind == OBJECT_FILE) {
        line->index = instance->address - mapping->start + mapping->file_offset;
        return name_line(instance, LINE_SHARED_FILE, NULL, mapping->object->path, line, error);
    }
    if (!object) {
        return identify_by_code(instance, line, error);
    }
    line->index = index;
    return name_line(instance, LINE_TYPE, object->program, data_type_name(object->type), line,
                     error);
}
