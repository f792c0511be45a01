/* A line's accesses, named after the variable or type and the field that they touch. */
#include "collector/sharing/origins.h"

static bool name_field(const struct line_naming *naming, const struct typed_place *place,
                       struct access_row *row, struct error *error)
{
    const char *field;

    row->naming = place->naming;
    return types_name_access(place, (uint32_t)row->width_bytes, naming->arena, &field, error) &&
           profile_add_text(naming->profile, field, &row->field, error);
}

static bool name_static(const struct line_naming *naming, struct access_row *row,
                        struct error *error)
{
    struct image *image = naming->data.image;
    uint64_t address = naming->data.address + row->line_offset;
    const struct symbol *symbol = image ? image_symbol_at(image, address) : NULL;
    struct typed_place place;

    if (!symbol) {
        return true;
    }
    row->naming = NAMING_SYMBOL;
    row->offset = address - symbol->start;
    return profile_add_text(naming->profile, image_symbol_name(image, symbol), &row->holder,
                            error) &&
           types_place_of_data(naming->types, image, address, &place, error) &&
           (!place.type || name_field(naming, &place, row, error));
}

static bool name_access(const struct line_naming *naming, const struct naming_site *site,
                        struct access_row *row, struct error *error)
{
    row->line = naming->line;
    row->line_offset = site->offset;
    row->offset = row->line_offset;
    if (line_naming_is_static(naming)) {
        return name_static(naming, row, error);
    }
    const struct typed_object *object = typed_objects_at(naming, site);
    if (!object) {
        row->naming = naming->in_file_map ? NAMING_FILE : NAMING_NONE;
        return true;
    }
    struct typed_place place = {
        .type = object->type,
        .offset = (uint64_t)((int64_t)row->line_offset - object->start),
        .unknown_element = object->unknown_element,
        .naming = object->site == site ? object->naming : NAMING_NEIGHBOUR,
    };
    row->offset = place.offset;
    return profile_add_text(naming->profile, data_type_name(object->type), &row->holder, error) &&
           name_field(naming, &place, row, error);
}

bool line_naming_add_access(const struct line_naming *naming, const struct naming_site *site,
                            struct access_row *row, struct error *error)
{
    return name_access(naming, site, row, error) &&
           line_naming_add_row(naming, TABLE_ACCESSES, row, error) &&
           origins_add_code(naming, &site->path, row, error);
}

static bool add_former(const struct line_naming *naming, const struct judgement_tally *judged,
                       struct error *error)
{
    struct former_line_row row = naming->former;

    row.line = naming->line;
    for (enum judgement judgement = 0; judgement < JUDGEMENT_COUNT; judgement++) {
        row.contended = add_saturating(row.contended, judged->contended[judgement]);
    }
    return !naming->was_renamed || !line_naming_wants(naming, TABLE_FORMER_LINES) ||
           line_naming_add_row(naming, TABLE_FORMER_LINES, &row, error);
}

static bool add_builds(const struct line_naming *naming, const struct judgement_tally *judged,
                       struct error *error)
{
    if (!naming->program || !line_naming_wants(naming, TABLE_LINE_BUILDS)) {
        return true;
    }
    for (enum judgement judgement = 0; judgement < JUDGEMENT_COUNT; judgement++) {
        struct line_build_row row = {
            .line = naming->line,
            .judgement = judgement,
            .instances = judged->instances[judgement],
            .contended = judged->contended[judgement],
        };

        if (row.instances && line_naming_is_shared(judgement) &&
            (!profile_add_text(naming->profile, line_naming_build_id(naming, naming->program).text,
                               &row.build_id, error) ||
             !line_naming_add_row(naming, TABLE_LINE_BUILDS, &row, error))) {
            return false;
        }
    }
    return true;
}

bool line_naming_add_history(const struct line_naming *naming, const struct judgement_tally *judged,
                             struct error *error)
{
    return add_former(naming, judged, error) && add_builds(naming, judged, error);
}
