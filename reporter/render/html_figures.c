/* The two drawings. Both are text on a grid, so they can be searched, zoomed and read aloud. */
#include <inttypes.h>

#include "common/util/text.h"
#include "reporter/render/html_writer.h"

enum {
    BYTES_PER_STRIP = 64,
    BYTES_PER_TICK = 8,
    MOST_BYTES_DRAWN = 1024,
    /* A narrower span has room for its R and W alone; the rest is in its tooltip. */
    LEAST_BYTES_FOR_WORDS = 3,
    MOST_FUNCTIONS_NAMED = 3,
    MOST_HISTOGRAM_LABELS = 10,
};

static const char *use_class(const struct picture_span *span)
{
    if (span->writes > 0) {
        return "written";
    }
    return span->reads > 0 ? "read" : "idle";
}

static const char *span_name(const struct picture_span *span)
{
    return span->name ? span->name : "unnamed";
}

static void write_tooltip_use(struct html_writer *writer, const char *noun, uint64_t samples,
                              struct value functions)
{
    if (samples == 0) {
        return;
    }
    buffer_printf(writer->out, "&#10;%" PRIu64 " %s%s", samples, noun, text_plural(samples));
    if (functions.kind == VALUE_LIST && functions.length > 0) {
        html_writer_markup(writer, " by ");
        html_writer_value(writer, functions);
    }
}

static void write_tooltip(struct html_writer *writer, const struct picture_span *span)
{
    html_writer_markup(writer, " title=\"");
    html_writer_text(writer, span_name(span));
    if (span->type) {
        html_writer_markup(writer, ": ");
        html_writer_text(writer, span->type);
    }
    buffer_printf(writer->out, "&#10;offset %" PRIu64, span->offset);
    if (span->bytes > 0) {
        buffer_printf(writer->out, ", %" PRIu64 " byte%s", span->bytes, text_plural(span->bytes));
    }
    if (span->threads > 0) {
        buffer_printf(writer->out, "&#10;%" PRIu64 " thread%s", span->threads,
                      text_plural(span->threads));
    }
    write_tooltip_use(writer, "read", span->reads, span->readers);
    write_tooltip_use(writer, "write", span->writes, span->writers);
    html_writer_markup(writer, "\"");
}

static void write_use(struct html_writer *writer, const char *letter, uint64_t samples,
                      struct value functions, bool has_room)
{
    size_t count = functions.kind == VALUE_LIST ? functions.length : 0;

    if (samples == 0) {
        return;
    }
    buffer_printf(writer->out, "<span class=\"use\"><b class=\"%s\">%s</b>", letter, letter);
    if (has_room) {
        buffer_printf(writer->out, " %" PRIu64, samples);
    }
    html_writer_markup(writer, "</span>");
    for (size_t i = 0; has_room && i < count && i < MOST_FUNCTIONS_NAMED; i++) {
        html_writer_markup(writer, "<span class=\"by\">");
        html_writer_value(writer, functions.items[i]);
        html_writer_markup(writer, "</span>");
    }
    if (has_room && count > MOST_FUNCTIONS_NAMED) {
        buffer_printf(writer->out, "<span class=\"by\">%zu more</span>",
                      count - MOST_FUNCTIONS_NAMED);
    }
}

/* Draws the part of the span that lies in the bytes from `start` to `end`. */
static void write_span(struct html_writer *writer, const struct picture_span *span, uint64_t start,
                       uint64_t end)
{
    uint64_t first = max_u64(span->offset, start);
    uint64_t limit = min_u64(add_saturating(span->offset, max_u64(span->bytes, 1)), end);

    if (first >= limit) {
        return;
    }
    bool has_room = limit - first >= LEAST_BYTES_FOR_WORDS;
    buffer_printf(writer->out,
                  "<li class=\"%s%s\" style=\"grid-column:%" PRIu64 "/span %" PRIu64 "\"",
                  use_class(span), has_room ? "" : " narrow", first - start + 1, limit - first);
    write_tooltip(writer, span);
    html_writer_markup(writer, "><span class=\"name\">");
    html_writer_text(writer, span_name(span));
    html_writer_markup(writer, "</span>");
    if (has_room && span->threads > 0) {
        buffer_printf(writer->out, "<span class=\"threads\">%" PRIu64 " thread%s</span>",
                      span->threads, text_plural(span->threads));
    }
    write_use(writer, "R", span->reads, span->readers, has_room);
    write_use(writer, "W", span->writes, span->writers, has_room);
    html_writer_markup(writer, "</li>\n");
}

static void write_strip(struct html_writer *writer, const struct line_picture *picture,
                        uint64_t start, uint64_t end)
{
    bool starts_line = picture->line_bytes > 0 && start % picture->line_bytes == 0;

    if (picture->bytes > picture->line_bytes && starts_line) {
        buffer_printf(writer->out, "<p class=\"note\">%s line</p>\n",
                      start == 0 ? "First" : "Adjacent");
    }
    buffer_printf(writer->out, "<div class=\"strip\" style=\"--bytes:%" PRIu64 "\">\n",
                  end - start);
    html_writer_markup(writer, "<div class=\"ruler\" aria-hidden=\"true\">");
    for (uint64_t offset = start; offset < end; offset += BYTES_PER_TICK) {
        buffer_printf(writer->out, "<span>%" PRIu64 "</span>", offset);
    }
    html_writer_markup(writer, "</div>\n<ol>\n");
    for (size_t i = 0; i < picture->span_count; i++) {
        write_span(writer, &picture->spans[i], start, end);
    }
    html_writer_markup(writer, "</ol>\n</div>\n");
}

void render_html_picture(struct html_writer *writer, const struct line_picture *picture)
{
    if (!picture) {
        return;
    }
    uint64_t bytes = min_u64(picture->bytes, MOST_BYTES_DRAWN);

    html_writer_markup(writer, "<figure class=\"line\">\n");
    for (uint64_t start = 0; start < bytes; start += BYTES_PER_STRIP) {
        write_strip(writer, picture, start, min_u64(start + BYTES_PER_STRIP, bytes));
    }
    html_writer_markup(writer,
                       "<figcaption>Byte offsets in the cache line. "
                       "<span><i class=\"written\"></i> written</span> "
                       "<span><i class=\"read\"></i> no write sampled</span> "
                       "<span><i class=\"idle\"></i> not sampled</span> "
                       "<span><b class=\"R\">R</b> reads and "
                       "<b class=\"W\">W</b> writes, in samples</span></figcaption>\n</figure>\n");
}

static void write_bar(struct html_writer *writer, const struct histogram *histogram,
                      const struct histogram_bar *bar, uint64_t tallest, bool labelled)
{
    buffer_printf(writer->out, "<li title=\"%" PRIu64 " to %" PRIu64 " ", bar->low, bar->high);
    html_writer_text(writer, histogram->unit);
    buffer_printf(writer->out, ": %" PRIu64 "\"><span class=\"column\">", bar->count);
    if (bar->count > 0) {
        buffer_printf(writer->out, "<i style=\"height:%.1f%%\">",
                      100 * (double)bar->count / (double)tallest);
        if (bar->count == tallest || histogram->bar_count <= 2 * (size_t)MOST_HISTOGRAM_LABELS) {
            buffer_printf(writer->out, "<b>%" PRIu64 "</b>", bar->count);
        }
        html_writer_markup(writer, "</i>");
    }
    html_writer_markup(writer, "</span><span class=\"tick\">");
    if (labelled) {
        buffer_printf(writer->out, "%" PRIu64, bar->low);
    }
    html_writer_markup(writer, "</span></li>\n");
}

void render_html_histogram(struct html_writer *writer, const struct histogram *histogram)
{
    if (!histogram) {
        return;
    }
    size_t label_step = (histogram->bar_count + MOST_HISTOGRAM_LABELS - 1) / MOST_HISTOGRAM_LABELS;
    uint64_t tallest = 0;

    for (size_t i = 0; i < histogram->bar_count; i++) {
        tallest = max_u64(tallest, histogram->bars[i].count);
    }
    html_writer_markup(writer, "<figure class=\"histogram\">\n<ol>\n");
    for (size_t i = 0; i < histogram->bar_count; i++) {
        write_bar(writer, histogram, &histogram->bars[i], tallest, i % label_step == 0);
    }
    html_writer_markup(writer, "</ol>\n<figcaption>Samples by ");
    html_writer_text(writer, histogram->unit);
    html_writer_markup(writer, "; a bar starts at its label.</figcaption>\n</figure>\n");
}
