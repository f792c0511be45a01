#include "common/util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Adds ": DETAIL", cutting it short if the message is full. */
static void append_detail(struct error *error, const char *detail)
{
    size_t used = strlen(error->message);
    size_t room = sizeof(error->message) - used;

    if (room > 3) {
        (void)snprintf(error->message + used, room, ": %.*s", (int)(room - 3), detail);
    }
}

void error_set(struct error *error, enum error_kind kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    error->kind = kind;
    (void)vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
}

void error_set_errno(struct error *error, const char *format, ...)
{
    int number = errno;
    char scratch[128];
    va_list arguments;

    va_start(arguments, format);
    error->kind = number == ENOMEM ? ERROR_NO_MEMORY : ERROR_FAILED;
    (void)vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
    append_detail(error, strerror_r(number, scratch, sizeof(scratch)));
}

void error_prefix(struct error *error, const char *format, ...)
{
    struct error cause = *error;
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
    append_detail(error, cause.message);
}
