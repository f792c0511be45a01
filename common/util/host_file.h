/*
 * The small files in which this machine describes itself, in sysfs and procfs.
 *
 * A file that cannot be read is an answer, not an error: the machine lacks the thing. Nothing here
 * allocates, so a lack of memory cannot pass for that answer.
 */
#ifndef COMMON_UTIL_HOST_FILE_H
#define COMMON_UTIL_HOST_FILE_H

#include <limits.h>

#include "common/util/basics.h"
#include "common/util/error.h"

#define HOST_PMU_FOLDER "bus/event_source/devices"

struct host_path {
    char text[PATH_MAX];
};

/* Below /sys or /proc. As in perf, $SYSFS_PATH and $PROCFS_PATH name others in their place. */
struct host_path host_path_in_sysfs(const char *format, ...) PRINTF_LIKE(1);
struct host_path host_path_in_procfs(const char *leaf);

/* The first 64 KiB of a file, and a NUL. In /proc/cpuinfo that is more than the first CPU. */
struct host_file {
    size_t size;
    char text[(1 << 16) + 1];
};

/* Leaves it empty on false. */
bool host_file_read(const char *path, struct host_file *file);

/* The number that the file starts with: decimal, or hexadecimal after 0x. */
bool host_file_read_number(const char *path, int64_t *number);

/* What follows the first "NAME:" line's colon and blanks, to the end of the file; "" if none. */
const char *host_file_field(const struct host_file *file, const char *name);

#endif
