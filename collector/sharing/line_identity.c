/* Gives an instance the identity under which it meets its like from other hosts. */
#include <string.h>

#include "collector/sharing/instance.h"
#include "collector/symbols/jit_names.h"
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
    const char *binary =
        object ? resolver_fleet_name(instance->worker->collection->resolver, object) : NULL;

    line->kind = kind;
    instance->naming->program = kind == LINE_SYMBOLS || kind == LINE_TYPE ? object : NULL;
    return profile_add_text(profile, binary, &line->object, error) &&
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

/* Lower is better. 0: it gives no name. */
static int standing_of(const struct data_type *type, enum object_rules rules)
{
    if (rules == OBJECTS_AS_IN_FORMAT_2) {
        return 1;
    }
    if (!data_type_is_own(type)) {
        return 0;
    }
    if (data_type_held(type)) {
        return strstr(data_type_name(type), " in ") ? 3 : 2;
    }
    return 1;
}

static int compare_names(const struct data_type *a, const struct data_type *b,
                         enum object_rules rules)
{
    int order = standing_of(a, rules) - standing_of(b, rules);

    return order ? order : strcmp(data_type_name(a), data_type_name(b));
}

/*
 * Which of two threads' sites was sampled more is chance, so the choice among the busy ones goes by
 * name: otherwise one cause would be two findings.
 */
static const struct typed_object *choose_object(const struct instance *instance,
                                                enum object_rules rules, uint64_t *index)
{
    const struct typed_object *chosen = NULL;

    for (size_t rank = 0; may_give_name(instance, rank); rank++) {
        const struct site_sum *site = instance_ranked_site(instance, rank);
        const struct typed_object *object = instance_object_of(instance, site);

        if (!object || !standing_of(object->type, rules)) {
            continue;
        }
        int order = chosen ? compare_names(object->type, chosen->type, rules) : -1;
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

/* Code that may give a line its name. */
struct naming_code {
    const struct location *location; /* NULL: there is none */
    const char *function;
};

static bool is_better_name(struct naming_code a, struct naming_code b)
{
    if (!b.location) {
        return true;
    }
    if (!a.function != !b.function) {
        return a.function != NULL;
    }
    if (a.function) {
        return strcmp(a.function, b.function) < 0;
    }
    int order = strcmp(a.location->object ? a.location->object->name : "\xff",
                       b.location->object ? b.location->object->name : "\xff");
    return order < 0 || (order == 0 && a.location->address < b.location->address);
}

static struct naming_code choose_accessing_code(const struct instance *instance)
{
    struct naming_code chosen = {0};

    for (size_t rank = 0; may_give_name(instance, rank); rank++) {
        const struct location *location = &instance->naming->paths[rank].steps->location;
        struct naming_code code = {location, code_symbol_name(location)};

        chosen = is_better_name(code, chosen) ? code : chosen;
    }
    return chosen;
}

/* Where all the busy code is the library's, the busiest of the program's own will do. */
static struct naming_code choose_own_code(const struct instance *instance)
{
    struct naming_code chosen = {0};

    for (size_t rank = 0;
         rank < instance->named_count && (!chosen.location || may_give_name(instance, rank));
         rank++) {
        const struct path_step *own = instance->naming->paths[rank].own;

        if (own) {
            struct naming_code code = {&own->location, path_step_own_function(own)};

            chosen = is_better_name(code, chosen) ? code : chosen;
        }
    }
    return chosen;
}

static bool is_jit_code(struct naming_code code)
{
    return code.location && code.location->object && code.location->object->kind == OBJECT_JIT;
}

static bool identify_by_jit_code(const struct instance *instance, struct naming_code code,
                                 struct line_row *line, struct error *error)
{
    CLEANUP(buffer_release) struct buffer name = {0};

    jit_names_append_stable(&name, code.function ? code.function : "unnamed JIT code");
    return buffer_check(&name, error) && name_line(instance, LINE_FUNCTION, code.location->object,
                                                   buffer_text(&name), line, error);
}

/* Format 2 named JIT code after its pid, or not at all. */
static bool identify_by_jit_process(const struct instance *instance, struct naming_code code,
                                    struct line_row *line, struct error *error)
{
    const char *process = code.function ? code.location->object->name : NULL;

    return name_line(instance, process ? LINE_FUNCTION : LINE_CODE, NULL, code.function, line,
                     error) &&
           profile_add_text(instance->worker->profile, process, &line->object, error);
}

static bool identify_by_code(const struct instance *instance, struct naming_code code,
                             struct line_row *line, struct error *error)
{
    const struct mapped_object *object = code.location ? code.location->object : NULL;

    if (is_jit_code(code)) {
        return identify_by_jit_code(instance, code, line, error);
    }
    if (code.function) {
        return name_line(instance, LINE_FUNCTION, object, code.function, line, error);
    }
    /* An address in no file means nothing on another host. */
    if (!object || object->kind == OBJECT_ANONYMOUS) {
        return name_line(instance, LINE_CODE, NULL, NULL, line, error);
    }
    struct build_id_text build_id =
        build_id_format(resolver_build_id(instance->worker->collection->resolver, object));
    line->index = code_stable_address(instance->worker->collection->machine, code.location);
    return name_line(instance, LINE_CODE, object, build_id.text, line, error);
}

static const struct mapping *code_mapping(const struct instance *instance, size_t rank)
{
    const struct site_thread_sum *sum = instance_ranked_site(instance, rank)->earliest;

    return worker_mapping_in_mode(instance->worker, block_sums_mode(instance->sums),
                                  block_sums_actor(instance->sums, sum)->space, sum->ip,
                                  sum->first_ns)
        ->mapping;
}

/*
 * Only the library's code was seen, so whose memory it is cannot be told. Sharing is at
 * least one program's, and false sharing is not true sharing. Stray contention keeps its code.
 */
static bool identify_by_program(const struct instance *instance, struct line_row *line,
                                struct error *error)
{
    const struct kept_sample *first = instance->extent->first;
    bool takes_lock = false;
    struct naming_code code = choose_accessing_code(instance);

    for (size_t rank = 0; may_give_name(instance, rank); rank++) {
        takes_lock |= instance->naming->paths[rank].steps->role == LIBRARY_LOCK;
    }
    bool hints =
        instance->judgement == JUDGED_HINTS_FALSE || instance->judgement == JUDGED_HINTS_TRUE;
    const struct mapped_object *program =
        instance_is_shared(instance) || (hints && takes_lock)
            ? machine_program_of(instance->worker->collection->machine,
                                 gathered_actor_of(instance->sums->gathered, first)->space,
                                 first->time_ns)
            : NULL;
    if (!program || !code.location || !code.location->image || is_jit_code(code)) {
        return identify_by_code(instance, code, line, error);
    }
    /* The kernel's locks are its own, whichever program it works for. */
    program = image_is_kernel(code.location->image) ? code.location->object : program;
    bool side_by_side =
        instance->judgement == JUDGED_FALSE || instance->judgement == JUDGED_HINTS_FALSE;
    const char *name =
        arena_printf(instance->names, "unknown callers of %s%s",
                     takes_lock ? "locks" : "the library", side_by_side ? ", side by side" : "");
    return name ? name_line(instance, LINE_FUNCTION, program, name, line, error)
                : failure_memory(error);
}

static bool identify_anonymous(struct instance *instance, enum object_rules rules,
                               struct line_row *line, struct error *error)
{
    uint64_t index = 0;

    if (!instance_find_objects(instance, rules, error)) {
        return false;
    }
    const struct typed_object *object = choose_object(instance, rules, &index);
    line->crowded_instances = is_crowded(instance, object);
    if (object) {
        line->index = index;
        return name_line(instance, LINE_TYPE, object->program, data_type_name(object->type), line,
                         error);
    }
    struct naming_code code =
        rules == OBJECTS_OF_PROGRAM ? choose_own_code(instance) : choose_accessing_code(instance);
    /* Without the program's binary, nothing shows that a caller is real. */
    if (code.location && !code.location->image) {
        code = choose_accessing_code(instance);
    }
    if (rules == OBJECTS_AS_IN_FORMAT_2 && is_jit_code(code)) {
        return identify_by_jit_process(instance, code, line, error);
    }
    return code.location ? identify_by_code(instance, code, line, error)
                         : identify_by_program(instance, line, error);
}

/* Users have the ids that format 2 gave in their suppressions, so its rules are kept for those. */
static bool identify_as_in_format_2(struct instance *instance, struct line_row *line,
                                    struct error *error)
{
    const struct mapping *code = code_mapping(instance, 0);

    if (code && code->is_copied_text) {
        return name_line(instance, LINE_CODE, NULL, NULL, line, error);
    }
    return identify_anonymous(instance, OBJECTS_AS_IN_FORMAT_2, line, error);
}

static bool find_paths(struct instance *instance, struct error *error)
{
    struct line_naming *naming = arena_alloc(instance->names, 1, sizeof(*naming));
    struct call_path *paths = arena_alloc(instance->names, instance->named_count, sizeof(*paths));

    if (!naming || !paths) {
        return failure_memory(error);
    }
    naming->paths = paths;
    instance->naming = naming;
    for (size_t rank = 0; rank < instance->named_count; rank++) {
        if (!call_path_find(instance->sums, instance_ranked_site(instance, rank), instance->names,
                            &paths[rank], error)) {
            return false;
        }
    }
    return true;
}

static bool identify_shared_file(struct instance *instance, struct line_row *line,
                                 struct error *error)
{
    const struct mapping *mapping = instance->mapping;
    uint64_t index = 0;

    if (!instance_find_objects(instance, OBJECTS_OF_PROGRAM, error)) {
        return false;
    }
    line->crowded_instances =
        is_crowded(instance, choose_object(instance, OBJECTS_OF_PROGRAM, &index));
    line->index = instance->address - mapping->start + mapping->file_offset;
    return name_line(instance, LINE_SHARED_FILE, NULL, mapping->object->path, line, error);
}

static void note_former(struct line_naming *naming, const struct line_row *former,
                        const struct line_row *line)
{
    bool has_address = former->kind == LINE_CODE || former->kind == LINE_STATIC;

    naming->was_renamed = former->kind != line->kind || former->object != line->object ||
                          former->name != line->name ||
                          (has_address && former->index != line->index);
    naming->former = (struct former_line_row){
        .kind = former->kind,
        .object = former->object,
        .name = former->name,
        .index = has_address ? former->index : 0,
    };
}

/*
 * Go puts the object of `var p = &T{}` in static data with no symbol, and stripping takes the rest.
 */
static bool is_nameless_go_data(const struct instance *instance)
{
    const struct site_sum *busiest = instance_ranked_site(instance, 0);
    const struct location *code = &instance->naming->paths[0].steps->location;
    uint64_t address = instance_image_address(instance) + instance_offset_of(instance, busiest);

    return instance->data.image && instance->named_count && code->image == instance->data.image &&
           image_go_table_at(code->image, code->address) &&
           !image_symbol_at(instance->data.image, address);
}

static bool identify_like_heap(struct instance *instance, struct line_row *line,
                               struct error *error)
{
    struct line_row former = {0};

    if (!identify_static(instance, &former, error)) {
        return false;
    }
    instance->is_static = false;
    instance->data = (struct location){0};
    if (!identify_anonymous(instance, OBJECTS_OF_PROGRAM, line, error)) {
        return false;
    }
    note_former(instance->naming, &former, line);
    return true;
}

bool instance_identify(struct instance *instance, struct line_row *line, struct error *error)
{
    const struct mapping *mapping = instance->mapping;
    struct line_row former = {0};

    if (!find_paths(instance, error)) {
        return false;
    }
    if (instance->is_static) {
        return is_nameless_go_data(instance) ? identify_like_heap(instance, line, error)
                                             : identify_static(instance, line, error);
    }
    if (mapping && mapping->shared && mapping->object->kind == OBJECT_FILE) {
        return identify_shared_file(instance, line, error);
    }
    bool wants_former = instance_wants(instance, TABLE_FORMER_LINES);
    if ((wants_former && !identify_as_in_format_2(instance, &former, error)) ||
        !identify_anonymous(instance, OBJECTS_OF_PROGRAM, line, error)) {
        return false;
    }
    if (wants_former) {
        note_former(instance->naming, &former, line);
    }
    return true;
}
