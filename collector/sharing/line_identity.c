/* Gives a line the identity under which it meets its like from other hosts. */
#include <string.h>

#include "collector/sharing/line_naming.h"
#include "collector/symbols/jit_names.h"
#include "common/util/buffer.h"

static bool name_line(struct line_naming *naming, enum line_kind kind,
                      const struct mapped_object *object, const char *name, struct line_row *line,
                      struct error *error)
{
    struct profile *profile = naming->profile;
    const char *binary = object ? line_naming_binary_name(naming, object) : NULL;

    line->kind = kind;
    naming->program = kind == LINE_SYMBOLS || kind == LINE_TYPE ? object : NULL;
    return profile_add_text(profile, binary, &line->object, error) &&
           profile_add_text(profile, name, &line->name, error);
}

static bool identify_by_symbols(struct line_naming *naming, const struct symbol *symbols,
                                size_t count, struct line_row *line, struct error *error)
{
    CLEANUP(buffer_release) struct buffer joined = {0};
    AUTO_ARRAY string_list names = {0};

    for (size_t i = 0; i < count; i++) {
        joined.failed |= !ARRAY_PUSH(&names, image_symbol_name(naming->data.image, &symbols[i]));
    }
    string_list_sort_unique(&names);
    for (size_t i = 0; i < names.count; i++) {
        buffer_printf(&joined, "%s%s", i ? " + " : "", names.items[i]);
    }

    uint64_t start = naming->data.address;
    line->index = start / naming->bytes - min_u64(start, symbols[0].start) / naming->bytes;
    return buffer_check(&joined, error) &&
           name_line(naming, LINE_SYMBOLS, naming->data.object, buffer_text(&joined), line, error);
}

static bool identify_static(struct line_naming *naming, struct line_row *line, struct error *error)
{
    struct location start = naming->data;
    size_t count = 0;

    if (start.image) {
        const struct symbol *symbols =
            image_symbols_in(start.image, start.address, start.address + naming->bytes, &count);

        if (count) {
            return identify_by_symbols(naming, symbols, count, line, error);
        }
    }
    struct build_id_text build_id = line_naming_build_id(naming, start.object);
    line->index = code_stable_address(naming->machine, &start);
    return name_line(naming, LINE_STATIC, start.object, build_id.text, line, error);
}

static bool may_give_name(const struct line_naming *naming, size_t rank)
{
    return rank < naming->named_count && line_naming_site(naming, rank)->may_give_name;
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
static const struct typed_object *choose_object(const struct line_naming *naming,
                                                enum object_rules rules, uint64_t *index)
{
    const struct typed_object *chosen = NULL;

    for (size_t rank = 0; may_give_name(naming, rank); rank++) {
        const struct naming_site *site = line_naming_site(naming, rank);
        const struct typed_object *object = typed_objects_at(naming, site);

        if (!object || !standing_of(object->type, rules)) {
            continue;
        }
        int order = chosen ? compare_names(object->type, chosen->type, rules) : -1;
        uint64_t own_index = (uint64_t)((int64_t)site->offset - object->start) / naming->bytes;
        if (order < 0 || (order == 0 && own_index < *index)) {
            chosen = object;
            *index = own_index;
        }
    }
    return chosen;
}

static bool is_crowded(const struct line_naming *naming, const struct typed_object *chosen)
{
    for (size_t i = 0; chosen && i < naming->object_count; i++) {
        const struct typed_object *object = &naming->objects[i];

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
    bool was_found;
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

static struct naming_code choose_accessing_code(const struct line_naming *naming)
{
    struct naming_code chosen = {0};

    for (size_t rank = 0; may_give_name(naming, rank); rank++) {
        const struct path_step *step = line_naming_site(naming, rank)->path.steps;
        struct naming_code code = {&step->location, code_symbol_name(&step->location),
                                   step->was_found};

        chosen = is_better_name(code, chosen) ? code : chosen;
    }
    return chosen;
}

/* Where all the busy code is the library's, the busiest of the program's own will do. */
static struct naming_code choose_own_code(const struct line_naming *naming)
{
    struct naming_code chosen = {0};

    for (size_t rank = 0;
         rank < naming->named_count && (!chosen.location || may_give_name(naming, rank)); rank++) {
        const struct path_step *own = line_naming_site(naming, rank)->path.own;

        if (own) {
            struct naming_code code = {&own->location, path_step_own_function(own), own->was_found};

            chosen = is_better_name(code, chosen) ? code : chosen;
        }
    }
    return chosen;
}

static bool is_jit_code(struct naming_code code)
{
    return code.location && code.location->object && code.location->object->kind == OBJECT_JIT;
}

static bool identify_by_jit_code(struct line_naming *naming, struct naming_code code,
                                 struct line_row *line, struct error *error)
{
    CLEANUP(buffer_release) struct buffer name = {0};

    jit_names_append_stable(&name, code.function ? code.function : "unnamed JIT code");
    return buffer_check(&name, error) &&
           name_line(naming, LINE_FUNCTION, code.location->object, buffer_text(&name), line, error);
}

/* Format 2 named JIT code after its pid, or not at all. */
static bool identify_by_jit_process(struct line_naming *naming, struct naming_code code,
                                    struct line_row *line, struct error *error)
{
    const char *process = code.function ? code.location->object->name : NULL;

    return name_line(naming, process ? LINE_FUNCTION : LINE_CODE, NULL, code.function, line,
                     error) &&
           profile_add_text(naming->profile, process, &line->object, error);
}

static bool identify_by_code(struct line_naming *naming, struct naming_code code,
                             struct line_row *line, struct error *error)
{
    const struct mapped_object *object = code.location ? code.location->object : NULL;

    if (is_jit_code(code)) {
        return identify_by_jit_code(naming, code, line, error);
    }
    if (code.function) {
        return name_line(naming, LINE_FUNCTION, object, code.function, line, error);
    }
    /* An address in no file means nothing on another host. */
    if (!object || object->kind == OBJECT_ANONYMOUS) {
        return name_line(naming, LINE_CODE, NULL, NULL, line, error);
    }
    struct build_id_text build_id = line_naming_build_id(naming, object);
    line->index = code_stable_address(naming->machine, code.location);
    return name_line(naming, LINE_CODE, object, build_id.text, line, error);
}

static bool is_hinted(enum judgement judgement)
{
    return judgement == JUDGED_HINTS_FALSE || judgement == JUDGED_HINTS_TRUE;
}

static bool is_side_by_side(enum judgement judgement)
{
    return judgement == JUDGED_FALSE || judgement == JUDGED_HINTS_FALSE;
}

uint64_t line_naming_judgement_class(enum judgement judgement)
{
    return (line_naming_is_shared(judgement) ? 1U : 0U) | (is_hinted(judgement) ? 2U : 0U) |
           (is_side_by_side(judgement) ? 4U : 0U);
}

/*
 * Only the library's code was seen, so whose memory it is cannot be told. Sharing is at
 * least one program's, and false sharing is not true sharing. Stray contention keeps its code.
 */
static bool identify_by_program(struct line_naming *naming, struct line_row *line,
                                struct error *error)
{
    bool takes_lock = false;
    struct naming_code code = choose_accessing_code(naming);

    for (size_t rank = 0; may_give_name(naming, rank); rank++) {
        takes_lock |= line_naming_site(naming, rank)->path.steps->role == LIBRARY_LOCK;
    }
    bool may_be_shared =
        line_naming_is_shared(naming->judgement) || (is_hinted(naming->judgement) && takes_lock);
    const struct mapped_object *program = may_be_shared ? naming->process : NULL;
    if (!program || !code.location || !code.was_found || is_jit_code(code)) {
        return identify_by_code(naming, code, line, error);
    }
    /* The kernel's locks are its own, whichever program it works for. */
    program = code.location->image && image_is_kernel(code.location->image) ? code.location->object
                                                                            : program;
    const char *name =
        arena_printf(naming->arena, "unknown callers of %s%s", takes_lock ? "locks" : "the library",
                     is_side_by_side(naming->judgement) ? ", side by side" : "");
    return name ? name_line(naming, LINE_FUNCTION, program, name, line, error)
                : failure_memory(error);
}

static bool identify_anonymous(struct line_naming *naming, enum object_rules rules,
                               struct line_row *line, struct error *error)
{
    uint64_t index = 0;

    if (!typed_objects_find(naming, rules, error)) {
        return false;
    }
    const struct typed_object *object = choose_object(naming, rules, &index);
    line->crowded_instances = is_crowded(naming, object);
    if (object) {
        line->index = index;
        return name_line(naming, LINE_TYPE, object->program, data_type_name(object->type), line,
                         error);
    }
    struct naming_code code =
        rules == OBJECTS_OF_PROGRAM ? choose_own_code(naming) : choose_accessing_code(naming);
    /* Without the program's binary, nothing shows that a caller is real. */
    if (code.location && !code.was_found) {
        code = choose_accessing_code(naming);
    }
    if (rules == OBJECTS_AS_IN_FORMAT_2 && is_jit_code(code)) {
        return identify_by_jit_process(naming, code, line, error);
    }
    return code.location ? identify_by_code(naming, code, line, error)
                         : identify_by_program(naming, line, error);
}

/* Users have the ids that format 2 gave in their suppressions, so its rules are kept for those. */
static bool identify_as_in_format_2(struct line_naming *naming, struct line_row *line,
                                    struct error *error)
{
    if (naming->in_copied_text) {
        return name_line(naming, LINE_CODE, NULL, NULL, line, error);
    }
    return identify_anonymous(naming, OBJECTS_AS_IN_FORMAT_2, line, error);
}

static bool identify_shared_file(struct line_naming *naming, struct line_row *line,
                                 struct error *error)
{
    uint64_t index = 0;

    if (!typed_objects_find(naming, OBJECTS_OF_PROGRAM, error)) {
        return false;
    }
    line->crowded_instances = is_crowded(naming, choose_object(naming, OBJECTS_OF_PROGRAM, &index));
    line->index = naming->shared_offset;
    return name_line(naming, LINE_SHARED_FILE, NULL, naming->shared_path, line, error);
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
static bool is_nameless_go_data(const struct line_naming *naming)
{
    const struct naming_site *busiest = line_naming_site(naming, 0);
    struct image *image = naming->data.image;

    if (!image || busiest->path.count == 0) {
        return false;
    }
    const struct location *code = &busiest->path.steps->location;
    return code->image == image && image_go_table_at(image, code->address) &&
           !image_symbol_at(image, naming->data.address + busiest->offset);
}

static bool identify_like_heap(struct line_naming *naming, struct line_row *line,
                               struct error *error)
{
    struct line_row former = {0};

    if (!identify_static(naming, &former, error)) {
        return false;
    }
    naming->data = (struct location){0};
    if (!identify_anonymous(naming, OBJECTS_OF_PROGRAM, line, error)) {
        return false;
    }
    note_former(naming, &former, line);
    return true;
}

bool line_naming_identify(struct line_naming *naming, struct line_row *line, struct error *error)
{
    struct line_row former = {0};

    if (line_naming_is_static(naming)) {
        return is_nameless_go_data(naming) ? identify_like_heap(naming, line, error)
                                           : identify_static(naming, line, error);
    }
    if (naming->shared_path) {
        return identify_shared_file(naming, line, error);
    }
    bool wants_former = line_naming_wants(naming, TABLE_FORMER_LINES);
    if ((wants_former && !identify_as_in_format_2(naming, &former, error)) ||
        !identify_anonymous(naming, OBJECTS_OF_PROGRAM, line, error)) {
        return false;
    }
    if (wants_former) {
        note_former(naming, &former, line);
    }
    return true;
}
