/* What `hitmap cluster status` shows. */
#ifndef REPORTER_CLUSTER_STATUS_VIEW_H
#define REPORTER_CLUSTER_STATUS_VIEW_H

#include "common/cluster/status.h"
#include "common/profile/profile.h"
#include "reporter/model/document.h"

struct status_view_options {
    const struct profile *recordings; /* to list one by one; or NULL */
    uint64_t quiet_before_ns;
    bool lists_all_hosts; /* for people too */
};

/* Fills a whole document, which borrows from the status and the recordings. */
void status_view_add(struct document *document, const struct cluster_status *status,
                     const struct status_view_options *options);

#endif
