#include "reporter/fix/layout_view.h"

#include <inttypes.h>

#include "common/util/key_sort.h"
#include "reporter/hunt/wording.h"

enum {
    /* A longer run of fields with no samples is shown as one row. */
    IDLE_FIELDS_SHOWN = 4,
    LINES_DRAWN = 8,
};

/* Entry i has the index of the i-th field by offset. NULL if the document has failed. */
static const struct indexed_key *order_fields(struct document *document,
                                              const struct layout *layout)
{
    size_t count = layout->shape->field_count;
    struct indexed_key *order = document_alloc(document, 2 * count + 1, sizeof(*order));

    for (size_t i = 0; order && i < count; i++) {
        size_t field = layout->slots[i].field;

        order[i] = (struct indexed_key){layout->offsets[field], field};
    }
    if (order) {
        key_sort(order, order + count, count);
    }
    return order;
}

static bool is_idle(const struct shape_field *field)
{
    return !field->reads && !field->writes;
}

static size_t count_idle(const struct shape *shape, const struct indexed_key *order, size_t first)
{
    size_t end = first;

    while (end < shape->field_count && is_idle(&shape->fields[order[end].index])) {
        end++;
    }
    return end - first;
}

struct row_writer {
    struct document *document;
    struct table *table;
    uint64_t line_bytes;
    uint64_t lines_named;
    uint64_t end;
};

static void add_row(struct row_writer *writer, uint64_t offset, const struct shape_field *field)
{
    uint64_t line = offset / writer->line_bytes;

    document_add_toned_row(writer->document, writer->table,
                           is_idle(field) ? TONE_FAINT : TONE_PLAIN,
                           (struct value[]){
                               line >= writer->lines_named ? value_count(line) : value_absent(),
                               value_count(offset),
                               value_count(field->bytes),
                               value_text(field->name ? field->name : "(unnamed)"),
                               value_text(field->type_name),
                               is_idle(field) ? value_absent() : value_count(field->reads),
                               is_idle(field) ? value_absent() : value_count(field->writes),
                           });
    writer->lines_named = line + 1;
    writer->end = max_u64(writer->end, offset + field->bytes);
}

static void add_padding_row(struct row_writer *writer, uint64_t until)
{
    if (until >= writer->end + LAYOUT_WORD_BYTES) {
        add_row(writer, writer->end,
                &(struct shape_field){
                    .name = "(padding)", .type_name = "", .bytes = until - writer->end});
    }
}

static void add_table(struct document *document, struct section *parent,
                      const struct layout *layout, const struct indexed_key *order)
{
    static const struct table_column columns[] = {
        {.title = "Line"},
        {.title = "Offset"},
        {.title = "Bytes"},
        {.title = "Field", .flags = COLUMN_LEFT, .max_width = 40},
        {.title = "Type", .flags = COLUMN_LEFT, .max_width = 40},
        {.title = "Reads"},
        {.title = "Writes"},
    };
    const struct shape *shape = layout->shape;
    struct row_writer writer = {
        .document = document,
        .table = document_add_table(document, parent, STYLE(.flags = SECTION_COMPACT),
                                    SHAPE(columns, 0)),
        .line_bytes = layout->line_bytes,
    };

    for (size_t i = 0; i < shape->field_count; i++) {
        struct shape_field field = shape->fields[order[i].index];
        uint64_t offset = order[i].key;
        size_t idle = count_idle(shape, order, i);

        if (idle > IDLE_FIELDS_SHOWN) {
            i += idle - 1;
            field.name = document_printf(document, "(%zu fields with no samples)", idle);
            field.type_name = "";
            field.bytes = order[i].key + shape->fields[order[i].index].bytes - offset;
        }
        add_padding_row(&writer, offset);
        add_row(&writer, offset, &field);
    }
    add_padding_row(&writer, layout->bytes);
}

static void draw_line(struct document *document, struct section *parent,
                      const struct layout *layout, const struct indexed_key *order, uint64_t line)
{
    const struct shape *shape = layout->shape;
    uint64_t start = line * layout->line_bytes;
    struct line_picture *picture = document_alloc(document, 1, sizeof(*picture));
    struct picture_span *spans = document_alloc(document, shape->field_count, sizeof(*spans));

    if (!picture || !spans) {
        return;
    }
    *picture = (struct line_picture){layout->line_bytes, layout->line_bytes, spans, 0};
    for (size_t i = 0; i < shape->field_count && order[i].key < start + layout->line_bytes; i++) {
        const struct shape_field *field = &shape->fields[order[i].index];
        uint64_t first = max_u64(order[i].key, start);

        if (order[i].key + field->bytes > start) {
            spans[picture->span_count++] = (struct picture_span){
                .offset = first - start,
                .bytes = order[i].key + field->bytes - first,
                .name = field->name,
                .type = field->type_name,
                .reads = field->reads,
                .writes = field->writes,
            };
        }
    }
    document_add_picture(
        document, parent,
        STYLE(.title = document_printf(document, "Line %" PRIu64, line), .only = FORMAT_HTML),
        picture);
}

/* The lines in which a used field starts or ends. */
static void draw_used_lines(struct document *document, struct section *parent,
                            const struct layout *layout, const struct indexed_key *order)
{
    uint64_t next_line = 0;
    size_t drawn = 0;

    for (size_t i = 0; i < 2 * layout->shape->field_count && drawn < LINES_DRAWN; i++) {
        const struct shape_field *field = &layout->shape->fields[order[i / 2].index];
        uint64_t line = (order[i / 2].key + (i % 2 ? field->used_end - 1 : field->used_start)) /
                        layout->line_bytes;

        if (!is_idle(field) && line >= next_line) {
            draw_line(document, parent, layout, order, line);
            next_line = line + 1;
            drawn++;
        }
    }
}

void layout_view_add(struct document *document, struct section *parent, const char *title,
                     const struct layout *layout)
{
    const struct indexed_key *order = order_fields(document, layout);
    struct section *group =
        document_add_group(document, parent,
                           STYLE(.title = document_printf(
                                     document, "%s: %s, aligned to %" PRIu64, title,
                                     wording_counted(document, layout->bytes, "byte"),
                                     max_u64(layout->alignment, layout->shape->placed_alignment))));

    if (order) {
        draw_used_lines(document, group, layout, order);
        add_table(document, group, layout, order);
    }
}

struct value layout_view_fields(struct document *document, const struct layout *layout)
{
    const struct indexed_key *order = order_fields(document, layout);
    struct value list = value_empty_list();

    for (size_t i = 0; order && i < layout->shape->field_count; i++) {
        const struct shape_field *field = &layout->shape->fields[order[i].index];
        const struct member members[] = {
            {"name", value_text(field->name)},    {"offset", value_count(order[i].key)},
            {"bytes", value_count(field->bytes)}, {"type", value_text(field->type_name)},
            {"reads", value_count(field->reads)}, {"writes", value_count(field->writes)},
        };

        document_append(document, &list, OBJECT_OF(document, members));
    }
    return list;
}
