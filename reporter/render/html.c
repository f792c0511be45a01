#include "reporter/render/html.h"

#include "reporter/render/html_writer.h"

/* Made by hitmap_embed */
extern const unsigned char html_page_css[];
extern const size_t html_page_css_size;
extern const unsigned char html_page_js[];
extern const size_t html_page_js_size;

enum {
    DEEPEST_HEADING = 6,
    /* A longer block of facts is a sheet of counters, and is set in columns. */
    MOST_FACTS_IN_ONE_COLUMN = 12,
};

static bool fact_is_shown(const struct fact *fact)
{
    return fact->label && fact->value.kind != VALUE_ABSENT;
}

static size_t count_shown_facts(const struct section *section)
{
    size_t count = 0;

    for (const struct fact *fact = section->facts; fact; fact = fact->next) {
        count += fact_is_shown(fact);
    }
    return count;
}

/* Sections that only programs read leave no empty boxes behind. */
static bool is_shown(const struct section *section)
{
    if (!format_is_in(section->style.only, FORMAT_HTML)) {
        return false;
    }
    switch (section->kind) {
    case SECTION_FACTS:
        return count_shown_facts(section) > 0;
    case SECTION_TABLE:
        return section->table && table_shown_in(section->table, FORMAT_HTML);
    case SECTION_GROUP:
    case SECTION_LIST:
        for (const struct section *child = section->children; child; child = child->next) {
            if (is_shown(child)) {
                return true;
            }
        }
        return false;
    default:
        return true;
    }
}

static void write_facts(struct html_writer *writer, const struct section *section)
{
    bool is_sheet = count_shown_facts(section) > MOST_FACTS_IN_ONE_COLUMN;
    bool in_group = false;

    html_writer_markup(writer, is_sheet ? "<dl class=\"sheet\">\n" : "<dl class=\"facts\">\n");
    for (const struct fact *fact = section->facts; fact; fact = fact->next) {
        if (!fact_is_shown(fact)) {
            continue;
        }
        if (fact->label[0] != '\0' || !in_group) {
            html_writer_markup(writer, in_group ? "</div>\n<div><dt>" : "<div><dt>");
            html_writer_text(writer, fact->label);
            html_writer_markup(writer, "</dt>");
            in_group = true;
        }
        html_writer_markup(writer, "<dd>");
        html_writer_linked_value(writer, fact->value);
        html_writer_markup(writer, "</dd>");
    }
    html_writer_markup(writer, in_group ? "</div>\n</dl>\n" : "</dl>\n");
}

static void write_verbatim(struct html_writer *writer, const struct section *section)
{
    bool is_command = section->style.flags & SECTION_COMMAND;

    html_writer_markup(writer, is_command ? "<pre class=\"command\">\n" : "<pre tabindex=\"0\">\n");
    for (const struct fact *line = section->facts; line; line = line->next) {
        html_writer_value(writer, line->value);
        html_writer_markup(writer, "\n");
    }
    html_writer_markup(writer, "</pre>\n");
}

static void write_paragraph(struct html_writer *writer, const struct section *section)
{
    const struct section_style *style = &section->style;

    buffer_printf(writer->out, "<p class=\"%s%s\">",
                  style->flags & SECTION_COMMENT ? "note" : "prose",
                  style->title ? "" : html_writer_tone_class(style->tone));
    html_writer_prose(writer, section->text);
    html_writer_markup(writer, "</p>\n");
}

static bool is_bullet(const struct section *section)
{
    return section->kind == SECTION_PARAGRAPH && (section->style.flags & SECTION_BULLET);
}

/*
 * A card is an item that stands alone, such as a finding: search shows or hides it whole. The
 * plain outermost sections are the page's chapters.
 */
static bool is_card(const struct html_writer *writer, const struct section *section)
{
    const struct section_style *style = &section->style;

    return section->kind == SECTION_GROUP && style->anchor && (style->flags & SECTION_INDENTED) &&
           (writer->heading_level > CHAPTER_HEADING || style->tone != TONE_PLAIN);
}

static void write_children(struct html_writer *writer, const struct section *parent)
{
    bool in_bullets = false;

    for (const struct section *child = parent->children; child; child = child->next) {
        if (!is_shown(child)) {
            continue;
        }
        if (is_bullet(child) != in_bullets) {
            in_bullets = !in_bullets;
            html_writer_markup(writer, in_bullets ? "<ul>\n" : "</ul>\n");
        }
        html_writer_markup(writer, in_bullets ? "<li>" : "");
        render_html_section(writer, child);
        html_writer_markup(writer, in_bullets ? "</li>\n" : "");
    }
    html_writer_markup(writer, in_bullets ? "</ul>\n" : "");
}

static void write_content(struct html_writer *writer, const struct section *section)
{
    switch (section->kind) {
    case SECTION_GROUP:
    case SECTION_LIST:
        write_children(writer, section);
        break;
    case SECTION_FACTS:
        write_facts(writer, section);
        break;
    case SECTION_PARAGRAPH:
        write_paragraph(writer, section);
        break;
    case SECTION_VERBATIM:
        write_verbatim(writer, section);
        break;
    case SECTION_TABLE:
        render_html_table(writer, section->table);
        break;
    case SECTION_PICTURE:
        render_html_picture(writer, section->picture);
        break;
    case SECTION_HISTOGRAM:
        render_html_histogram(writer, section->histogram);
        break;
    case SECTION_CHART:
        render_html_chart(writer, section->chart);
        break;
    case SECTION_NAME_SET:
        render_html_name_set(writer, section->name_set);
        break;
    case SECTION_FORM:
        render_html_form(writer, section->form);
        break;
    }
}

static void write_heading(struct html_writer *writer, const struct section_style *style)
{
    unsigned level = (unsigned)min_u64(writer->heading_level, DEEPEST_HEADING);
    const struct shown_value title = {.text = style->title, .link = style->link};

    buffer_printf(writer->out, "<h%u>", level);
    html_writer_linked_value(writer, (struct value){.kind = VALUE_SHOWN, .shown = &title});
    if (style->anchor) {
        html_writer_markup(writer,
                           "<a class=\"permalink\" aria-label=\"Link to this section\" href=\"#");
        html_writer_text(writer, style->anchor);
        html_writer_markup(writer, "\"></a>");
    }
    buffer_printf(writer->out, "</h%u>\n", level);
}

void render_html_section(struct html_writer *writer, const struct section *section)
{
    const struct section_style *style = &section->style;
    bool is_chart = section->kind == SECTION_HISTOGRAM;

    if (!is_shown(section)) {
        return;
    }
    if (!style->title && !style->anchor) {
        write_content(writer, section);
        return;
    }
    buffer_printf(writer->out, "<section class=\"%s%s%s\"",
                  is_card(writer, section) ? "card" : "part", is_chart ? " chart" : "",
                  html_writer_tone_class(style->tone));
    html_writer_attribute(writer, "id", style->anchor);
    html_writer_markup(writer, ">\n");
    if (style->title) {
        write_heading(writer, style);
    }
    writer->heading_level += style->title != NULL;
    write_content(writer, section);
    writer->heading_level -= style->title != NULL;
    html_writer_markup(writer, "</section>\n");
}

/* The outermost titled sections that can be linked to. */
static void write_navigation(struct html_writer *writer, const struct section *parent)
{
    for (const struct section *child = parent->children; child; child = child->next) {
        const struct section_style *style = &child->style;

        if (!is_shown(child) || is_card(writer, child)) {
            continue;
        }
        if (style->title && style->anchor) {
            html_writer_markup(writer, "<a href=\"#");
            html_writer_text(writer, style->anchor);
            html_writer_markup(writer, "\">");
            html_writer_text(writer, style->title);
            html_writer_markup(writer, "</a>\n");
        } else if (!style->title && child->kind == SECTION_GROUP) {
            write_navigation(writer, child);
        }
    }
}

static void write_head(struct html_writer *writer, const char *title)
{
    html_writer_markup(writer,
                       "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none';"
                       " style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:;"
                       " base-uri 'none'; form-action 'self'\">\n"
                       "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                       "<meta name=\"generator\" content=\"hitmap " HITMAP_VERSION "\">\n"
                       /* Or the browser would ask the server for one. */
                       "<link rel=\"icon\" href=\"data:,\">\n<title>");
    html_writer_text(writer, title);
    html_writer_markup(writer, "</title>\n<style>\n");
    buffer_append(writer->out, html_page_css, html_page_css_size);
    html_writer_markup(writer, "</style>\n<script>\n");
    buffer_append(writer->out, html_page_js, html_page_js_size);
    html_writer_markup(writer, "</script>\n</head>\n");
}

void render_html(const struct document *document, struct buffer *out)
{
    CLEANUP(html_writer_release) struct html_writer writer = {0};
    const char *title = document->title ? document->title : "hitmap";

    html_writer_start(&writer, document, out);
    write_head(&writer, title);
    html_writer_markup(&writer,
                       "<body>\n<a class=\"skip\" href=\"#report\">Skip to the report</a>\n"
                       "<header>\n<h1>");
    html_writer_text(&writer, title);
    html_writer_markup(&writer, "</h1>\n");
    render_html_site(&writer);
    html_writer_markup(&writer, "<nav aria-label=\"Sections\">\n");
    write_navigation(&writer, &document->root);
    html_writer_markup(&writer,
                       "</nav>\n<div class=\"search\" role=\"search\">"
                       "<output id=\"search-status\" aria-live=\"polite\"></output>"
                       "<input id=\"search\" type=\"search\" aria-label=\"Search the report\""
                       " placeholder=\"Search  /\" autocomplete=\"off\" spellcheck=\"false\">"
                       "</div>\n</header>\n<main id=\"report\" tabindex=\"-1\">\n");
    if (document->page.absent_anchor) {
        html_writer_markup(&writer, "<p id=\"absent-anchor\" role=\"alert\" hidden");
        html_writer_attribute(&writer, "data-text", document->page.absent_anchor);
        html_writer_markup(&writer, "></p>\n");
    }
    write_children(&writer, &document->root);
    html_writer_markup(&writer, "</main>\n");
    render_html_script_data(&writer);
    html_writer_markup(&writer, "<footer>hitmap " HITMAP_VERSION "</footer>\n</body>\n</html>\n");
}
