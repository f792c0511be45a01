#include "collector/collect/hist_type.h"

bool hist_type_fill_key(struct worker *worker, const struct location *code,
                        const struct location *data, struct hist_row *key, struct error *error)
{
    CLEANUP(arena_release) struct arena names = {0};
    struct type_cache *types = worker->collection->types;
    struct image *program = worker->collection->ip_skids ? NULL : code->image;
    struct typed_place place = {0};
    struct memory_operand operand = {0};
    const char *field;

    if (data->image && !types_place_of_data(types, data->image, data->address, &place, error)) {
        return false;
    }
    if (!place.type && program &&
        !types_place_of_instruction(types, program, code->address, &place, error)) {
        return false;
    }
    if (!place.type) {
        return true;
    }
    place.type = data_type_held(place.type) ? data_type_held(place.type) : place.type;
    key->type_offset = place.offset;
    return (!program || types_operand_at(types, program, code->address, &operand, error)) &&
           types_name_member(&place, operand.width_bytes, &names, &field, error) &&
           profile_add_text(worker->profile, data_type_name(place.type), &key->type, error) &&
           profile_add_text(worker->profile, field, &key->field, error);
}
