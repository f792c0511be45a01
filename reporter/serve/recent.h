/* What has changed lately in a page's selection, and which hosts have stopped sending. */
#ifndef REPORTER_SERVE_RECENT_H
#define REPORTER_SERVE_RECENT_H

#include "reporter/diff/changes.h"
#include "reporter/serve/pages/page.h"

/* Starts zeroed. The page owns the data. */
struct recent_changes {
    const char *obstacle; /* why nothing could be compared; then the rest means nothing */
    struct selection selections[SIDE_COUNT];
    struct serve_data *sides[SIDE_COUNT];
    struct changes changes;
};

/*
 * Sets `data`, the page's own findings, against as long a time just before. If that has no
 * recordings, it sets their later days against their first.
 */
MUST_CHECK bool recent_changes_find(struct serve_page *page, struct serve_data *data,
                                    struct recent_changes *recent, struct error *error);

/* Compares the two sides, once both are loaded, the old one first or last. */
MUST_CHECK bool recent_changes_compare(struct serve_page *page, const struct diff_options *options,
                                       struct recent_changes *recent, struct error *error);
void recent_changes_release(struct recent_changes *recent);

struct quiet_host {
    const char *name; /* borrowed from a profile */
    uint64_t last_seen_ns;
};

typedef ARRAY_OF(struct quiet_host) quiet_hosts;

/*
 * The hosts of `data` or of the old side whose last recording is a day or more before `now_ns`,
 * the most recently seen first. False when memory runs out.
 */
MUST_CHECK bool recent_list_quiet_hosts(const struct serve_data *data,
                                        const struct recent_changes *recent, uint64_t now_ns,
                                        quiet_hosts *hosts);

#endif
