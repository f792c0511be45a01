/*
 * A stored profile, wherever its bytes are, read through a scope.
 *
 * One that is in parts is read a part at a time, and only in those that the scope takes. One that
 * an older hitmap wrote gets its services on the way. Errors give the cause; the caller adds the
 * name.
 */
#ifndef COMMON_PROFILE_PROFILE_FILE_H
#define COMMON_PROFILE_PROFILE_FILE_H

#include "common/profile/codec.h"
#include "common/profile/scope.h"

/* Owns nothing. */
struct profile_file {
    bool (*read)(const struct profile_file *file, uint64_t offset, void *bytes, size_t size,
                 struct error *error);
    const void *source; /* these two are for `read` */
    uint64_t number;
    uint64_t size;
    uint64_t memory_limit; /* for what is decoded at once; 0: PROFILE_MEMORY_LIMIT_BYTES */
    size_t thread_count;   /* that may read parts side by side, if `read` allows it; 0 is as 1 */
};

struct profile_file profile_file_in_memory(const void *bytes, size_t size);

/* Of a regular file, which is opened for each read. Borrows the path; errors name it. */
MUST_CHECK bool profile_file_at_path(const char *path, struct profile_file *file,
                                     struct error *error);

/* Release the header even if this fails. */
MUST_CHECK bool profile_file_header(const struct profile_file *file, struct profile_header *header,
                                    struct error *error);

/* Adds its services to an empty list: from its header, or else by decoding it. */
MUST_CHECK bool profile_file_list_services(const struct profile_file *file,
                                           struct service_list *services, struct error *error);

/* Takes the profile over by clearing the pointer, or leaves it to be freed. */
typedef bool profile_visitor(void *context, struct profile **profile, struct error *error);

/*
 * Visits what the scope takes, which need not be finished: nothing, or one profile, or the
 * recordings and then each part. The parts come one at a time, in any order.
 */
MUST_CHECK bool profile_file_visit(const struct profile_file *file,
                                   const struct profile_scope *scope, profile_visitor *visit,
                                   void *context, struct error *error);

/* The sum of all that, which the caller owns and need not be finished; NULL if there is nothing. */
MUST_CHECK bool profile_file_read(const struct profile_file *file,
                                  const struct profile_scope *scope, struct profile **profile,
                                  struct error *error);

/* Appends all of its bytes. */
MUST_CHECK bool profile_file_contents(const struct profile_file *file, struct buffer *out,
                                      struct error *error);

/* Copies it to `path`, whole or not at all. */
MUST_CHECK bool profile_file_save(const struct profile_file *file, const char *path,
                                  struct error *error);

/* Gives the caller a finished profile with just the rows that are stored. Errors name the path. */
MUST_CHECK bool profile_load(const char *path, struct profile_needs needs, struct profile **profile,
                             struct error *error);

#endif
