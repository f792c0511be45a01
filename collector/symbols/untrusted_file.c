#include "collector/symbols/untrusted_file.h"

#include <fcntl.h>

#include "common/util/file.h"

int untrusted_file_open(const char *path, struct stat *status)
{
    /* Opening a device can have effects, so look first; look again in case it was swapped. */
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode)) {
        return -1;
    }
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor >= 0 && (fstat(descriptor, status) != 0 || !S_ISREG(status->st_mode))) {
        (void)close(descriptor);
        return -1;
    }
    return descriptor;
}

bool untrusted_file_read(const char *path, struct buffer *contents)
{
    struct stat status;
    struct error ignored;
    AUTO_CLOSE int descriptor = untrusted_file_open(path, &status);

    return descriptor >= 0 && (size_t)status.st_size <= SYMBOL_FILE_LIMIT_BYTES &&
           file_read_descriptor(descriptor, path, SYMBOL_FILE_LIMIT_BYTES, contents, &ignored);
}
