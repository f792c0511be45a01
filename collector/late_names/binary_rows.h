/* Brings the table of binaries up to date with the files that are found now. */
#ifndef COLLECTOR_LATE_NAMES_BINARY_ROWS_H
#define COLLECTOR_LATE_NAMES_BINARY_ROWS_H

#include "collector/late_names/debug_files.h"
#include "common/profile/gaps.h"
#include "common/profile/profile.h"

/* Whether it lacked DWARF, and is of a kind that can be named later. */
bool binary_rows_may_gain(const struct profile *profile, const struct binary_row *binary);

/* If there are changes, rows may be out of order, and the profile must be reduced. */
MUST_CHECK bool binary_rows_update(struct debug_files *files, struct profile *profile,
                                   uint64_t wanted_tables, struct gaps *warnings, bool *has_changes,
                                   struct error *error);

#endif
