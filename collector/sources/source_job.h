/* The reading of a list of sources, on several threads, with each recording taken once. */
#ifndef COLLECTOR_SOURCES_SOURCE_JOB_H
#define COLLECTOR_SOURCES_SOURCE_JOB_H

#include <pthread.h>

#include "collector/sources/future.h"
#include "collector/sources/source_list.h"
#include "collector/sources/sources.h"

/* Who supplies a recording. */
struct recording_claim {
    uint64_t id_high;
    uint64_t id_low;
    uint64_t digest_high;
    uint64_t digest_low;
    const struct source *source;
};

/* Takes the profile over by clearing the pointer, or leaves it to be freed. From any thread. */
typedef bool profile_consumer(void *context, size_t worker, const struct source *source,
                              struct profile **profile, struct error *error);

/* Takes the bytes of a stored profile, which is then not decoded. From any thread. */
typedef void stored_consumer(void *context, const struct source *source,
                             const struct buffer *bytes);

struct source_job {
    const struct source_options *options; /* all three borrowed */
    const struct source_request *request;
    struct gaps *gaps;

    struct profile_scope scope; /* the request's, which is applied to each source */
    struct source_list list;
    struct collector *collector;
    size_t thread_count;
    struct source_progress progress;
    bool is_single;     /* there is known to be one recording */
    uint64_t future_ns; /* if the caller sets it, recordings from then on are left out */
    const struct row_set *left_out; /* borrowed, or NULL: likewise, the recordings with these ids */

    pthread_mutex_t lock; /* for `gaps` and what follows */
    struct row_set claims;
    double sources_done;
    size_t unselected;
    size_t undated;
    struct future_recordings future; /* left out */
};

/* Finds the sources. Release the job even if this fails. */
MUST_CHECK bool source_job_start(struct source_job *job, const struct source_options *options,
                                 const struct source_request *request,
                                 struct source_progress progress, struct gaps *gaps,
                                 struct error *error);
void source_job_release(struct source_job *job);

/* `worker` is below `thread_count`. `take_stored` may be NULL. */
MUST_CHECK bool source_job_run(struct source_job *job, profile_consumer *take_profile,
                               stored_consumer *take_stored, void *context, struct error *error);

/* Makes a gap of a source's error and returns true, unless the error must end the command. */
MUST_CHECK bool source_job_skip(struct source_job *job, struct error *error);

/* The request's needs and the selected services. It borrows from both. */
struct profile_scope source_job_scope(const struct source_options *options,
                                      const struct source_request *request);

/* Reads a stored profile as profile_file_read does; errors name it. */
MUST_CHECK bool source_job_decode(const struct source *source, const struct profile_scope *scope,
                                  struct profile **profile, struct error *error);

static inline bool source_job_leaves_out(const struct source_job *job, uint64_t id_high,
                                         uint64_t id_low)
{
    return job->left_out && row_set_find(job->left_out, (uint64_t[]){id_high, id_low});
}

/* Whether the selection takes this recording. Counts those that it does not. */
bool source_job_selects(struct source_job *job, const struct profile *profile, row_id recording);

/* Whether every recording of the profile is from the future, and so left out. Counts them if so. */
bool source_job_leaves_out_future(struct source_job *job, const struct profile *profile);

#endif
