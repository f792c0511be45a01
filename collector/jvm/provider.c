#include "collector/jvm/provider.h"

#include "collector/jvm/image.h"
#include "collector/jvm/owners.h"
#include "collector/types/holders.h"

/* The types of one layout, made on first use. */
struct layout_types {
    const struct data_type *record;  /* for an array, only of its header and its length */
    const struct data_type *element; /* of an array */
};

static const struct data_type *type_of_field(struct dwarf_index *info,
                                             const struct jvm_field *field)
{
    return data_type_keep(info, &(struct data_type){.kind = TYPE_SCALAR,
                                                    .language = LANGUAGE_JAVA,
                                                    .name = field->type,
                                                    .bytes = field->bytes,
                                                    .weight = 1});
}

static const struct data_type *record_of(struct dwarf_index *info, uint32_t number, size_t depth);

/* The superclass is a member with no name, as a base class is in DWARF. */
static const struct data_type *make_record(struct dwarf_index *info,
                                           const struct jvm_layout *layout, size_t depth)
{
    const struct data_type *parent =
        layout->parent ? record_of(info, layout->parent, depth + 1) : NULL;
    size_t field_count = layout->field_count - (layout->kind == JVM_ARRAY);
    struct type_member *members =
        dwarf_index_need(info, arena_alloc(&info->arena, field_count + 1, sizeof(*members)));
    struct data_type record = {
        .kind = TYPE_RECORD,
        .language = LANGUAGE_JAVA,
        .name =
            dwarf_index_need(info, arena_printf(&info->arena, "%s%s", layout->name,
                                                layout->kind == JVM_STATICS ? " (static)" : "")),
        .role = jvm_image_is_library_name(layout->name) ? LIBRARY_OTHER : LIBRARY_NONE,
        .bytes = layout->kind == JVM_ARRAY ? layout->fields[field_count].offset : layout->bytes,
        .height = parent ? parent->height + 1 : 1,
        .weight = parent ? parent->weight + 2 : 2,
        .members = members,
    };

    if (members && parent) {
        members[record.member_count++] =
            (struct type_member){.type = parent, .bytes = parent->bytes};
    }
    for (size_t i = 0; members && i < field_count; i++) {
        const struct jvm_field *field = &layout->fields[i];

        members[record.member_count++] = (struct type_member){
            .name = field->name,
            .type = type_of_field(info, field),
            .offset = field->offset,
            .bytes = field->bytes,
        };
    }
    return info->failed ? NULL : data_type_keep(info, &record);
}

static const struct data_type *record_of(struct dwarf_index *info, uint32_t number, size_t depth)
{
    struct layout_types *types = (struct layout_types *)info->provider_state + (number - 1);

    if (!types->record && depth <= JVM_ANCESTOR_LIMIT) {
        types->record = make_record(info, jvm_snapshot_layout(&info->image->jvm, number), depth);
    }
    return types->record;
}

/*
 * Which method an access was compiled into changes from run to run, as the compiler inlines. Its
 * outermost class seldom does.
 */
static void append_outermost_class(const char *method, struct buffer *name)
{
    const char *end = method ? strrchr(method, '.') : NULL;

    if (!end || jvm_image_is_library_name(method)) {
        buffer_append_text(name, "unknown callers");
    } else {
        buffer_append(name, method, min_u64((size_t)(end - method), 1 + strcspn(method + 1, "$")));
    }
}

/*
 * Arrays and the JDK's own classes are named after their owner: "shop.Stats.slots (long[])", or
 * failing that "long[] in shop.Stats". `element` names an array's element, and is NULL otherwise.
 */
static const struct data_type *hold(struct dwarf_index *info, const struct jvm_access *access,
                                    const char *method, const struct data_type *type,
                                    const char *element)
{
    CLEANUP(buffer_release) struct buffer name = {0};
    const struct function *function = NULL;
    struct error error;

    info->failed |=
        !code_function_at(info->code, info->image, access->code_address, &function, &error);
    if (!type || !function) {
        return NULL;
    }
    jvm_owners_append_field(&info->image->jvm, function, access, &name);
    if (name.size) {
        buffer_printf(&name, " (%s)", element ? element : type->name);
    } else {
        buffer_printf(&name, "%s in ", element ? element : type->name);
        append_outermost_class(method, &name);
    }
    return holders_named(&name, element, type);
}

static struct typed_place place_of_access(struct dwarf_index *info, const struct jvm_access *access,
                                          const char *method)
{
    const struct jvm_layout *layout = jvm_snapshot_layout(&info->image->jvm, access->layout);
    const struct jvm_field *first =
        layout->kind == JVM_ARRAY ? &layout->fields[layout->field_count - 1] : NULL;
    struct typed_place place = {.naming = NAMING_REGISTER};

    if (first && access->offset >= first->offset) {
        struct layout_types *types =
            (struct layout_types *)info->provider_state + (access->layout - 1);

        types->element = types->element ? types->element : type_of_field(info, first);
        place.type = hold(info, access, method, types->element, layout->name);
        place.is_element = true;
        return place;
    }
    place.type = record_of(info, access->layout, 0);
    place.offset = access->offset;
    if (place.type && (first || place.type->role)) {
        place.type = hold(info, access, method, place.type, NULL);
    }
    return place;
}

static struct typed_place place_for_caller(struct dwarf_index *info, uint64_t code_address,
                                           const char *method)
{
    const struct jvm_snapshot *snapshot = &info->image->jvm;
    const struct jvm_access *access = jvm_snapshot_access_at(snapshot, code_address);

    if (access && !info->provider_state) {
        info->provider_state = dwarf_index_need(
            info, arena_alloc(&info->arena, snapshot->layouts.count, sizeof(struct layout_types)));
    }
    return access && info->provider_state ? place_of_access(info, access, method)
                                          : (struct typed_place){0};
}

static struct typed_place place_of_instruction(struct dwarf_index *info, uint64_t code_address)
{
    const struct symbol *method = image_symbol_at(info->image, code_address);

    return place_for_caller(info, code_address, method ? method->raw_name : NULL);
}

static bool serves(struct image *image)
{
    return image_has_jvm_code(image);
}

const struct type_provider jvm_type_provider = {
    .serves = serves,
    .place_of_instruction = place_of_instruction,
    .place_for_caller = place_for_caller,
};
