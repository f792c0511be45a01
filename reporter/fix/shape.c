#include "reporter/fix/shape.h"

#include <string.h>

#include "common/util/text.h"

/* A profile is untrusted. Below these, no sum of offsets overflows. */
#define SHAPE_BYTES_LIMIT (UINT64_C(1) << 40)
#define SHAPE_SAMPLES_LIMIT (UINT64_C(1) << 48)

static bool is_alignment(uint64_t bytes)
{
    return __builtin_popcountll(bytes) == 1 && bytes <= SHAPE_BYTES_LIMIT;
}

static uint64_t add_samples(uint64_t sum, uint64_t more)
{
    return min_u64(add_saturating(sum, more), SHAPE_SAMPLES_LIMIT);
}

static bool read_field(const struct profile *profile, const struct type_field_row *row,
                       struct shape *shape, size_t count)
{
    if (row->declared - 1 >= count || shape->fields[row->declared - 1].type_name ||
        !is_alignment(row->alignment) || row->offset > shape->bytes ||
        row->bytes > shape->bytes - row->offset) {
        return false;
    }
    const char *name = profile_text(profile, row->name);

    shape->fields[row->declared - 1] = (struct shape_field){
        .name = *name && !text_starts_with(name, "_vptr") ? name : NULL,
        .type_name = profile_text(profile, row->type_name),
        .position = row->position,
        .offset = row->offset,
        .bytes = row->bytes,
        .alignment = row->alignment,
        .line = row->file_line,
        .is_bit_field = row->bits != 0,
        .used_start = UINT64_MAX,
    };
    return true;
}

static void add_use(const struct profile *profile, row_id type, struct shape *shape)
{
    size_t count;
    const struct type_field_row *rows = profile_rows_of(profile, TABLE_TYPE_FIELDS, type, &count);

    for (size_t i = 0; i < count; i++) {
        if (rows[i].declared - 1 >= shape->field_count || !rows[i].used_head) {
            continue;
        }
        struct shape_field *field = &shape->fields[rows[i].declared - 1];

        field->reads = add_samples(field->reads, rows[i].reads);
        field->writes = add_samples(field->writes, rows[i].writes);
        field->used_end = max_u64(field->used_end, min_u64(rows[i].used_head, field->bytes));
        field->used_start =
            min_u64(field->used_start, field->bytes - min_u64(rows[i].used_tail, field->bytes));
    }
}

static bool add_pairs(const struct profile *profile, row_id type, struct shape *shape)
{
    size_t count;
    const struct field_pair_row *rows = profile_rows_of(profile, TABLE_FIELD_PAIRS, type, &count);

    for (size_t i = 0; i < count; i++) {
        size_t first = shape_field_at(shape, rows[i].first);
        size_t second = shape_field_at(shape, rows[i].second);

        if (first == SHAPE_OUTSIDE || second == SHAPE_OUTSIDE || first == second) {
            continue;
        }
        struct shape_pair *pair = shape_pair_of(shape, false, first, second);
        if (!pair) {
            return false;
        }
        pair->together = add_samples(pair->together, rows[i].together);
        pair->apart = add_samples(pair->apart, rows[i].apart);
    }
    return true;
}

/* Rows are sorted by hash, so those of one layout are a run. */
static bool add_rows_of_layout(const struct profile *profile, struct shape *shape)
{
    size_t count;
    const struct type_row *all = profile_rows(profile, TABLE_TYPES);
    const struct type_row *rows = profile_rows_of(profile, TABLE_TYPES, shape->hash, &count);

    for (size_t i = 0; i < count; i++) {
        row_id type = (row_id)(&rows[i] - all) + 1;

        shape->placed_alignment = min_u64(shape->placed_alignment, rows[i].placed_alignment);
        shape->side_by_side |= rows[i].side_by_side != 0;
        add_use(profile, type, shape);
        if (!add_pairs(profile, type, shape)) {
            return false;
        }
    }
    if (!is_alignment(shape->placed_alignment) || shape->placed_alignment < shape->alignment) {
        shape->placed_alignment = shape->alignment;
    }
    for (size_t i = 0; i < shape->field_count; i++) {
        struct shape_field *field = &shape->fields[i];

        if (field->used_start >= field->used_end) {
            field->used_start = 0;
            field->used_end = max_u64(field->bytes, 1);
        }
    }
    return true;
}

bool shape_read(const struct profile *profile, row_id type, struct arena *arena,
                struct shape *shape)
{
    const struct type_row *row = profile_row(profile, TABLE_TYPES, type);
    size_t count;
    const struct type_field_row *fields = profile_rows_of(profile, TABLE_TYPE_FIELDS, type, &count);
    bool is_sound =
        count <= TYPE_FIELD_LIMIT && row->bytes < SHAPE_BYTES_LIMIT && is_alignment(row->alignment);

    *shape = (struct shape){
        .name = profile_text(profile, row->name),
        .file = profile_text(profile, row->file),
        .line = row->file_line,
        .hash = row->hash,
        .language = language_of(row->language),
        .flags = row->flags,
        .bytes = min_u64(row->bytes, SHAPE_BYTES_LIMIT),
        .alignment = is_sound ? row->alignment : 1,
        .placed_alignment = UINT64_MAX,
        .fields = arena_alloc(arena, is_sound ? count + 1 : 1, sizeof(*shape->fields)),
        .pairs = ROW_SET_OF(struct shape_pair, together),
    };
    if (!shape->fields) {
        return false;
    }
    for (size_t i = 0; is_sound && i < count; i++) {
        is_sound = read_field(profile, &fields[i], shape, count);
    }
    shape->field_count = is_sound ? count : 0;
    return add_rows_of_layout(profile, shape);
}

void shape_release(struct shape *shape)
{
    row_set_release(&shape->pairs);
}

size_t shape_field_at(const struct shape *shape, uint64_t position)
{
    /* Only a compiler that reorders fields makes the two orders differ. */
    if (position - 1 < shape->field_count && shape->fields[position - 1].position == position) {
        return position - 1;
    }
    for (size_t i = 0; position && i < shape->field_count; i++) {
        if (shape->fields[i].position == position) {
            return i;
        }
    }
    return SHAPE_OUTSIDE;
}

struct shape_pair *shape_pair_of(struct shape *shape, bool is_across, size_t first, size_t second)
{
    bool swaps = !is_across && first > second;
    const uint64_t key[] = {is_across, swaps ? second : first, swaps ? first : second};

    return row_set_upsert(&shape->pairs, key);
}
