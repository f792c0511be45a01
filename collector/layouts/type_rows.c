#include "collector/layouts/type_rows.h"

#include <string.h>
#include <xxhash.h>

void type_rows_init(struct type_rows *types, struct profile *profile)
{
    *types = (struct type_rows){
        .profile = profile,
        .written = ROW_SET_OF(struct written_type, description),
    };
}

void type_rows_release(struct type_rows *types)
{
    row_set_release(&types->written);
    arena_release(&types->arena);
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text ? text : "", text ? strlen(text) : 0, seed);
}

static uint64_t hash_layout(const struct type_description *description)
{
    const uint64_t own[] = {description->language, description->flags, description->bytes,
                            description->alignment, description->line};
    uint64_t hash = hash_text(description->name, XXH3_64bits(own, sizeof(own)));

    for (size_t i = 0; i < description->field_count; i++) {
        const struct described_field *field = &description->fields[i];
        const uint64_t numbers[] = {field->declared, field->offset,    field->bytes,
                                    field->bits,     field->alignment, field->line};

        hash = XXH3_64bits_withSeed(numbers, sizeof(numbers), hash);
        hash = hash_text(field->type_name, hash_text(field->name, hash));
    }
    return hash;
}

bool type_rows_add_use(struct type_rows *types, const struct written_type *type, size_t field,
                       struct type_field_row use, struct error *error)
{
    if (field >= type->description.field_count) {
        return true;
    }
    const struct described_field *described = &type->description.fields[field];

    use.type = type->id;
    use.position = field + 1;
    use.declared = described->declared;
    use.offset = described->offset;
    use.bytes = described->bytes;
    use.bits = described->bits;
    use.alignment = described->alignment;
    use.file_line = described->line;
    return profile_add_text(types->profile, described->name, &use.name, error) &&
           profile_add_text(types->profile, described->type_name, &use.type_name, error) &&
           profile_add_row(types->profile, TABLE_TYPE_FIELDS, &use, NULL, error);
}

static bool write_type(struct type_rows *types, struct written_type *type, bool in_kernel,
                       struct error *error)
{
    const struct type_description *description = &type->description;
    bool is_c = description->language == LANGUAGE_C || description->language == LANGUAGE_UNKNOWN;

    type->row = (struct type_row){
        .hash = hash_layout(description),
        .language = in_kernel && is_c ? LANGUAGE_KERNEL : description->language,
        .flags = description->flags,
        .bytes = description->bytes,
        .alignment = description->alignment,
        .file_line = description->line,
        .service = type->service,
        .placed_alignment = UINT32_MAX,
    };
    type->key_hash = hash_text(description->file, type->row.hash);

    bool written = profile_add_text(types->profile, description->name, &type->row.name, error) &&
                   profile_add_text(types->profile, description->file, &type->row.file, error) &&
                   profile_add_row(types->profile, TABLE_TYPES, &type->row, &type->id, error);

    for (size_t i = 0; written && i < description->field_count; i++) {
        written = type_rows_add_use(types, type, i, (struct type_field_row){0}, error);
    }
    return written;
}

static const struct written_type *add(struct type_rows *types, struct written_type key,
                                      const char *variable_name, struct type_setting setting,
                                      struct error *error)
{
    if (!profile_add_text(types->profile, setting.service, &key.service, error)) {
        return NULL;
    }
    struct written_type *type = row_set_upsert(&types->written, &key);
    if (type && type->id) {
        return type;
    }
    if (!type ||
        !(variable_name ? description_of_variable(key.type, key.variable_address, variable_name,
                                                  &types->arena, &type->description)
                        : description_of_record(key.type, &types->arena, &type->description))) {
        (void)failure_memory(error);
        return NULL;
    }
    return write_type(types, type, setting.in_kernel, error) ? type : NULL;
}

const struct written_type *type_rows_add_record(struct type_rows *types,
                                                const struct data_type *record,
                                                struct type_setting setting, struct error *error)
{
    return add(types, (struct written_type){.type = record}, NULL, setting, error);
}

const struct written_type *type_rows_add_variable(struct type_rows *types,
                                                  const struct data_type *type, uint64_t address,
                                                  const char *name, struct type_setting setting,
                                                  struct error *error)
{
    return add(types, (struct written_type){.type = type, .variable_address = address}, name,
               setting, error);
}
