#include "collector/symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <string.h>

#include "common/util/basics.h"

bool debuginfod_is_configured(void)
{
    const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

    return urls && urls[strspn(urls, " ")] != '\0';
}

static void explain(int code, const char **problem)
{
    if (code == EACCES || code == EPERM || code == EROFS || code == ENOSPC || code == ENOTDIR) {
        *problem = "debuginfod cannot write its cache; name a folder in DEBUGINFOD_CACHE_PATH";
    } else if (code != ENOENT) {
        *problem = "not found, and the debuginfod server did not answer";
    }
}

char *debuginfod_fetch(const struct build_id *id, enum debuginfod_part part, const char **problem)
{
    /* It brings thirty other libraries, so linking it would slow every start. It stays loaded. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    char *path = NULL;

    if (!library) {
        *problem = "not found, and libdebuginfod is not installed";
        return NULL;
    }
    __typeof__(debuginfod_begin) *begin = dlsym(library, "debuginfod_begin");
    __typeof__(debuginfod_end) *end = dlsym(library, "debuginfod_end");
    __typeof__(debuginfod_find_debuginfo) *find =
        dlsym(library, part == DEBUGINFOD_EXECUTABLE ? "debuginfod_find_executable"
                                                     : "debuginfod_find_debuginfo");
    debuginfod_client *client = begin && end && find ? begin() : NULL;
    if (client) {
        AUTO_CLOSE int descriptor = find(client, id->bytes, id->size, &path);

        if (descriptor < 0) {
            path = NULL;
            explain(-descriptor, problem);
        }
        end(client);
    }
    (void)dlclose(library);
    return path;
}
