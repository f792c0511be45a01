#include "reporter/serve/request.h"

#include <ctype.h>
#include <string.h>

bool serve_request_add(struct serve_request *request, const char *name, const char *value)
{
    struct serve_parameter copy = {arena_strdup(&request->text, name),
                                   arena_strdup(&request->text, value)};

    return copy.name && copy.value && ARRAY_PUSH(&request->parameters, copy);
}

void serve_request_release(struct serve_request *request)
{
    free(request->parameters.items);
    arena_release(&request->text);
    *request = (struct serve_request){0};
}

const char *serve_request_value(const struct serve_request *request, const char *name)
{
    for (size_t i = request->parameters.count; i-- > 0;) {
        const struct serve_parameter *parameter = &request->parameters.items[i];

        if (*parameter->value && strcmp(parameter->name, name) == 0) {
            return parameter->value;
        }
    }
    return NULL;
}

bool serve_request_means_on(const char *value)
{
    return !*value || strcmp(value, "1") == 0 || strcmp(value, "true") == 0;
}

bool serve_request_means_off(const char *value)
{
    return strcmp(value, "0") == 0 || strcmp(value, "false") == 0;
}

bool serve_request_has_flag(const struct serve_request *request, const char *name)
{
    for (size_t i = request->parameters.count; i-- > 0;) {
        if (strcmp(request->parameters.items[i].name, name) == 0) {
            return serve_request_means_on(request->parameters.items[i].value);
        }
    }
    return false;
}

static void append_encoded(struct buffer *url, const char *text)
{
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr("-._~", *text)) {
            buffer_append(url, text, 1);
        } else {
            buffer_printf(url, "%%%02X", (unsigned char)*text);
        }
    }
}

void serve_request_append_parameter(struct buffer *url, const char *name, const char *value)
{
    buffer_append_text(url, strchr(buffer_text(url), '?') ? "&" : "?");
    append_encoded(url, name);
    buffer_append_text(url, "=");
    append_encoded(url, value);
}
