/* Reading the contended lines of nights, of which several are in memory at once. */
#ifndef REPORTER_NIGHTLY_NIGHT_LINES_H
#define REPORTER_NIGHTLY_NIGHT_LINES_H

#include "common/profile/parts.h"

/*
 * A scratch copy of a profile in parts, with only what findings are made from. Most of a part is
 * its hists and their stacks, so the copy is much cheaper to read again. Starts zeroed.
 */
struct night_lines {
    struct parts *parts;
    struct profile_file file;
};

MUST_CHECK bool night_lines_copy(const struct profile_file *whole, enum line_span span,
                                 struct night_lines *lines, struct error *error);
void night_lines_release(struct night_lines *lines);

/* Gives the caller what the scope takes of a night's profile or of such a copy, finished. */
MUST_CHECK bool night_lines_read(const struct profile_file *file, const struct profile_scope *scope,
                                 struct profile **profile, struct error *error);

/* Findings that were built from the profile can then still be compared, but not described. */
void night_lines_drop_accesses(struct profile *profile, enum line_span span);

#endif
