/*
 * The one failure convention: a function that can fail returns bool and takes a `struct error *`
 * last. On false the error holds one line fit for the user, and output parameters own nothing.
 */
#ifndef COMMON_UTIL_ERROR_H
#define COMMON_UTIL_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define MUST_CHECK __attribute__((warn_unused_result))

enum error_kind {
    ERROR_FAILED,    /* bad input, or the system refused */
    ERROR_USAGE,     /* the user asked for something that makes no sense */
    ERROR_NO_MEMORY, /* never the input's fault, so never a reason to skip a file */
    ERROR_REFUSED,   /* the request is malformed or over a limit, so trying again cannot help */
    ERROR_TOO_NEW,   /* the input is sound, but needs a newer hitmap: never treat it as damage */
};

struct error {
    enum error_kind kind;
    char message[2048]; /* may quote untrusted text: sanitize it before showing it */
};

void error_set(struct error *error, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3);

/* As error_set, followed by ": " and the text of errno. */
void error_set_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Puts "CONTEXT: " before the message. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Lets the compiler and the analyzer see that the macros below are always false. */
static inline bool error_result(void)
{
    return false;
}

/* For `return failure(error, "...")`. */
#define failure(error, ...) (error_set(error, ERROR_FAILED, __VA_ARGS__), error_result())
#define failure_usage(error, ...) (error_set(error, ERROR_USAGE, __VA_ARGS__), error_result())
#define failure_refused(error, ...) (error_set(error, ERROR_REFUSED, __VA_ARGS__), error_result())
#define failure_errno(error, ...) (error_set_errno(error, __VA_ARGS__), error_result())
#define failure_memory(error) (error_set(error, ERROR_NO_MEMORY, "out of memory"), error_result())
#define failure_within(error, ...) (error_prefix(error, __VA_ARGS__), error_result())

#endif
