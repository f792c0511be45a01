/* What a user should know about the sources, on standard error. */
#ifndef CLI_SOURCES_WARNINGS_H
#define CLI_SOURCES_WARNINGS_H

#include "common/profile/gaps.h"
#include "common/profile/profile.h"

void warn_about_gaps(const struct gaps *gaps);

/* Names the binaries without symbols in which most samples fell. False if memory runs out. */
bool warn_about_symbols(const struct profile *profile);

#endif
