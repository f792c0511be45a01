/* Sections are indented, and each table row starts a line, so that grep and diff work on it. */
#include <string.h>

#include "common/util/text.h"
#include "reporter/render/render.h"

/* An object or array that is being written. */
struct json_scope {
    struct buffer *out;
    size_t depth;
    bool one_line;
    bool has_items;
};

static bool needs_escape(uint32_t code_point)
{
    /* Beyond what JSON asks: it is often read on a terminal, or pasted into a script. */
    return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) ||
           (code_point >= 0x2028 && code_point <= 0x202e) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

static void write_string(struct buffer *out, const char *text)
{
    const char *run = text;

    buffer_append(out, "\"", 1);
    while (*text) {
        uint32_t code_point = (uint8_t)*text;
        size_t length = code_point < 0x80 ? 1 : text_decode_utf8(text, &code_point);
        bool quoted = code_point == '"' || code_point == '\\';

        if (length > 0 && !quoted && !needs_escape(code_point)) {
            text += length;
            continue;
        }
        buffer_append(out, run, (size_t)(text - run));
        if (quoted) {
            buffer_printf(out, "\\%c", *text);
        } else {
            buffer_printf(out, "\\u%04x", length > 0 ? code_point : 0xfffd);
        }
        text += max_u64(length, 1);
        run = text;
    }
    buffer_append(out, run, (size_t)(text - run));
    buffer_append(out, "\"", 1);
}

static void break_line(const struct json_scope *scope, size_t depth)
{
    buffer_append(scope->out, "\n", 1);
    buffer_append_repeated(scope->out, ' ', 2 * depth);
}

/* Starts an item; `key` is NULL in an array. */
static void begin_item(struct json_scope *scope, const char *key)
{
    if (scope->has_items) {
        buffer_append_text(scope->out, scope->one_line ? ", " : ",");
    }
    if (!scope->one_line) {
        break_line(scope, scope->depth);
    }
    scope->has_items = true;
    if (key) {
        write_string(scope->out, key);
        buffer_append(scope->out, ": ", 2);
    }
}

enum json_layout {
    ON_ONE_LINE,
    ITEM_PER_LINE,
};

static struct json_scope open_scope(struct json_scope *parent, const char *key, const char *bracket,
                                    enum json_layout layout)
{
    begin_item(parent, key);
    buffer_append_text(parent->out, bracket);
    return (struct json_scope){
        .out = parent->out,
        .depth = parent->depth + (layout == ITEM_PER_LINE ? 1 : 0),
        .one_line = layout == ON_ONE_LINE,
    };
}

static void close_scope(const struct json_scope *scope, const char *bracket)
{
    if (scope->has_items && !scope->one_line) {
        break_line(scope, scope->depth - 1);
    }
    buffer_append_text(scope->out, bracket);
}

static void write_value(struct json_scope *scope, const char *key, struct value value);

static void write_collection(struct json_scope *scope, const char *key, struct value value)
{
    bool is_list = value.kind == VALUE_LIST;
    struct json_scope inner = open_scope(scope, key, is_list ? "[" : "{", ON_ONE_LINE);

    for (uint32_t i = 0; i < value.length; i++) {
        if (is_list) {
            write_value(&inner, NULL, value.items[i]);
        } else {
            write_value(&inner, value.members[i].key, value.members[i].value);
        }
    }
    close_scope(&inner, is_list ? "]" : "}");
}

static void write_value(struct json_scope *scope, const char *key, struct value value)
{
    value = value_underlying(value);
    if (value.kind == VALUE_ABSENT && key) {
        return;
    }
    if (value.kind == VALUE_LIST || value.kind == VALUE_OBJECT) {
        write_collection(scope, key, value);
        return;
    }
    begin_item(scope, key);
    switch (value.kind) {
    case VALUE_TEXT:
        write_string(scope->out, value.text);
        break;
    case VALUE_BOOL:
        buffer_append_text(scope->out, value.truth ? "true" : "false");
        break;
    case VALUE_COUNT:
    case VALUE_INTEGER:
        value_append_display(scope->out, value);
        break;
    case VALUE_ADDRESS:
        buffer_append(scope->out, "\"", 1);
        value_append_display(scope->out, value);
        buffer_append(scope->out, "\"", 1);
        break;
    case VALUE_REAL:
    case VALUE_PERCENT:
        value_append_real(scope->out, value.real);
        break;
    default:
        buffer_append_text(scope->out, "null");
        break;
    }
}

/* Neighbouring cells of a row that JSON gathers into one value. */
struct cell_run {
    const struct table_column *columns;
    const struct value *cells;
    size_t count;
};

/* Takes from the front of `rest` the cells that share a key, and if asked an event too. */
static struct cell_run take_run(struct cell_run *rest, bool one_event)
{
    const struct table_column *first = rest->columns;
    struct cell_run run = {first, rest->cells, 1};

    while (run.count < rest->count && first->key && (first->event || first->member)) {
        const struct table_column *next = &first[run.count];

        if (!next->key || strcmp(next->key, first->key) != 0 ||
            (one_event && next->event_index != first->event_index)) {
            break;
        }
        run.count++;
    }
    *rest = (struct cell_run){first + run.count, run.cells + run.count, rest->count - run.count};
    return run;
}

static void write_cell_or_members(struct json_scope *scope, const char *key, struct cell_run run)
{
    if (!run.columns->member) {
        write_value(scope, key, run.cells[0]);
        return;
    }
    struct json_scope object = open_scope(scope, key, "{", ON_ONE_LINE);
    for (size_t i = 0; i < run.count; i++) {
        if (run.columns[i].member) {
            write_value(&object, run.columns[i].member, run.cells[i]);
        }
    }
    close_scope(&object, "}");
}

static void write_cells(struct json_scope *object, struct cell_run rest)
{
    while (rest.count > 0) {
        struct cell_run run = take_run(&rest, false);

        if (!table_column_shown_in(run.columns, FORMAT_JSON)) {
            continue;
        }
        if (!run.columns->event) {
            write_cell_or_members(object, run.columns->key, run);
            continue;
        }
        struct json_scope list = open_scope(object, run.columns->key, "[", ON_ONE_LINE);
        while (run.count > 0) {
            write_cell_or_members(&list, NULL, take_run(&run, true));
        }
        close_scope(&list, "]");
    }
}

static void write_table(struct json_scope *scope, const char *key, const struct table *table)
{
    struct json_scope rows = open_scope(scope, key, "[", ITEM_PER_LINE);

    for (const struct table_row *row = table->rows; row; row = row->next) {
        if (!format_is_in(row->only, FORMAT_JSON)) {
            continue;
        }
        struct json_scope object = open_scope(&rows, NULL, "{", ON_ONE_LINE);
        write_cells(&object, (struct cell_run){table->columns, row->cells, table->column_count});
        for (const struct table *child = row->children; child; child = child->next) {
            if (table_shown_in(child, FORMAT_JSON)) {
                write_table(&object, child->key, child);
            }
        }
        close_scope(&object, "}");
    }
    close_scope(&rows, "]");
}

static void write_picture(struct json_scope *scope, const char *key,
                          const struct line_picture *picture)
{
    struct json_scope object = open_scope(scope, key, "{", ITEM_PER_LINE);

    write_value(&object, "bytes", value_count(picture->bytes));
    write_value(&object, "line_bytes", value_count(picture->line_bytes));

    struct json_scope spans = open_scope(&object, "spans", "[", ITEM_PER_LINE);
    for (size_t i = 0; i < picture->span_count; i++) {
        const struct picture_span *span = &picture->spans[i];
        struct json_scope item = open_scope(&spans, NULL, "{", ON_ONE_LINE);

        write_value(&item, "offset", value_count(span->offset));
        write_value(&item, "bytes", value_known_count(span->bytes));
        write_value(&item, "name", value_text(span->name));
        write_value(&item, "type", value_text(span->type));
        write_value(&item, "reads", value_count(span->reads));
        write_value(&item, "writes", value_count(span->writes));
        write_value(&item, "threads", value_known_count(span->threads));
        write_value(&item, "readers", span->readers);
        write_value(&item, "writers", span->writers);
        close_scope(&item, "}");
    }
    close_scope(&spans, "]");
    close_scope(&object, "}");
}

static void write_histogram(struct json_scope *scope, const char *key,
                            const struct histogram *histogram)
{
    struct json_scope bars = open_scope(scope, key, "[", ITEM_PER_LINE);

    for (size_t i = 0; i < histogram->bar_count; i++) {
        struct json_scope item = open_scope(&bars, NULL, "{", ON_ONE_LINE);

        write_value(&item, "low", value_count(histogram->bars[i].low));
        write_value(&item, "high", value_count(histogram->bars[i].high));
        write_value(&item, "count", value_count(histogram->bars[i].count));
        close_scope(&item, "}");
    }
    close_scope(&bars, "]");
}

static void write_section(struct json_scope *scope, const char *key, const struct section *section);

static void write_members(struct json_scope *object, const struct section *section)
{
    for (const struct fact *fact = section->facts; fact; fact = fact->next) {
        if (fact->key) {
            write_value(object, fact->key, fact->value);
        }
    }
    for (const struct section *child = section->children; child; child = child->next) {
        if (!format_is_in(child->style.only, FORMAT_JSON)) {
            continue;
        }
        if (child->style.key) {
            write_section(object, child->style.key, child);
        } else if (child->kind == SECTION_GROUP || child->kind == SECTION_FACTS) {
            write_members(object, child);
        }
    }
}

static void write_items(struct json_scope *array, const struct section *section)
{
    for (const struct fact *line = section->facts; line; line = line->next) {
        write_value(array, NULL, line->value);
    }
    for (const struct section *child = section->children; child; child = child->next) {
        if (format_is_in(child->style.only, FORMAT_JSON)) {
            write_section(array, NULL, child);
        }
    }
}

static void write_section(struct json_scope *scope, const char *key, const struct section *section)
{
    struct json_scope inner;

    switch (section->kind) {
    case SECTION_GROUP:
    case SECTION_FACTS:
        inner = open_scope(scope, key, "{", ITEM_PER_LINE);
        write_members(&inner, section);
        close_scope(&inner, "}");
        break;
    case SECTION_LIST:
    case SECTION_VERBATIM:
        inner = open_scope(scope, key, "[", ITEM_PER_LINE);
        write_items(&inner, section);
        close_scope(&inner, "]");
        break;
    case SECTION_PARAGRAPH:
        write_value(scope, key, value_text(section->text));
        break;
    case SECTION_TABLE:
        write_table(scope, key, section->table);
        break;
    case SECTION_PICTURE:
        write_picture(scope, key, section->picture);
        break;
    case SECTION_HISTOGRAM:
        write_histogram(scope, key, section->histogram);
        break;
    case SECTION_CHART:
    case SECTION_NAME_SET:
    case SECTION_FORM:
        break;
    }
}

void render_json(const struct document *document, struct buffer *out)
{
    struct json_scope top = {.out = out, .one_line = true};

    write_section(&top, NULL, &document->root);
    buffer_append_text(out, "\n");
}
