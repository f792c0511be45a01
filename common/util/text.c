#include "common/util/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

const char *text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

struct grouped_text text_grouped(uint64_t count)
{
    struct grouped_text grouped = {""};
    char digits[24];
    size_t length = (size_t)snprintf(digits, sizeof(digits), "%" PRIu64, count);

    for (size_t i = 0, used = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) {
            grouped.text[used++] = ',';
        }
        grouped.text[used++] = digits[i];
    }
    return grouped;
}

bool text_parse_u64(const char *text, uint64_t *value)
{
    *value = 0;
    for (const char *digit = text; *digit; digit++) {
        if (*digit < '0' || *digit > '9' || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, (uint64_t)(*digit - '0'), value)) {
            return false;
        }
    }
    return *text != '\0';
}

size_t text_decode_utf8(const char *text, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;

    *code_point = bytes[0];
    if (bytes[0] < 0x80) {
        return bytes[0] ? 1 : 0;
    }
    /* The leading one bits of the first byte give the length. */
    size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
    if (length < 2 || length > 4) {
        return 0;
    }
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = value >= 0xd800 && value <= 0xdfff;
    if (value < smallest[length] || value > 0x10ffff || surrogate) {
        return 0;
    }
    *code_point = value;
    return length;
}

static bool is_printable(uint32_t code_point)
{
    bool control = code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0);
    bool reorders = (code_point >= 0x2028 && code_point <= 0x202e) ||
                    (code_point >= 0x2066 && code_point <= 0x2069);

    return !control && !reorders;
}

void text_append_printable(struct buffer *out, const char *text)
{
    const char *run = text;

    while (*text) {
        uint32_t code_point;

        if (*text >= ' ' && *text <= '~') {
            text++;
            continue;
        }
        size_t length = text_decode_utf8(text, &code_point);
        if (length && is_printable(code_point)) {
            text += length;
            continue;
        }
        buffer_append(out, run, (size_t)(text - run));
        buffer_printf(out, "\\x%02x", (uint8_t)*text);
        run = ++text;
    }
    buffer_append(out, run, (size_t)(text - run));
}

static void append_word(struct buffer *text, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";

    if (word[0] && word[strspn(word, plain)] == '\0') {
        buffer_append_text(text, word);
        return;
    }
    buffer_append_text(text, "'");
    for (; *word; word++) {
        if (*word == '\'') {
            buffer_append_text(text, "'\\''");
        } else {
            buffer_append(text, word, 1);
        }
    }
    buffer_append_text(text, "'");
}

void text_append_command_line(struct buffer *text, const char *const *argv)
{
    for (size_t i = 0; argv[i]; i++) {
        buffer_append_text(text, i > 0 ? " " : "");
        append_word(text, argv[i]);
    }
}
