#include "common/profile/stable_name.h"

#include <ctype.h>
#include <string.h>

#include "common/util/basics.h"
#include "common/util/text.h"

enum {
    SHORTEST_PID = 3,
    TEMPLATE_LETTERS = 6, /* that mkstemp fills in */
    RANDOM_CHANGES = 3,
};

size_t stable_name_length(const char *name)
{
    static const char deleted[] = " (deleted)";
    size_t length = strlen(name);
    bool is_deleted =
        length > strlen(deleted) && strcmp(name + length - strlen(deleted), deleted) == 0;

    return is_deleted ? length - strlen(deleted) : length;
}

/* What a word is made of. */
struct word_shape {
    size_t digits;
    size_t hex_digits;
    size_t capitals; /* past the first letter */
    size_t changes;  /* from a digit to a letter or back, or in case but not as in CamelCase */
};

static struct word_shape shape_of(const unsigned char *word, size_t length)
{
    struct word_shape shape = {0};

    for (size_t i = 0; i < length; i++) {
        bool starts_syllable = i + 2 < length && islower(word[i + 1]) && islower(word[i + 2]);

        shape.digits += isdigit(word[i]) != 0;
        shape.hex_digits += isxdigit(word[i]) != 0;
        if (i > 0) {
            shape.capitals += isupper(word[i]) != 0;
            shape.changes += !isdigit(word[i]) != !isdigit(word[i - 1]);
            shape.changes += isupper(word[i]) && islower(word[i - 1]) && !starts_syllable ? 2 : 0;
        }
    }
    return shape;
}

static bool is_random(const char *word, size_t length, bool may_be_template)
{
    struct word_shape shape = shape_of((const unsigned char *)word, length);

    if (shape.digits == length) {
        return length >= SHORTEST_PID;
    }
    if (length < TEMPLATE_LETTERS) {
        return false;
    }
    if (shape.digits && shape.hex_digits == length) {
        return true;
    }
    if (may_be_template && length == TEMPLATE_LETTERS) {
        return shape.changes >= 2 || (shape.capitals && shape.capitals + 1 < length);
    }
    return shape.changes >= max_u64(RANDOM_CHANGES, length / 4);
}

/* The length of the word at the start of the text. A UUID is one word. */
static size_t word_length(const char *text, size_t limit)
{
    const size_t uuid_length = strlen("00000000-0000-0000-0000-000000000000");
    size_t length = 0;

    if (limit >= uuid_length && strspn(text, "0123456789abcdefABCDEF-") >= uuid_length &&
        strcspn(text, "-") == strlen("00000000")) {
        return uuid_length;
    }
    while (length < limit && isalnum((unsigned char)text[length])) {
        length++;
    }
    return length;
}

void stable_name_append_path(struct buffer *out, const char *path)
{
    /* Memory from memfd_create never had a link, so it is "deleted" on every host. */
    size_t end = text_starts_with(path, "/memfd:") ? strlen(path) : stable_name_length(path);

    for (size_t at = 0; at < end;) {
        size_t length = word_length(path + at, end - at);
        bool follows_stem = at > 0 && path[at - 1] != '/';

        if (length &&
            (memchr(path + at, '-', length) || is_random(path + at, length, follows_stem))) {
            buffer_append_text(out, "*");
        } else {
            length = max_u64(length, 1);
            buffer_append(out, path + at, length);
        }
        at += length;
    }
}
