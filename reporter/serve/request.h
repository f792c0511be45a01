/* A request's path and parameters, as text that nothing has interpreted yet. */
#ifndef REPORTER_SERVE_REQUEST_H
#define REPORTER_SERVE_REQUEST_H

#include "common/util/arena.h"
#include "common/util/array.h"
#include "common/util/buffer.h"

enum {
    SERVE_PARAMETER_LIMIT = 200
};

enum serve_status {
    SERVE_OK = 200,
    SERVE_MOVED = 301,
    SERVE_BAD_REQUEST = 400,
    SERVE_UNAUTHORIZED = 401,
    SERVE_FORBIDDEN = 403,
    SERVE_NOT_FOUND = 404,
    SERVE_BAD_METHOD = 405,
    SERVE_UNAVAILABLE = 503,
    SERVE_TIMED_OUT = 504,
};

struct serve_parameter {
    const char *name;
    const char *value; /* empty if it came with none */
};

/* Starts zeroed, and owns its strings. */
struct serve_request {
    const char *path;
    ARRAY_OF(struct serve_parameter) parameters;
    struct arena text;
};

/* Copies both. False when memory runs out. */
MUST_CHECK bool serve_request_add(struct serve_request *request, const char *name,
                                  const char *value);
void serve_request_release(struct serve_request *request);

/* The last value given for it that is not empty, or NULL. */
const char *serve_request_value(const struct serve_request *request, const char *name);

/* A flag is on with no value, 1 or true. */
bool serve_request_has_flag(const struct serve_request *request, const char *name);
bool serve_request_means_on(const char *value);
bool serve_request_means_off(const char *value);

/* Appends "?NAME=VALUE" to a URL that has no query yet, and else "&NAME=VALUE", both encoded. */
void serve_request_append_parameter(struct buffer *url, const char *name, const char *value);

#endif
