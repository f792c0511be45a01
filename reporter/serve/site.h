/*
 * What the server is given. The reporter cannot read sources or parse a command line, so its caller
 * passes those in. The functions run only in a query's own process. Everything is borrowed.
 */
#ifndef REPORTER_SERVE_SITE_H
#define REPORTER_SERVE_SITE_H

#include "common/profile/finding_totals.h"
#include "common/profile/gaps.h"
#include "common/profile/selection.h"
#include "reporter/fix/patch/source_tree.h"
#include "reporter/hunt/suppressions.h"
#include "reporter/model/document.h"

struct serve_needs {
    struct profile_needs needs;
    uint64_t tables_if_single; /* also wanted if it comes to exactly one recording */
    /* If not NULL, a large fleet's other findings may be added up, but for those in `keys`. */
    const struct finding_choice *leading;
    struct row_set *keys; /* gains those that were read */
};

struct serve_site {
    void *context;
    /* Runs a command on the sources with these further words, as a shell would. Gives its status.
     */
    int (*run_command)(void *context, const char *command, const string_list *words);
    /* The caller owns the profile and the gaps, even after a failure. It may have no recording. */
    bool (*load)(void *context, const struct selection *selection, struct serve_needs needs,
                 struct profile **profile, struct gaps *gaps, struct error *error);
    /* The arguments with which a command would read that selection. */
    const char *(*name_sources)(void *context, struct document *document,
                                const struct selection *selection);

    bool is_cluster;
    struct suppressions *suppressions;
    string_list suppression_paths;
    string_list source_folders; /* with none, there are no patches */
    const char *nightly;        /* a folder, or NULL */
    uint64_t query_time_ns;
};

#endif
