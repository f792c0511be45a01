/*
 * The folder of nightly reports: one subfolder for each day, named YYYY-MM-DD.
 *
 * A night appears, is replaced and goes in one step. If its folder holds other files too, or the
 * file system cannot exchange folders, that happens file by file, each whole. What a killed run
 * leaves behind is hidden, and the next run removes it. Runs on one folder take turns.
 */
#ifndef REPORTER_NIGHTLY_ARCHIVE_H
#define REPORTER_NIGHTLY_ARCHIVE_H

#include "common/profile/profile_file.h"
#include "common/util/arena.h"
#include "common/util/array.h"
#include "common/util/buffer.h"

#define NIGHT_PROFILE_FILE "profile.hitmap"
#define NIGHT_SUMMARY_FILE "summary.txt"
#define NIGHT_TEXT_FILE "report.txt"
#define NIGHT_JSON_FILE "report.json"
#define NIGHT_PAGE_FILE "report.html"
#define ARCHIVE_INDEX_FILE "index.html"
#define ARCHIVE_SERVICES_FOLDER "services"

/* The names of a night's files, ending with NULL. */
extern const char *const archive_night_files[];

/* Whether the name has the form of a night's folder. */
bool archive_is_day(const char *name);

/* Starts zeroed. */
struct archive {
    const char *folder; /* borrowed */
    string_list days;   /* of the nights that it holds, oldest first */
    struct arena text;
    bool failed; /* memory ran out while it looked for a file */
    bool is_locked;
    int lock;
};

struct night_file {
    const char *name;
    struct buffer contents;
    const struct profile_file *stored; /* borrowed; if not NULL, it has the contents */
};

/* Creates the folder if need be, and waits for any other run to end. Close it even on failure. */
MUST_CHECK bool archive_open(const char *folder, struct archive *archive, struct error *error);
void archive_close(struct archive *archive);

/* FOLDER/DAY/NAME, leaving out a part that is NULL. The archive owns it; NULL with no memory. */
const char *archive_path(struct archive *archive, const char *day, const char *name);

MUST_CHECK bool archive_publish(struct archive *archive, const char *day,
                                const struct night_file *files, size_t file_count,
                                struct error *error);

/*
 * Removes all but the newest `keep` nights and the `spared` one. Nights after `today` neither count
 * nor go. Files and folders that are not a night's own are left alone.
 */
MUST_CHECK bool archive_prune(struct archive *archive, size_t keep, const char *spared,
                              const char *today, struct error *error);

#endif
