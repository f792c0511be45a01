/* What the loaders of event data share. */
#ifndef COMMON_METRICS_JSON_FILE_H
#define COMMON_METRICS_JSON_FILE_H

#include <jansson.h>

#include "common/util/arena.h"

enum {
    EVENT_FILE_SIZE_LIMIT = 64 << 20
};

/* The caller owns the result; json_auto_t releases it. */
MUST_CHECK bool json_file_load(const char *path, json_t **root, struct error *error);

/* The member's text, borrowed; empty if it is absent or not a string. */
const char *json_file_member_text(const json_t *object, const char *key);

/* The same, copied into the arena. NULL when memory runs out. */
const char *json_file_member_copy(const json_t *object, const char *key, struct arena *arena);

#endif
