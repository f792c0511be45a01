/* cmocka, with the headers that it expects before it, and assertions on our error convention. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "common/util/error.h"

/* cmocka's failures never return, but its header does not say so to the compiler or analyzer. */
#define stop_test(...)         \
    do {                       \
        fail_msg(__VA_ARGS__); \
        abort();               \
    } while (0)

/* An assertion that later code relies on, such as a pointer being there. */
#define require(condition)                         \
    do {                                           \
        if (!(condition)) {                        \
            stop_test("required: %s", #condition); \
        }                                          \
    } while (0)

/* For a call that takes `&error`, which these two declare. */
#define assert_succeeds(call)                                 \
    do {                                                      \
        struct error error = {0};                             \
        if (!(call)) {                                        \
            stop_test("%s failed: %s", #call, error.message); \
        }                                                     \
    } while (0)

#define assert_fails_with(call, text)                                                         \
    do {                                                                                      \
        struct error error = {0};                                                             \
        if ((call) || !strstr(error.message, text)) {                                         \
            stop_test("%s should fail with '%s', and said '%s'", #call, text, error.message); \
        }                                                                                     \
    } while (0)

#endif
