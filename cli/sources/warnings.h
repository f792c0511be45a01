/* What a user should know about the sources, on standard error. */
#ifndef CLI_SOURCES_WARNINGS_H
#define CLI_SOURCES_WARNINGS_H

#include "common/profile/gaps.h"
#include "common/profile/profile.h"

MUST_CHECK bool warnings_print(const struct gaps *lines, struct error *error);

/* Names the binaries without symbols in which most samples fell. */
MUST_CHECK bool warnings_print_missing_symbols(const struct profile *profile, struct error *error);

#endif
