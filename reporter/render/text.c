/* Sections as text: titles, facts and prose. Tables and drawings have files of their own. */
#include <string.h>

#include "common/util/text.h"
#include "reporter/render/render.h"
#include "reporter/render/text_picture.h"
#include "reporter/render/text_style.h"
#include "reporter/render/text_table.h"

enum {
    DEFAULT_WIDTH = 100,
    NARROWEST_PROSE = 24,
    INDENT_STEP = 2,
    /* The measures of perf c2c's summary blocks. */
    BANNER_WIDTH = 49,
    BANNER_LABEL_WIDTH = 34,
    BANNER_VALUE_WIDTH = 10,
};

struct text_printer {
    enum format format;
    struct text_options options;
    struct buffer *out;
    size_t start; /* where our output begins in `out` */
    struct buffer scratch;
};

static bool is_visible(const struct text_printer *printer, const struct section *section)
{
    if (!format_is_in(section->style.only, printer->format)) {
        return false;
    }
    if (section->style.title) {
        return true;
    }
    switch (section->kind) {
    case SECTION_GROUP:
    case SECTION_LIST:
        for (const struct section *child = section->children; child; child = child->next) {
            if (is_visible(printer, child)) {
                return true;
            }
        }
        return false;
    case SECTION_FACTS:
    case SECTION_VERBATIM:
        for (const struct fact *fact = section->facts; fact; fact = fact->next) {
            if (fact->label && fact->value.kind != VALUE_ABSENT) {
                return true;
            }
        }
        return false;
    default:
        return true;
    }
}

static void print_blank_line(struct text_printer *printer)
{
    const struct buffer *out = printer->out;

    if (out->size >= printer->start + 2 && memcmp(out->bytes + out->size - 2, "\n\n", 2) != 0) {
        buffer_append_text(printer->out, "\n");
    }
}

static enum tone usable_tone(const struct text_printer *printer, enum tone tone)
{
    return printer->options.colour ? tone : TONE_PLAIN;
}

static void begin_line(struct text_printer *printer, const struct section *section, size_t indent)
{
    buffer_append_repeated(printer->out, ' ', indent);
    buffer_append_text(printer->out, (section->style.flags & SECTION_COMMENT) ? "# " : "");
}

static void print_banner_rule(struct text_printer *printer, size_t indent, size_t width)
{
    buffer_append_repeated(printer->out, ' ', indent);
    buffer_append_repeated(printer->out, '=', max_u64(width, BANNER_WIDTH));
    text_style_end_line(printer->out);
}

static void print_title(struct text_printer *printer, const struct section *section, size_t indent)
{
    const struct section_style *style = &section->style;
    enum tone tone = usable_tone(printer, style->tone == TONE_PLAIN ? TONE_STRONG : style->tone);
    size_t width = text_style_width(style->title, strlen(style->title));
    bool banner = (style->flags & SECTION_BANNER) != 0;

    if (banner) {
        print_banner_rule(printer, indent, width);
        buffer_append_repeated(printer->out, ' ', (max_u64(width, BANNER_WIDTH) - width) / 2);
    }
    begin_line(printer, section, indent);
    text_style_tone_begin(printer->out, tone);
    text_append_printable(printer->out, style->title);
    text_style_tone_end(printer->out, tone);
    text_style_end_line(printer->out);
    if (banner) {
        print_banner_rule(printer, indent, width);
    }
}

/* Prints the scratch text from column `margin`, where the caller stands, breaking it at spaces. */
static void print_wrapped(struct text_printer *printer, size_t margin, bool wrap, enum tone tone)
{
    size_t page = printer->options.width ? printer->options.width : DEFAULT_WIDTH;
    size_t room = wrap ? max_u64(page, margin + NARROWEST_PROSE) - margin : SIZE_MAX;
    const char *text = buffer_text(&printer->scratch);
    const char *end = text + printer->scratch.size;

    do {
        size_t length = text_style_fit(text, (size_t)(end - text), room);

        if (text + length < end && text[length] != ' ') {
            const char *space = memrchr(text, ' ', length);
            length = space && space > text ? (size_t)(space - text)
                                           : length + strcspn(text + length, " ");
        }
        text_style_tone_begin(printer->out, tone);
        buffer_append(printer->out, text, length);
        text_style_tone_end(printer->out, tone);
        text_style_end_line(printer->out);
        text += length + strspn(text + length, " ");
        buffer_append_repeated(printer->out, ' ', text < end ? margin : 0);
    } while (text < end);
}

static void set_scratch(struct text_printer *printer, struct value value)
{
    buffer_truncate(&printer->scratch, 0);
    value_append_display(&printer->scratch, value);
}

static void print_paragraph(struct text_printer *printer, const struct section *section,
                            size_t indent)
{
    const struct section_style *style = &section->style;
    const char *bullet = (style->flags & SECTION_BULLET) ? "- " : "";

    begin_line(printer, section, indent);
    buffer_append_text(printer->out, bullet);
    set_scratch(printer, value_text(section->text));
    print_wrapped(printer, indent + strlen(bullet), !(style->flags & SECTION_COMMENT),
                  usable_tone(printer, style->title ? TONE_PLAIN : style->tone));
}

static void print_banner_fact(struct text_printer *printer, const struct fact *fact, size_t indent)
{
    struct buffer *out = printer->out;
    const struct buffer *value = &printer->scratch;

    buffer_append_repeated(out, ' ', indent + INDENT_STEP);
    size_t used = text_style_append_cut(out, fact->label, SIZE_MAX);
    buffer_append_repeated(out, ' ', BANNER_LABEL_WIDTH - min_u64(used, BANNER_LABEL_WIDTH));
    buffer_append_text(out, ": ");

    set_scratch(printer, fact->value);
    double number;
    if (value_as_number(fact->value, &number)) {
        size_t width = BANNER_VALUE_WIDTH + (fact->value.kind == VALUE_PERCENT ? 1 : 0);
        buffer_append_repeated(out, ' ', width - min_u64(width, value->size));
    }
    print_wrapped(printer, 0, false, TONE_PLAIN);
}

static void print_facts(struct text_printer *printer, const struct section *section, size_t indent)
{
    bool comment = (section->style.flags & SECTION_COMMENT) != 0;
    size_t widest = 0;

    for (const struct fact *fact = section->facts; fact; fact = fact->next) {
        if (fact->label && fact->value.kind != VALUE_ABSENT) {
            widest = max_u64(widest, text_style_width(fact->label, strlen(fact->label)));
        }
    }
    for (const struct fact *fact = section->facts; fact; fact = fact->next) {
        if (!fact->label || fact->value.kind == VALUE_ABSENT) {
            continue;
        }
        if (section->style.flags & SECTION_BANNER) {
            print_banner_fact(printer, fact, indent);
            continue;
        }
        begin_line(printer, section, indent);
        size_t used = text_style_append_cut(printer->out, fact->label, SIZE_MAX);
        buffer_append_text(printer->out, used > 0 ? ": " : "  ");
        buffer_append_repeated(printer->out, ' ', comment ? 0 : widest - min_u64(used, widest));
        set_scratch(printer, fact->value);
        print_wrapped(printer, indent + widest + strlen(": "), !comment, TONE_PLAIN);
    }
}

static void print_verbatim(struct text_printer *printer, const struct section *section,
                           size_t indent)
{
    for (const struct fact *line = section->facts; line; line = line->next) {
        begin_line(printer, section, indent);
        value_append_display(printer->out, line->value);
        text_style_end_line(printer->out);
    }
}

static void print_section(struct text_printer *printer, const struct section *section,
                          size_t indent);

static void print_children(struct text_printer *printer, const struct section *parent,
                           size_t indent)
{
    const struct section *previous = NULL;

    for (const struct section *child = parent->children; child; child = child->next) {
        if (!is_visible(printer, child)) {
            continue;
        }
        bool continues_list =
            previous && (previous->style.flags & child->style.flags & SECTION_BULLET);
        if (previous && !continues_list && !(child->style.flags & SECTION_COMPACT)) {
            print_blank_line(printer);
        }
        print_section(printer, child, indent);
        previous = child;
    }
}

static void print_section(struct text_printer *printer, const struct section *section,
                          size_t indent)
{
    bool colour = printer->options.colour;

    if (section->style.title) {
        print_title(printer, section, indent);
    }
    indent += (section->style.flags & SECTION_INDENTED) ? INDENT_STEP : 0;

    switch (section->kind) {
    case SECTION_GROUP:
    case SECTION_LIST:
        print_children(printer, section, indent);
        break;
    case SECTION_FACTS:
        print_facts(printer, section, indent);
        break;
    case SECTION_PARAGRAPH:
        print_paragraph(printer, section, indent);
        break;
    case SECTION_VERBATIM:
        print_verbatim(printer, section, indent);
        break;
    case SECTION_TABLE:
        text_table_append(section->table, printer->format, colour, indent, printer->out);
        break;
    case SECTION_PICTURE:
        text_picture_append(section->picture, colour, indent, printer->out);
        break;
    case SECTION_HISTOGRAM:
        text_picture_append_histogram(section->histogram, indent, printer->out);
        break;
    case SECTION_CHART:
    case SECTION_NAME_SET:
    case SECTION_FORM:
        break;
    }
}

void render_text_section(const struct section *section, enum format format,
                         struct text_options options, struct buffer *out)
{
    struct text_printer printer = {
        .format = format,
        .options = options,
        .out = out,
        .start = out->size,
    };

    if (is_visible(&printer, section)) {
        print_section(&printer, section, 0);
    }
    out->failed |= printer.scratch.failed;
    buffer_release(&printer.scratch);
}

void render_text(const struct document *document, struct text_options options, struct buffer *out)
{
    render_text_section(&document->root, FORMAT_TEXT, options, out);
}
