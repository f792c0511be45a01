#include "reporter/nightly/night_lines.h"

#include <malloc.h>

#include "common/profile/file_set.h"
#include "reporter/hunt/findings.h"

/* Each thread has a heap of its own, whose gaps the next step might not fill. */
static void return_freed_memory(void)
{
    (void)malloc_trim(0);
}

bool night_lines_copy(const struct profile_file *whole, enum line_span span,
                      struct night_lines *lines, struct error *error)
{
    const struct profile_scope scope = {.needs = findings_needs(span)};
    AUTO_FILE_SET struct file_set set = file_set_empty(max_u64(whole->thread_count, 1));
    const struct fleet fleet = file_set_as_fleet(&set);
    AUTO_PROFILE struct profile *recordings = NULL;

    return_freed_memory();
    if (!file_set_add(&set, whole, NULL, error) ||
        !parts_read_fleet(&fleet, &scope, &recordings, &lines->parts, error) ||
        !parts_complete(lines->parts, recordings, &lines->file, error)) {
        return false;
    }
    lines->file.thread_count = whole->thread_count;
    return_freed_memory();
    return true;
}

void night_lines_release(struct night_lines *lines)
{
    parts_free(lines->parts);
    *lines = (struct night_lines){0};
}

bool night_lines_read(const struct profile_file *file, const struct profile_scope *scope,
                      struct profile **profile, struct error *error)
{
    if (!profile_file_read(file, scope, profile, error)) {
        return false;
    }
    /* Tidying pays only for a large fleet, and --split-by reads thousands of small nights. */
    if (!scope->findings) {
        return (*profile)->finished || profile_finish(*profile, error);
    }
    (*profile)->has_only_leading = true;
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        row_set_shrink(&(*profile)->tables[table]);
    }
    if (!(*profile)->finished && !profile_finish(*profile, error)) {
        return false;
    }
    return_freed_memory();
    return true;
}

void night_lines_drop_accesses(struct profile *profile, enum line_span span)
{
    static const enum table_id of_lines[] = {
        TABLE_ACCESSES, TABLE_ORIGINS, TABLE_MEMBERS, TABLE_LINE_LATENCIES, TABLE_CONFLICTS,
    };

    for (size_t i = 0; i < LENGTH_OF(of_lines); i++) {
        row_set_release(&profile->tables[line_span_table(of_lines[i], span)]);
    }
    row_set_release(&profile->tables[TABLE_SITES]);
    row_set_release(&profile->tables[TABLE_FRAMES]);
    row_set_release(&profile->tables[TABLE_FUNCTIONS]);
}
