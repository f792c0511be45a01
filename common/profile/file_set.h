/* Stored profiles of distinct recordings, as one fleet. */
#ifndef COMMON_PROFILE_FILE_SET_H
#define COMMON_PROFILE_FILE_SET_H

#include <pthread.h>
#include <stdatomic.h>

#include "common/profile/fleet.h"
#include "common/profile/profile_file.h"

struct set_member {
    struct profile_file file;
    const char *name;   /* borrowed, for errors; may be NULL */
    uint32_t *services; /* owned: indexes in the set's list */
    size_t service_count;
    bool has_parts;
};

/* Starts from file_set_empty, and must not move once it has members. */
struct file_set {
    ARRAY_OF(struct set_member) members;
    struct service_list services;
    size_t thread_count;
    const atomic_bool *cancel;                     /* borrowed; may be NULL */
    _Atomic(const struct set_member *) unreadable; /* the cause of a failed read, or NULL */

    pthread_mutex_t lock;
    int scratch;
    uint64_t scratch_bytes;
};

struct file_set file_set_empty(size_t thread_count);
void file_set_release(struct file_set *set);
#define AUTO_FILE_SET CLEANUP(file_set_release)

/* Both are safe from many threads. Whatever the file reads from must outlive the set. */
MUST_CHECK bool file_set_add(struct file_set *set, const struct profile_file *file,
                             const char *name, struct error *error);

/* Keeps a copy of a finished profile in a scratch file. */
MUST_CHECK bool file_set_add_profile(struct file_set *set, const struct profile *profile,
                                     const char *name, struct error *error);

/*
 * Copies the members of several services into the scratch file in parts, so that reading every
 * service in turn does not decode them again for each. `needs` is all that will be read.
 */
MUST_CHECK bool file_set_divide(struct file_set *set, struct profile_needs needs,
                                struct error *error);

struct fleet file_set_as_fleet(struct file_set *set);

#endif
