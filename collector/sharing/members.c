/* What lies in a line, whether or not it was touched: the picture's labels. */
#include "collector/sharing/line_naming.h"

/* A variable, or an object of a known type. */
struct holder {
    const char *name;
    const struct data_type *type; /* NULL for a bare symbol */
    int64_t start;                /* from the start of the line */
    uint64_t bytes;
    const char *file;
    uint32_t file_line;
};

static bool add_member(const struct line_naming *naming, const struct holder *holder,
                       const struct type_field *field, struct error *error)
{
    struct profile *profile = naming->profile;
    int64_t line_offset = holder->start + (int64_t)field->offset;
    bool declared = field->file[0] != '\0';
    struct member_row row = {
        .line = naming->line,
        .offset = field->offset,
        .bit_offset = field->bit_offset,
        .bytes = field->bytes,
        .bits = field->bits,
        .holder_bytes = holder->bytes,
        .file_line = declared ? field->line : holder->file_line,
        .line_offset = line_offset > 0 ? min_u64((uint64_t)line_offset, naming->bytes - 1) : 0,
    };

    return profile_add_text(profile, holder->name, &row.holder, error) &&
           profile_add_text(profile, field->path, &row.field, error) &&
           profile_add_text(profile, field->type_name, &row.field_type, error) &&
           profile_add_text(profile, holder->type ? data_type_name(holder->type) : NULL,
                            &row.holder_type, error) &&
           profile_add_text(profile, field->parent, &row.parent_type, error) &&
           profile_add_text(profile, declared ? field->file : holder->file, &row.file, error) &&
           line_naming_add_row(naming, TABLE_MEMBERS, &row, error);
}

static bool add_holder(const struct line_naming *naming, const struct holder *holder,
                       struct error *error)
{
    AUTO_ARRAY field_list fields = {0};
    uint64_t from = holder->start < 0 ? (uint64_t)-holder->start : 0;
    uint64_t until = (uint64_t)((int64_t)naming->bytes - holder->start);

    if (!holder->type) {
        struct type_field whole = {.file = "", .bytes = holder->bytes};

        return add_member(naming, holder, &whole, error);
    }
    if (!types_fields_in(holder->type, from, until, naming->arena, &fields, error)) {
        return false;
    }
    for (size_t i = 0; i < fields.count; i++) {
        if (!add_member(naming, holder, &fields.items[i], error)) {
            return false;
        }
    }
    return true;
}

static bool add_variable(const struct line_naming *naming, const struct symbol *symbol,
                         struct error *error)
{
    struct type_cache *types = naming->types;
    struct image *image = naming->data.image;
    struct typed_place place;
    struct holder holder = {
        .name = image_symbol_name(image, symbol),
        .start = (int64_t)(symbol->start - naming->data.address),
        .bytes = symbol->end - symbol->start,
    };

    if (!types_place_of_data(types, image, symbol->start, &place, error) ||
        !types_declaration_of_data(types, image, symbol->start, &holder.file, &holder.file_line,
                                   error)) {
        return false;
    }
    holder.type = place.offset == 0 ? place.type : NULL;
    return add_holder(naming, &holder, error);
}

static bool is_repeat(const struct line_naming *naming, size_t index)
{
    const struct typed_object *object = &naming->objects[index];

    for (size_t i = 0; i < index; i++) {
        if (naming->objects[i].type == object->type && naming->objects[i].start == object->start) {
            return true;
        }
    }
    return false;
}

bool line_naming_add_members(const struct line_naming *naming, struct error *error)
{
    uint64_t start = naming->data.address;
    const struct symbol *symbols = NULL;
    size_t count = 0;

    if (naming->data.image) {
        symbols = image_symbols_in(naming->data.image, start, start + naming->bytes, &count);
    }
    for (size_t i = 0; i < count; i++) {
        if (!add_variable(naming, &symbols[i], error)) {
            return false;
        }
    }
    for (size_t i = 0; i < naming->object_count; i++) {
        const struct typed_object *object = &naming->objects[i];
        struct holder holder = {
            .name = data_type_name(object->type),
            .type = object->type,
            .start = object->start,
            .bytes = data_type_bytes(object->type),
        };

        if (!is_repeat(naming, i) && !add_holder(naming, &holder, error)) {
            return false;
        }
    }
    return true;
}
