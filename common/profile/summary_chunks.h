/*
 * A summary for format 1 differs little from the whole profile that follows it. So a chunk of the
 * whole is compressed with the summary's chunk of the same kind and position as its prefix.
 */
#ifndef COMMON_PROFILE_SUMMARY_CHUNKS_H
#define COMMON_PROFILE_SUMMARY_CHUNKS_H

#include "common/profile/chunks.h"
#include "common/util/array.h"

struct summary_chunk {
    uint32_t kind;
    size_t offset; /* in the file */
};

/* Starts zeroed. */
struct summary_chunks {
    ARRAY_OF(struct summary_chunk) list;
    size_t next;
    struct chunk_reader reader;
};

/*
 * Lists the chunks after the reader's current one, and leaves it at the last, or at the end of the
 * bytes if those stop short of it and `is_unfinished`. Borrows the reader's bytes.
 */
MUST_CHECK bool summary_chunks_list(struct summary_chunks *summary, struct chunk_reader *reader,
                                    bool is_unfinished, struct error *error);

/* The one that goes with the whole's next chunk, or NULL. Call it for each, in order. */
const struct summary_chunk *summary_chunks_match(struct summary_chunks *summary, uint32_t kind);

/* `*prefix` is borrowed until the next call. */
MUST_CHECK bool summary_chunks_unpack(struct summary_chunks *summary,
                                      const struct summary_chunk *chunk,
                                      const struct buffer **prefix, struct error *error);

void summary_chunks_release(struct summary_chunks *summary);

#endif
