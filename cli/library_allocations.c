/*
 * Ends the program with status 1 when memory runs out inside libelf, libdw, Capstone or Jansson.
 *
 * Their callers cannot handle that. libdw 0.188 and Capstone 4 use some allocations unchecked, and
 * crash; libdw passes over a section that it could not decompress, and the report would silently
 * lose its source lines and types; Jansson drops a character from a string. So the program stands
 * in front of the allocator, whichever that is, and looks at the call stack when a request fails.
 * Any other caller gets its NULL.
 */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unwind.h>

#include "cli/command.h"
#include "common/util/basics.h"
#include "common/util/text.h"

/* The sanitizers replace the allocator themselves, and stop when memory runs out. */
#ifndef HITMAP_SANITIZED

static _Unwind_Reason_Code exit_if_in_library(struct _Unwind_Context *frame, void *unused)
{
    static const char *const libraries[] = {"libelf.so", "libdw.so", "libcapstone.so",
                                            "libjansson.so"};
    Dl_info place;

    (void)unused;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives the address as a number */
    if (!dladdr((void *)_Unwind_GetIP(frame), &place) || !place.dli_fname) {
        return _URC_NO_REASON;
    }
    for (size_t i = 0; i < LENGTH_OF(libraries); i++) {
        if (text_starts_with(text_base_name(place.dli_fname), libraries[i])) {
            (void)fputs("hitmap: out of memory inside a library\n", stderr);
            _exit(EXIT_FAILED); /* other threads are still at work, so nothing is torn down */
        }
    }
    return _URC_NO_REASON;
}

static void *checked(void *allocated, size_t size)
{
    if (!allocated && size > 0) {
        (void)_Unwind_Backtrace(exit_if_in_library, NULL);
    }
    return allocated;
}

/* The function that ours hides, looked up on first use. */
#define NEXT(function)                             \
    __extension__({                                \
        static __typeof__(function) *_Atomic next; \
        if (!next) {                               \
            next = dlsym(RTLD_NEXT, #function);    \
        }                                          \
        atomic_load(&next);                        \
    })

void *malloc(size_t size)
{
    return checked(NEXT(malloc)(size), size);
}

void *calloc(size_t nmemb, size_t size)
{
    return checked(NEXT(calloc)(nmemb, size), size);
}

void *realloc(void *ptr, size_t size)
{
    return checked(NEXT(realloc)(ptr, size), size);
}

#endif
