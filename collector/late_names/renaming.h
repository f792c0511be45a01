/*
 * One profile while it is being named. Rows are changed where they are, or appended, so that
 * several may have one key until the profile is reduced at the end.
 */
#ifndef COLLECTOR_LATE_NAMES_RENAMING_H
#define COLLECTOR_LATE_NAMES_RENAMING_H

#include "collector/late_names/debug_files.h"
#include "collector/layouts/conflicts.h"
#include "collector/symbols/build_place.h"
#include "common/profile/profile.h"
#include "common/util/text.h"

/* What an unresolved function turned out to be. */
struct named_function {
    row_id function; /* 0: it has no name still */
    string_id source;
    uint64_t symbol_offset;
};

struct renaming {
    struct profile *profile; /* borrowed, like the next */
    const struct profile *binaries;
    bool has_changes;
    struct open_files *files;         /* borrowed, for the rows of one build */
    struct conflict_writer conflicts; /* likewise for one build, since it points into its types */

    struct named_function *functions; /* owned: by the id of the unresolved one */

    /* Owned: the tables that naming a line writes anew, as they were. They have no strings. */
    struct profile *stored;
    struct line_row *old_lines[SPAN_COUNT]; /* owned: by id - 1 */
    bool *is_rewritten[SPAN_COUNT];         /* owned: by id */

    struct row_set old_builds; /* struct old_build; empty unless a recording is of format 1 to 3 */
    struct arena scratch;
};

static inline bool renaming_is_kernel(const char *binary_name)
{
    return text_starts_with(binary_name, "[kernel.");
}

/* old_builds.c. Before format 4, only the table of binaries says which build a row is of. */

MUST_CHECK bool renaming_list_old_builds(struct renaming *renaming, struct error *error);

/* The build-id at this path, or NULL if there were several. Borrowed from the binaries. */
const char *renaming_old_build_at(const struct renaming *renaming, const char *path);

/* Gives a path of the build, and what its addresses count from. False if that is not certain. */
bool renaming_old_build(const struct renaming *renaming, const char *build_id, const char **path,
                        enum address_base *base);

/* code_rows.c */

/* The build-id to look for, or NULL if the row has nothing to gain. */
const char *renaming_build_of_function(const struct renaming *renaming, row_id id);
const char *renaming_build_of_site(const struct renaming *renaming, row_id id);

/* The location has no image if the site's build is not found, and never has an object. */
MUST_CHECK bool renaming_locate_site(const struct renaming *renaming, row_id id,
                                     struct location *location, struct error *error);

MUST_CHECK bool renaming_name_function(struct renaming *renaming, row_id id, struct error *error);
MUST_CHECK bool renaming_name_site(struct renaming *renaming, row_id id, struct error *error);

/* Points hists and frames to the functions that got names. */
void renaming_finish_functions(struct renaming *renaming);

/* line_tables.c */

/* Moves the tables that naming writes anew to `stored`, and brings back what it did not. */
MUST_CHECK bool renaming_start_lines(struct renaming *renaming, struct error *error);
MUST_CHECK bool renaming_finish_lines(struct renaming *renaming, struct error *error);

/* stored_line.c. A line is named before the sites of its build are. */

const char *renaming_build_of_line(const struct renaming *renaming, enum line_span span, row_id id);
MUST_CHECK bool renaming_name_line(struct renaming *renaming, enum line_span span, row_id id,
                                   struct error *error);

#endif
