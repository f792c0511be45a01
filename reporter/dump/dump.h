/* A profile as it is stored, by the names that proto/profile.proto gives its tables and columns. */
#ifndef REPORTER_DUMP_DUMP_H
#define REPORTER_DUMP_DUMP_H

#include "common/profile/profile.h"
#include "reporter/model/document.h"

/* Fills a whole document, for JSON. It borrows from the profile. */
void dump_add_profile(struct document *document, const struct profile *profile);

#endif
