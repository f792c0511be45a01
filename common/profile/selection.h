/* Choosing recordings by time, host and label. */
#ifndef COMMON_PROFILE_SELECTION_H
#define COMMON_PROFILE_SELECTION_H

#include "common/profile/profile.h"
#include "common/util/array.h"

/* All zero takes everything. The strings are borrowed. */
struct selection {
    uint64_t since_ns; /* the recording starts in [since_ns, until_ns); 0: no bound */
    uint64_t until_ns;
    string_list hosts;    /* globs; any may match */
    string_list labels;   /* K=V; every K must match, with any of the values given for it */
    string_list services; /* globs; they choose samples, and so are for a scope to apply */
};

MUST_CHECK bool selection_validate(const struct selection *selection, struct error *error);

bool selection_is_everything(const struct selection *selection);

/* An undated recording (0) is outside every bound. */
bool selection_takes_time(const struct selection *selection, uint64_t start_ns);
bool selection_takes_host(const struct selection *selection, const char *host);

/* Given a recording's labels, each as K=V. */
bool selection_takes_labels(const struct selection *selection, const char *const *labels,
                            size_t label_count);

/* All three tests, for a recording of a finished profile. */
bool selection_takes(const struct selection *selection, const struct profile *profile,
                     row_id recording);

#endif
