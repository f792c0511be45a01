/* libmicrohttpd. It brings GnuTLS and ten more libraries, so linking it would slow every start. */
#ifndef REPORTER_SERVE_HTTP_LIBRARY_H
#define REPORTER_SERVE_HTTP_LIBRARY_H

#include <microhttpd.h>

#include "common/util/error.h"

#define HTTP_LIBRARY_FUNCTIONS(EACH)       \
    EACH(start_daemon)                     \
    EACH(stop_daemon)                      \
    EACH(run)                              \
    EACH(get_timeout)                      \
    EACH(get_daemon_info)                  \
    EACH(get_connection_info)              \
    EACH(get_connection_values_n)          \
    EACH(lookup_connection_value)          \
    EACH(basic_auth_get_username_password) \
    EACH(free)                             \
    EACH(suspend_connection)               \
    EACH(resume_connection)                \
    EACH(create_response_from_buffer)      \
    EACH(create_response_from_fd64)        \
    EACH(add_response_header)              \
    EACH(queue_response)                   \
    EACH(destroy_response)

struct http_library {
#define DECLARE_FUNCTION(name) __typeof__(MHD_##name) *(name);
    HTTP_LIBRARY_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
};

/* It stays loaded. */
MUST_CHECK bool http_library_load(struct http_library *library, struct error *error);

#endif
