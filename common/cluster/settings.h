/* The syntax of a config: `name = value` lines, blank lines, and lines that start with '#'. */
#ifndef COMMON_CLUSTER_SETTINGS_H
#define COMMON_CLUSTER_SETTINGS_H

#include "common/util/arena.h"
#include "common/util/array.h"
#include "common/util/buffer.h"

struct setting {
    const char *name;
    const char *value;
    size_t line;  /* from 1 */
    size_t start; /* the line's bytes in the text, with its line end */
    size_t end;
};

/* Starts zeroed, and owns the strings. */
struct settings {
    ARRAY_OF(struct setting) list; /* by name; no name is there twice */
    struct arena text;
};

/* Errors give the line; the caller adds the file's name. Release the settings in either case. */
MUST_CHECK bool settings_parse(const void *text, size_t size, struct settings *settings,
                               struct error *error);

/* Borrowed; NULL if it is not set. */
const struct setting *settings_find(const struct settings *settings, const char *name);

void settings_release(struct settings *settings);

/* Rewrites or appends one line of `text`, or removes it if `value` is NULL. The others stay. */
MUST_CHECK bool settings_edit(struct buffer *text, const char *name, const char *value,
                              struct error *error);

#endif
