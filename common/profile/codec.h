/* The .hitmap file. docs/profile-format.md describes it. */
#ifndef COMMON_PROFILE_CODEC_H
#define COMMON_PROFILE_CODEC_H

#include "common/profile/service_list.h"
#include "common/util/buffer.h"

enum {
    PROFILE_MAGIC_BYTES = 8
};

#define PROFILE_FILE_LIMIT_BYTES (UINT64_C(4) << 30)
#define PROFILE_MEMORY_LIMIT_BYTES (UINT64_C(16) << 30)

enum compression_effort {
    COMPRESS_FAST, /* for what is rewritten or thrown away soon */
    COMPRESS_WELL,
};

bool profile_sniff(const void *bytes, size_t size);

/* The oldest format whose readers may read this file. 0 if it is no profile. */
uint32_t profile_required_format(const void *bytes, size_t size);

/* From the chunks' sizes alone, the most memory that decoding can take. UINT64_MAX if damaged. */
uint64_t profile_most_decoded_bytes(const void *bytes, size_t size);

/* Appends a finished profile to `out`, for a hitmap of any format to read. */
MUST_CHECK bool profile_encode(const struct profile *profile, enum compression_effort effort,
                               struct buffer *out, struct error *error);

/* The same for a reader whose format is known, which may save writing a summary for format 1. */
MUST_CHECK bool profile_encode_for(const struct profile *profile, uint32_t reader_format,
                                   enum compression_effort effort, struct buffer *out,
                                   struct error *error);

/* Appends what comes before the parts of a profile in parts. `parts` has their sizes. */
MUST_CHECK bool profile_encode_before_parts(const struct profile *recordings,
                                            const struct service_list *parts, struct buffer *out,
                                            struct error *error);

/*
 * Decodes what `needs` names into a new, finished profile that the caller owns. Other chunks have
 * their checksums verified and are not unpacked. Refuses a profile that would take more than
 * `memory_limit` bytes. Errors give the offset and the cause; the caller adds the file's name.
 * A file that says that it needs a newer reader is ERROR_TOO_NEW.
 */
MUST_CHECK bool profile_decode(const void *bytes, size_t size, struct profile_needs needs,
                               uint64_t memory_limit, struct profile **profile,
                               struct error *error);

struct decoding {
    uint64_t with_rows; /* of the tables that the result has, only these get their rows */
    uint64_t memory_limit;
    bool is_for_encoding; /* the result may have narrow hists */
};

/* The same. The bytes may be what comes before the parts of a profile in parts. */
MUST_CHECK bool profile_decode_tables(const void *bytes, size_t size, struct profile_needs needs,
                                      struct decoding how, struct profile **profile,
                                      struct error *error);

/* Starts zeroed. */
struct profile_header {
    bool has_services; /* its rows have DIMENSION_SERVICE */
    bool has_parts;
    uint32_t required_format;
    uint32_t format; /* of its writer */
    struct service_list services;
};

/* From the start of a file, how many of its bytes hold its header. */
uint64_t profile_header_bytes(const void *bytes, size_t size);

/* Release the header even if this fails. */
MUST_CHECK bool profile_decode_header(const void *bytes, size_t size, struct profile_header *header,
                                      struct error *error);
void profile_header_release(struct profile_header *header);

/* Finishes a newly collected profile of one recording, and gives that recording its digest. */
MUST_CHECK bool profile_seal(struct profile *profile, struct error *error);

/* Writes a finished profile, whole or not at all. */
MUST_CHECK bool profile_save(const struct profile *profile, const char *path, struct error *error);

#endif
