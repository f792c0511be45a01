/*
 * For LD_PRELOAD: simulates a sector that cannot be read. Reads of the file with inode
 * FAILING_INODE that touch byte FAILING_OFFSET fail with EIO.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned long long setting(const char *name)
{
    const char *text = getenv(name);

    return text ? strtoull(text, NULL, 10) : 0;
}

static bool must_fail(int descriptor, size_t size, off64_t offset)
{
    struct stat status;

    return fstat(descriptor, &status) == 0 && status.st_ino == setting("FAILING_INODE") &&
           setting("FAILING_OFFSET") - (unsigned long long)offset < size;
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
    if (must_fail(fd, nbytes, offset)) {
        errno = EIO;
        return -1;
    }
    return syscall(SYS_pread64, fd, buf, nbytes, offset);
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    return pread64(fd, buf, nbytes, offset);
}
