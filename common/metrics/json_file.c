#include "common/metrics/json_file.h"

#include "common/util/basics.h"
#include "common/util/file.h"
#include "common/util/text.h"

#define UTF8_MARK "\xef\xbb\xbf"

bool json_file_load(const char *path, json_t **root, struct error *error)
{
    CLEANUP(buffer_release) struct buffer contents = {0};
    json_error_t problem;

    if (!file_read(path, EVENT_FILE_SIZE_LIMIT, &contents, error)) {
        return false;
    }
    size_t start = text_starts_with(buffer_text(&contents), UTF8_MARK) ? sizeof(UTF8_MARK) - 1 : 0;
    *root = json_loadb(buffer_text(&contents) + start, contents.size - start, 0, &problem);
    return *root || failure(error, "%s: line %d: %s", path, problem.line, problem.text);
}

const char *json_file_member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

const char *json_file_member_copy(const json_t *object, const char *key, struct arena *arena)
{
    return arena_strdup(arena, json_file_member_text(object, key));
}
