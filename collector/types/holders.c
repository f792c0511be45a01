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
    const char *owner;     /* the type that the path starts in; NULL: a variable, or a closure */
    struct buffer members; /* "shards[].hits" */
    Dwarf_Die declaration; /* of the last of them */
    const char *within;    /* the pointer's name inside a library's type; NULL if it is in none */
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

/* The members lie end to end. */
static const struct data_type *make_record(const struct buffer *name,
                                           const struct type_member *members, size_t count)
{
    struct dwarf_index *info = members->type->owner;
    struct holder_entry key = {.first_member = members->type,
                               .last_member = members[count - 1].type};

    if (name->failed || !string_pool_add(&info->holder_names, buffer_text(name), &key.name)) {
        info->failed = true;
        return NULL;
    }
    struct holder_entry *entry = dwarf_index_need(info, row_set_upsert(&info->holders, &key));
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

    return !record->unnamed && !strchr(record->name, '.') &&
           (is_first || !strchr(record->name, '<'));
}

static void enter_member(struct pointer_path *path, const struct data_type *record,
                         const struct type_member *member)
{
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
    if (starts_path(path, record)) {
        path->owner = data_type_bare_name(record);
        buffer_truncate(&path->members, 0);
    }
    if (member->name) {
        /* GCC puts this before the variables that a lambda captures. */
        size_t prefix = record->unnamed && text_starts_with(member->name, "__") ? strlen("__") : 0;

        buffer_printf(&path->members, "%s%s", path->members.size ? "." : "", member->name + prefix);
        path->declaration = member->die;
    }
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

    if (path->members.size == 0 || (path->within && !library_has(LIBRARY_MEMBER, path->within)) ||
        count_dimensions(buffer_text(&path->members)) >= HOLDER_DIMENSION_LIMIT) {
        return NULL;
    }
    buffer_append_text(&path->members, is_container ? "" : "[]");
    const char *members = buffer_text(&path->members);
    buffer_printf(&name, "%s%s%s", path->owner ? path->owner : "", path->owner ? "::" : "",
                  members);
    return make_record(
        &name, &(struct type_member){.name = members, .type = element, .die = path->declaration},
        1);
}

static bool needs_holder(const struct data_type *target)
{
    if (!target->bytes || target->flexible || target->kind == TYPE_ARRAY) {
        return false;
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
