/* The document is walked twice: once to learn the columns, and once to write the records. */
#include <string.h>

#include "common/util/array.h"
#include "common/util/string_pool.h"
#include "common/util/text.h"
#include "reporter/render/render.h"

/* Where the cells of tables with these columns, under this prefix, go in a record. */
struct column_places {
    uint64_t columns; /* their address */
    uint64_t column_count;
    string_id prefix;
    uint64_t first; /* in csv_writer.fields */
};

struct csv_writer {
    struct buffer *out;
    struct string_pool names; /* of the record's fields, whose ids are their positions */
    struct string_pool prefixes;
    struct row_set placements;
    ARRAY_OF(string_id) fields;
    struct value *record; /* by name id; NULL while the columns are learnt. Id 0 is not written. */
    bool has_table;
    struct buffer scratch;
};

static void append_plain(struct buffer *text, struct value value)
{
    value = value_underlying(value);
    switch (value.kind) {
    case VALUE_UNKNOWN:
        break;
    case VALUE_BOOL:
        buffer_append_text(text, value.truth ? "true" : "false");
        break;
    case VALUE_REAL:
    case VALUE_PERCENT:
        value_append_real(text, value.real);
        break;
    case VALUE_LIST:
        for (uint32_t i = 0; i < value.length; i++) {
            buffer_append_text(text, i > 0 ? "; " : "");
            append_plain(text, value.items[i]);
        }
        break;
    case VALUE_OBJECT:
        for (uint32_t i = 0; i < value.length; i++) {
            buffer_printf(text, "%s%s=", i > 0 ? " " : "", value.members[i].key);
            append_plain(text, value.members[i].value);
        }
        break;
    default:
        value_append_display(text, value);
        break;
    }
}

static void write_field(struct csv_writer *writer, struct value value, bool first)
{
    struct buffer *out = writer->out;
    double number;

    buffer_truncate(&writer->scratch, 0);
    append_plain(&writer->scratch, value);

    const char *text = buffer_text(&writer->scratch);
    char leading = text[strspn(text, " ")];
    bool formula = leading && strchr("=+-@", leading) && !value_as_number(value, &number);
    /* Some locales' spreadsheets split at semicolons. */
    bool quoted = strpbrk(text, ",;\"") != NULL;

    buffer_append_text(out, first ? "" : ",");
    buffer_append_text(out, quoted ? "\"" : "");
    buffer_append_text(out, formula ? "'" : "");
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        buffer_append(out, text, (size_t)(quote - text));
        buffer_append_text(out, "\"\"");
    }
    buffer_append_text(out, text);
    buffer_append_text(out, quoted ? "\"" : "");
}

static void write_record(struct csv_writer *writer)
{
    if (!writer->record) {
        return;
    }
    for (string_id id = 1; id <= string_pool_count(&writer->names); id++) {
        write_field(writer, writer->record[id], id == 1);
    }
    buffer_append_text(writer->out, "\n");
}

static string_id intern(struct csv_writer *writer, struct string_pool *pool, const char *text)
{
    string_id id = 0;

    if (!string_pool_add(pool, text, &id)) {
        writer->out->failed = true;
        return 0;
    }
    return id;
}

static void set_field(struct csv_writer *writer, string_id id, struct value value)
{
    if (writer->record) {
        writer->record[id] = value;
    }
}

static bool has_several_events(const struct table *table, const char *key)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct table_column *column = &table->columns[i];

        if (column->event_index > 0 && column->key && strcmp(column->key, key) == 0) {
            return true;
        }
    }
    return false;
}

static string_id name_column(struct csv_writer *writer, const struct table *table,
                             const struct table_column *column, string_id prefix)
{
    struct buffer *name = &writer->scratch;

    if (!table_column_shown_in(column, FORMAT_CSV)) {
        return 0;
    }
    buffer_truncate(name, 0);
    buffer_printf(name, "%s%s", string_pool_text(&writer->prefixes, prefix), column->key);
    if (column->member) {
        buffer_printf(name, ".%s", column->member);
    }
    if (column->event && has_several_events(table, column->key)) {
        buffer_printf(name, " (%s)", column->event);
    }
    return intern(writer, &writer->names, buffer_text(name));
}

/* Gives the position in `fields` of the table's first column. */
static bool place_table(struct csv_writer *writer, const struct table *table, string_id prefix,
                        size_t *first)
{
    struct column_places key = {(uintptr_t)table->columns, table->column_count, prefix, 0};
    size_t known = writer->placements.count;
    struct column_places *placement = row_set_upsert(&writer->placements, &key);

    if (!placement || !ARRAY_RESERVE(&writer->fields, writer->fields.count + table->column_count)) {
        writer->out->failed = true;
        return false;
    }
    if (writer->placements.count > known) {
        placement->first = writer->fields.count;
        for (size_t i = 0; i < table->column_count; i++) {
            writer->fields.items[writer->fields.count++] =
                name_column(writer, table, &table->columns[i], prefix);
        }
    }
    *first = placement->first;
    return true;
}

/* With no row, clears the table's fields. */
static void set_cells(struct csv_writer *writer, const struct table *table, size_t first,
                      const struct table_row *row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        set_field(writer, writer->fields.items[first + i], row ? row->cells[i] : value_absent());
    }
}

struct nesting {
    string_id prefix;
    size_t depth;
    bool staggered;
};

static bool continues_tree(const struct table *parent, const struct table *child,
                           struct nesting nesting)
{
    return child->columns == parent->columns ||
           (nesting.staggered && (child->flags & TABLE_ALIGNED));
}

static string_id prefixed(struct csv_writer *writer, struct string_pool *pool, string_id prefix,
                          const char *word, const char *suffix)
{
    buffer_truncate(&writer->scratch, 0);
    buffer_printf(&writer->scratch, "%s%s%s", string_pool_text(&writer->prefixes, prefix), word,
                  suffix);
    return intern(writer, pool, buffer_text(&writer->scratch));
}

static void walk_table(struct csv_writer *writer, const struct table *table,
                       struct nesting nesting);

static void walk_row(struct csv_writer *writer, const struct table *table, size_t first,
                     const struct table_row *row, struct nesting nesting)
{
    bool repeated = false;

    set_cells(writer, table, first, row);
    for (const struct table *child = row->children; child; child = child->next) {
        if (table_shown_in(child, FORMAT_CSV) && !continues_tree(table, child, nesting)) {
            string_id prefix = prefixed(writer, &writer->prefixes, nesting.prefix, child->key, ".");

            walk_table(writer, child, (struct nesting){.prefix = prefix});
            repeated |= child->row_count > 0;
        }
    }
    if (!repeated) {
        write_record(writer);
    }
    for (const struct table *child = row->children; child; child = child->next) {
        if (table_shown_in(child, FORMAT_CSV) && continues_tree(table, child, nesting)) {
            walk_table(writer, child,
                       (struct nesting){nesting.prefix, nesting.depth + 1, nesting.staggered});
        }
    }
}

static bool is_tree(const struct table *table, struct nesting nesting)
{
    for (const struct table_row *row = table->rows; row && !nesting.depth; row = row->next) {
        for (const struct table *child = row->children; child; child = child->next) {
            if (table_shown_in(child, FORMAT_CSV) && continues_tree(table, child, nesting)) {
                return true;
            }
        }
    }
    return nesting.depth > 0;
}

static void walk_table(struct csv_writer *writer, const struct table *table, struct nesting nesting)
{
    size_t first;

    nesting.staggered |= (table->flags & TABLE_STAGGERED) != 0;
    string_id depth =
        is_tree(table, nesting) ? prefixed(writer, &writer->names, nesting.prefix, "depth", "") : 0;

    if (writer->out->failed || !place_table(writer, table, nesting.prefix, &first)) {
        return;
    }
    for (const struct table_row *row = table->rows; row; row = row->next) {
        if (format_is_in(row->only, FORMAT_CSV)) {
            set_field(writer, depth, value_count(nesting.depth));
            walk_row(writer, table, first, row, nesting);
        }
    }
    set_field(writer, depth, value_absent());
    set_cells(writer, table, first, NULL);
}

static void set_repeated_facts(struct csv_writer *writer, const struct section *section, bool set)
{
    if (section->kind != SECTION_FACTS || !(section->style.only & FORMAT_CSV)) {
        return;
    }
    for (const struct fact *fact = section->facts; fact; fact = fact->next) {
        if (fact->key) {
            set_field(writer, intern(writer, &writer->names, fact->key),
                      set ? fact->value : value_absent());
        }
    }
}

static void walk_sections(struct csv_writer *writer, const struct section *parent)
{
    for (const struct section *child = parent->children; child; child = child->next) {
        if (!format_is_in(child->style.only, FORMAT_CSV)) {
            continue;
        }
        set_repeated_facts(writer, child, true);
        if (child->table && table_shown_in(child->table, FORMAT_CSV)) {
            writer->has_table = true;
            walk_table(writer, child->table, (struct nesting){0});
        }
        walk_sections(writer, child);
    }
    for (const struct section *child = parent->children; child; child = child->next) {
        set_repeated_facts(writer, child, false);
    }
}

static void write_facts(struct csv_writer *writer, const struct section *section, const char *name)
{
    if (!format_is_in(section->style.only, FORMAT_CSV)) {
        return;
    }
    name = section->style.key ? section->style.key : name;
    for (const struct fact *fact = section->facts; fact; fact = fact->next) {
        if (fact->key) {
            write_field(writer, value_text(name), true);
            write_field(writer, value_text(fact->key), false);
            write_field(writer, fact->value, false);
            buffer_append_text(writer->out, "\n");
        }
    }
    for (const struct section *child = section->children; child; child = child->next) {
        write_facts(writer, child, name);
    }
}

static void write_tables(struct csv_writer *writer, const struct document *document)
{
    size_t count = string_pool_count(&writer->names);
    struct value *record AUTO_FREE = array_new(count + 1, sizeof(*record));

    if (!record) {
        writer->out->failed = true;
        return;
    }
    for (string_id id = 1; id <= count; id++) {
        write_field(writer, value_text(string_pool_text(&writer->names, id)), id == 1);
    }
    buffer_append_text(writer->out, "\n");
    writer->record = record;
    walk_sections(writer, &document->root);
    writer->record = NULL;
}

void render_csv(const struct document *document, struct buffer *out)
{
    struct csv_writer writer = {.out = out, .placements = ROW_SET_OF(struct column_places, first)};

    walk_sections(&writer, &document->root);
    out->failed |= writer.scratch.failed;
    if (!writer.has_table) {
        buffer_append_text(out, "section,key,value\n");
        write_facts(&writer, &document->root, "");
    } else if (!out->failed) {
        write_tables(&writer, document);
    }
    out->failed |= writer.scratch.failed;
    string_pool_release(&writer.names);
    string_pool_release(&writer.prefixes);
    row_set_release(&writer.placements);
    free(writer.fields.items);
    buffer_release(&writer.scratch);
}
