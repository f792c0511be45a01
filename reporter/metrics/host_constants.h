/* What is known about a recorded machine: from its labels, then its facts, then the defaults. */
#ifndef REPORTER_METRICS_HOST_CONSTANTS_H
#define REPORTER_METRICS_HOST_CONSTANTS_H

#include "common/profile/profile.h"
#include "common/util/array.h"

/* Borrowed, or NULL. `defaults` holds NAME=VALUE, and may be NULL. Names match in any case. */
const char *host_constants_text(const struct profile *profile, row_id recording,
                                const string_list *defaults, const char *name);

/* NAN if it is neither stated nor follows from what is. */
double host_constants_value(const struct profile *profile, row_id recording,
                            const string_list *defaults, const char *name);

/* A finite number, or true or false; else NAN. */
double host_constants_parse(const char *text);

#endif
