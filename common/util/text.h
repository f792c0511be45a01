/* Parsing what users type, and taming what recordings contain. */
#ifndef COMMON_UTIL_TEXT_H
#define COMMON_UTIL_TEXT_H

#include <string.h>

#include "common/util/buffer.h"

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* What follows the last slash; borrowed from `path`. */
const char *text_base_name(const char *path);

/* The ending of a regular plural: "s", unless there is one. */
const char *text_plural(uint64_t count);

struct grouped_text {
    char text[28];
};

/* "4,711" */
struct grouped_text text_grouped(uint64_t count);

/* Whole decimal digits only: no sign, space or suffix. */
MUST_CHECK bool text_parse_u64(const char *text, uint64_t *value);

/* Decodes one UTF-8 character and returns its length, or 0 if it is malformed or `text` is empty.
 */
size_t text_decode_utf8(const char *text, uint32_t *code_point);

/*
 * Appends text that is safe on a terminal and valid UTF-8. Each byte of a control character, a
 * bidirectional override or a malformed sequence becomes \xNN.
 */
void text_append_printable(struct buffer *out, const char *text);

/* Appends the words, which end with NULL, as a shell would need them typed. */
void text_append_command_line(struct buffer *text, const char *const *argv);

#endif
