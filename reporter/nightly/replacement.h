/* Keeps a night from being replaced by a poorer one. */
#ifndef REPORTER_NIGHTLY_REPLACEMENT_H
#define REPORTER_NIGHTLY_REPLACEMENT_H

#include "reporter/nightly/night.h"

/*
 * Fails if the archive has a night of that day with a recording that this one lacks, or with the
 * same recordings and symbols for more of their samples. A damaged night may be replaced.
 */
MUST_CHECK bool replacement_check(const struct night *night, struct archive *archive,
                                  struct error *error);

#endif
