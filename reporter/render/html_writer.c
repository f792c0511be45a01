#include "reporter/render/html_writer.h"

#include <string.h>
#include <xxhash.h>

static uint64_t anchor_hash(const char *anchor)
{
    return XXH3_64bits(anchor, strlen(anchor));
}

static void note_anchor(struct html_writer *writer, const char *anchor)
{
    if (anchor) {
        uint64_t hash = anchor_hash(anchor);

        writer->out->failed |= !row_set_upsert(&writer->anchors, &hash);
    }
}

static void note_section_anchors(struct html_writer *writer, const struct section *section);

static void note_table_anchors(struct html_writer *writer, const struct table *table)
{
    if (!table_shown_in(table, FORMAT_HTML)) {
        return;
    }
    for (const struct table_row *row = table->rows; row; row = row->next) {
        if (!format_is_in(row->only, FORMAT_HTML)) {
            continue;
        }
        note_anchor(writer, row->anchor);
        for (const struct table *child = row->children; child; child = child->next) {
            note_table_anchors(writer, child);
        }
        if (row->detail) {
            note_section_anchors(writer, row->detail);
        }
    }
}

static void note_section_anchors(struct html_writer *writer, const struct section *section)
{
    if (!format_is_in(section->style.only, FORMAT_HTML)) {
        return;
    }
    note_anchor(writer, section->style.anchor);
    if (section->kind == SECTION_TABLE && section->table) {
        note_table_anchors(writer, section->table);
    }
    for (const struct section *child = section->children; child; child = child->next) {
        note_section_anchors(writer, child);
    }
}

void html_writer_start(struct html_writer *writer, const struct document *document,
                       struct buffer *out)
{
    *writer = (struct html_writer){.out = out,
                                   .page = &document->page,
                                   .anchors = row_set_empty(1, 1),
                                   .heading_level = CHAPTER_HEADING};
    note_section_anchors(writer, &document->root);
}

void html_writer_release(struct html_writer *writer)
{
    buffer_release(&writer->scratch);
    row_set_release(&writer->anchors);
}

static const char *entity_for(char character)
{
    switch (character) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '"':
        return "&quot;";
    case '\'':
        return "&#39;";
    default:
        return NULL;
    }
}

static void append_escaped(struct buffer *out, const char *text, size_t length)
{
    size_t start = 0;

    for (size_t i = 0; i < length; i++) {
        const char *entity = entity_for(text[i]);

        if (entity) {
            buffer_append(out, text + start, i - start);
            buffer_append_text(out, entity);
            start = i + 1;
        }
    }
    buffer_append(out, text + start, length - start);
}

/* Borrowed until the writer's next use. */
static const char *displayed(struct html_writer *writer, struct value value)
{
    buffer_truncate(&writer->scratch, 0);
    value_append_display(&writer->scratch, value);
    writer->out->failed |= writer->scratch.failed;
    return buffer_text(&writer->scratch);
}

void html_writer_value(struct html_writer *writer, struct value value)
{
    const char *text = displayed(writer, value);

    append_escaped(writer->out, text, strlen(text));
}

void html_writer_linked_value(struct html_writer *writer, struct value value)
{
    if (value.kind == VALUE_LIST) {
        for (size_t i = 0; i < value.length; i++) {
            html_writer_markup(writer, i > 0 ? ", " : "");
            html_writer_linked_value(writer, value.items[i]);
        }
    } else if (value.kind == VALUE_SHOWN && html_writer_can_link(writer, value.shown->link)) {
        html_writer_markup(writer, "<a");
        html_writer_attribute(writer, "href", value.shown->link);
        html_writer_markup(writer, ">");
        html_writer_value(writer, value);
        html_writer_markup(writer, "</a>");
    } else {
        html_writer_value(writer, value);
    }
}

void html_writer_text(struct html_writer *writer, const char *text)
{
    html_writer_value(writer, value_text(text ? text : ""));
}

void html_writer_prose(struct html_writer *writer, const char *text)
{
    const char *rest = displayed(writer, value_text(text ? text : ""));

    for (;;) {
        const char *open = strchr(rest, '`');
        const char *close = open ? strchr(open + 1, '`') : NULL;

        if (!close) {
            append_escaped(writer->out, rest, strlen(rest));
            return;
        }
        append_escaped(writer->out, rest, (size_t)(open - rest));
        html_writer_markup(writer, "<code>");
        append_escaped(writer->out, open + 1, (size_t)(close - open - 1));
        html_writer_markup(writer, "</code>");
        rest = close + 1;
    }
}

void html_writer_attribute(struct html_writer *writer, const char *name, const char *text)
{
    if (text) {
        buffer_printf(writer->out, " %s=\"", name);
        html_writer_text(writer, text);
        html_writer_markup(writer, "\"");
    }
}

bool html_writer_can_link(const struct html_writer *writer, const char *link)
{
    static const char url_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                         "0123456789-._~/#%?&=";

    if (!link || link[0] == '\0') {
        return false;
    }
    if (link[0] == '#') {
        uint64_t hash = anchor_hash(link + 1);

        return row_set_find(&writer->anchors, &hash) != NULL;
    }
    /* With no colon there is no scheme, and with no leading slash no other host. */
    return link[0] != '/' && link[strspn(link, url_characters)] == '\0';
}

const char *html_writer_tone_class(enum tone tone)
{
    static const char *const classes[] = {
        [TONE_PLAIN] = "",     [TONE_STRONG] = " strong",   [TONE_FAINT] = " faint",
        [TONE_GOOD] = " good", [TONE_WARNING] = " warning", [TONE_BAD] = " bad",
    };

    return (size_t)tone < LENGTH_OF(classes) ? classes[tone] : "";
}
