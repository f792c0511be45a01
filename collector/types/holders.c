#include "collector/types/holders.h"

#include <string.h>

#include "collector/types/layout.h"
#include "collector/types/type_name.h"
#include "common/util/text.h"

enum {
    /* Ends the growth of names where a loop follows pointers from holder to holder. */
    HOLDER_DIMENSION_LIMIT = 3
};

struct holder_entry {
    string_id name;
    const struct data_type *first_member;
    const struct data_type *last_member;
    /* Values */
    const struct data_type *type;
};

/* The way from a type down to a pointer in it, in the program's own words. */
struct pointer_path {
    const char *owner; /* the type or function that the path starts in; NULL for a variable */
    size_t owner_length;
    enum language_id language; /* of the last record */
    struct buffer members;     /* "shards[].hits" */
    Dwarf_Die declaration;     /* of the last of them */
    const char *within; /* the pointer's name inside a library's type; NULL if it is in none */
    const struct data_type *shared_pointer; /* that it is part of */
};

void holders_init(struct dwarf_index *info)
{
    info->holders = ROW_SET_OF(struct holder_entry, type);
}

void holders_release(struct dwarf_index *info)
{
    row_set_release(&info->holders);
    string_pool_release(&info->holder_names);
}

static const char *keep_text(struct dwarf_index *info, const char *text)
{
    return dwarf_index_need(info, arena_strdup(&info->arena, text));
}

static const struct data_type *new_record(struct dwarf_index *info, const char *name,
                                          const struct type_member *members, size_t count)
{
    struct type_member *kept =
        dwarf_index_need(info, arena_alloc(&info->arena, count, sizeof(*kept)));
    struct data_type record = {
        .kind = TYPE_RECORD,
        .name = keep_text(info, name),
        .held = count == 1 ? members->type : NULL,
        .members = kept,
        .member_count = count,
    };

    for (size_t i = 0; kept && i < count; i++) {
        const struct data_type *type = members[i].type;

        kept[i] = members[i];
        kept[i].name = members[i].name ? keep_text(info, members[i].name) : NULL;
        kept[i].offset = record.bytes;
        kept[i].bytes = type->bytes;
        record.bytes += type->bytes;
        record.has_array |= type->has_array;
        record.height = (uint32_t)max_u64(record.height, type->height + 1);
        record.weight = max_u64(record.weight, type->weight + 1);
    }
    return kept ? data_type_keep(info, &record) : NULL;
}

static struct holder_entry *find_entry(const struct buffer *name, const struct data_type *first,
                                       const struct data_type *last)
{
    struct dwarf_index *info = first->owner;
    struct holder_entry key = {.first_member = first, .last_member = last};

    if (name->failed || !string_pool_add(&info->holder_names, buffer_text(name), &key.name)) {
        info->failed = true;
        return NULL;
    }
    return dwarf_index_need(info, row_set_upsert(&info->holders, &key));
}

/* The members lie end to end. */
static const struct data_type *make_record(const struct buffer *name,
                                           const struct type_member *members, size_t count)
{
    struct dwarf_index *info = members->type->owner;
    struct holder_entry *entry = find_entry(name, members->type, members[count - 1].type);

    if (entry && !entry->type) {
        entry->type = new_record(info, buffer_text(name), members, count);
    }
    return entry ? entry->type : NULL;
}

const struct data_type *holders_named(const struct buffer *name, const char *field,
                                      const struct data_type *held)
{
    return make_record(name, &(struct type_member){.name = field, .type = held}, 1);
}

static void name_shared_block(const struct data_type *payload, struct buffer *name)
{
    buffer_printf(name, "shared_ptr<%s> block", data_type_bare_name(payload));
}

const struct data_type *holders_shared_block(const struct data_type *counts,
                                             const struct data_type *payload)
{
    CLEANUP(buffer_release) struct buffer name = {0};
    const struct type_member members[] = {{.type = counts}, {.type = payload}};

    name_shared_block(payload, &name);
    return make_record(&name, members, LENGTH_OF(members));
}

const struct data_type *holders_in_function(const struct data_type *element, const char *function)
{
    CLEANUP(buffer_release) struct buffer name = {0};
    CLEANUP(buffer_release) struct buffer field = {0};

    buffer_printf(&field, "%s[]", data_type_bare_name(element));
    buffer_printf(&name, "%s in %s", buffer_text(&field), function);
    name.failed |= field.failed;
    return make_record(&name, &(struct type_member){.name = buffer_text(&field), .type = element},
                       1);
}

bool holders_wraps_own_record(const struct data_type *type)
{
    return (type->role == LIBRARY_CELL || type->role == LIBRARY_COUNTED) && type->has_own_record;
}

/* The part of a type that is or holds a record of the program's own, and where it starts. */
static const struct data_type *step_towards_own(const struct data_type *type, uint64_t *offset)
{
    for (size_t i = 0; i < type->member_count; i++) {
        if (type->members[i].type->has_own_record) {
            *offset -= type->members[i].offset;
            return type->members[i].type;
        }
    }
    return NULL;
}

/* "Arc<app::Config>" for "struct alloc::sync::ArcInner<app::Config>". */
static void name_wrapper(const struct data_type *wrapper, const struct data_type *own,
                         struct buffer *name)
{
    const char *end = strchrnul(wrapper->name, '<');
    const char *start = end;

    while (start > wrapper->name && start[-1] != ':') {
        start--;
    }
    if (wrapper->role == LIBRARY_COUNTED) {
        buffer_append_text(name, "Arc");
    } else {
        buffer_append(name, start, (size_t)(end - start));
    }
    buffer_printf(name, "<%s>", data_type_bare_name(own));
}

void holders_see_through(struct typed_place *place)
{
    CLEANUP(buffer_release) struct buffer name = {0};
    const struct data_type *own = place->type;
    uint64_t offset = place->offset;

    while (own && own->role && own->kind == TYPE_RECORD) {
        own = step_towards_own(own, &offset);
    }
    if (own && offset < data_type_extent(own)) {
        place->type = own;
        place->offset = offset;
    } else if (own) {
        name_wrapper(place->type, own, &name);
        struct holder_entry *entry = find_entry(&name, place->type, NULL);
        struct data_type renamed = *place->type;

        if (entry && !entry->type) {
            renamed.name = keep_text(renamed.owner, buffer_text(&name));
            renamed.is_named_after_value = true;
            entry->type = data_type_keep(renamed.owner, &renamed);
        }
        place->type = entry ? entry->type : NULL;
    }
}

static const struct type_member *member_with_pointer(const struct data_type *record,
                                                     uint64_t offset)
{
    for (size_t i = 0; i < record->member_count; i++) {
        const struct type_member *member = &record->members[i];

        if (type_member_covers(member, offset) &&
            layout_pointer_target(member->type, offset - member->offset)) {
            return member;
        }
    }
    return NULL;
}

/*
 * The innermost type is the one that all code agrees on, however it came to the pointer. But a
 * template serves many owners, and the compiler's own records are numbered anew in each build.
 */
static bool starts_path(const struct pointer_path *path, const struct data_type *record)
{
    bool is_first = !path->owner && path->members.size == 0;

    return !record->unnamed && (record->language == LANGUAGE_GO || !strchr(record->name, '.')) &&
           (is_first || !strchr(record->name, '<'));
}

/* Rust calls a captured `&stats.errors` "_ref__stats__errors", and GCC a captured `n` "__n". */
static void append_captured(struct buffer *members, const char *name)
{
    const char *separator;

    name += text_starts_with(name, "_ref__") ? strlen("_ref") : 0;
    name += text_starts_with(name, "__") ? strlen("__") : 0;
    for (; (separator = strstr(name, "__")); name = separator + strlen("__")) {
        buffer_printf(members, "%.*s.", (int)(separator - name), name);
    }
    buffer_append_text(members, name);
}

static void enter_member(struct pointer_path *path, const struct data_type *record,
                         const struct type_member *member)
{
    path->language = record->language;
    if (record->role) {
        path->within = member->name ? member->name : "";
        path->shared_pointer =
            record->role == LIBRARY_SHARED_POINTER ? record : path->shared_pointer;
        return;
    }
    path->within = NULL;
    if (record->held) {
        buffer_append_text(&path->members, record->name);
        path->declaration = member->die;
        return;
    }
    /* Rust names a closure's record after the function that it is in. */
    const char *closure = strstr(record->name, "::{closure_env#");
    if (closure || starts_path(path, record)) {
        path->owner = data_type_bare_name(record);
        path->owner_length =
            closure ? (size_t)(strstr(path->owner, "::{") - path->owner) : strlen(path->owner);
        buffer_truncate(&path->members, 0);
    }
    if (!member->name) {
        return;
    }
    buffer_append_text(&path->members, path->members.size ? "." : "");
    if (record->unnamed) {
        append_captured(&path->members, member->name);
    } else {
        buffer_append_text(&path->members, member->name);
    }
    path->declaration = member->die;
}

static void find_path(const struct data_type *type, uint64_t offset, struct pointer_path *path)
{
    while (type->kind != TYPE_POINTER) {
        if (type->kind == TYPE_ARRAY) {
            buffer_append_text(&path->members, path->members.size ? "[]" : "");
            type = type->element;
            offset %= type->bytes;
            continue;
        }
        const struct type_member *member = member_with_pointer(type, offset);
        if (!member) {
            buffer_truncate(&path->members, 0);
            return;
        }
        enter_member(path, type, member);
        offset -= member->offset;
        type = member->type;
    }
}

static const struct data_type *hold_counts(const struct data_type *shared_pointer,
                                           const struct data_type *counts)
{
    CLEANUP(buffer_release) struct buffer name = {0};
    const struct data_type *payload = layout_pointer_target(shared_pointer, 0);

    if (!payload) {
        return NULL;
    }
    name_shared_block(payload, &name);
    return make_record(&name, &(struct type_member){.type = counts}, 1);
}

static size_t count_dimensions(const char *path)
{
    size_t count = 0;

    for (path = strchr(path, '['); path; path = strchr(path + 1, '[')) {
        count++;
    }
    return count;
}

static const struct data_type *hold_elements(struct pointer_path *path,
                                             const struct data_type *element)
{
    CLEANUP(buffer_release) struct buffer name = {0};
    /* A pointer to a container is to one, and the container's own pointer will add the index. */
    bool is_container = !path->within && element->role && !element->opaque;
    bool is_one = is_container || element->role == LIBRARY_COUNTED ||
                  (!path->within && language_of(element->language)->points_to_one);

    if (path->members.size == 0 ||
        (path->within && !library_role_in(path->language, LIBRARY_MEMBER, path->within)) ||
        count_dimensions(buffer_text(&path->members)) >= HOLDER_DIMENSION_LIMIT) {
        return NULL;
    }
    buffer_append_text(&path->members, is_one ? "" : "[]");
    /* The rows of a matrix lie end to end, so its elements do. */
    for (; element->kind == TYPE_ARRAY; element = element->element) {
        buffer_append_text(&path->members, "[]");
    }
    const char *members = buffer_text(&path->members);
    buffer_printf(&name, "%.*s%s%s", (int)path->owner_length, path->owner ? path->owner : "",
                  path->owner ? (element->language == LANGUAGE_GO ? "." : "::") : "", members);
    return make_record(
        &name, &(struct type_member){.name = members, .type = element, .die = path->declaration},
        1);
}

static bool needs_holder(const struct data_type *target)
{
    if (!target->bytes || target->flexible || holders_wraps_own_record(target)) {
        return false;
    }
    if (target->kind == TYPE_ARRAY) {
        return !target->has_own_record;
    }
    return !data_type_is_aggregate(target) || target->role ||
           type_name_suggests_lock(data_type_bare_name(target));
}

const struct data_type *holders_of_target(const struct typed_place *place, Dwarf_Die *variable,
                                          const struct data_type *target)
{
    struct pointer_path path = {0};
    const struct data_type *holder;

    if (!needs_holder(target)) {
        return target;
    }
    if (variable && dwarf_diename(variable)) {
        buffer_append_text(&path.members, dwarf_diename(variable));
        path.declaration = *variable;
    }
    find_path(place->type, place->offset, &path);
    if (path.shared_pointer && target->role == LIBRARY_SHARED_COUNTS) {
        holder = hold_counts(path.shared_pointer, target);
    } else {
        holder = hold_elements(&path, target);
    }
    target->owner->failed |= path.members.failed;
    buffer_release(&path.members);
    return holder ? holder : target;
}
