#include "reporter/serve/http_library.h"

#include <dlfcn.h>

bool http_library_load(struct http_library *library, struct error *error)
{
    void *handle = dlopen("libmicrohttpd.so.12", RTLD_NOW | RTLD_NODELETE);
    bool is_whole = true;

    if (!handle) {
        return failure(error, "serve needs libmicrohttpd, which Debian has as libmicrohttpd12: %s",
                       dlerror());
    }
#define FIND_FUNCTION(name)                      \
    library->name = dlsym(handle, "MHD_" #name); \
    is_whole &= library->name != NULL;
    HTTP_LIBRARY_FUNCTIONS(FIND_FUNCTION)
#undef FIND_FUNCTION
    (void)dlclose(handle);
    return is_whole || failure(error, "libmicrohttpd.so.12 lacks a function that it should have");
}
