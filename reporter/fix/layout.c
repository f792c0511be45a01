#include "reporter/fix/layout.h"

bool layout_of_shape(const struct shape *shape, uint64_t line_bytes, struct arena *arena,
                     struct layout *layout)
{
    *layout = (struct layout){
        .shape = shape,
        .line_bytes = line_bytes,
        .slots = arena_alloc(arena, shape->field_count + 1, sizeof(*layout->slots)),
        .offsets = arena_alloc(arena, shape->field_count + 1, sizeof(*layout->offsets)),
        .bytes = shape->bytes,
        .alignment = shape->alignment,
    };
    if (!layout->slots || !layout->offsets) {
        return false;
    }
    for (size_t i = 0; i <= shape->field_count; i++) {
        layout->slots[i].field = i;
        layout->offsets[i] = i < shape->field_count ? shape->fields[i].offset : 0;
    }
    return true;
}

static uint64_t end_before(const struct shape *shape, size_t field)
{
    return field ? shape->fields[field - 1].offset + shape->fields[field - 1].bytes : 0;
}

bool layout_is_attached(const struct shape *shape, size_t field)
{
    if (field == 0 || field >= shape->field_count || shape->language->reorders_fields) {
        return false;
    }
    const struct shape_field *own = &shape->fields[field];

    return own->offset < end_before(shape, field) || (own->is_bit_field && own[-1].is_bit_field);
}

uint64_t layout_hole_before(const struct shape *shape, size_t field)
{
    bool is_end = field == shape->field_count;
    uint64_t offset = is_end ? shape->bytes : shape->fields[field].offset;
    uint64_t expected = layout_round_up(end_before(shape, field),
                                        is_end ? shape->alignment : shape->fields[field].alignment);

    return offset > expected && !shape->language->reorders_fields
               ? offset - end_before(shape, field)
               : 0;
}

bool layout_has_gaps(const struct layout *layout)
{
    bool has_gaps = false;

    for (size_t i = 0; i <= layout->shape->field_count; i++) {
        has_gaps |= layout->slots[i].padding || layout->slots[i].starts_line;
    }
    return has_gaps;
}

/* Where the slot's own bytes can start, if those before it end at `end`. */
static uint64_t skip_gap(const struct layout *layout, const struct layout_slot *slot, uint64_t end)
{
    const struct shape *shape = layout->shape;

    end += layout->is_reordered ? 0 : layout_hole_before(shape, slot->field);
    if (slot->padding && shape->language->spacing == LANGUAGE_PADS_WORDS) {
        end = layout_round_up(end, LAYOUT_WORD_BYTES);
    }
    return layout_round_up(end + slot->padding, slot->starts_line ? layout->line_bytes : 1);
}

void layout_place_fields(struct layout *layout)
{
    const struct shape *shape = layout->shape;
    uint64_t end = 0;

    /* A compiler's own order lasts until the source has to fix one. */
    if (!layout->is_reordered && !layout_has_gaps(layout)) {
        layout->bytes = layout_round_up(shape->bytes, layout->alignment);
        return;
    }
    for (size_t i = 0; i < shape->field_count; i++) {
        size_t index = layout->slots[i].field;
        const struct shape_field *field = &shape->fields[index];
        uint64_t start = skip_gap(layout, &layout->slots[i], end);
        uint64_t aligned = layout_round_up(start, field->alignment);

        if (layout_is_attached(shape, index)) {
            start = layout->offsets[index - 1] + (field->offset - field[-1].offset);
        } else if (!field->is_bit_field || start + field->bytes > aligned) {
            start = aligned;
        }
        layout->offsets[index] = start;
        end = max_u64(end, start + field->bytes);
    }
    layout->bytes = layout_round_up(skip_gap(layout, &layout->slots[shape->field_count], end),
                                    layout->alignment);
}

uint64_t layout_shortfall(const struct layout *layout, const struct shape_pair *pair)
{
    const struct shape_field *fields = layout->shape->fields;
    uint64_t line = layout->line_bytes;
    uint64_t step = min_u64(max_u64(layout->alignment, layout->shape->placed_alignment), line);
    bool swaps = !pair->is_across && layout->offsets[pair->first] > layout->offsets[pair->second];
    size_t first = swaps ? pair->second : pair->first;
    size_t second = swaps ? pair->first : pair->second;
    /* Both count from a line before the object, so that the byte before it has a place. */
    uint64_t last_byte = line - 1;
    uint64_t next_byte = line + layout->bytes;

    if (first != SHAPE_OUTSIDE) {
        last_byte += layout->offsets[first] + fields[first].used_end;
    }
    if (second != SHAPE_OUTSIDE) {
        next_byte = line + layout->offsets[second] + fields[second].used_start +
                    (pair->is_across && first != SHAPE_OUTSIDE ? layout->bytes : 0);
    }
    uint64_t next_line = last_byte / step * step + line;
    return next_line > next_byte ? next_line - next_byte : 0;
}
