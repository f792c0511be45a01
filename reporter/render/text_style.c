#include "reporter/render/text_style.h"

#include <string.h>

#include "common/util/text.h"

struct width_range {
    uint32_t first;
    uint32_t last;
    size_t width;
};

/* The main combining and double-width blocks. wcwidth() would make output depend on the locale. */
static const struct width_range unusual_widths[] = {
    {0x0300, 0x036f, 0}, {0x1100, 0x115f, 2},   {0x200b, 0x200f, 0},   {0x2e80, 0xa4cf, 2},
    {0xac00, 0xd7a3, 2}, {0xf900, 0xfaff, 2},   {0xfe00, 0xfe0f, 0},   {0xff00, 0xff60, 2},
    {0xffe0, 0xffe6, 2}, {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2},
};

/* Returns the character's length in bytes. */
static size_t measure_character(const char *text, size_t *width)
{
    uint32_t code_point = 0;

    *width = 1;
    if ((uint8_t)*text < 0x80) {
        return 1;
    }
    size_t length = text_decode_utf8(text, &code_point);
    for (size_t i = 0; i < LENGTH_OF(unusual_widths); i++) {
        if (code_point >= unusual_widths[i].first && code_point <= unusual_widths[i].last) {
            *width = unusual_widths[i].width;
        }
    }
    return max_u64(length, 1);
}

static size_t count_leading_ascii(const char *text, size_t size)
{
    size_t count = 0;

    for (uint64_t eight; count + sizeof(eight) <= size; count += sizeof(eight)) {
        memcpy(&eight, text + count, sizeof(eight));
        if (eight & 0x8080808080808080) {
            break;
        }
    }
    while (count < size && (uint8_t)text[count] < 0x80) {
        count++;
    }
    return count;
}

size_t text_style_width(const char *text, size_t size)
{
    size_t total = count_leading_ascii(text, size);

    for (size_t at = total; at < size;) {
        size_t width;

        at += measure_character(text + at, &width);
        total += width;
    }
    return total;
}

size_t text_style_fit(const char *text, size_t size, size_t width)
{
    size_t at = 0;

    while (at < size) {
        size_t needed;
        size_t length = measure_character(text + at, &needed);

        if (needed > width) {
            break;
        }
        width -= needed;
        at += length;
    }
    return at;
}

void text_style_shorten(struct buffer *text, size_t width)
{
    static const char mark[] = "...";
    const size_t mark_width = strlen(mark);
    size_t whole = text_style_width(buffer_text(text), text->size);

    if (whole <= width) {
        return;
    }
    if (width <= mark_width) {
        buffer_truncate(text, text_style_fit(buffer_text(text), text->size, width));
        return;
    }
    size_t tail_width = (width - mark_width) / 2;
    size_t head = text_style_fit(buffer_text(text), text->size, width - mark_width - tail_width);
    size_t tail = text_style_fit(buffer_text(text), text->size, whole - tail_width);
    /* A wide character may lie across that column. */
    if (text_style_width(buffer_text(text) + tail, text->size - tail) > tail_width) {
        tail = text_style_fit(buffer_text(text), text->size, whole - tail_width + 1);
    }
    /* What goes is wider than the mark, and so has at least as many bytes. */
    memcpy(text->bytes + head, mark, mark_width);
    memmove(text->bytes + head + mark_width, text->bytes + tail, text->size - tail);
    buffer_truncate(text, head + mark_width + text->size - tail);
}

size_t text_style_append_cut(struct buffer *out, const char *text, size_t limit)
{
    size_t start = out->size;

    text_append_printable(out, text);
    size_t kept = text_style_fit(buffer_text(out) + start, out->size - start, limit);
    buffer_truncate(out, start + kept);
    return text_style_width(buffer_text(out) + start, kept);
}

void text_style_end_line(struct buffer *out)
{
    size_t size = out->size;

    while (size > 0 && out->bytes[size - 1] == ' ') {
        size--;
    }
    buffer_truncate(out, size);
    buffer_append(out, "\n", 1);
}

void text_style_tone_begin(struct buffer *out, enum tone tone)
{
    static const char *const escapes[] = {
        [TONE_PLAIN] = "",        [TONE_STRONG] = "\033[1m",   [TONE_FAINT] = "\033[2m",
        [TONE_GOOD] = "\033[32m", [TONE_WARNING] = "\033[33m", [TONE_BAD] = "\033[31m",
    };

    if (tone != TONE_PLAIN) {
        buffer_append_text(out, escapes[tone]);
    }
}

void text_style_tone_end(struct buffer *out, enum tone tone)
{
    if (tone != TONE_PLAIN) {
        buffer_append_text(out, "\033[0m");
    }
}
