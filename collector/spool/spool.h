/*
 * The folder in which profiles wait until their shard has committed them.
 *
 * Each is a plain .hitmap file whose name pins it to one shard, so that a lost acknowledgement
 * cannot put it on two. Any other *.hitmap file that is moved in is sent as well. Processes may
 * share a spool: at worst a profile is sent twice, which is harmless.
 */
#ifndef COLLECTOR_SPOOL_SPOOL_H
#define COLLECTOR_SPOOL_SPOOL_H

#include "common/cluster/upload_info.h"

#define DEFAULT_SPOOL_LIMIT_BYTES (1024 * MIB)
#define SPOOL_DAMAGED "damaged" /* subfolders for what is set aside */
#define SPOOL_REFUSED "refused"

enum {
    SPOOL_FILE_LIMIT = 20000
};

#define NOT_PINNED UINT32_MAX

struct pin {
    uint32_t shard; /* its number, or NOT_PINNED */
    bool replace;
};

struct spool_file {
    const char *path;
    struct pin pin;
    uint64_t bytes;
    uint64_t written_ns;
    bool is_set_aside;
};

/* Starts zeroed, and owns the paths. */
struct spool_files {
    ARRAY_OF(struct spool_file) list;
    struct arena paths;
};

void spool_files_release(struct spool_files *files);
#define AUTO_SPOOL_FILES CLEANUP(spool_files_release)

struct spool {
    const char *folder; /* borrowed */
    uint64_t limit_bytes;
    /* No less than what it held at the last look, plus what we have added since. */
    uint64_t bytes;
    uint64_t file_count;
};

/* Makes the folder, and removes what a crash left half written. A limit of 0 is the default. */
MUST_CHECK bool spool_open(struct spool *spool, const char *folder, uint64_t limit_bytes,
                           struct error *error);

/* Appends the files that wait, oldest first. */
MUST_CHECK bool spool_list(struct spool *spool, struct spool_files *waiting, struct error *error);

/* Replaces `path` with the place of that profile under that pin. */
MUST_CHECK bool spool_name(const struct spool *spool, const struct upload_info *info,
                           struct pin pin, struct buffer *path, struct error *error);

/* Writes a file that spool_name has named, durably. */
MUST_CHECK bool spool_write(struct spool *spool, const char *path, const void *bytes, size_t size,
                            struct error *error);

/* Deletes files until the spool is within its limits: those set aside, then the oldest. */
MUST_CHECK bool spool_trim(struct spool *spool, struct spool_files *dropped, struct error *error);

/* These three succeed if another process has taken the file away already. */
MUST_CHECK bool spool_remove(const char *path, struct error *error);
MUST_CHECK bool spool_rename(const char *path, const char *new_path, struct error *error);
MUST_CHECK bool spool_set_aside(const struct spool *spool, const char *path, const char *subfolder,
                                struct buffer *new_path, struct error *error);

#endif
