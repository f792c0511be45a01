/*
 *      +---------------+---------------+-------+-----------------------+
 *    0 |rx_packets     |tx_packets     |flags  |.......................|
 *      |read+written   |written        |       |.......................|
 *      +---------------+---------------+-------+-----------------------+
 */
#include "reporter/render/text_picture.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "reporter/render/text_style.h"

enum {
    BYTES_PER_ROW = 32,
    COLUMNS_PER_BYTE = 2,
    OFFSET_COLUMNS = 4,
    LONGEST_PICTURE_BYTES = 1024,
    LONGEST_BAR = 40,
};

/* The span that each byte of one row is drawn as; NULL for none. */
struct picture_row {
    const struct picture_span *owners[BYTES_PER_ROW];
    size_t bytes;
};

/* Where spans overlap, what was accessed is drawn, and then the narrower one. */
static bool hides(const struct picture_span *span, const struct picture_span *other)
{
    bool accessed = span->reads > 0 || span->writes > 0;

    if (!other) {
        return true;
    }
    if (accessed != (other->reads > 0 || other->writes > 0)) {
        return accessed;
    }
    return span->bytes < other->bytes;
}

static struct picture_row row_at(const struct line_picture *picture, uint64_t start, uint64_t end)
{
    struct picture_row row = {.bytes = start < end ? min_u64(end - start, BYTES_PER_ROW) : 0};

    for (size_t i = 0; i < picture->span_count; i++) {
        const struct picture_span *span = &picture->spans[i];
        uint64_t span_end = add_saturating(span->offset, max_u64(span->bytes, 1));

        for (uint64_t at = max_u64(span->offset, start); at < min_u64(span_end, start + row.bytes);
             at++) {
            if (hides(span, row.owners[at - start])) {
                row.owners[at - start] = span;
            }
        }
    }
    return row;
}

static bool has_edge_at(const struct picture_row *row, size_t byte)
{
    if (row->bytes == 0 || byte > row->bytes) {
        return false;
    }
    return byte == 0 || byte == row->bytes || row->owners[byte] != row->owners[byte - 1];
}

static void append_border(const struct picture_row *above, const struct picture_row *below,
                          char rule, size_t indent, struct buffer *out)
{
    size_t bytes = max_u64(above->bytes, below->bytes);

    buffer_append_repeated(out, ' ', indent + OFFSET_COLUMNS);
    for (size_t byte = 0; byte < bytes; byte++) {
        bool edge = has_edge_at(above, byte) || has_edge_at(below, byte);

        buffer_append_repeated(out, '+', edge ? 1 : 0);
        buffer_append_repeated(out, rule, COLUMNS_PER_BYTE - (edge ? 1 : 0));
    }
    buffer_append_text(out, "+\n");
}

static const char *access_label(const struct picture_span *span, size_t width)
{
    static const char *const spellings[][3] = {
        {"", "", ""},
        {"read", "R", "R"},
        {"written", "W", "W"},
        {"read+written", "R+W", "W"},
    };
    const char *const *spelling = spellings[(span->reads > 0) + 2 * (span->writes > 0)];

    return strlen(spelling[0]) <= width   ? spelling[0]
           : strlen(spelling[1]) <= width ? spelling[1]
                                          : spelling[2];
}

/* The end of a path such as stats.rx.packets says more than its start. */
static const char *name_label(const struct picture_span *span, size_t width)
{
    const char *name = span->name ? span->name : "?";

    while (strlen(name) > width && strchr(name, '.')) {
        name = strchr(name, '.') + 1;
    }
    return name;
}

static void append_boxes(const struct picture_row *row, bool names, bool colour, struct buffer *out)
{
    for (size_t byte = 0, end; byte < row->bytes; byte = end) {
        const struct picture_span *span = row->owners[byte];

        end = byte + 1;
        while (!has_edge_at(row, end)) {
            end++;
        }
        size_t width = (end - byte) * COLUMNS_PER_BYTE - 1;

        buffer_append_text(out, "|");
        if (!span) {
            buffer_append_repeated(out, '.', width);
            continue;
        }
        enum tone tone = span->writes > 0 ? TONE_BAD : span->reads > 0 ? TONE_WARNING : TONE_FAINT;
        const char *label = names ? name_label(span, width) : access_label(span, width);

        text_style_tone_begin(out, colour ? tone : TONE_PLAIN);
        size_t used = text_style_append_cut(out, label, width);
        text_style_tone_end(out, colour ? tone : TONE_PLAIN);
        buffer_append_repeated(out, ' ', width - used);
    }
    buffer_append_text(out, "|\n");
}

void text_picture_append(const struct line_picture *picture, bool colour, size_t indent,
                         struct buffer *out)
{
    uint64_t end = min_u64(picture->bytes, LONGEST_PICTURE_BYTES);
    struct picture_row above = {0};

    for (uint64_t start = 0; start < end; start += BYTES_PER_ROW) {
        struct picture_row row = row_at(picture, start, end);
        bool between_lines = start > 0 && picture->line_bytes && start % picture->line_bytes == 0;

        append_border(&above, &row, between_lines ? '=' : '-', indent, out);
        buffer_append_repeated(out, ' ', indent);
        buffer_printf(out, "%*" PRIu64 " ", OFFSET_COLUMNS - 1, start);
        append_boxes(&row, true, colour, out);
        buffer_append_repeated(out, ' ', indent + OFFSET_COLUMNS);
        append_boxes(&row, false, colour, out);
        above = row;
    }
    if (above.bytes > 0) {
        append_border(&above, &above, '-', indent, out);
    }
}

static int digits_of(uint64_t number)
{
    return snprintf(NULL, 0, "%" PRIu64, number);
}

void text_picture_append_histogram(const struct histogram *histogram, size_t indent,
                                   struct buffer *out)
{
    uint64_t tallest = 1;
    uint64_t highest = 0;

    for (size_t i = 0; i < histogram->bar_count; i++) {
        tallest = max_u64(tallest, histogram->bars[i].count);
        highest = max_u64(highest, histogram->bars[i].high);
    }
    for (size_t i = 0; i < histogram->bar_count; i++) {
        const struct histogram_bar *bar = &histogram->bars[i];
        size_t length = (size_t)(((uint128)bar->count * LONGEST_BAR + tallest - 1) / tallest);

        buffer_append_repeated(out, ' ', indent);
        buffer_printf(out, "%*" PRIu64 " - %*" PRIu64 " ", digits_of(highest), bar->low,
                      digits_of(highest), bar->high);
        (void)text_style_append_cut(out, histogram->unit ? histogram->unit : "", SIZE_MAX);
        buffer_printf(out, "  %*" PRIu64 "  ", digits_of(tallest), bar->count);
        buffer_append_repeated(out, '#', length);
        text_style_end_line(out);
    }
}
