/* The parts that only a page has: charts, sets of names, forms, and the links between pages. */
#include <math.h>

#include "reporter/render/html_writer.h"

static void write_chart_bar(struct html_writer *writer, const struct chart_bar *bar)
{
    bool is_link = html_writer_can_link(writer, bar->link);

    html_writer_markup(writer, "<li><span class=\"column\">");
    if (isnan(bar->height)) {
        html_writer_markup(writer, "<i class=\"unknown\"><b>?</b></i>");
    } else {
        buffer_printf(writer->out, "<i style=\"height:%.1f%%\"><b>%.0f%%</b></i>",
                      100 * bar->height, 100 * bar->height);
    }
    html_writer_markup(writer,
                       is_link ? "</span><a class=\"tick\"" : "</span><span class=\"tick\"");
    html_writer_attribute(writer, "href", is_link ? bar->link : NULL);
    html_writer_markup(writer, ">");
    html_writer_text(writer, bar->label);
    html_writer_markup(writer, is_link ? "</a></li>\n" : "</span></li>\n");
}

void render_html_chart(struct html_writer *writer, const struct bar_chart *chart)
{
    html_writer_markup(writer, "<figure class=\"histogram bars\">\n<ol>\n");
    for (size_t i = 0; i < chart->bar_count; i++) {
        write_chart_bar(writer, &chart->bars[i]);
    }
    html_writer_markup(writer, "</ol>\n<figcaption>");
    html_writer_text(writer, chart->caption);
    html_writer_markup(writer, "</figcaption>\n</figure>\n");
}

void render_html_name_set(struct html_writer *writer, const struct name_set *set)
{
    html_writer_markup(writer, "<details class=\"names\" data-set=\"");
    for (size_t i = 0; i < (writer->page->name_count + 7) / 8; i++) {
        buffer_printf(writer->out, "%02x", set->included[i]);
    }
    html_writer_markup(writer, "\"><summary>");
    html_writer_text(writer, set->summary);
    html_writer_markup(writer, "</summary><p></p></details>\n");
    writer->has_name_sets = true;
}

static void write_field(struct html_writer *writer, const struct form_field *field)
{
    bool has_choices = field->choices.kind == VALUE_LIST && field->choices.length > 0;

    html_writer_markup(writer, field->starts_row ? "<hr>\n" : "");
    if (field->label) {
        html_writer_markup(writer, "<label><span>");
        html_writer_text(writer, field->label);
        html_writer_markup(writer, "</span>");
    }
    html_writer_markup(writer, field->label ? "<input autocomplete=\"off\" spellcheck=\"false\""
                                            : "<input type=\"hidden\"");
    html_writer_attribute(writer, "name", field->name);
    html_writer_attribute(writer, "value", field->value);
    html_writer_attribute(writer, "placeholder", field->hint);
    if (has_choices) {
        writer->choice_lists++;
        buffer_printf(writer->out, " list=\"choices-%u\"><datalist id=\"choices-%u\"",
                      writer->choice_lists, writer->choice_lists);
    }
    html_writer_markup(writer, ">");
    for (size_t i = 0; has_choices && i < field->choices.length; i++) {
        html_writer_markup(writer, "<option");
        html_writer_attribute(writer, "value", field->choices.items[i].text);
        html_writer_markup(writer, ">");
    }
    html_writer_markup(writer, has_choices ? "</datalist>" : "");
    html_writer_markup(writer, field->label ? "</label>\n" : "\n");
}

void render_html_form(struct html_writer *writer, const struct page_form *form)
{
    html_writer_markup(writer, "<form>\n");
    for (size_t i = 0; i < form->field_count; i++) {
        write_field(writer, &form->fields[i]);
    }
    html_writer_markup(writer, "<button>");
    html_writer_text(writer, form->button);
    html_writer_markup(writer, "</button>\n</form>\n");
}

void render_html_site(struct html_writer *writer)
{
    struct value site = writer->page->site;

    if (site.length == 0) {
        return;
    }
    html_writer_markup(writer, "<nav class=\"site\" aria-label=\"Pages\">\n");
    for (size_t i = 0; i < site.length; i++) {
        bool is_here = !site.items[i].shown->link;

        html_writer_markup(writer, is_here ? "<b aria-current=\"page\">" : "");
        html_writer_linked_value(writer, site.items[i]);
        html_writer_markup(writer, is_here ? "</b>\n" : "\n");
    }
    html_writer_markup(writer, "</nav>\n");
}

void render_html_script_data(struct html_writer *writer)
{
    const struct page_setting *page = writer->page;

    for (size_t i = 0; i < page->forwards.length; i++) {
        const struct shown_value *forward = page->forwards.items[i].shown;

        if (html_writer_can_link(writer, forward->link)) {
            html_writer_markup(writer, "<a class=\"forward\" hidden");
            html_writer_attribute(writer, "id", forward->text);
            html_writer_attribute(writer, "href", forward->link);
            html_writer_markup(writer, "></a>\n");
        }
    }
    if (!writer->has_name_sets) {
        return;
    }
    html_writer_markup(writer, "<div id=\"all-names\" hidden>");
    for (size_t i = 0; i < page->name_count; i++) {
        html_writer_text(writer, page->names[i]);
        html_writer_markup(writer, "\n");
    }
    html_writer_markup(writer, "</div>\n");
}
