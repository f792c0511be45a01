#include "collector/layouts/field_pairs.h"

#include "collector/layouts/field_use.h"
#include "collector/types/collision.h"

/* Pairs grow as the square of the fields, so only an object's busiest have them. */
enum {
    PAIRED_FIELD_LIMIT = 48
};

struct used_field {
    size_t field;
    struct type_field_row use;
    uint64_t own_samples; /* these two are of the actor at hand */
    uint64_t own_writes;
};

struct object_use {
    const struct written_type *type;
    struct used_field *fields; /* all of the type's */
    struct used_field *busiest[PAIRED_FIELD_LIMIT];
    size_t busiest_count;
    struct {
        uint64_t together;
        uint64_t apart;
    } pairs[PAIRED_FIELD_LIMIT][PAIRED_FIELD_LIMIT];
};

static struct used_field *field_of(const struct object_use *object, const struct actor_use *use,
                                   struct collision_part *part)
{
    return collision_part_at(object->type->type, use->offset, part) &&
                   part->field < object->type->description.field_count
               ? &object->fields[part->field]
               : NULL;
}

static void count_use(struct object_use *object, const struct actor_use *use)
{
    struct collision_part part;
    struct used_field *field = field_of(object, use, &part);

    if (field) {
        uint64_t bytes = object->type->description.fields[part.field].bytes;

        field->field = part.field;
        field->use.reads += use->reads;
        field->use.writes += use->writes;
        field->use.used_head = max_u64(field->use.used_head, min_u64(part.end, bytes));
        field->use.used_tail = max_u64(field->use.used_tail, bytes - min_u64(part.start, bytes));
    }
}

static uint64_t samples_of(const struct used_field *field)
{
    return field->use.reads + field->use.writes;
}

static void rank_field(struct object_use *object, struct used_field *field)
{
    size_t rank = object->busiest_count;

    object->busiest_count = min_u64(rank + 1, PAIRED_FIELD_LIMIT);
    for (; rank > 0 && samples_of(object->busiest[rank - 1]) < samples_of(field); rank--) {
        if (rank < PAIRED_FIELD_LIMIT) {
            object->busiest[rank] = object->busiest[rank - 1];
        }
    }
    if (rank < PAIRED_FIELD_LIMIT) {
        object->busiest[rank] = field;
    }
}

static void pair_actors_fields(struct object_use *object)
{
    for (size_t i = 0; i < object->busiest_count; i++) {
        const struct used_field *used = object->busiest[i];

        for (size_t j = 0; used->own_samples && j < object->busiest_count; j++) {
            const struct used_field *other = object->busiest[j];
            uint64_t others_writes = other->use.writes - other->own_writes;

            if (i < j) {
                object->pairs[i][j].together += min_u64(used->own_samples, other->own_samples);
            }
            if (field_use_writes_dominate(others_writes, used->use.writes - used->own_writes)) {
                object->pairs[min_u64(i, j)][max_u64(i, j)].apart +=
                    min_u64(used->own_samples, others_writes);
            }
        }
    }
    for (size_t i = 0; i < object->busiest_count; i++) {
        object->busiest[i]->own_samples = 0;
        object->busiest[i]->own_writes = 0;
    }
}

static bool add_pair_rows(struct profile *profile, const struct object_use *object,
                          struct error *error)
{
    for (size_t i = 0; i < object->busiest_count; i++) {
        for (size_t j = i + 1; j < object->busiest_count; j++) {
            struct field_pair_row row = {
                .type = object->type->id,
                .first = min_u64(object->busiest[i]->field, object->busiest[j]->field) + 1,
                .second = max_u64(object->busiest[i]->field, object->busiest[j]->field) + 1,
                .together = object->pairs[i][j].together,
                .apart = object->pairs[i][j].apart,
            };

            if ((row.together || row.apart) &&
                !profile_add_row(profile, TABLE_FIELD_PAIRS, &row, NULL, error)) {
                return false;
            }
        }
    }
    return true;
}

bool field_pairs_add(struct type_rows *types, const struct written_type *type,
                     const struct actor_use *uses, size_t count, struct error *error)
{
    AUTO_FREE struct used_field *fields = array_new(type->description.field_count, sizeof(*fields));
    struct object_use object = {.type = type, .fields = fields};

    if (!fields) {
        return failure_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        count_use(&object, &uses[i]);
    }
    for (size_t i = 0; i < type->description.field_count; i++) {
        if (samples_of(&fields[i]) == 0) {
            continue;
        }
        rank_field(&object, &fields[i]);
        if (!type_rows_add_use(types, type, i, fields[i].use, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct collision_part part;
        struct used_field *field = field_of(&object, &uses[i], &part);

        if (field) {
            field->own_samples += max_u64(uses[i].reads, uses[i].writes);
            field->own_writes += uses[i].writes;
        }
        if (i + 1 == count || uses[i + 1].actor != uses[i].actor) {
            pair_actors_fields(&object);
        }
    }
    return add_pair_rows(types->profile, &object, error);
}
