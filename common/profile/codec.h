/* The .hitmap file. docs/profile-format.md describes it. */
#ifndef COMMON_PROFILE_CODEC_H
#define COMMON_PROFILE_CODEC_H

#include "common/profile/profile.h"
#include "common/util/buffer.h"

enum {
    PROFILE_FORMAT_VERSION = 1,
    PROFILE_MAGIC_BYTES = 8
};

#define PROFILE_FILE_LIMIT_BYTES (UINT64_C(4) << 30)
#define PROFILE_MEMORY_LIMIT_BYTES (UINT64_C(16) << 30)

enum compression_effort {
    COMPRESS_FAST, /* for what is rewritten or thrown away soon */
    COMPRESS_WELL,
};

bool profile_sniff(const void *bytes, size_t size);

/* Appends a finished profile to `out`. */
MUST_CHECK bool profile_encode(const struct profile *profile, enum compression_effort effort,
                               struct buffer *out, struct error *error);

/*
 * Decodes what `needs` names into a new, finished profile that the caller owns. Other chunks have
 * their checksums verified and are not unpacked. Refuses a profile that would take more than
 * `memory_limit` bytes. Errors give the offset and the cause; the caller adds the file's name.
 */
MUST_CHECK bool profile_decode(const void *bytes, size_t size, struct profile_needs needs,
                               uint64_t memory_limit, struct profile **profile,
                               struct error *error);

/* Finishes a newly collected profile of one recording, and gives that recording its digest. */
MUST_CHECK bool profile_seal(struct profile *profile, struct error *error);

MUST_CHECK bool profile_load(const char *path, struct profile_needs needs, struct profile **profile,
                             struct error *error);

/* Writes a finished profile, whole or not at all. */
MUST_CHECK bool profile_save(const struct profile *profile, const char *path, struct error *error);

#endif
