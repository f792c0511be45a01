#include "reporter/model/document.h"

#include <assert.h>
#include <string.h>

#include "common/util/timestamp.h"

bool document_check(const struct document *document, struct error *error)
{
    return !document->failed || failure_memory(error);
}

void document_release(struct document *document)
{
    arena_release(&document->memory);
    *document = (struct document){0};
}

void *document_alloc(struct document *document, size_t count, size_t item_size)
{
    void *memory = arena_alloc(&document->memory, max_u64(count, 1), item_size);

    document->failed |= !memory;
    return memory;
}

static void *duplicate(struct document *document, const void *items, size_t count, size_t item_size)
{
    void *copy = document_alloc(document, count, item_size);

    if (copy && count > 0) {
        memcpy(copy, items, count * item_size);
    }
    return copy;
}

const char *document_copy(struct document *document, const struct buffer *text)
{
    const char *copy = arena_strndup(&document->memory, buffer_text(text), text->size);

    document->failed |= !copy || text->failed;
    return copy ? copy : "";
}

const char *document_vprintf(struct document *document, const char *format, va_list arguments)
{
    const char *text = arena_vprintf(&document->memory, format, arguments);

    document->failed |= !text;
    return text ? text : "";
}

const char *document_printf(struct document *document, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *text = document_vprintf(document, format, arguments);
    va_end(arguments);
    return text;
}

static struct value list_over(struct document *document, const struct value *items, size_t count)
{
    if (!items || count > UINT32_MAX) {
        document->failed = true;
        return value_absent();
    }
    return (struct value){.kind = VALUE_LIST, .length = (uint32_t)count, .items = items};
}

struct value document_list(struct document *document, const struct value *items, size_t count)
{
    return list_over(document, duplicate(document, items, count, sizeof(*items)), count);
}

struct value document_text_list(struct document *document, const char *const *texts, size_t count)
{
    struct value *items = document_alloc(document, count, sizeof(*items));

    for (size_t i = 0; items && i < count; i++) {
        items[i] = value_text(texts[i]);
    }
    return list_over(document, items, count);
}

void document_append(struct document *document, struct value *list, struct value item)
{
    size_t length = list->length;
    struct value *items = (struct value *)list->items;

    assert(list->kind == VALUE_LIST);
    /* Its room doubles, so it is full at each power of two. */
    if ((length & (length - 1)) == 0) {
        items = document_alloc(document, 2 * length, sizeof(*items));
        if (items && length > 0) {
            memcpy(items, list->items, length * sizeof(*items));
        }
    }
    if (items) {
        items[length] = item;
        *list = list_over(document, items, length + 1);
    }
}

struct value document_object(struct document *document, const struct member *members, size_t count)
{
    const struct member *copy = duplicate(document, members, count, sizeof(*members));

    if (!copy || count > UINT32_MAX) {
        document->failed = true;
        return value_absent();
    }
    return (struct value){.kind = VALUE_OBJECT, .length = (uint32_t)count, .members = copy};
}

struct value document_time(struct document *document, uint64_t time_ns)
{
    return time_ns ? DOCUMENT_TEXT(document, "%s", timestamp_format(time_ns).text)
                   : value_unknown();
}

struct value document_shown(struct document *document, struct value value, const char *text)
{
    struct shown_value *shown = document_alloc(document, 1, sizeof(*shown));

    if (!shown) {
        return value;
    }
    *shown = (struct shown_value){.value = value_underlying(value), .text = text};
    return (struct value){.kind = VALUE_SHOWN, .shown = shown};
}

struct value document_link(struct document *document, struct value value, const char *link)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    struct shown_value *shown = document_alloc(document, 1, sizeof(*shown));

    if (!shown) {
        return value;
    }
    value_append_display(&text, value);
    *shown = (struct shown_value){value_underlying(value), document_copy(document, &text), link};
    return (struct value){.kind = VALUE_SHOWN, .shown = shown};
}

struct section *document_detached_group(struct document *document, struct section_style style)
{
    struct section *section = document_alloc(document, 1, sizeof(*section));

    if (section) {
        section->style = style;
    }
    return section;
}

static struct section *add_section(struct document *document, struct section *parent,
                                   enum section_kind kind, struct section_style style)
{
    struct section *section = parent ? document_detached_group(document, style) : NULL;

    if (!section) {
        return NULL;
    }
    assert(parent->kind == SECTION_GROUP || parent->kind == SECTION_LIST);
    section->kind = kind;
    *(parent->last_child ? &parent->last_child->next : &parent->children) = section;
    parent->last_child = section;
    return section;
}

struct section *document_add_group(struct document *document, struct section *parent,
                                   struct section_style style)
{
    return add_section(document, parent, SECTION_GROUP, style);
}

struct section *document_add_list(struct document *document, struct section *parent,
                                  struct section_style style)
{
    return add_section(document, parent, SECTION_LIST, style);
}

struct section *document_add_facts(struct document *document, struct section *parent,
                                   struct section_style style)
{
    return add_section(document, parent, SECTION_FACTS, style);
}

struct section *document_add_verbatim(struct document *document, struct section *parent,
                                      struct section_style style)
{
    return add_section(document, parent, SECTION_VERBATIM, style);
}

struct section *document_add_paragraph(struct document *document, struct section *parent,
                                       struct section_style style, const char *format, ...)
{
    struct section *section = add_section(document, parent, SECTION_PARAGRAPH, style);
    va_list arguments;

    if (section) {
        va_start(arguments, format);
        section->text = document_vprintf(document, format, arguments);
        va_end(arguments);
    }
    return section;
}

struct section *document_add_picture(struct document *document, struct section *parent,
                                     struct section_style style, const struct line_picture *picture)
{
    struct section *section =
        add_section(document, picture ? parent : NULL, SECTION_PICTURE, style);

    if (section) {
        section->picture = picture;
    }
    return section;
}

struct section *document_add_histogram(struct document *document, struct section *parent,
                                       struct section_style style,
                                       const struct histogram *histogram)
{
    struct section *section =
        add_section(document, histogram ? parent : NULL, SECTION_HISTOGRAM, style);

    if (section) {
        section->histogram = histogram;
    }
    return section;
}

void document_add_chart(struct document *document, struct section *parent, struct bar_chart chart)
{
    struct section *section =
        add_section(document, parent, SECTION_CHART, STYLE(.only = FORMAT_HTML));

    if (section) {
        section->chart = duplicate(document, &chart, 1, sizeof(chart));
    }
}

void document_add_name_set(struct document *document, struct section *parent, struct name_set set)
{
    struct section *section =
        add_section(document, parent, SECTION_NAME_SET, STYLE(.only = FORMAT_HTML));

    if (section) {
        section->name_set = duplicate(document, &set, 1, sizeof(set));
    }
}

void document_add_form(struct document *document, struct section *parent, struct page_form form)
{
    struct section *section =
        add_section(document, parent, SECTION_FORM, STYLE(.only = FORMAT_HTML));

    if (section) {
        section->form = duplicate(document, &form, 1, sizeof(form));
    }
}

void document_add_fact(struct document *document, struct section *facts, const char *label,
                       const char *key, struct value value)
{
    struct fact *fact = facts ? document_alloc(document, 1, sizeof(*fact)) : NULL;

    if (fact) {
        assert(facts->kind == SECTION_FACTS || facts->kind == SECTION_VERBATIM);
        *fact = (struct fact){.label = label, .key = key, .value = value};
        *(facts->last_fact ? &facts->last_fact->next : &facts->facts) = fact;
        facts->last_fact = fact;
    }
}

void document_add_key(struct document *document, struct section *facts, const char *key,
                      struct value value)
{
    document_add_fact(document, facts, NULL, key, value);
}

void document_add_line(struct document *document, struct section *verbatim, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *line = document_vprintf(document, format, arguments);
    va_end(arguments);
    document_add_fact(document, verbatim, "", NULL, value_text(line));
}

static struct table *new_table(struct document *document, const char *key, unsigned only,
                               struct table_shape shape)
{
    struct table *table = shape.columns ? document_alloc(document, 1, sizeof(*table)) : NULL;

    if (table) {
        *table = (struct table){
            .key = key,
            .flags = shape.flags,
            .only = only,
            .columns = shape.columns,
            .column_count = shape.column_count,
        };
    }
    return table;
}

struct table *document_add_table(struct document *document, struct section *parent,
                                 struct section_style style, struct table_shape shape)
{
    struct table *table = new_table(document, style.key, style.only, shape);
    struct section *section = add_section(document, table ? parent : NULL, SECTION_TABLE, style);

    if (!section) {
        return NULL;
    }
    section->table = table;
    return table;
}

struct table *document_add_child_table(struct document *document, struct table_row *row,
                                       const char *key, unsigned only, struct table_shape shape)
{
    if (!row) {
        return NULL;
    }
    struct table **end = &row->children;
    while (*end) {
        end = &(*end)->next;
    }
    *end = new_table(document, key, only, shape);
    return *end;
}

struct table_row *document_add_row(struct document *document, struct table *table,
                                   const struct value *cells)
{
    return document_add_toned_row(document, table, TONE_PLAIN, cells);
}

struct table_row *document_add_toned_row(struct document *document, struct table *table,
                                         enum tone tone, const struct value *cells)
{
    struct table_row *row = table ? document_alloc(document, 1, sizeof(*row)) : NULL;

    if (!row) {
        return NULL;
    }
    row->tone = tone;
    row->cells = cells ? duplicate(document, cells, table->column_count, sizeof(*cells))
                       : document_alloc(document, table->column_count, sizeof(*cells));
    if (!row->cells) {
        return NULL;
    }
    *(table->last_row ? &table->last_row->next : &table->rows) = row;
    table->last_row = row;
    table->row_count++;
    return row;
}
